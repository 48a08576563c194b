/* Values that may be missing where that silently drops a violation. */
#include "engine/lint/facts.h"
#include "rego/builtins/builtin.h"

/* Fields. */

static const char *default_for(const input_place *place)
{
    switch (place_kinds(place)) {
    case T_BOOLEAN:
        return "false";
    case T_NUMBER:
        return "0";
    case T_ARRAY:
        return "[]";
    case T_OBJECT:
        return "{}";
    default:
        return "\"\"";
    }
}

static void write_key(rego_buffer *out, const ast_term *key)
{
    if (key->kind == AST_SCALAR && key->value.kind == VALUE_STRING &&
        !text_contains(span_text(key->span), "\""))
        buffer_format(out, "\"%.*s\"", TEXT_ARGUMENTS(value_text(key->value)));
    else
        buffer_append(out, span_text(key->span));
}

/* The read as a call of object.get, which starts at the last step that is sure to be there. */
static const char *with_default(rego_arena *arena, const value_read *read)
{
    const ast_terms *keys = &read->term->items;
    size_t first = keys->count - 1;
    for (const input_place *place = read->place; place != read->weak_step; place = place->parent)
        first--;
    rego_buffer call = {.arena = arena};
    buffer_format(&call, "object.get(%.*s, [", TEXT_ARGUMENTS(span_text(span_before_key(read->term, first))));
    for (size_t i = first; i < keys->count; i++) {
        buffer_append(&call, i > first ? TEXT(", ") : TEXT(""));
        write_key(&call, keys->items[i]);
    }
    buffer_format(&call, "], %s)", default_for(read->place));
    return buffer_string(&call);
}

/* Whether another rule, or another part of this one, sees to each step that may be missing. */
static bool is_handled(const place_tree *tree, const value_read *read)
{
    for (input_place *place = read->place; place != read->weak_step->parent; place = place->parent)
        if (!place->is_absence_handled && place_is_optional(tree, place))
            return false;
    return true;
}

static void check_field(const place_tree *tree, const value_read *read)
{
    policy_linter *linter = tree->linter;
    if (read->role == ROLE_HOISTED && is_handled(tree, read))
        return;
    rego_span span = read->term->span;
    const char *call = with_default(linter->arena, read);
    if (read->role == ROLE_OUTPUT)
        linter_add(linter,
                   LINT_WARNING(UNDEFINED_MESSAGE, .span = span,
                                .fix = arena_format(linter->arena, "write `%s`", call)),
                   "`%.*s` may be missing, and then the message is undefined and the violation is dropped",
                   TEXT_ARGUMENTS(span_text(span)));
    else if (read->is_assigned)
        linter_add(
            linter,
            LINT_WARNING(UNDEFINED_NEGATION, .span = span,
                         .fix = arena_format(linter->arena, "write `%s`", call)),
            "`%.*s` may be missing, and then this line fails before the `not` that looks into it is tried",
            TEXT_ARGUMENTS(span_text(span)));
    else
        linter_add(linter,
                   LINT_WARNING(UNDEFINED_NEGATION, .span = span,
                                .fix = arena_format(
                                    linter->arena,
                                    "if the `not` should hold then, write `%s`; if not, test `%.*s` first",
                                    call, TEXT_ARGUMENTS(span_text(span)))),
                   "`%.*s` may be missing, and then the `not` that uses it fails, because its arguments are "
                   "evaluated first",
                   TEXT_ARGUMENTS(span_text(span)));
}

/* Parameters. */

typedef VECTOR(const input_place *) place_steps;

/* Whether the value has the steps from `index` on. Through a list, one item that has them is enough. */
static bool has_steps(rego_value value, const place_steps *steps, size_t index, size_t own_count)
{
    if (!index--)
        return true;
    const input_place *step = steps->items[index];
    if (!step->is_each) {
        rego_value member = value_get(value, value_string(step->name));
        return value_is_defined(member) ? has_steps(member, steps, index, own_count) : index >= own_count;
    }
    for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.length; i++)
        if (has_steps(value.items[i], steps, index, own_count))
            return true;
    return value.kind != VALUE_ARRAY || !value.length;
}

typedef struct {
    const value_read *read;
    place_steps steps; /* Innermost first. */
} parameter_need;

typedef VECTOR(parameter_need) need_vector;

static need_vector find_needs(rego_arena *arena, const violation_use *use)
{
    need_vector needs = {0};
    for (const value_read *read = use->reads; read; read = read->previous) {
        if (read->place->realm != REALM_PARAMETERS || read->role == ROLE_NEGATED || !read->depth)
            continue;
        parameter_need need = {read, {0}};
        for (const input_place *step = read->place; step->parent->realm == REALM_PARAMETERS;
             step = step->parent)
            VECTOR_PUSH(arena, &need.steps, step);
        VECTOR_PUSH(arena, &needs, need);
    }
    return needs;
}

static bool is_unmet(const linted_constraint *linted, const parameter_need *need)
{
    return !has_steps(linted->constraint->code.parameters, &need->steps, need->steps.count,
                      need->read->depth);
}

/* A parameter that is tested or iterated over turns a rule on, and leaving it out is a choice. */
static bool is_surprising(const value_read *read)
{
    if (read->role == ROLE_OUTPUT)
        return true;
    return (read->role == ROLE_OPERAND || read->role == ROLE_HOISTED) && !read->is_conditional &&
           !read->place->is_absence_handled;
}

static bool is_needed_of_each_item(const value_read *read)
{
    return is_surprising(read) ||
           (read->role == ROLE_ITERATION && read->is_operand && !read->place->is_each &&
            !read->is_conditional && !read->place->is_absence_handled);
}

static const char *describe_loss(const value_read *read)
{
    return read->role == ROLE_OUTPUT ? "a message that shows it is undefined, and its violation is dropped"
                                     : "a condition that needs it never holds";
}

rego_location constraint_parameters_location(const linted_constraint *linted)
{
    const document_node *spec = node_field(linted->node, "spec"),
                        *parameters = node_field(spec, "parameters");
    return spec ? node_key_location(parameters ? parameters : spec) : linted->constraint->resource.location;
}

static void report_need(policy_linter *linter, const linted_constraint *linted, const value_read *read,
                        const char *effect)
{
    const input_place *place = read->place;
    while (place->is_each)
        place = place->parent;

    /* One that is misspelt has a finding already. */
    rego_value given = linted->constraint->code.parameters;
    text_suggestion near = {.wanted = place->name};
    for (size_t i = 0; given.kind == VALUE_OBJECT && i < given.length; i++)
        if (!place_find(place->parent, text_to_string(linter->scratch, value_text(value_key_at(given, i)))))
            text_suggest(&near, value_text(value_key_at(given, i)));
    if (near.best.length)
        return;
    linter_add(linter, LINT_WARNING(MISSING_PARAMETER, constraint_parameters_location(linted)),
               "the constraint does not give `%s`, so %s",
               place_path(linter->arena, place) + strlen("input."), effect);
}

/* A read that keeps the rule from ever holding under this constraint, or NULL. */
static const value_read *find_blocker(const linted_constraint *linted, const need_vector *needs)
{
    VECTOR_EACH(need, needs)
        if (!need->read->is_partial && is_unmet(linted, need))
            return need->read;
    return NULL;
}

static bool is_switched_off(const linted_constraint *linted, const need_vector *needs)
{
    VECTOR_EACH(need, needs)
        if (!need->read->is_partial &&
            (need->read->role == ROLE_TEST || need->read->role == ROLE_ITERATION) && is_unmet(linted, need))
            return true;
    return false;
}

/* Finds the items of a list that lack what the others have. `value` is `node`'s, with its defaults. */
static void check_items(policy_linter *linter, const parameter_need *need, size_t index, rego_value value,
                        const document_node *node)
{
    if (!index-- || !node)
        return;
    const input_place *step = need->steps.items[index];
    if (!step->is_each) {
        check_items(linter, need, index, value_get(value, value_string(step->name)),
                    node_member(node, step->name));
        return;
    }
    for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.length; i++) {
        if (has_steps(value.items[i], &need->steps, index, need->read->depth))
            check_items(linter, need, index, value.items[i], node_at(node, i));
        else
            linter_add(linter, LINT_WARNING(MISSING_PARAMETER, node_location(node_at(node, i))),
                       "this item does not give `%s`, so %s",
                       place_path(linter->arena, need->read->place) + strlen("input."),
                       describe_loss(need->read));
    }
}

static void check_constraint(policy_linter *linter, const linted_constraint *linted, const need_vector *rules,
                             size_t rule_count)
{
    size_t blocked_count = 0;
    while (blocked_count < rule_count && find_blocker(linted, &rules[blocked_count]))
        blocked_count++;
    if (rule_count && blocked_count == rule_count) {
        report_need(linter, linted, find_blocker(linted, &rules[0]), "it never finds a violation");
        return;
    }
    for (size_t i = 0; i < rule_count; i++) {
        if (is_switched_off(linted, &rules[i]))
            continue;
        VECTOR_EACH(need, &rules[i]) {
            bool is_lacking = is_unmet(linted, need);
            if (is_lacking && is_surprising(need->read))
                report_need(linter, linted, need->read, describe_loss(need->read));
            else if (!is_lacking && is_needed_of_each_item(need->read))
                check_items(linter, need, need->steps.count, linted->constraint->code.parameters,
                            node_field(node_field(linted->node, "spec"), "parameters"));
        }
    }
}

void lint_missing(const template_flow *flow)
{
    policy_linter *linter = flow->places.linter;
    need_vector *rules = ARENA_ARRAY(linter->scratch, need_vector, flow->violations.count);
    for (size_t i = 0; i < flow->violations.count; i++) {
        const violation_use *use = &flow->violations.items[i];
        rules[i] = find_needs(linter->scratch, use);
        for (const value_read *read = use->reads; read; read = read->previous)
            if ((read->role == ROLE_OUTPUT || read->role == ROLE_HOISTED) &&
                read->place->realm != REALM_PARAMETERS)
                check_field(&flow->places, read);
    }
    VECTOR_EACH(linted, &flow->places.linted->constraints)
        if (!linted->constraint->rule.broken)
            check_constraint(linter, linted, rules, flow->violations.count);
}
