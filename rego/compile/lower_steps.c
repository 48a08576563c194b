/* Lowering the steps of a body. Each leaves `fail` at the place to look for its next solution. */
#include "rego/compile/lower_private.h"

static void match_ground(core_term *pattern, core_term *ground, void *context)
{
    lower_match(context, pattern, lower_term(context, ground));
}

/* A reference or a comprehension is evaluated first, and then unifies as any bound variable does. */
static core_term *evaluate_side(lowerer *l, core_term *side)
{
    if (!term_is_reference(side) && side->kind != TERM_COMPREHENSION)
        return side;
    core_term *holder = term_temporary(l->c, side->span);
    lower_match(l, holder, lower_term(l, side));
    return holder;
}

static void lower_unification(lowerer *l, const core_step *step)
{
    core_term *left = step->left;
    core_term *right = step->right;
    if (left->kind == TERM_REFERENCE && !left->variable->bound)
        right = evaluate_side(l, right);
    left = evaluate_side(l, left);
    right = evaluate_side(l, right);
    if (!term_unify(l->c, left, right, match_ground, l))
        compiler_error(l->c, REGO_UNSAFE_VAR_ERROR, step->span, "expression is unsafe");
}

static bool is_replaced(const lowerer *l, callee target)
{
    VECTOR_EACH(replaced, &l->c->replaced)
        if (replaced->builtin == target.builtin && replaced->function == target.function)
            return true;
    return false;
}

static instruction call_instruction(lowerer *l, callee target)
{
    if (is_replaced(l, target)) {
        if (target.function)
            require_root(target.function, l);
        return (instruction){.op = OP_REPLACEABLE,
                             .callee = arena_copy(l->c->lasting, &target, 1, sizeof target)};
    }
    if (target.function)
        return (instruction){.op = OP_CALL, .index = require_function(l, target.function)};
    builtin_site *site = ARENA_NEW(l->c->lasting, builtin_site);
    site->builtin = target.builtin;
    return (instruction){.op = OP_BUILTIN, .site = site};
}

static void lower_call(lowerer *l, const core_step *step)
{
    const rego_builtin *builtin = step->callee.builtin;
    register_id result;
    if (!builtin && step->callee.function->kind == NODE_VALUE) {
        result = lower_rule_value(l, step->callee.function);
        if (!step->left)
            (void)emit(l, (instruction){.op = OP_TRUTHY, .left = result});
    } else {
        register_list operands = lower_terms(l, &step->operands);
        if (builtin && strcmp(builtin->name, "trace") == 0)
            emit_trace(l, (trace_site){.kind = REGO_EVENT_NOTE}, step->span, operands.items, 1);
        instruction call = call_instruction(l, step->callee);
        call.mode = step->left ? 0 : MODE_TEST;
        result = emit_with_list(l, call, operands.items, operands.count);
    }
    register_id position;
    if (builtin && builtin->flags & BUILTIN_RELATION)
        result = lower_loop(l, result, &position);
    if (step->left)
        lower_match(l, step->left, result);
}

static void lower_nested_body(lowerer *l, const core_body *body)
{
    l->nesting++;
    lower_body(l, body);
    l->nesting--;
}

static void lower_every(lowerer *l, const core_step *step)
{
    size_t bound_count = l->c->bound.count;
    label outside = l->fail;
    label all_held = new_label(l);
    register_id domain = lower_term(l, step->left);
    (void)emit(l, (instruction){.op = OP_ITERABLE, .left = domain});
    l->fail = all_held;
    register_id key;
    register_id item = lower_loop(l, domain, &key);
    label next_turn = l->fail;
    l->fail = outside;
    lower_match(l, step->operands.items[0], key);
    lower_match(l, step->operands.items[1], item);
    lower_nested_body(l, &step->body);
    emit_jump(l, next_turn);
    place_label(l, all_held);
    l->fail = outside;
    unbind_since(l->c, bound_count);
}

static void lower_affirmed(lowerer *l, const core_step *step)
{
    switch (step->kind) {
    case STEP_TEST:
        (void)emit(l, (instruction){.op = OP_TRUTHY, .left = lower_term(l, step->left)});
        break;
    case STEP_UNIFY:
        lower_unification(l, step);
        break;
    case STEP_CALL:
        lower_call(l, step);
        break;
    case STEP_EVERY:
        lower_every(l, step);
        break;
    case STEP_NOT:
        lower_nested_body(l, &step->body);
        break;
    case STEP_PRINT: {
        register_list operands = lower_terms(l, &step->operands);
        l->span = step->span;
        (void)emit_with_list(l, (instruction){.op = OP_PRINT}, operands.items, operands.count);
        break;
    }
    }
}

static void lower_plain_step(lowerer *l, const core_step *step)
{
    if (!step->negated && step->kind != STEP_NOT) {
        lower_affirmed(l, step);
        return;
    }
    size_t bound_count = l->c->bound.count;
    label outside = l->fail;
    label no_solution = new_label(l);
    l->fail = no_solution;
    lower_affirmed(l, step);
    emit_jump(l, outside);
    place_label(l, no_solution);
    l->fail = outside;
    unbind_since(l->c, bound_count);
}

/* The environment is left on both ways out of the step, and entered again to look for its next solution. */
static void lower_step_with(lowerer *l, const core_step *step)
{
    const core_withs *withs = step->withs;
    for (size_t i = 0; i < withs->values.count; i++)
        if (withs->sites[i].replacement.function)
            require_root(withs->sites[i].replacement.function, l);
    register_list values = lower_terms(l, &withs->values);
    register_id inner =
        emit_with_list(l, (instruction){.op = OP_WITH, .withs = withs->sites}, values.items, values.count);
    instruction enter = {.op = OP_ENTER, .left = inner};
    instruction leave = {.op = OP_LEAVE, .left = inner};
    label outside = l->fail;
    label failed = new_label(l);
    label held = new_label(l);

    (void)emit(l, enter);
    l->fail = failed;
    lower_plain_step(l, step);
    (void)emit(l, leave);
    emit_jump(l, held);

    place_label(l, failed);
    (void)emit(l, leave);
    emit_jump(l, outside);

    if (l->fail != failed) {
        outside = new_label(l);
        place_label(l, outside);
        (void)emit(l, enter);
        emit_jump(l, l->fail);
    }
    place_label(l, held);
    l->fail = outside;
}

static void trace_expression(lowerer *l, rego_event_kind kind, const core_origin *origin, unsigned position)
{
    rego_text *names = ARENA_ARRAY(l->c->lasting, rego_text, origin->variables.count);
    register_list homes = {0};
    VECTOR_EACH(each, &origin->variables) {
        core_variable *variable = *each;
        if (!variable->bound || variable->mark == names)
            continue;
        variable->mark = names;
        names[homes.count] = text_copy(l->c->lasting, variable->name);
        VECTOR_PUSH(l->c->arena, &homes, variable->home);
    }
    emit_trace(l, (trace_site){kind, l->nesting, position, names}, origin->span, homes.items, homes.count);
}

/* A guard shows in a trace only when it fails, and then as the expression that it was copied from. */
static void lower_traced_guard(lowerer *l, const core_step *guard)
{
    size_t bound_count = l->c->bound.count;
    label outside = l->fail;
    label failed = new_label(l);
    label held = new_label(l);
    l->traces = false;
    l->fail = failed;
    lower_unification(l, guard);
    emit_jump(l, held);
    unbind_since(l->c, bound_count);

    place_label(l, failed);
    l->traces = true;
    l->fail = outside;
    trace_expression(l, REGO_EVENT_EXPRESSION, guard->origin, 1);
    lower_unification(l, guard);
    place_label(l, held);
}

void lower_body(lowerer *l, const core_body *body)
{
    const core_origin *started = NULL;
    unsigned position = 0;
    VECTOR_EACH(each, body) {
        const core_step *step = *each;
        if (step->is_guard && step->origin) {
            lower_traced_guard(l, step);
            continue;
        }
        if (step->origin && step->origin != started)
            trace_expression(l, REGO_EVENT_EXPRESSION, step->origin, ++position);
        started = step->origin;
        l->span = step->span;
        lower_join(l, step);
        if (step->withs)
            lower_step_with(l, step);
        else
            lower_plain_step(l, step);
        if (step->origin && step->origin->last == step)
            trace_expression(l, REGO_EVENT_EXPRESSION_HELD, step->origin, position);
    }
}
