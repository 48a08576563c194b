/* Quantities, such as 500m and 1Gi, that the Rego reads as something else. */
#include "engine/lint/facts.h"

bool member_is_quantity(value_shape holder, rego_text name)
{
    if (text_is(holder.type, "EmptyDirVolumeSource"))
        return text_is(name, "sizeLimit");
    if (!text_take_prefix(&name, TEXT("requests.")))
        (void)text_take_prefix(&name, TEXT("limits."));
    return text_is(holder.type, "{}scalar") &&
           (words_include(WORDS("cpu", "memory", "storage", "ephemeral-storage"), name) ||
            text_starts_with(name, TEXT("hugepages-")));
}

/* A template that asks for the type first takes the suffixes apart itself. */
static bool is_raw_quantity(const input_place *place, bool is_bare)
{
    if (!place || !place->parent || (place->is_type_tested && !is_bare) || place->owner)
        return false;
    VECTOR_EACH(shape, &place->parent->shapes)
        if (!member_is_quantity(*shape, place->name))
            return false;
    return place->parent->shapes.count > 0;
}

static void check_ordering(policy_linter *linter, const input_place *place)
{
    if (place->first_ordering.source && is_raw_quantity(place, false))
        linter_add(linter, LINT_WARNING(MISREAD_QUANTITY, .span = place->first_ordering),
                   "`%.*s` is a quantity such as \"500m\" or \"1Gi\", and this orders it as text",
                   TEXT_ARGUMENTS(place->name));
    VECTOR_EACH(member, &place->members)
        check_ordering(linter, *member);
    if (place->each)
        check_ordering(linter, place->each);
}

static void check_conversion(policy_linter *linter, const builtin_use *use)
{
    bool is_to_number = use->term->head->kind == AST_NAME;
    VECTOR_EACH(origin, &use->first) {
        const input_place *place = (*origin)->place ? (*origin)->place : (*origin)->trimmed;
        if (!is_raw_quantity(place, use->is_bare))
            continue;
        linter_add(linter, LINT_WARNING(MISREAD_QUANTITY, .span = use->term->span),
                   "`%.*s` is a quantity, and %s", TEXT_ARGUMENTS(place->name),
                   (*origin)->trimmed ? "this reads only one of its suffixes, where \"1Gi\" is \"1024Mi\" too"
                   : is_to_number
                       ? "to_number is undefined for one with a suffix, such as \"500m\" or \"1Gi\""
                       : "units.parse_bytes reads Kubernetes' m, a thousandth, as a million");
        return;
    }
}

void lint_quantities(const template_flow *flow)
{
    check_ordering(flow->places.linter, flow->places.input);
    check_ordering(flow->places.linter, flow->places.inventory);
    VECTOR_EACH(use, &flow->conversions)
        check_conversion(flow->places.linter, use);
}
