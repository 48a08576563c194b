/* The algebra of sets. */
#include "rego/builtins/shared.h"

/* Looks each item of `few` up, so that a test against a large set does not walk all of it. */
static rego_value select_items(rego_arena *arena, rego_value few, rego_value many, bool present)
{
    budget_tick(few.length);
    rego_value *items = ARENA_ARRAY(arena, rego_value, few.length);
    size_t count = 0;
    for (size_t i = 0; i < few.length; i++)
        if (value_is_defined(value_get(many, few.items[i])) == present)
            items[count++] = few.items[i];
    return value_sorted_set(items, count);
}

static rego_value intersect(rego_arena *arena, rego_value left, rego_value right)
{
    return left.length <= right.length ? select_items(arena, left, right, true)
                                       : select_items(arena, right, left, true);
}

rego_value builtin_set_difference(builtin_call *call, const rego_value *operands)
{
    return operands[1].length ? select_items(call->arena, operands[0], operands[1], false) : operands[0];
}

static rego_value builtin_and(builtin_call *call, const rego_value *operands)
{
    return intersect(call->arena, operands[0], operands[1]);
}

static rego_value builtin_or(builtin_call *call, const rego_value *operands)
{
    rego_value left = operands[0];
    rego_value right = operands[1];
    if (!left.length || !right.length)
        return left.length ? left : right;
    budget_tick((size_t)left.length + right.length);
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, (size_t)left.length + right.length);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < left.length || j < right.length;) {
        int order = j == right.length ? -1 : 1;
        if (i < left.length && j < right.length)
            order = value_compare(left.items[i], right.items[j]);
        items[count++] = order > 0 ? right.items[j] : left.items[i];
        i += order <= 0;
        j += order >= 0;
    }
    return value_sorted_set(items, count);
}

static rego_value builtin_intersection(builtin_call *call, const rego_value *operands)
{
    if (!builtin_items_are(call, operands, 0, VALUE_SET))
        return value_undefined();
    rego_value sets = operands[0];
    rego_value shared = sets.length ? sets.items[0] : sets;
    for (size_t i = 1; i < sets.length; i++)
        shared = intersect(call->arena, shared, sets.items[i]);
    return shared;
}

static rego_value builtin_union(builtin_call *call, const rego_value *operands)
{
    if (!builtin_items_are(call, operands, 0, VALUE_SET))
        return value_undefined();
    value_vector all = {0};
    for (size_t i = 0; i < operands[0].length; i++)
        for (size_t j = 0; j < operands[0].items[i].length; j++)
            VECTOR_PUSH(call->arena, &all, operands[0].items[i].items[j]);
    return value_set(call->arena, all.items, all.count);
}

static const rego_builtin rows[] = {
    {"and", 2, {T_SET, T_SET}, T_SET, BUILTIN_STRUCTURAL, builtin_and, NULL},
    {"or", 2, {T_SET, T_SET}, T_SET, BUILTIN_STRUCTURAL, builtin_or, NULL},
    {"intersection", 1, {T_SET | T_OF(T_SET)}, T_SET, BUILTIN_STRUCTURAL, builtin_intersection, NULL},
    {"union", 1, {T_SET | T_OF(T_SET)}, T_SET, BUILTIN_STRUCTURAL, builtin_union, NULL},
    {"set_diff",
     2,
     {T_SET, T_SET},
     T_SET,
     BUILTIN_DEPRECATED | BUILTIN_STRUCTURAL,
     builtin_set_difference,
     NULL},
};

const builtin_family sets_builtins = BUILTIN_FAMILY("Sets", rows);
