/* A mutator's location and value, against the kinds that it applies to. */
#include "engine/lint/facts.h"

typedef struct {
    policy_linter *linter;
    const policy_mutator *mutator;
    const document_node *spec;
    const known_kind *kind;
} location_check;

static const char *show_location(const location_check *check, size_t step_count)
{
    rego_buffer text = {.arena = check->linter->arena};
    location_write(&text, &check->mutator->location, step_count);
    return step_count ? buffer_string(&text) : "its top";
}

/* VALUE_UNDEFINED if it may be of several kinds. */
static value_kind kind_of_shape(value_shape shape)
{
    shape_form form = shape_form_of(shape);
    return form == FORM_ANY      ? VALUE_UNDEFINED
           : form == FORM_SCALAR ? shape_scalar_kind(shape)
           : form == FORM_LIST   ? VALUE_ARRAY
                                 : VALUE_OBJECT;
}

static bool fits(const location_check *check, const document_node *node, const char *place, value_shape shape,
                 value_kind kind)
{
    value_kind wanted = kind_of_shape(shape);
    bool is_scalar = shape_form_of(shape) == FORM_SCALAR;
    if (wanted ? wanted == kind : !is_scalar || kind == VALUE_NUMBER || kind == VALUE_STRING)
        return true;
    const char *fix = wanted == VALUE_ARRAY && kind == VALUE_OBJECT
                          ? "select its items, as in [name: *], or write a list"
                      : wanted == VALUE_STRING && kind < VALUE_STRING ? "put it in quotes"
                                                                      : NULL;
    linter_add(check->linter, LINT_ERROR(MISMATCHED_LOCATION, node_location(node), .fix = fix),
               "in a %.*s, %s is of type %s, and the mutator takes it for %s",
               TEXT_ARGUMENTS(check->kind->name), place,
               wanted ? value_kind_name(wanted) : "string or number", value_kind_name(kind));
    return false;
}

/* A newer Kubernetes, or another version of a CRD, may have a field that resembles none that we know. */
static bool find_member(const location_check *check, const document_node *node, const char *place,
                        value_shape shape, rego_text name, value_shape *member)
{
    if (shape_member(shape, name, member))
        return true;
    text_suggestion near = {.wanted = name};
    shape_field field;
    for (size_t cursor = 0; shape_next_field(shape, &cursor, &field);)
        text_suggest(&near, field.name);
    lint_remark remark = LINT_ERROR(UNKNOWN_LOCATION, node_location(node),
                                    .fix = linter_hint(check->linter, near.best), .is_urgent = true);
    if (!near.best.length && !(check->kind->traits & KIND_CUSTOM))
        remark.severity = SEVERITY_WARNING;
    linter_add(check->linter, remark,
               "a %.*s has no field `%.*s` at %s, so an API server would drop what is written",
               TEXT_ARGUMENTS(check->kind->name), TEXT_ARGUMENTS(name), place);
    return false;
}

static void check_value(const location_check *check, const document_node *node, const char *place,
                        value_shape shape)
{
    rego_arena *arena = check->linter->arena;
    rego_value value = node_value(node);
    if (value.kind <= VALUE_NULL || shape_form_of(shape) == FORM_ANY ||
        !fits(check, node, place, shape, value.kind))
        return;
    for (size_t i = 0; i < value_count(value); i++) {
        rego_text name = value_text(value_key_at(value, i));
        value_shape inner = shape_item(shape);
        if (value.kind == VALUE_ARRAY)
            check_value(check, node_at(node, i), arena_format(arena, "%s[%zu]", place, i), inner);
        else if (find_member(check, node_at(node, i), place, shape, name, &inner))
            check_value(check, node_at(node, i), arena_format(arena, "%s.%.*s", place, TEXT_ARGUMENTS(name)),
                        inner);
    }
}

static bool follow_step(const location_check *check, size_t depth, value_shape *shape)
{
    const location_step *step = &check->mutator->location.items[depth];
    const document_node *node = node_field(check->spec, "location");
    const char *place = show_location(check, depth);
    if (!fits(check, node, place, *shape, step->kind == STEP_FIELD ? VALUE_OBJECT : VALUE_ARRAY))
        return false;
    if (step->kind == STEP_FIELD)
        return find_member(check, node, place, *shape, value_text(step->name), shape);
    *shape = shape_item(*shape);
    place = show_location(check, depth + 1);
    if (!fits(check, node, place, *shape, VALUE_OBJECT))
        return false;
    value_shape key; /* Under `*`, the key's field is not read. */
    return step->kind == STEP_EVERY_ITEM ||
           (find_member(check, node, place, *shape, value_text(step->name), &key) &&
            fits(check, node, arena_format(check->linter->arena, "the key of %s", place), key,
                 step->key.kind));
}

static void check_location(const location_check *check)
{
    const policy_mutator *mutator = check->mutator;
    value_shape shape = check->kind->shape;
    for (size_t depth = 0; depth < mutator->location.count; depth++)
        if (!follow_step(check, depth, &shape))
            return;
    const char *place = show_location(check, mutator->location.count);
    const document_node *parameters = node_field(check->spec, "parameters");
    if (mutator->write == WRITE_MERGE || mutator->write == WRITE_PRUNE)
        check_value(check, node_field(node_field(parameters, "values"), "fromList"), place, shape);
    else if (mutator->write == WRITE_VALUE && mutator->source == FROM_CONSTANT)
        check_value(check, node_field(node_field(parameters, "assign"), "value"), place, shape);
    else
        (void)fits(check, node_field(check->spec, "location"), place, shape, VALUE_STRING);
}

/* An entry whose kinds are known in its groups, but in none of its versions, applies to nothing. */
static void check_versions(policy_linter *linter, const expansion_target *types, const document_node *node)
{
    const known_kind *served = NULL;
    VECTOR_EACH(kind, &linter->kinds) {
        if (expansion_target_has(types, (group_version_kind){kind->group, kind->version, kind->name}))
            return;
        if (expansion_target_has(types, (group_version_kind){.group = kind->group, .kind = kind->name}))
            served = served && !(served->traits & KIND_RETIRED) ? served : kind;
    }
    if (served)
        linter_add(linter,
                   LINT_WARNING(UNKNOWN_KIND, node_location(node_field(node, "versions")),
                                .fix = linter_hint(linter, served->version), .is_urgent = true),
                   "%.*s is not served in any of these versions", TEXT_ARGUMENTS(served->name));
}

void lint_apply_to(policy_linter *linter, const expansion_target *types, const document_node *entry)
{
    lint_kinds(linter, (match_kinds){types->groups, types->kinds}, node_field(entry, "groups"),
               node_field(entry, "kinds"));
    check_versions(linter, types, entry);
}

static bool is_matched(const policy_mutator *mutator, const expansion_target *types)
{
    VECTOR_EACH(group, &types->groups)
        VECTOR_EACH(kind, &types->kinds)
            if (scope_has_kind(&mutator->scope, *group, *kind))
                return true;
    return false;
}

void lint_mutator(policy_linter *linter, const policy_mutator *mutator, const document_node *node)
{
    const document_node *spec = node_field(node, "spec");
    lint_scope(linter, &mutator->scope, node_field(spec, "match"));
    bool has_match = !mutator->apply_to.count;
    for (size_t i = 0; i < mutator->apply_to.count; i++) {
        const expansion_target *types = &mutator->apply_to.items[i].types;
        lint_apply_to(linter, types, node_at(node_field(spec, "applyTo"), i));
        has_match |= is_matched(mutator, types);
    }
    if (!has_match)
        linter_add(linter,
                   LINT_ERROR(IMPOSSIBLE_MATCH,
                              node_key_location(node_field(node_field(spec, "match"), "kinds")),
                              .fix = "remove `kinds` from the match, since applyTo names them"),
                   "none of these kinds is in applyTo, and an object must fit both");
    VECTOR_EACH(kind, &linter->kinds)
        if (mutator->apply_to.count && !(kind->traits & KIND_RETIRED) &&
            scope_has_kind(&mutator->scope, kind->group, kind->name) &&
            mutator_operations(mutator, (group_version_kind){kind->group, kind->version, kind->name}))
            check_location(&(location_check){linter, mutator, spec, kind});
}
