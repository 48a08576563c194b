/* Arrays and objects. An object's members come in the order of their keys. */
#include "engine/jmespath/functions_private.h"
#include "engine/jmespath/numbers_private.h"
#include "rego/library/go_strings.h"
#include "rego/library/unicode.h"

/* Room for a result's items, with the time to fill it paid for. */
static rego_value *new_items(const jmespath_call *call, size_t count)
{
    budget_tick(count);
    return ARENA_ARRAY(call->arena, rego_value, count);
}

static rego_value length(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    return value_integer(arguments[0].kind == VALUE_STRING ? (int64_t)unicode_length(value_text(arguments[0]))
                                                           : arguments[0].length);
}

static rego_value contains(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    if (arguments[0].kind == VALUE_STRING)
        return value_boolean(arguments[1].kind == VALUE_STRING &&
                             text_find(value_text(arguments[0]), value_text(arguments[1]), 0) !=
                                 TEXT_NOT_FOUND);
    budget_tick(arguments[0].length);
    for (size_t i = 0; i < arguments[0].length; i++)
        if (value_equal(arguments[0].items[i], arguments[1]))
            return value_boolean(true);
    return value_boolean(false);
}

static rego_value list_parts(const jmespath_call *call, rego_value object,
                             rego_value (*part_at)(rego_value, size_t))
{
    rego_value *items = new_items(call, object.length);
    for (size_t i = 0; i < object.length; i++)
        items[i] = part_at(object, i);
    return value_array(items, object.length);
}

static rego_value keys(const jmespath_call *call, const rego_value *arguments)
{
    return list_parts(call, arguments[0], value_key_at);
}

static rego_value values(const jmespath_call *call, const rego_value *arguments)
{
    return list_parts(call, arguments[0], value_item_at);
}

static rego_value item_from_end(rego_value array, size_t index)
{
    return array.items[array.length - 1 - index];
}

static rego_value reverse(const jmespath_call *call, const rego_value *arguments)
{
    return arguments[0].kind == VALUE_STRING
               ? value_string(strings_reverse(call->arena, value_text(arguments[0])))
               : list_parts(call, arguments[0], item_from_end);
}

static rego_value merge(const jmespath_call *call, const rego_value *arguments)
{
    member_vector members = {0};
    for (size_t i = 0; i < call->node->operands.count; i++) {
        budget_tick(arguments[i].length);
        for (size_t j = 0; j < arguments[i].length; j++)
            VECTOR_PUSH(call->arena, &members, arguments[i].members[j]);
    }
    return value_object(call->arena, members.items, members.count);
}

static rego_value not_null(const jmespath_call *call, const rego_value *arguments)
{
    size_t index = 0;
    while (index + 1 < call->node->operands.count && arguments[index].kind == VALUE_NULL)
        index++;
    return arguments[index];
}

/* Applies the argument at `reference` to each item. */
static rego_value apply_to_items(const jmespath_call *call, size_t reference, rego_value array)
{
    const jmespath_node *node = jmespath_operand(jmespath_operand(call->node, reference), 0);
    rego_value *items = new_items(call, array.length);
    for (size_t i = 0; i < array.length; i++) {
        items[i] = jmespath_apply(call->run, node, array.items[i]);
        if (!value_is_defined(items[i]))
            return items[i];
    }
    return value_array(items, array.length);
}

static rego_value map(const jmespath_call *call, const rego_value *arguments)
{
    return apply_to_items(call, 0, arguments[1]);
}

/* The items themselves, or what a reference makes of them. Kyverno applies none to a lone item. */
static rego_value find_sort_keys(const jmespath_call *call, rego_value array)
{
    if (call->node->operands.count == 1 || array.length < 2)
        return array;
    rego_value found = apply_to_items(call, 1, array);
    return !value_is_defined(found) || jmespath_takes(TAKES_NUMBERS | TAKES_STRINGS, found)
               ? found
               : jmespath_fail(call, "the reference must give only numbers or only strings");
}

static rego_value sort(const jmespath_call *call, const rego_value *arguments)
{
    rego_value array = arguments[0], sort_keys = find_sort_keys(call, array);
    if (!value_is_defined(sort_keys))
        return sort_keys;
    rego_value *items = new_items(call, array.length);
    rego_member *pairs = ARENA_ARRAY(call->arena, rego_member, array.length);
    for (size_t i = 0; i < array.length; i++)
        pairs[i] = (rego_member){sort_keys.items[i], array.items[i]};
    value_sort_members(call->arena, pairs, array.length);
    for (size_t i = 0; i < array.length; i++)
        items[i] = pairs[i].value;
    return value_array(items, array.length);
}

/* Of equals, the first. */
static rego_value find_extreme(const jmespath_call *call, rego_value array, bool wants_greatest)
{
    rego_value sort_keys = find_sort_keys(call, array);
    if (!value_is_defined(sort_keys))
        return sort_keys;
    size_t best = 0;
    for (size_t i = 1; i < array.length; i++) {
        int order = value_compare(sort_keys.items[i], sort_keys.items[best]);
        if (wants_greatest ? order > 0 : order < 0)
            best = i;
    }
    return array.length ? array.items[best] : value_null();
}

static rego_value greatest(const jmespath_call *call, const rego_value *arguments)
{
    return find_extreme(call, arguments[0], true);
}

static rego_value least(const jmespath_call *call, const rego_value *arguments)
{
    return find_extreme(call, arguments[0], false);
}

static rego_value label_match(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    budget_tick(arguments[0].length);
    for (size_t i = 0; i < arguments[0].length; i++) {
        const rego_member *label = &arguments[0].members[i];
        if (!value_equal(label->value, value_get(arguments[1], label->key)))
            return value_boolean(false);
    }
    return value_boolean(true);
}

static rego_value lookup(const jmespath_call *call, const rego_value *arguments)
{
    rego_value key = arguments[1];
    if (arguments[0].kind == VALUE_OBJECT && key.kind != VALUE_STRING)
        return jmespath_fail(call, "an object's key must be a string");
    if (arguments[0].kind == VALUE_ARRAY) {
        key = value_integer(0);
        if (arguments[1].kind != VALUE_NUMBER || !number_to_integer(arguments[1], &key.integer))
            return jmespath_fail(call, "an array's index must be a whole number");
    }
    rego_value found = value_get(arguments[0], key);
    return value_is_defined(found) ? found : value_null();
}

static rego_value list_pairs(const jmespath_call *call, const rego_value *arguments)
{
    rego_value collection = arguments[0];
    rego_value *items = new_items(call, collection.length);
    for (size_t i = 0; i < collection.length; i++) {
        rego_member *pair = ARENA_ARRAY(call->arena, rego_member, 2);
        pair[0] = (rego_member){arguments[1], value_key_at(collection, i)};
        pair[1] = (rego_member){arguments[2], value_item_at(collection, i)};
        items[i] = value_object(call->arena, pair, 2);
    }
    return value_array(items, collection.length);
}

static rego_value object_from_lists(const jmespath_call *call, const rego_value *arguments)
{
    size_t count = arguments[0].length;
    budget_tick(count);
    rego_member *members = ARENA_ARRAY(call->arena, rego_member, count);
    for (size_t i = 0; i < count; i++) {
        rego_value key = arguments[0].items[i];
        if (key.kind == VALUE_NULL || value_is_collection(key))
            return jmespath_fail(call, "a key must be a string, a number or a boolean");
        members[i] = (rego_member){value_string(jmespath_text_of(call->arena, key)),
                                   i < arguments[1].length ? arguments[1].items[i] : value_null()};
        members[i].key.is_secret = key.is_secret;
    }
    return value_object(call->arena, members, count);
}

#define COLLECTION (TAKES_ARRAY | TAKES_OBJECT)
#define SORTABLE (TAKES_NUMBERS | TAKES_STRINGS)

const jmespath_function jmespath_collections[] = {
    {"contains", contains, {TAKES_ARRAY | TAKES_STRING, TAKES_ANY}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"keys", keys, {TAKES_OBJECT}, FUNCTION_STRUCTURAL, READS_KEYS},
    {"length", length, {COLLECTION | TAKES_STRING}, FUNCTION_STRUCTURAL, READS_KEYS},
    {"map", map, {TAKES_REFERENCE, TAKES_ARRAY}, FUNCTION_STRUCTURAL, READS_MAPPED_ITEMS},
    {"max", greatest, {SORTABLE}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"max_by", greatest, {TAKES_ARRAY, TAKES_REFERENCE}, FUNCTION_STRUCTURAL, READS_ONE_ITEM},
    {"merge", merge, {TAKES_OBJECT}, FUNCTION_STRUCTURAL | FUNCTION_VARIADIC, READS_AS_RESULT},
    {"min", least, {SORTABLE}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"min_by", least, {TAKES_ARRAY, TAKES_REFERENCE}, FUNCTION_STRUCTURAL, READS_ONE_ITEM},
    {"not_null", not_null, {TAKES_ANY}, FUNCTION_STRUCTURAL | FUNCTION_VARIADIC, READS_AS_RESULT},
    {"reverse", reverse, {TAKES_ARRAY | TAKES_STRING}, FUNCTION_STRUCTURAL, READS_SAME_ITEMS},
    {"sort", sort, {SORTABLE}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"sort_by", sort, {TAKES_ARRAY, TAKES_REFERENCE}, FUNCTION_STRUCTURAL, READS_SAME_ITEMS},
    {"values", values, {TAKES_OBJECT}, FUNCTION_STRUCTURAL, READS_SAME_ITEMS},

    /* Kyverno's. */
    {"items", list_pairs, {COLLECTION, TAKES_STRING, TAKES_STRING}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"label_match", label_match, {TAKES_OBJECT, TAKES_OBJECT}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"lookup", lookup, {COLLECTION, TAKES_STRING | TAKES_NUMBER}, FUNCTION_STRUCTURAL, READS_ONE_ITEM},
    {"object_from_lists", object_from_lists, {TAKES_ARRAY, TAKES_ARRAY}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {0},
};
