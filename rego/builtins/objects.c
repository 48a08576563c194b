/* The object.* builtins. */
#include "rego/builtins/shared.h"

/* An array for the key is a path. */
static rego_value builtin_get(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_value found = operands[0];
    rego_value key = operands[1];
    if (key.kind != VALUE_ARRAY)
        found = value_get(found, key);
    for (size_t i = 0; key.kind == VALUE_ARRAY && i < key.length && value_is_defined(found); i++)
        found = value_get(found, key.items[i]);
    return value_is_defined(found) ? found : operands[2];
}

static rego_value builtin_keys(builtin_call *call, const rego_value *operands)
{
    rego_value *keys = ARENA_ARRAY(call->arena, rego_value, operands[0].length);
    for (size_t i = 0; i < operands[0].length; i++)
        keys[i] = operands[0].members[i].key;
    return value_sorted_set(keys, operands[0].length);
}

static rego_value select_members(rego_arena *arena, rego_value object, rego_value keys, bool listed)
{
    if (keys.kind == VALUE_ARRAY)
        keys = set_of_items(arena, keys);
    budget_tick(object.length);
    rego_member *members = ARENA_ARRAY(arena, rego_member, object.length);
    size_t count = 0;
    for (size_t i = 0; i < object.length; i++)
        if (value_is_defined(value_get(keys, object.members[i].key)) == listed)
            members[count++] = object.members[i];
    return value_sorted_object(members, count);
}

static rego_value builtin_filter(builtin_call *call, const rego_value *operands)
{
    return select_members(call->arena, operands[0], operands[1], true);
}

static rego_value builtin_remove(builtin_call *call, const rego_value *operands)
{
    return select_members(call->arena, operands[0], operands[1], false);
}

/* The last value wins, unless it is an object: then it is merged over the objects just before it. */
static rego_value unite(rego_arena *arena, const rego_value *values, size_t count)
{
    size_t first = count;
    size_t total = 0;
    while (first && values[first - 1].kind == VALUE_OBJECT)
        total += values[--first].length;
    if (count - first <= 1)
        return count ? values[count - 1] : value_empty(VALUE_OBJECT);

    budget_tick(total);
    rego_member *members = ARENA_ARRAY(arena, rego_member, total);
    rego_value *rivals = ARENA_ARRAY(arena, rego_value, count - first);
    for (size_t i = first, filled = 0; i < count; i++)
        for (size_t j = 0; j < values[i].length; j++)
            members[filled++] = values[i].members[j];
    value_sort_members(arena, members, total);
    size_t kept = 0;
    for (size_t i = 0; i < total;) {
        rego_value key = members[i].key;
        size_t rival_count = 0;
        while (i < total && value_equal(members[i].key, key))
            rivals[rival_count++] = members[i++].value;
        members[kept++] = (rego_member){key, unite(arena, rivals, rival_count)};
    }
    return value_sorted_object(members, kept);
}

static rego_value builtin_union(builtin_call *call, const rego_value *operands)
{
    return unite(call->arena, operands, 2);
}

static rego_value builtin_union_n(builtin_call *call, const rego_value *operands)
{
    if (!builtin_items_are(call, operands, 0, VALUE_OBJECT))
        return value_undefined();
    return unite(call->arena, operands[0].items, operands[0].length);
}

static bool contains_run(rego_value array, rego_value run)
{
    for (size_t start = 0; start + run.length <= array.length; start++) {
        size_t matched = 0;
        while (matched < run.length && value_equal(array.items[start + matched], run.items[matched]))
            matched++;
        if (matched == run.length)
            return true;
        budget_tick(matched + 1);
    }
    return false;
}

static bool includes(rego_value whole, rego_value part)
{
    if (whole.kind != part.kind || !value_is_collection(whole))
        return value_equal(whole, part);
    if (whole.kind == VALUE_ARRAY)
        return contains_run(whole, part);
    budget_tick(part.length);
    for (size_t i = 0; i < part.length; i++) {
        rego_value found = value_get(whole, value_key_at(part, i));
        if (whole.kind == VALUE_SET ? !value_is_defined(found) : !includes(found, part.members[i].value))
            return false;
    }
    return true;
}

/* OPA counts the array's items that are in the set, so a repeated item stands in for a missing one. */
static bool array_covers_set(rego_value array, rego_value set)
{
    budget_tick(array.length);
    size_t found = 0;
    for (size_t i = 0; i < array.length; i++)
        found += value_is_defined(value_get(set, array.items[i]));
    return array.length && found >= set.length;
}

static rego_value builtin_subset(builtin_call *call, const rego_value *operands)
{
    if (operands[0].kind == operands[1].kind)
        return value_boolean(includes(operands[0], operands[1]));
    if (operands[0].kind == VALUE_ARRAY && operands[1].kind == VALUE_SET)
        return value_boolean(array_covers_set(operands[0], operands[1]));
    return builtin_type_error(call, "both operands must be of the same type, or an array and a set");
}

static const rego_builtin rows[] = {
    {"object.get", 3, {T_OBJECT, T_ANY, T_ANY}, T_ANY, BUILTIN_STRUCTURAL, builtin_get, NULL},
    {"object.keys", 1, {T_OBJECT}, T_SET, BUILTIN_STRUCTURAL, builtin_keys, NULL},
    {"object.filter", 2, {T_OBJECT, T_COLLECTION}, T_ANY, BUILTIN_STRUCTURAL, builtin_filter, NULL},
    {"object.remove", 2, {T_OBJECT, T_COLLECTION}, T_ANY, BUILTIN_STRUCTURAL, builtin_remove, NULL},
    {"object.union", 2, {T_OBJECT, T_OBJECT}, T_ANY, BUILTIN_STRUCTURAL, builtin_union, NULL},
    {"object.union_n", 1, {T_ARRAY | T_OF(T_OBJECT)}, T_ANY, BUILTIN_STRUCTURAL, builtin_union_n, NULL},
    {"object.subset", 2, {T_COLLECTION, T_COLLECTION}, T_ANY, BUILTIN_PURE, builtin_subset, NULL},
};

const builtin_family objects_builtins = BUILTIN_FAMILY("Objects", rows);
