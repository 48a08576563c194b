/* The array.* builtins. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"

/* The items of each part that is an array, and each other part itself. */
static rego_value splice(rego_arena *arena, const rego_value *parts, size_t part_count)
{
    size_t total = 0;
    for (size_t i = 0; i < part_count; i++)
        total += parts[i].kind == VALUE_ARRAY ? parts[i].length : 1;
    budget_tick(part_count + total);
    rego_value *items = ARENA_ARRAY(arena, rego_value, total);
    size_t count = 0;
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].kind != VALUE_ARRAY)
            items[count++] = parts[i];
        for (size_t j = 0; parts[i].kind == VALUE_ARRAY && j < parts[i].length; j++)
            items[count++] = parts[i].items[j];
    }
    return value_array(items, count);
}

static rego_value builtin_concat(builtin_call *call, const rego_value *operands)
{
    if (!operands[0].length || !operands[1].length)
        return operands[!operands[0].length];
    return splice(call->arena, operands, 2);
}

static rego_value builtin_flatten(builtin_call *call, const rego_value *operands)
{
    return splice(call->arena, operands[0].items, operands[0].length);
}

static rego_value builtin_reverse(builtin_call *call, const rego_value *operands)
{
    size_t count = operands[0].length;
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = operands[0].items[count - 1 - i];
    return value_array(items, count);
}

static rego_value builtin_slice(builtin_call *call, const rego_value *operands)
{
    int64_t start;
    int64_t end;
    if (!plain_integer_operand(call, operands, 1, &start) || !plain_integer_operand(call, operands, 2, &end))
        return value_undefined();
    start = start < 0 ? 0 : start;
    end = end > operands[0].length ? operands[0].length : end;
    if (start >= end)
        return value_empty(VALUE_ARRAY);
    budget_tick((size_t)(end - start));
    return value_array(operands[0].items + start, (size_t)(end - start));
}

static const rego_builtin rows[] = {
    {"array.concat", 2, {T_ARRAY, T_ARRAY}, T_ARRAY, BUILTIN_STRUCTURAL, builtin_concat, NULL},
    {"array.flatten", 1, {T_ARRAY}, T_ARRAY, BUILTIN_STRUCTURAL, builtin_flatten, NULL},
    {"array.reverse", 1, {T_ARRAY}, T_ARRAY, BUILTIN_STRUCTURAL, builtin_reverse, NULL},
    {"array.slice", 3, {T_ARRAY, T_NUMBER, T_NUMBER}, T_ARRAY, BUILTIN_STRUCTURAL, builtin_slice, NULL},
};

const builtin_family arrays_builtins = BUILTIN_FAMILY("Arrays", rows);
