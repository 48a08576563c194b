#include "webhook/controller/registration/regions.h"

static selector_term opposite(selector_term term)
{
    static const selector_operator opposites[] = {[SELECT_IN] = SELECT_NOT_IN,
                                                  [SELECT_NOT_IN] = SELECT_IN,
                                                  [SELECT_EXISTS] = SELECT_DOES_NOT_EXIST,
                                                  [SELECT_DOES_NOT_EXIST] = SELECT_EXISTS};
    term.test = opposites[term.test];
    return term;
}

/* Whether a namespace with this one label, or with none if `value` is NULL, passes the term and all the
 * region's terms on that key. */
static bool allows(const label_selector *region, selector_term term, const rego_text *value)
{
    rego_member label = {value_string(term.key), value_string(value ? *value : TEXT(""))};
    rego_value labels = value_sorted_object(&label, value ? 1 : 0);
    if (!selector_selects(&(label_selector){.terms = {&term, 1, 1}}, labels))
        return false;
    VECTOR_EACH(own, &region->terms)
        if (text_equal(own->key, term.key) &&
            !selector_selects(&(label_selector){.terms = {own, 1, 1}}, labels))
            return false;
    return true;
}

/* Values that no term mentions all behave alike, so one that no label can have stands for them. */
static bool can_hold(const label_selector *region, selector_term term)
{
    rego_text unmentioned = TEXT("*");
    if (allows(region, term, NULL) || allows(region, term, &unmentioned))
        return true;
    VECTOR_EACH(value, &term.values)
        if (allows(region, term, value))
            return true;
    VECTOR_EACH(own, &region->terms)
        VECTOR_EACH(value, &own->values)
            if (text_equal(own->key, term.key) && allows(region, term, value))
                return true;
    return false;
}

/* The very same one, which is quicker to see than what follows from a long list of values. */
static bool has_term(const label_selector *region, const selector_term *term)
{
    VECTOR_EACH(own, &region->terms)
        if (own->test == term->test && own->values.items == term->values.items &&
            own->values.count == term->values.count && text_equal(own->key, term->key))
            return true;
    return false;
}

bool region_is_within(const label_selector *region, const label_selector *selector)
{
    VECTOR_EACH(term, &selector->terms)
        if (!has_term(region, term) && can_hold(region, opposite(*term)))
            return false;
    return true;
}

label_selector region_narrow(rego_arena *arena, const label_selector *region, const label_selector *selector)
{
    label_selector narrowed = {0};
    VECTOR_EACH(term, &region->terms)
        VECTOR_PUSH(arena, &narrowed.terms, *term);
    VECTOR_EACH(term, &selector->terms)
        VECTOR_PUSH(arena, &narrowed.terms, *term);
    return narrowed;
}

static label_selector with_term(rego_arena *arena, const label_selector *region, selector_term term)
{
    return region_narrow(arena, region, &(label_selector){.terms = {&term, 1, 1}});
}

bool region_meets(rego_arena *arena, const label_selector *region, const label_selector *selector)
{
    label_selector inside = *region;
    VECTOR_EACH(term, &selector->terms) {
        if (!can_hold(&inside, *term))
            return false;
        inside = with_term(arena, &inside, *term);
    }
    return true;
}

/* Not (a and b) is (not a), or else (a and not b). The part inside the selector comes first. */
static void split_region(rego_arena *arena, const label_selector *region, const label_selector *selector,
                         region_vector *parts)
{
    size_t first = parts->count;
    label_selector inside = *region;
    VECTOR_PUSH(arena, parts, inside);
    VECTOR_EACH(term, &selector->terms) {
        if (!can_hold(&inside, *term)) {
            parts->count = first + 1;
            return;
        }
        if (can_hold(&inside, opposite(*term))) {
            VECTOR_PUSH(arena, parts, with_term(arena, &inside, opposite(*term)));
            inside = with_term(arena, &inside, *term);
        }
    }
    parts->items[first] = inside;
}

bool regions_split(rego_arena *arena, region_vector *regions, const label_selector *selector)
{
    region_vector parts = {0};
    VECTOR_EACH(region, regions)
        split_region(arena, region, selector, &parts);
    if (parts.count > REGION_LIMIT)
        return false;
    *regions = parts;
    return true;
}
