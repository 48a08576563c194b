/* Fields that their kind does not have. `kubectl apply` asks for strict validation, which refuses them. */
#include "engine/lint/facts.h"
#include "engine/object/secret.h"

typedef struct {
    policy_linter *linter;
    rego_text kind;
    bool is_secret; /* A key that is out of place may then be part of a value. */
} field_check;

static void report(const field_check *check, const document_node *node, text_suggestion near)
{
    const char *name = arena_format(check->linter->arena, "field `%.*s`", TEXT_ARGUMENTS(near.wanted));
    linter_add(
        check->linter,
        LINT_WARNING(UNKNOWN_FIELD, node_key_location(node), .fix = linter_hint(check->linter, near.best)),
        "%.*s has no %s here, so `kubectl apply` would refuse it", TEXT_ARGUMENTS(check->kind),
        check->is_secret ? "such field" : name);
}

static void check_members(const field_check *check, const document_node *node, value_shape shape,
                          bool is_root)
{
    rego_value value = node_value(node);
    shape_form form = shape_form_of(shape);
    if (form == FORM_ANY || form == FORM_SCALAR || (form == FORM_LIST) != (value.kind == VALUE_ARRAY))
        return;
    for (size_t i = 0; i < value_count(value); i++) {
        text_suggestion near = {.wanted = value_text(value_key_at(value, i))};
        value_shape inner = shape_item(shape);
        if (is_root && words_include(WORDS("apiVersion", "kind", "metadata"), near.wanted))
            continue;
        if (form == FORM_LIST || shape_member(shape, near.wanted, &inner)) {
            check_members(check, node_at(node, i), inner, false);
            continue;
        }
        shape_field field;
        for (size_t cursor = 0; shape_next_field(shape, &cursor, &field);)
            text_suggest(&near, field.name);
        report(check, node_at(node, i), near);
    }
}

/* What is under a policy's `spec` is for its loader. */
static void check_policy_root(const field_check *check, const document_node *node)
{
    const char *const *names = WORDS("apiVersion", "kind", "metadata", "spec", "status");
    for (size_t i = 0; i < value_count(node->value); i++) {
        text_suggestion near = {.wanted = value_text(value_key_at(node->value, i))};
        if (words_include(names, near.wanted))
            continue;
        for (const char *const *name = names; *name; name++)
            text_suggest(&near, text_of(*name));
        report(check, node_at(node, i), near);
    }
}

void lint_unknown_fields(policy_linter *linter, const document_node *node, const resource_kind *as_policy)
{
    if (as_policy && as_policy->standing != STANDING_LOADED)
        return;
    group_version_kind type = object_type(node->value);
    field_check check = {linter, type.kind, type_is_secret(type)};
    const known_kind *kind =
        as_policy || !type.version.length ? NULL : known_kinds_find(&linter->kinds, type);
    bool is_served = kind && !(kind->traits & KIND_RETIRED);
    if (is_served || as_policy)
        check_members(&check, node_field(node, "metadata"), SHAPE("ObjectMeta"), false);
    if (is_served)
        check_members(&check, node, kind->shape, true);
    else if (as_policy && as_policy != &constraint_kind &&
             (group_is_gatekeepers(type.group) || text_is(type.group, VAP_GROUP)))
        check_policy_root(&check, node);
}
