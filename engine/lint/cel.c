/* Follows a policy's expressions, and hands each step and call to the checks. */
#include "engine/cel/library.h"
#include "engine/lint/cel_private.h"

static abstract_value follow(cel_follower *state, const cel_node *node, const presence_fact *known);

static rego_span span_of(const cel_follower *state, const cel_node *path, const cel_step *step)
{
    return (rego_span){state->source, node_operand(path, 0)->span.start, step->span.end};
}

static const presence_fact *with_places(cel_follower *state, const presence_fact *known,
                                        const abstract_value *value)
{
    VECTOR_EACH(each, &value->places)
        known = facts_with(state, known, *each);
    return known;
}

static abstract_value follow_path(cel_follower *state, const cel_node *path, const presence_fact *known)
{
    abstract_value value = follow(state, node_operand(path, 0), known);
    const presence_fact *reached = value.if_true;
    if (node_operand(path, 0)->kind == NODE_INPUT && node_operand(path, 0)->slot == CEL_REQUEST &&
        words_include(WORDS("kind", "requestKind", "resource", "subResource"), path->steps.items[0].name))
        state->reads.tests_any_kind = state->reads.tests_version = true;
    VECTOR_EACH(step, &path->steps) {
        if (step->index)
            (void)follow(state, step->index, known);
        abstract_value found = abstract_step(state, value, step->name);
        found.is_optional |=
            step->is_optional || (path->is_test && step + 1 == path->steps.items + path->steps.count);
        if (step->name.bytes && state->source && !state->is_quiet)
            cel_check_step(state, &value, &found, span_of(state, path, step), step->name, known);
        VECTOR_EACH(each, &found.places)
            if (state->source && !(*each)->first_read.source)
                (*each)->first_read = span_of(state, path, step);
        reached = with_places(state, reached, &found);
        value = found;
    }
    if (path->is_test)
        return (abstract_value){.if_true = reached};
    value.if_true = value.is_optional ? reached : NULL; /* For .hasValue(). */
    return value;
}

static abstract_value follow_logic(cel_follower *state, const cel_node *node, const presence_fact *known)
{
    bool is_and = node->kind == NODE_AND, was_quiet = state->is_quiet;
    size_t count = node->operands.count;
    const presence_fact **going_on = ARENA_ARRAY(state->arena, const presence_fact *, count), *all = NULL,
                        *settling = NULL;
    state->is_quiet = true;
    for (size_t i = 0; i < count; i++) {
        abstract_value value = follow(state, node_operand(node, i), known);
        const presence_fact *own = is_and ? value.if_false : value.if_true;
        all = facts_join(state, all, going_on[i] = is_and ? value.if_true : value.if_false);
        settling = i ? facts_in_common(state, settling, own) : own;
    }
    state->is_quiet = was_quiet;
    for (size_t i = 0; !was_quiet && i < count; i++) {
        const presence_fact *others = known;
        for (size_t j = 0; j < count && state->steps < MOST_STEPS; j++)
            others = j == i ? others : facts_join(state, others, going_on[j]);
        (void)follow(state, node_operand(node, i), others);
    }
    return (abstract_value){.if_true = is_and ? all : settling, .if_false = is_and ? settling : all};
}

static abstract_value follow_choice(cel_follower *state, const cel_node *node, const presence_fact *known)
{
    abstract_value test = follow(state, node_operand(node, 0), known);
    abstract_value yes = follow(state, node_operand(node, 1), facts_join(state, known, test.if_true));
    abstract_value no = follow(state, node_operand(node, 2), facts_join(state, known, test.if_false));
    abstract_value value = abstract_either(state, yes, no);
    if (node_operand(node, 2)->kind == NODE_CONSTANT && value_is_false(node_operand(node, 2)->value))
        value.if_true = facts_join(state, test.if_true, yes.if_true);
    return value;
}

static bool is_empty_literal(const cel_node *node)
{
    if (node->kind == NODE_CONSTANT)
        return (node->value.kind == CEL_LIST || node->value.kind == CEL_MAP ||
                node->value.kind == CEL_STRING) &&
               !node->value.length;
    return (node->kind == NODE_LIST || node->kind == NODE_MAP) && !node->operands.count;
}

/* What `x.?y.orValue(fallback)` proves by equalling a constant, or by differing from it. */
static abstract_value compare_with_fallback(const abstract_value *value, const cel_node *other)
{
    const cel_node *fallback = value->fallback;
    if (!fallback || (other->kind != NODE_CONSTANT && !is_empty_literal(other)))
        return (abstract_value){0};
    bool is_same = is_empty_literal(fallback)
                       ? is_empty_literal(other)
                       : other->kind == NODE_CONSTANT && cel_equal(fallback->value, other->value);
    return is_same ? (abstract_value){.if_false = value->if_differs}
                   : (abstract_value){.if_true = value->if_differs};
}

/* The facts that a call establishes about an operand with a fallback. */
static abstract_value test_fallback(const cel_node *call, const abstract_value *operands)
{
    static const cel_node zero = {NODE_CONSTANT, .value.kind = (value_kind)CEL_INT};
    if (call->operands.count == 1) {
        bool is_size = text_is(call->name, "size") && is_empty_literal(operands[0].fallback);
        return is_size ? (abstract_value){.fallback = &zero, .if_differs = operands[0].if_differs}
                       : (abstract_value){0};
    }
    abstract_value equal = compare_with_fallback(&operands[0], node_operand(call, 1));
    if (call->kind == NODE_NOT_EQUAL || (text_is(call->name, "_>_") && equal.if_false))
        return (abstract_value){.if_true = equal.if_false, .if_false = equal.if_true};
    return call->kind == NODE_EQUAL ? equal : (abstract_value){0};
}

static abstract_value with_fallback(abstract_value value, const presence_fact *reached,
                                    const cel_node *fallback)
{
    if (fallback->kind != NODE_CONSTANT && !is_empty_literal(fallback))
        return value;
    value.fallback = fallback;
    value.if_differs = reached;
    if (fallback->kind == NODE_CONSTANT && fallback->value.kind == CEL_BOOL)
        *(value_is_true(fallback->value) ? &value.if_false : &value.if_true) = reached;
    return value;
}

static abstract_value follow_call(cel_follower *state, const cel_node *call, const presence_fact *known)
{
    abstract_value operands[CEL_ARITY_LIMIT] = {0};
    for (size_t i = 0; i < call->operands.count; i++)
        operands[i] = follow(state, node_operand(call, i), known);
    if (state->source && !state->is_quiet)
        cel_check_call(state, call, operands);
    if (call->kind == NODE_NOT)
        return (abstract_value){.if_true = operands[0].if_false, .if_false = operands[0].if_true};
    if (text_is(call->name, "hasValue"))
        return (abstract_value){.if_true = operands[0].if_true};
    if (text_is(call->name, "@in") && node_operand(call, 0)->kind == NODE_CONSTANT &&
        node_operand(call, 0)->value.kind == CEL_STRING) {
        abstract_value member = abstract_step(state, operands[1], value_text(node_operand(call, 0)->value));
        return (abstract_value){.if_true =
                                    with_places(state,
                                                operands[1].fallback && is_empty_literal(operands[1].fallback)
                                                    ? operands[1].if_differs
                                                    : NULL,
                                                &member)};
    }
    if (!words_include(WORDS("dyn", "_+_", "or", "orValue", "value"), call->name))
        return operands[0].fallback ? test_fallback(call, operands) : (abstract_value){0};
    abstract_value value = abstract_either(state, operands[0], operands[1]);
    value.is_optional &= text_is(call->name, "or");
    if (text_is(call->name, "orValue"))
        value = with_fallback(value, operands[0].if_true, node_operand(call, 1));
    if (call->operands.count == 1)
        value.is_exact = operands[0].is_exact;

    /* Lists keep their items when they are joined, but a sum or a longer string is a new value. */
    for (size_t i = 0; text_is(call->name, "_+_") && i < value.places.count; i++)
        value.is_exact &= value.places.items[i]->shapes.count &&
                          shape_form_of(value.places.items[i]->shapes.items[0].shape) == FORM_LIST;
    value.is_exact &= !text_is(call->name, "_+_") || !value.defaults.count;
    return value;
}

static abstract_value follow_macro(cel_follower *state, const cel_node *macro, const presence_fact *known)
{
    abstract_value range = follow(state, node_operand(macro, 0), known), item = range;
    if (macro->kind < NODE_MAP_OPTIONAL) {
        /* The one variable of a map's macro is a key. */
        abstract_value lists = {.items = range.items, .is_exact = range.is_exact};
        VECTOR_EACH(each, &range.places)
            if (macro->bound[1].length ||
                ((*each)->shapes.count && shape_form_of((*each)->shapes.items[0].shape) == FORM_LIST))
                VECTOR_PUSH(state->arena, &lists.places, *each);
        item = abstract_step(state, lists, (rego_text){0});
    }
    item.is_optional &= macro->kind == NODE_BIND;
    state->locals[macro->slot] = macro->bound[1].length ? (abstract_value){0} : item;
    if (macro->bound[1].length)
        state->locals[macro->slot + 1] = item;

    /* The body runs, and can decide, only if the range is not an empty fallback. */
    const presence_fact *if_entered =
        range.fallback && is_empty_literal(range.fallback) ? range.if_differs : NULL;
    known = facts_join(state, known, if_entered);
    abstract_value body = {0}, made = {.of_items = range.of_items};
    for (size_t i = 1; i < macro->operands.count; i++) {
        body = follow(state, node_operand(macro, i), facts_join(state, known, made.of_items));
        made.of_items = facts_join(state, made.of_items, body.if_true);
    }
    const abstract_value *kept = macro->kind == NODE_MAP_TO_LIST ? &body : &item;
    if (macro->kind != NODE_FILTER && macro->kind != NODE_SORT_BY && macro->kind != NODE_MAP_TO_LIST)
        return (abstract_value){.if_true = macro->kind == NODE_EXISTS ? if_entered : NULL,
                                .if_false = macro->kind == NODE_ALL ? if_entered : NULL};
    VECTOR_EACH(each, &kept->places)
        VECTOR_PUSH(state->arena, &made.items, *each);
    made.is_exact = kept->is_exact && kept->places.count && !kept->defaults.count && !kept->items.count;
    return made;
}

static abstract_value follow_variable(cel_follower *state, size_t index, const presence_fact *known)
{
    const cel_policy *policy = state->linted->policy;
    const cel_expression *variable = &policy->program.variables.items[index];
    const rego_source *outer = state->source;
    if (!policy->variable_sources.items[index] && text_is(variable->name, "params"))
        return abstract_at(state, state->parameters);
    state->source = policy->variable_sources.items[index];
    abstract_value value = follow(state, variable->tree, known);
    state->source = outer;
    return value;
}

static abstract_value follow_constant(const cel_follower *state, const cel_node *node)
{
    abstract_value value = {.is_exact = value_is_defined(cel_constant_of(node))};
    if (value.is_exact)
        VECTOR_PUSH(state->arena, &value.defaults, cel_constant_of(node));
    value.is_exact |= (node->value.kind == CEL_LIST || node->value.kind == CEL_MAP) && !node->value.length;
    return value;
}

static abstract_value follow(cel_follower *state, const cel_node *node, const presence_fact *known)
{
    if (++state->steps > MOST_STEPS)
        return (abstract_value){0};
    if (node->overload && (node->overload->flags & CALL_NEWEST) && state->linted->is_for_api_server)
        linter_add(state->linter,
                   LINT_WARNING(NEWER_FUNCTION, .span = {state->source, node->place, node->place}),
                   "an API server of Kubernetes %s refuses %.*s() in a new policy", known_kinds_release(),
                   TEXT_ARGUMENTS(node->name));
    switch (node->kind) {
    case NODE_CONSTANT:
        return follow_constant(state, node);
    case NODE_INPUT:
        return abstract_at(state, state->inputs[node->slot]);
    case NODE_LOCAL:
    case NODE_UNWRAPPED:
    case NODE_BOUND:
        return state->locals[node->slot];
    case NODE_VARIABLE:
        return follow_variable(state, node->slot, known);
    case NODE_PATH:
        return follow_path(state, node, known);
    case NODE_AND:
    case NODE_OR:
        return follow_logic(state, node, known);
    case NODE_CHOICE:
        return follow_choice(state, node, known);
    case NODE_LIST:
    case NODE_MAP:
        VECTOR_EACH(operand, &node->operands)
            (void)follow(state, *operand, known);
        return (abstract_value){.is_exact = !node->operands.count};
    default:
        return node_is_macro(node) ? follow_macro(state, node, known) : follow_call(state, node, known);
    }
}

static abstract_value follow_expression(cel_follower *state, placed_expression placed,
                                        const presence_fact *known)
{
    state->source = placed.source;
    return placed.source
               ? follow(state, state->linted->policy->program.expressions.items[placed.index].tree, known)
               : (abstract_value){0};
}

static field_read read_of(cel_follower *state, const cel_place *own, rego_span outer)
{
    field_read read = {own->name.bytes ? own->name : TEXT("_"), !own->name.bytes,
                       .span = own->first_read.source ? own->first_read : outer};
    state->reads.tests_version |= cel_is_objects_field(state, own, "apiVersion");
    state->reads.limits_replicas |=
        own->is_ordered && text_is(own->name, "replicas") && cel_is_objects_field(state, own->parent, "spec");
    VECTOR_EACH(member, &own->members)
        VECTOR_PUSH(state->arena, &read.inner, read_of(state, *member, read.span));
    return read;
}

static void check_kinds_read(cel_follower *state)
{
    const cel_policy *policy = state->linted->policy;
    state->reads.linted = state->linted->template;
    state->reads.has_several_rules = policy->validations.count > 1;
    state->reads.object = read_of(state, state->inputs[CEL_OBJECT], (rego_span){0});
    lint_kinds_read(state->linter, &state->reads);
}

void lint_cel(policy_linter *linter, const linted_cel *linted)
{
    const cel_policy *policy = linted->policy;
    arena_reset(linter->scratch);
    cel_follower state = {linter, linted, linter->scratch,
                          .locals =
                              ARENA_ZEROED(linter->scratch, abstract_value, policy->program.local_count)};
    state.inputs[CEL_OBJECT] = state.inputs[CEL_ANY_OBJECT] = cel_resource_place(&state, &linted->object);
    state.inputs[CEL_OLD_OBJECT] = cel_resource_place(&state, &linted->object);
    state.inputs[CEL_PARAMS] = cel_resource_place(&state, &linted->params);
    if (value_is_defined(linted->parameters_schema)) {
        state.parameters = ARENA_NEW(state.arena, cel_place);
        state.parameters->is_parameter = true;
        VECTOR_PUSH(state.arena, &state.parameters->shapes, {{.schema = linted->parameters_schema}, NULL});
    }

    /* A condition that is false wins over another's error, so each can count on all of them. */
    const presence_fact *known = NULL;
    state.is_quiet = true;
    VECTOR_EACH(condition, &policy->conditions)
        known = facts_join(&state, known, follow_expression(&state, condition->expression, NULL).if_true);
    state.is_quiet = false;
    VECTOR_EACH(condition, &policy->conditions)
        (void)follow_expression(&state, condition->expression, known);
    VECTOR(const presence_fact *) needs = {0};
    VECTOR_EACH(validation, &policy->validations) {
        abstract_value test = follow_expression(&state, validation->test, known);
        const presence_fact *if_violated = facts_join(&state, known, test.if_false);
        VECTOR_PUSH(state.arena, &needs, if_violated);
        (void)follow_expression(&state, validation->message, if_violated);
    }
    VECTOR_EACH(annotation, &policy->annotations)
        (void)follow_expression(&state, annotation->expression, known);
    lint_cel_operations(linter, linted);
    if (state.steps <= MOST_STEPS)
        cel_check_partial_reads(&state);
    if (linted->template && state.steps <= MOST_STEPS) {
        check_kinds_read(&state);
        cel_check_parameters(&state, needs.items, needs.count);
    }
    if (state.steps > MOST_STEPS)
        linter_add(linter, LINT_WARNING(TOO_COMPLEX, .span = {policy->expression_sources.items[0], 0, 0}),
                   "this CEL is too large to follow, so not all of its fields are checked");
}
