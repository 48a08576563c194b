/* An ExpansionTemplate's source, against the kinds that it applies to. */
#include "engine/lint/facts.h"
#include "rego/library/ascii.h"

enum { SEARCH_DEPTH = 4 };

/* Whether an object of the generated kind could be made from a value of this shape. */
static bool may_hold(value_shape source, const known_kind *generated)
{
    value_shape wanted, found;
    if (shape_form_of(source) == FORM_SCALAR || shape_form_of(source) == FORM_LIST)
        return false;
    if (!generated || !shape_member(generated->shape, TEXT("spec"), &wanted))
        return true;
    return shape_member(source, TEXT("spec"), &found) &&
           (shape_form_of(found) == FORM_ANY || !found.type.length || !wanted.type.length ||
            text_equal(found.type, wanted.type));
}

/* The path of a built-in kind's template for the generated one, or NULL. */
static const char *find_source(rego_arena *arena, value_shape shape, const known_kind *generated,
                               size_t depth)
{
    shape_field field;
    for (size_t cursor = 0; depth && shape.type.length && shape_next_field(shape, &cursor, &field);) {
        if (shape_form_of(field.shape) != FORM_RECORD)
            continue;
        if (may_hold(field.shape, generated))
            return text_to_string(arena, field.name);
        const char *rest = find_source(arena, field.shape, generated, depth - 1);
        if (rest)
            return arena_format(arena, "%.*s.%s", TEXT_ARGUMENTS(field.name), rest);
    }
    return NULL;
}

static void check_source(policy_linter *linter, const policy_expansion *expansion, const known_kind *kind,
                         const document_node *node)
{
    const known_kind *generated = known_kinds_find(&linter->kinds, expansion->generated);
    value_shape shape = kind->shape;
    bool exists = true;
    for (rego_text rest = text_of(expansion->source); exists && rest.length;)
        exists = shape_member(shape, ascii_cut(&rest, '.'), &shape);
    if (exists && may_hold(shape, generated))
        return;
    const char *meant = generated ? find_source(linter->arena, kind->shape, generated, SEARCH_DEPTH) : NULL;
    const char *fix =
        meant ? arena_format(linter->arena, "give %.*s an ExpansionTemplate with `templateSource: %s`",
                             TEXT_ARGUMENTS(kind->name), meant)
              : NULL;

    /* It may still work for its other kinds. */
    const expansion_target *first = expansion->apply_to.items;
    lint_remark remark = LINT_WARNING(UNKNOWN_PATH, node_location(node), .fix = fix, .is_urgent = true);
    if (meant && !exists && expansion->apply_to.count == 1 && first->kinds.count == 1 &&
        first->groups.count == 1)
        remark.severity = SEVERITY_ERROR;
    linter_add(linter, remark, "`%s` %s %.*s, so no %.*s can be made from it", expansion->source,
               exists ? "holds something else in" : "does not exist in", TEXT_ARGUMENTS(kind->name),
               TEXT_ARGUMENTS(expansion->generated.kind));
}

/* Constraints for the built-in kind would not match what is made. */
static void check_generated(policy_linter *linter, group_version_kind generated, const document_node *node)
{
    if (known_kinds_find(&linter->kinds, generated) || may_be_custom_group(linter, generated.group))
        return;
    VECTOR_EACH(kind, &linter->kinds) {
        if (!text_equal_ignoring_case(kind->name, generated.kind) &&
            !text_equal_ignoring_case(kind->plural, generated.kind))
            continue;
        const char *fix = arena_format(
            linter->arena, "did you mean `{group: \"%.*s\", version: %.*s, kind: %.*s}`?",
            TEXT_ARGUMENTS(kind->group), TEXT_ARGUMENTS(kind->version), TEXT_ARGUMENTS(kind->name));
        linter_add(
            linter, LINT_WARNING(UNKNOWN_KIND, node_key_location(node), .fix = fix, .is_urgent = true),
            "Kubernetes %s serves no %.*s in this group and version, so policies for that kind may miss "
            "what is made",
            known_kinds_release(), TEXT_ARGUMENTS(generated.kind));
        return;
    }
}

void lint_expansion(policy_linter *linter, const policy_expansion *expansion, const document_node *node)
{
    const document_node *spec = node_field(node, "spec");
    check_generated(linter, expansion->generated, node_field(spec, "generatedGVK"));
    for (size_t i = 0; i < expansion->apply_to.count; i++) {
        const expansion_target *types = &expansion->apply_to.items[i];

        /* The loader has warned of an empty list and of a star. */
        if (types->groups.count && types->kinds.count && types->versions.count &&
            !texts_include(&types->groups, TEXT("*")) && !texts_include(&types->kinds, TEXT("*")) &&
            !texts_include(&types->versions, TEXT("*")))
            lint_apply_to(linter, types, node_at(node_field(spec, "applyTo"), i));
    }
    VECTOR_EACH(kind, &linter->kinds)
        if (!(kind->traits & KIND_RETIRED) &&
            expansion_applies(expansion, (group_version_kind){kind->group, kind->version, kind->name}))
            check_source(linter, expansion, kind, node_field(spec, "templateSource"));
}
