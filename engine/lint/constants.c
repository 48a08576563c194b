#include "engine/lint/constants.h"

#include "engine/lint/facts.h"
#include "engine/object/known_fields.h"

enum { SHOWN_VALUES = 12 };

void domain_add(rego_arena *arena, field_domain *domain, value_shape holder, rego_text name,
                value_shape shape)
{
    rego_value listed = value_field(shape.schema, "enum");
    domain->kinds |= shape_kinds(shape);
    domain->is_not_quantity |= !member_is_quantity(holder, name);
    for (size_t i = 0; i < value_count(listed); i++)
        VECTOR_PUSH(arena, &domain->values, value_item_at(listed, i));
    domain->is_free |= !value_count(listed) && (shape_scalar_kind(shape) != VALUE_STRING ||
                                                !known_field_values(arena, holder, name, &domain->values));
}

const char *domain_describe(rego_arena *arena, unsigned kinds)
{
    static const char *const names[] = {[VALUE_BOOLEAN] = "a boolean",
                                        [VALUE_NUMBER] = "a number",
                                        [VALUE_STRING] = "a string",
                                        [VALUE_ARRAY] = "a list",
                                        [VALUE_OBJECT] = "a map"};
    rego_buffer text = {.arena = arena};
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (names[kind] && kinds & 1U << kind)
            buffer_format(&text, "%s%s", text.length ? " or " : "", names[kind]);
    return buffer_string(&text);
}

static const char *advise_on_type(unsigned kinds, rego_value constant)
{
    rego_text text = value_text(constant);
    if (kinds == 1U << VALUE_BOOLEAN)
        return "write true or false, with no quotes";
    if (kinds == 1U << VALUE_NUMBER && text.length && value_is_defined(number_parse(text)))
        return "write the number with no quotes";
    if (kinds == 1U << VALUE_ARRAY)
        return "test its items";
    return kinds & 1U << VALUE_STRING && constant.kind < VALUE_STRING ? "put it in quotes" : NULL;
}

/* NULL if the text is one of the values. */
static const char *advise_on_value(policy_linter *linter, const value_vector *values, rego_text text)
{
    text_suggestion near = {.wanted = text};
    rego_text respelt = {0};
    text_vector shown = {0};
    rego_buffer list = {.arena = linter->arena};
    VECTOR_EACH(value, values) {
        rego_text own = value_text(*value);
        if (text_equal(own, text))
            return NULL;
        respelt = text_equal_ignoring_case(own, text) ? own : respelt;
        text_suggest(&near, own);
        if (own.length && shown.count < SHOWN_VALUES && !texts_include(&shown, own)) {
            buffer_format(&list, "%s%.*s", shown.count ? ", " : "its values include ", TEXT_ARGUMENTS(own));
            VECTOR_PUSH(linter->arena, &shown, own);
        }
    }
    const char *hint = linter_hint(linter, respelt.length ? respelt : near.best);
    return hint || !list.length ? hint : buffer_string(&list);
}

/* Both are warnings, since the comparison may be one of several, and a newer Kubernetes may have the
 * value. */
void lint_constant(policy_linter *linter, lint_remark place, rego_text subject, const field_domain *domain,
                   rego_value constant)
{
    rego_arena *arena = linter->arena;
    place.severity = SEVERITY_WARNING;
    place.is_urgent = true;
    if (!domain->kinds || constant.kind <= VALUE_NULL)
        return;
    if (!(domain->kinds & 1U << constant.kind)) {
        place.code = LINT_TYPE_MISMATCH;
        place.fix = advise_on_type(domain->kinds, constant);
        linter_add(linter, place, "`%.*s` is %s, so it never equals %s", TEXT_ARGUMENTS(subject),
                   domain_describe(arena, domain->kinds), domain_describe(arena, 1U << constant.kind));
    } else if (!domain->is_free && value_text(constant).length) {
        place.code = LINT_UNKNOWN_VALUE;
        place.fix = advise_on_value(linter, &domain->values, value_text(constant));
        if (place.fix)
            linter_add(linter, place, "`%.*s` is never \"%.*s\"", TEXT_ARGUMENTS(subject),
                       TEXT_ARGUMENTS(value_text(constant)));
    }
}
