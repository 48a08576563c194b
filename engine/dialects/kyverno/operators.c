/* What a condition's operator makes of a key and a value. */
#include "engine/dialects/kyverno/conditions_private.h"
#include "engine/dialects/kyverno/pattern_private.h"
#include "rego/library/semantic_version.h"
#include "rego/library/wildcard.h"

#define NANOSECONDS_IN_A_SECOND 1e9

/* Beyond so many pairs, a table finds the members of a set. */
enum { FEW_PAIRS = 256 };

/* The `mode` of a test of sets, as bits. */
enum { FOR_ALL = 1, OUTSIDE = 2 };

struct condition_operator {
    const char *name;
    bool (*holds)(rego_arena *arena, unsigned mode, rego_value key, rego_value value);
    unsigned mode;
};

/* Order. Each of these gives BELOW, SAME or ABOVE; or 0 if the two are not both of its sort. */

static bool read_seconds(rego_arena *arena, rego_value value, double *seconds)
{
    int64_t nanoseconds = 0;
    bool is_duration = value.kind == VALUE_STRING && duration_parse(value_text(value), &nanoseconds);
    *seconds = value.kind == VALUE_NUMBER ? number_to_double(arena, value)
                                          : (double)nanoseconds / NANOSECONDS_IN_A_SECOND;
    return is_duration || value.kind == VALUE_NUMBER;
}

static unsigned order_seconds(rego_arena *arena, rego_value key, rego_value value)
{
    double left, right;
    return read_seconds(arena, key, &left) && read_seconds(arena, value, &right)
               ? order_bit((left > right) - (left < right))
               : 0;
}

static unsigned order_durations(rego_arena *arena, rego_value key, rego_value value)
{
    bool has_unit = (key.kind == VALUE_STRING || value.kind == VALUE_STRING) && !value_is_text(key, "0") &&
                    !value_is_text(value, "0");
    return has_unit ? order_seconds(arena, key, value) : 0;
}

static unsigned order_quantities(rego_arena *arena, rego_value key, rego_value value)
{
    mpz_srcptr left = quantity_in_text(arena, value_text(key)),
               right = left ? quantity_in_text(arena, value_text(value)) : NULL;
    return right ? order_bit(mpz_cmp(left, right)) : 0;
}

static unsigned order_numbers(rego_value key, rego_value value)
{
    rego_value left = key.kind == VALUE_NUMBER ? key : number_in_text(value_text(key));
    rego_value right = value.kind == VALUE_NUMBER ? value : number_in_text(value_text(value));
    return value_is_defined(left) && value_is_defined(right) ? order_bit(number_compare(left, right)) : 0;
}

static unsigned order_versions(rego_arena *arena, rego_value key, rego_value value)
{
    semantic_version left, right;
    if (semantic_version_parse(arena, value_text(key), &left) ||
        semantic_version_parse(arena, value_text(value), &right))
        return 0;
    return order_bit(semantic_version_compare(left, right));
}

static bool is_ordered(rego_arena *arena, unsigned orders, rego_value key, rego_value value)
{
    unsigned order = order_durations(arena, key, value);
    order = order ? order : order_quantities(arena, key, value);
    order = order ? order : order_numbers(key, value);
    return orders & (order ? order : order_versions(arena, key, value));
}

static bool is_ordered_in_time(rego_arena *arena, unsigned orders, rego_value key, rego_value value)
{
    return orders & order_seconds(arena, key, value);
}

/* Equality, which the key's type decides. */

static bool is_same(rego_arena *arena, rego_value key, rego_value value)
{
    if (value_equal(key, value))
        return true;
    if (key.kind != VALUE_STRING)
        return key.kind == VALUE_NUMBER && order_numbers(key, value) == SAME;
    unsigned order = order_durations(arena, key, value);
    order = order ? order : order_quantities(arena, key, value);
    return order ? order == SAME
                 : value.kind == VALUE_STRING && wildcard_matches(value_text(value), value_text(key));
}

static bool is_equal(rego_arena *arena, unsigned mode, rego_value key, rego_value value)
{
    return is_same(arena, key, value) != (mode == OUTSIDE);
}

/* Sets, whose members compare as text. */

typedef struct {
    text_vector members;
    bool has_wildcards; /* Otherwise they are taken literally. A key may then be one too. */
    rego_table plain;   /* These two are only for a large job. */
    text_vector wild;
    const scalar_pattern *range;
} text_set;

static rego_text as_member(rego_arena *arena, rego_value value)
{
    return value.kind == VALUE_NULL ? TEXT("<nil>") : variable_as_text(arena, value);
}

static text_vector members_of(rego_arena *arena, rego_value value)
{
    text_vector members = {0};
    for (size_t i = 0; i < (value.kind == VALUE_ARRAY ? value.length : 1); i++)
        VECTOR_PUSH(arena, &members, as_member(arena, value.kind == VALUE_ARRAY ? value.items[i] : value));
    return members;
}

static bool set_has(rego_arena *arena, const text_set *set, rego_text key)
{
    if (set->range)
        return scalar_pattern_holds(arena, set->range, value_string(key));
    bool is_wild = set->has_wildcards && wildcard_is_in(key), is_indexed = set->plain.count && !is_wild;
    if (is_indexed && table_get(&set->plain, key))
        return true;
    VECTOR_EACH(member, is_indexed ? &set->wild : &set->members) {
        budget_tick(2);
        if (set->has_wildcards ? wildcard_matches(*member, key) || (is_wild && wildcard_matches(key, *member))
                               : text_equal(*member, key))
            return true;
    }
    return false;
}

static bool test_members(rego_arena *arena, unsigned mode, text_vector keys, text_set set)
{
    set.plain.arena = arena;
    for (size_t i = 0; keys.count * set.members.count > FEW_PAIRS && i < set.members.count; i++)
        if (set.has_wildcards && wildcard_is_in(set.members.items[i]))
            VECTOR_PUSH(arena, &set.wild, set.members.items[i]);
        else
            *table_slot(&set.plain, set.members.items[i]) = arena;
    bool is_for_all = mode & FOR_ALL;
    VECTOR_EACH(key, &keys)
        if ((set_has(arena, &set, *key) != ((mode & OUTSIDE) != 0)) != is_for_all)
            return !is_for_all;
    return is_for_all;
}

static bool is_list_of_strings(rego_value value)
{
    for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.length; i++)
        if (value.items[i].kind != VALUE_STRING)
            return false;
    return value.kind == VALUE_ARRAY;
}

/* Undefined unless the string is JSON. */
static rego_value decode(rego_arena *arena, rego_value string)
{
    rego_value decoded;
    return json_decode(arena, value_text(string), &decoded, &(json_error){0}) ? decoded : value_undefined();
}

static bool names_key(rego_arena *arena, rego_value string, rego_value key)
{
    if (key.kind != VALUE_ARRAY)
        return wildcard_matches(value_text(string), as_member(arena, key));
    return key.length == 1 && text_equal(as_member(arena, key.items[0]), value_text(string));
}

static bool is_in_set(rego_arena *arena, unsigned mode, rego_value key, rego_value value)
{
    bool is_list = key.kind == VALUE_ARRAY;
    text_set set = {.has_wildcards = is_list || value.kind == VALUE_ARRAY};
    if (key.kind == VALUE_OBJECT || value.kind == VALUE_OBJECT || value.kind == VALUE_NULL)
        return false;
    if (value.kind != VALUE_STRING) {
        if (value.kind != VALUE_ARRAY && (!is_list || (mode & FOR_ALL)))
            return false;
    } else if (names_key(arena, value, key)) {
        return !(mode & OUTSIDE);
    } else if (scalar_pattern_is_range(value_text(value))) {
        scalar_pattern range = scalar_pattern_compile(arena, value);
        return test_members(arena, mode, members_of(arena, key), (text_set){.range = &range});
    } else {
        rego_value decoded = decode(arena, value);
        if (value_is_defined(decoded) && !is_list_of_strings(decoded))
            return false;
        value = value_is_defined(decoded) ? decoded : value;
    }
    set.members = members_of(arena, value);
    return test_members(arena, mode, members_of(arena, key), set);
}

/* `In` and `NotIn`, which know no ranges, and take a list of keys literally. */
static bool is_in_list(rego_arena *arena, unsigned mode, rego_value key, rego_value value)
{
    text_set set = {.has_wildcards = key.kind != VALUE_ARRAY && value.kind == VALUE_ARRAY};
    if (key.kind == VALUE_OBJECT)
        return false;
    if (value.kind == VALUE_STRING && names_key(arena, value, key))
        return !(mode & OUTSIDE);
    value = value.kind == VALUE_STRING ? decode(arena, value) : value;
    if (!set.has_wildcards && !is_list_of_strings(value))
        return false;
    set.members = members_of(arena, value);
    return test_members(arena, mode, members_of(arena, key), set);
}

static const condition_operator operators[] = {
    {"Equals", is_equal, 0},
    {"Equal", is_equal, 0},
    {"NotEquals", is_equal, OUTSIDE},
    {"NotEqual", is_equal, OUTSIDE},
    {"AnyIn", is_in_set, 0},
    {"AllIn", is_in_set, FOR_ALL},
    {"AnyNotIn", is_in_set, OUTSIDE},
    {"AllNotIn", is_in_set, FOR_ALL | OUTSIDE},
    {"In", is_in_list, FOR_ALL},
    {"NotIn", is_in_list, OUTSIDE},
    {"GreaterThan", is_ordered, ABOVE},
    {"GreaterThanOrEquals", is_ordered, ABOVE | SAME},
    {"LessThan", is_ordered, BELOW},
    {"LessThanOrEquals", is_ordered, BELOW | SAME},
    {"DurationGreaterThan", is_ordered_in_time, ABOVE},
    {"DurationGreaterThanOrEquals", is_ordered_in_time, ABOVE | SAME},
    {"DurationLessThan", is_ordered_in_time, BELOW},
    {"DurationLessThanOrEquals", is_ordered_in_time, BELOW | SAME},
};

const condition_operator *operator_find(rego_text name, text_suggestion *near)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (text_equal_ignoring_case(name, text_of(operators[i].name)))
            return &operators[i];
        text_suggest(near, text_of(operators[i].name));
    }
    return NULL;
}

bool operator_holds(rego_arena *arena, const condition_operator *test, rego_value key, rego_value value)
{
    return key.kind > VALUE_NULL && test->holds(arena, test->mode, key, value);
}
