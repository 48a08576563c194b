/* Builtins that make one value of a whole collection. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"
#include "rego/library/unicode.h"

static rego_value builtin_count(builtin_call *call, const rego_value *operands)
{
    (void)call;
    if (operands[0].kind != VALUE_STRING)
        return value_integer(operands[0].length);
    return value_integer((int64_t)unicode_length(value_text(operands[0])));
}

static rego_value fold(builtin_call *call, const rego_value *operands, int64_t start,
                       big_float (*operation)(big_float, big_float))
{
    if (!builtin_items_are(call, operands, 0, VALUE_NUMBER))
        return value_undefined();
    big_float total = big_float_of(call->arena, value_integer(start));
    for (size_t i = 0; i < operands[0].length; i++)
        total = operation(total, big_float_of(call->arena, operands[0].items[i]));
    return big_float_value(call->arena, total);
}

/* OPA's wraps around at 64 bits, which would let a requester pass a limit by exceeding it hugely. */
static rego_value builtin_sum(builtin_call *call, const rego_value *operands)
{
    budget_tick(operands[0].length);
    int64_t sum = 0;
    for (size_t i = 0; i < operands[0].length; i++)
        if (!number_is_small(operands[0].items[i]) ||
            __builtin_add_overflow(sum, operands[0].items[i].integer, &sum))
            return fold(call, operands, 0, big_float_add);
    return value_integer(sum);
}

static rego_value builtin_product(builtin_call *call, const rego_value *operands)
{
    return fold(call, operands, 1, big_float_multiply);
}

/* Of equal items the last wins, which shows in how a number is spelt. */
static rego_value extreme(rego_value array, int direction)
{
    budget_tick(array.length);
    rego_value best = value_undefined();
    for (size_t i = 0; i < array.length; i++)
        if (!i || value_compare(array.items[i], best) * direction >= 0)
            best = array.items[i];
    return best;
}

static rego_value builtin_max(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return extreme(operands[0], 1);
}

static rego_value builtin_min(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_value collection = operands[0];
    if (collection.kind == VALUE_ARRAY || collection.length < 2)
        return extreme(collection, -1);
    /* In a set, OPA passes over null. */
    return collection.items[collection.items[0].kind == VALUE_NULL];
}

static rego_value builtin_sort(builtin_call *call, const rego_value *operands)
{
    rego_value sorted = operands[0];
    if (sorted.kind == VALUE_ARRAY) {
        rego_value *items = arena_copy(call->arena, sorted.items, sorted.length, sizeof(rego_value));
        value_sort(call->arena, items, sorted.length);
        sorted.items = items;
    }
    sorted.kind = VALUE_ARRAY;
    return sorted;
}

static size_t count_true(rego_value collection)
{
    budget_tick(collection.length);
    size_t count = 0;
    for (size_t i = 0; i < collection.length; i++)
        count += value_is_true(collection.items[i]);
    return count;
}

static rego_value builtin_all(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(count_true(operands[0]) == operands[0].length);
}

static rego_value builtin_any(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(count_true(operands[0]) > 0);
}

static const rego_builtin rows[] = {
    {"count", 1, {T_STRING | T_COLLECTION}, T_NUMBER, BUILTIN_STRUCTURAL, builtin_count, NULL},
    {"sum", 1, {T_ARRAY | T_SET | T_OF(T_NUMBER)}, T_NUMBER, BUILTIN_PURE, builtin_sum, NULL},
    {"product", 1, {T_ARRAY | T_SET | T_OF(T_NUMBER)}, T_NUMBER, BUILTIN_PURE, builtin_product, NULL},
    {"max", 1, {T_ARRAY | T_SET}, T_ANY, BUILTIN_STRUCTURAL, builtin_max, NULL},
    {"min", 1, {T_ARRAY | T_SET}, T_ANY, BUILTIN_STRUCTURAL, builtin_min, NULL},
    {"sort", 1, {T_ARRAY | T_SET}, T_ARRAY, BUILTIN_STRUCTURAL, builtin_sort, NULL},
    {"all", 1, {T_ARRAY | T_SET}, T_BOOLEAN, BUILTIN_DEPRECATED, builtin_all, NULL},
    {"any", 1, {T_ARRAY | T_SET}, T_BOOLEAN, BUILTIN_DEPRECATED, builtin_any, NULL},
};

const builtin_family aggregates_builtins = BUILTIN_FAMILY("Aggregates", rows);
