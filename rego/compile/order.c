/* Puts each body in an order that binds every variable before its use, or reports those that nothing binds.
 *
 * Steps keep their written order wherever they can, since it shows in array comprehensions. Afterwards
 * references and comprehensions stand only as a whole side of a unification, or alone in a test. */
#include "rego/compile/core.h"

static void order_body(compiler *c, core_body *body, const core_terms *given, const core_terms *head);

static void bind_pattern(compiler *c, core_term *pattern)
{
    if (pattern->kind == TERM_VARIABLE)
        bind_variable(c, pattern->variable);
    for (size_t i = 0; i < pattern->items.count; i++)
        if (term_item_is_pattern(pattern, i))
            bind_pattern(c, pattern->items.items[i]);
}

static void bind_matched(core_term *pattern, core_term *ground, void *context)
{
    (void)ground;
    bind_pattern(context, pattern);
}

static bool bind_reference_keys(core_term *term, void *context)
{
    if (term->kind == TERM_REFERENCE && !term->variable->bound)
        return false;
    for (size_t i = 0; term_is_reference(term) && i < term->items.count; i++)
        bind_pattern(context, term->items.items[i]);
    return true;
}

static bool all_ground(const core_terms *terms)
{
    VECTOR_EACH(term, terms)
        if (!term_is_ground(*term))
            return false;
    return true;
}

/* Binds what the step would, and returns whether it can run. If it cannot, some may be bound all the same. */
static bool bind_outputs(compiler *c, core_step *step)
{
    if (step->withs && !all_ground(&step->withs->values))
        return false;
    size_t bound_count = c->bound.count;
    if (!step->negated || step->searches)
        walk_step(step, &(core_visitor){.term = bind_reference_keys, .context = c});
    bool can_run = step->kind == STEP_EVERY || all_ground(&step->operands);
    if (can_run && !step->negated && step->kind == STEP_UNIFY)
        (void)term_unify(c, step->left, step->right, bind_matched, c);
    else if (can_run && !step->negated && step->kind == STEP_CALL && step->left)
        bind_pattern(c, step->left);
    can_run = can_run && (!step->left || term_is_ground(step->left)) &&
              (!step->right || term_is_ground(step->right));
    if (step->negated)
        unbind_since(c, bound_count);
    return can_run;
}

typedef struct {
    const void *body; /* The mark of the variables that the body mentions outside any nested body. */
    bool shares;
    bool waiting;
} nested_search;

static bool mark_variable(core_term *term, void *body)
{
    if (term->variable)
        term->variable->mark = body;
    return true;
}

static bool find_awaited_variable(core_term *term, void *context)
{
    nested_search *search = context;
    if (term->variable && term->variable->mark == search->body) {
        search->shares = true;
        search->waiting |= !term->variable->bound;
    }
    return !search->waiting;
}

static bool search_comprehension(core_term *term, void *context)
{
    if (term->kind == TERM_COMPREHENSION)
        walk_term(term,
                  &(core_visitor){.term = find_awaited_variable, .into_bodies = true, .context = context});
    return true;
}

/* Whether the bodies nested in the step use a variable of `body`, and one that is not bound yet. */
static nested_search search_nested_bodies(core_step *step, const core_body *body)
{
    nested_search search = {.body = body};
    walk_step(step, &(core_visitor){.term = search_comprehension, .context = &search});
    walk_body(&step->body,
              &(core_visitor){.term = find_awaited_variable, .into_bodies = true, .context = &search});
    return search;
}

static bool try_step(compiler *c, core_step *step, const core_body *body, bool waits)
{
    size_t bound_count = c->bound.count;
    if (!(waits && search_nested_bodies(step, body).waiting) && bind_outputs(c, step))
        return true;
    unbind_since(c, bound_count);
    return false;
}

typedef struct {
    const core_variable *variable;
    bool found;
} reference_search;

static bool find_reference(core_term *term, void *context)
{
    reference_search *search = context;
    search->found |=
        term->kind == TERM_REFERENCE && term->variable == search->variable && all_ground(&term->items);
    return true;
}

/* OPA overlooks the variable at the start of a reference only in an operand or in a literal. */
static bool looks_into(const core_body *body, const core_variable *variable)
{
    reference_search search = {.variable = variable};
    VECTOR_EACH(each, body) {
        core_step *step = *each;
        bool has_literal =
            step->kind == STEP_UNIFY && !term_is_reference(step->left) && !term_is_reference(step->right);
        if (!step->negated && (step->kind == STEP_CALL || has_literal))
            walk_step(step, &(core_visitor){.term = find_reference, .context = &search});
    }
    return search.found;
}

/* True if all that the step needs in order to bind `bare` would follow from `bare` itself. */
static bool awaits_only(compiler *c, const core_body *body, const core_step *step, const core_term *bare)
{
    size_t bound_count = c->bound.count;
    bind_variable(c, bare->variable);
    for (size_t before = 0; before != c->bound.count;) {
        before = c->bound.count;
        VECTOR_EACH(other, body)
            if (*other != step)
                (void)try_step(c, *other, body, false);
    }
    bool is_ready = step->kind == STEP_CALL ? all_ground(&step->operands)
                                            : term_is_ground(bare == step->left ? step->right : step->left);
    unbind_since(c, bound_count);
    return is_ready;
}

static bool is_unbound_name(const core_term *term)
{
    return term && term->kind == TERM_VARIABLE && term->variable->name.length && !term->variable->bound;
}

/* OPA accepts `x = lower(x.name)`, which never holds. Nor does it after `x = []`, which this puts first. */
static bool break_circle(compiler *c, const core_body *body, const core_step *step, core_body *ordered)
{
    core_term *bare = is_unbound_name(step->left) ? step->left : step->right;
    if ((step->kind != STEP_UNIFY && step->kind != STEP_CALL) || step->negated || !is_unbound_name(bare) ||
        !looks_into(body, bare->variable) || !awaits_only(c, body, step, bare))
        return false;
    diagnostics_add(c->diagnostics, SEVERITY_WARNING, NULL, span_location(bare->span),
                    "`%.*s` is built from its own parts, so this never holds: use another name",
                    TEXT_ARGUMENTS(bare->variable->name));
    core_step *start = ARENA_NEW(c->arena, core_step);
    *start = (core_step){.kind = STEP_UNIFY,
                         .span = step->span,
                         .left = bare,
                         .right = term_constant(c, value_empty(VALUE_ARRAY), step->span),
                         .origin = step->origin};
    VECTOR_PUSH(c->arena, ordered, start);
    bind_variable(c, bare->variable);
    return true;
}

/* OPA lets `not a[_] == b` through if it also has a comprehension that uses a variable of the body. */
static bool allow_search(core_step *step, const core_body *body)
{
    if (!step->negated || step->searches)
        return false;
    return step->searches = search_nested_bodies(step, body).shares;
}

/* Leaves in `body` the steps that can never run. */
static core_body schedule(compiler *c, core_body *body)
{
    core_body ordered = {0};
    walk_body(body, &(core_visitor){.term = mark_variable, .context = body});
    /* A nested body waits for the variables that it shares with this one, until nothing else can go on. */
    for (bool last_resort = false; body->count;) {
        size_t waiting = 0;
        size_t ordered_before = ordered.count;
        VECTOR_EACH(step, body) {
            if (try_step(c, *step, body, !last_resort || ordered.count > ordered_before))
                VECTOR_PUSH(c->arena, &ordered, *step);
            else
                body->items[waiting++] = *step;
        }
        bool stuck = waiting == body->count;
        body->count = waiting;
        for (size_t i = 0; stuck && last_resort && i < waiting; i++)
            stuck = !break_circle(c, body, body->items[i], &ordered) && !allow_search(body->items[i], body);
        if (stuck && last_resort)
            break;
        last_resort = stuck;
    }
    return ordered;
}

/* Binds the variable too, so that it is reported once. */
static bool report_if_unsafe(core_term *term, void *context)
{
    compiler *c = context;
    core_variable *variable = term->variable;
    if (variable && !variable->bound && variable->name.length) {
        compiler_error(c, REGO_UNSAFE_VAR_ERROR, term->span, "var %.*s is unsafe: %s",
                       TEXT_ARGUMENTS(variable->name),
                       text_is(variable->name, "_") ? "nothing here can bind it, and a negation binds nothing"
                                                    : "no expression gives it a value; is it misspelt?");
        bind_variable(c, variable);
    }
    return true;
}

static void report_unsafe(compiler *c, core_step *step)
{
    walk_step(step, &(core_visitor){.term = report_if_unsafe, .context = c});
    if (!c->error_count)
        compiler_error(c, REGO_UNSAFE_VAR_ERROR, step->span, "expression is unsafe");
}

/* Blames what a step reads before what it would bind, which names the cause and not each consequence. */
static void report_unsafe_steps(compiler *c, core_body *stuck)
{
    for (size_t i = 0; i < stuck->count; i++) {
        core_step *step = stuck->items[i];
        core_visitor reporter = {.term = report_if_unsafe, .context = c};
        if (bind_outputs(c, step) && c->error_count)
            continue;
        for (size_t j = 0; step->kind != STEP_EVERY && j < step->operands.count; j++)
            walk_term(step->operands.items[j], &reporter);
        walk_term(step->right, &reporter);
        if (!bind_outputs(c, step) || !c->error_count)
            report_unsafe(c, step);
    }
}

static void lift_within(compiler *c, core_term *term, const core_step *user, core_body *out);

static void lift_out(compiler *c, core_term **term, const core_step *user, core_body *out)
{
    lift_within(c, *term, user, out);
    if (!term_is_reference(*term) && (*term)->kind != TERM_COMPREHENSION)
        return;
    core_step *step = ARENA_NEW(c->arena, core_step);
    *step = (core_step){.kind = STEP_UNIFY,
                        .span = (*term)->span,
                        .left = term_temporary(c, (*term)->span),
                        .right = *term,
                        .withs = user->withs,
                        .origin = user->origin};
    VECTOR_PUSH(c->arena, out, step);
    *term = step->left;
}

static void lift_within(compiler *c, core_term *term, const core_step *user, core_body *out)
{
    if (term && term->kind != TERM_COMPREHENSION)
        VECTOR_EACH(item, &term->items)
            lift_out(c, item, user, out);
}

static void flatten_step(compiler *c, core_step *step, core_body *out)
{
    const rego_builtin *builtin = step->callee.builtin;
    if (builtin && !step->left && strcmp(builtin->name, "equal") == 0) {
        step->kind = STEP_UNIFY;
        step->left = step->operands.items[0];
        step->right = step->operands.items[1];
        step->operands.count = 0;
        step->callee.builtin = NULL;
    }
    VECTOR_EACH(operand, &step->operands)
        lift_out(c, operand, step, out);
    if (step->kind == STEP_CALL && step->left) {
        lift_out(c, &step->left, step, out);
    } else {
        lift_within(c, step->left, step, out);
        lift_within(c, step->right, step, out);
    }
    VECTOR_PUSH(c->arena, out, step);
}

static bool order_comprehension(core_term *term, void *context)
{
    if (term->kind == TERM_COMPREHENSION)
        order_body(context, &term->body, NULL, &term->items);
    return true;
}

static void order_body(compiler *c, core_body *body, const core_terms *given, const core_terms *head)
{
    size_t outside = c->bound.count;
    for (size_t i = 0; given && i < given->count; i++)
        bind_pattern(c, given->items[i]);
    size_t before_body = c->bound.count;
    core_body ordered = schedule(c, body);
    if (body->count) {
        report_unsafe_steps(c, body);
        unbind_since(c, outside);
        *body = ordered;
        return;
    }

    unbind_since(c, before_body);
    *body = (core_body){0};
    VECTOR_EACH(step, &ordered)
        flatten_step(c, *step, body);
    VECTOR_EACH(each, body) {
        core_step *step = *each;
        walk_step(step, &(core_visitor){.term = order_comprehension, .context = c});
        if (step->kind == STEP_EVERY || step->kind == STEP_NOT)
            order_body(c, &step->body, &step->operands, NULL);
        size_t before_step = c->bound.count;
        if (!bind_outputs(c, step))
            report_unsafe(c, step);
        for (size_t i = before_step; i < c->bound.count; i++)
            VECTOR_PUSH(c->arena, &step->outputs, c->bound.items[i]);
    }
    for (size_t i = 0; head && i < head->count; i++)
        (void)report_if_unsafe(head->items[i], c);
    unbind_since(c, outside);
}

void order_definition(compiler *c, core_definition *definition)
{
    for (; definition; definition = definition->otherwise)
        order_body(c, &definition->body, &definition->parameters, &definition->head);
}
