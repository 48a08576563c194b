/* OPA's total order on values, and hashing and sorting by it. */
#include "rego/base/sort.h"
#include "rego/base/table.h"
#include "rego/value/number.h"
#include "rego/value/value.h"

/* Objects that are sorted together mostly have the same keys, and many of the same strings. */
static inline int compare_parts(const rego_value *left, const rego_value *right)
{
    if (left->kind == VALUE_STRING && right->kind == VALUE_STRING && left->length <= VALUE_SHORT_STRING &&
        text_equal(value_text(*left), value_text(*right)))
        return 0;
    return value_compare(*left, *right);
}

static int compare_collections(rego_value left, rego_value right)
{
    size_t shared = size_min(left.length, right.length);
    if (left.items != right.items) {
        /* Values share parts, so a small one can take exponential time to walk. */
        budget_tick(shared);
        for (size_t i = 0; i < shared; i++) {
            int order = left.kind == VALUE_OBJECT ? compare_parts(&left.members[i].key, &right.members[i].key)
                                                  : compare_parts(&left.items[i], &right.items[i]);
            if (!order && left.kind == VALUE_OBJECT)
                order = compare_parts(&left.members[i].value, &right.members[i].value);
            if (order)
                return order;
        }
    }
    return (left.length > right.length) - (left.length < right.length);
}

int value_compare(rego_value left, rego_value right)
{
    if (left.kind != right.kind)
        return left.kind < right.kind ? -1 : 1;
    switch (left.kind) {
    case VALUE_STRING:
        if (UNLIKELY(left.length > VALUE_SHORT_STRING))
            budget_tick(left.length / VALUE_SHORT_STRING);
        return text_compare(value_text(left), value_text(right));
    case VALUE_BOOLEAN:
    case VALUE_NUMBER:
        if (left.is_literal || right.is_literal)
            return number_compare(left, right);
        return (left.integer > right.integer) - (left.integer < right.integer);
    case VALUE_ARRAY:
    case VALUE_OBJECT:
    case VALUE_SET:
        return compare_collections(left, right);
    default:
        return 0;
    }
}

uint64_t value_hash(rego_value value)
{
    uint64_t words[2] = {value.kind, 0};
    int64_t whole;
    budget_tick(1 + value.length / VALUE_SHORT_STRING);
    if (value.kind == VALUE_STRING)
        return text_hash(value_text(value));
    /* Fractions have many spellings and are seldom keys, so they all share one hash. */
    if (value.kind == VALUE_BOOLEAN)
        words[1] = value_is_true(value);
    else if (number_to_integer(value, &whole))
        words[1] = (uint64_t)whole;
    for (size_t i = 0; i < value_count(value); i++) {
        words[0] = text_hash((rego_text){(const char *)words, sizeof words});
        words[1] = value_hash(value_item_at(value, i)) +
                   (value.kind == VALUE_OBJECT ? 3 * value_hash(value.members[i].key) : 0);
    }
    return text_hash((rego_text){(const char *)words, sizeof words});
}

#define COMPARE_ITEMS(left, right) value_compare(*(left), *(right))
#define COMPARE_MEMBERS(left, right) value_compare((left)->key, (right)->key)

DEFINE_SORT(value_sort, rego_value, COMPARE_ITEMS)
DEFINE_SORT(value_sort_members, rego_member, COMPARE_MEMBERS)
