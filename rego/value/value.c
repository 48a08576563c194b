#include "rego/value/value.h"

#include "rego/value/fields.h"
#include "rego/value/number.h"

enum { SMALL_SET_LIMIT = 16 };

static rego_value collection_of(value_kind kind, size_t count, unsigned deepest_item)
{
    if (count > UINT32_MAX)
        budget_fail(BUDGET_MEMORY);
    if (deepest_item >= VALUE_DEPTH_LIMIT)
        budget_fail(BUDGET_DEPTH);
    return (rego_value){
        .kind = (uint8_t)kind, .depth = (uint16_t)(deepest_item + 1), .length = (uint32_t)count};
}

static unsigned deeper(unsigned depth, rego_value value)
{
    return value.depth > depth ? value.depth : depth;
}

/* For assertions. Only scalars are compared, since comparing collections would spend the budget. */
static inline bool is_rising(const rego_value *values, size_t count, size_t stride)
{
    for (size_t i = stride; i < count * stride; i += stride)
        if (!value_is_collection(values[i]) && value_compare(values[i - stride], values[i]) >= 0)
            return false;
    return true;
}

rego_value value_array(const rego_value *items, size_t count)
{
    unsigned depth = 0;
    for (size_t i = 0; i < count; i++)
        depth = deeper(depth, items[i]);
    rego_value array = collection_of(VALUE_ARRAY, count, depth);
    array.items = items;
    return array;
}

rego_value value_sorted_set(const rego_value *items, size_t count)
{
    assert(is_rising(items, count, 1));
    rego_value set = value_array(items, count);
    set.kind = VALUE_SET;
    return set;
}

rego_value value_sorted_object(const rego_member *members, size_t count)
{
    assert(is_rising((const rego_value *)members, count, 2));
    return value_object_to_write(members, count);
}

rego_value value_object_to_write(const rego_member *members, size_t count)
{
    unsigned depth = 0;
    for (size_t i = 0; i < count; i++)
        depth = deeper(deeper(depth, members[i].key), members[i].value);
    rego_value object = collection_of(VALUE_OBJECT, count, depth);
    object.members = members;
    return object;
}

/* Most sets are a few items that come in order, such as an object's keys. Each pair is compared once. */
static rego_value small_set(rego_value *items, size_t count)
{
    size_t kept = count > 0;
    for (size_t i = 1; i < count; i++) {
        rego_value item = items[i];
        size_t place = kept;
        int order = 1;
        while (place && (order = value_compare(items[place - 1], item)) > 0)
            place--;
        if (!order)
            continue;
        for (size_t later = kept++; later > place; later--)
            items[later] = items[later - 1];
        items[place] = item;
    }
    return value_sorted_set(items, kept);
}

rego_value value_set(rego_arena *arena, rego_value *items, size_t count)
{
    if (count <= SMALL_SET_LIMIT)
        return small_set(items, count);
    value_sort(arena, items, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || !value_equal(items[kept - 1], items[i]))
            items[kept++] = items[i];
    return value_sorted_set(items, kept);
}

rego_value value_object(rego_arena *arena, rego_member *members, size_t count)
{
    value_sort_members(arena, members, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && value_equal(members[kept - 1].key, members[i].key))
            members[kept - 1].value = members[i].value;
        else
            members[kept++] = members[i];
    }
    return value_sorted_object(members, kept);
}

/* The index of the first key of a set or object that is not below `key`. */
static size_t lower_bound(rego_value collection, rego_value key, bool *found)
{
    size_t low = 0;
    size_t high = collection.length;
    *found = false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = value_compare(value_key_at(collection, middle), key);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

rego_value value_at(rego_value object, const char *dotted_path)
{
    for (;; dotted_path++) {
        rego_text name = {dotted_path, strcspn(dotted_path, ".")};
        object = object.kind == VALUE_OBJECT ? value_get(object, value_string(name)) : value_undefined();
        dotted_path += name.length;
        if (!*dotted_path)
            return object;
    }
}

size_t value_position(rego_value collection, rego_value key)
{
    bool found;
    return collection.kind == VALUE_OBJECT || collection.kind == VALUE_SET
               ? lower_bound(collection, key, &found)
               : 0;
}

static rego_value search(rego_value collection, rego_value key)
{
    if (collection.kind == VALUE_ARRAY) {
        bool within = number_is_small(key) && key.integer >= 0 && key.integer < collection.length;
        return within ? collection.items[key.integer] : value_undefined();
    }
    if (!value_is_collection(collection))
        return value_undefined();
    bool found;
    size_t index = lower_bound(collection, key, &found);
    return found ? value_item_at(collection, index) : value_undefined();
}

/* Kept apart, so that the usual lookup saves no registers. */
KEPT_APART rego_value get_without_tags(rego_value collection, rego_value key)
{
    if (key.kind != VALUE_STRING || collection.length > FIELD_SCAN_LIMIT)
        return search(collection, key);
    if (collection.kind == VALUE_OBJECT) {
        const rego_value *found =
            field_scan(&collection, (field_name){.bytes = key.bytes, .length = key.length});
        return found ? *found : value_undefined();
    }
    for (size_t i = 0; collection.kind == VALUE_SET && i < collection.length; i++)
        if (collection.items[i].kind == VALUE_STRING &&
            text_equal(value_text(collection.items[i]), value_text(key)))
            return collection.items[i];
    return value_undefined();
}

rego_value value_get(rego_value collection, rego_value key)
{
    if (LIKELY(collection.is_tagged && key.kind == VALUE_STRING)) {
        const rego_member *member;
        if (!field_with_tag(&collection, field_named(key), &member))
            return value_undefined();
        if (LIKELY(field_has_name(member, field_named(key))))
            return member->value;
    }
    return get_without_tags(collection, key);
}

rego_value value_with(rego_arena *arena, rego_value object, rego_value key, rego_value value)
{
    if (object.kind != VALUE_OBJECT)
        object = value_empty(VALUE_OBJECT);
    bool found;
    size_t index = lower_bound(object, key, &found);
    rego_member *members = fields_allocate(arena, (size_t)object.length + 1);
    size_t count = 0;
    for (size_t i = 0; i < index; i++)
        members[count++] = object.members[i];
    if (value_is_defined(value))
        members[count++] = (rego_member){key, value};
    for (size_t i = index + found; i < object.length; i++)
        members[count++] = object.members[i];
    return fields_object(members, count);
}

rego_value value_copy(rego_arena *arena, rego_value value)
{
    if (value.kind == VALUE_STRING || value.is_literal) {
        value.bytes = arena_copy(arena, value.bytes, value.length, 1);
    } else if (value.kind == VALUE_OBJECT) {
        rego_member *members = ARENA_ARRAY(arena, rego_member, value.length);
        for (size_t i = 0; i < value.length; i++) {
            members[i].key = value_copy(arena, value.members[i].key);
            members[i].value = value_copy(arena, value.members[i].value);
        }
        value = value_with_members(value, members);
    } else if (value_is_collection(value)) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = value_copy(arena, value.items[i]);
        value.items = items;
    }
    return value;
}

static void add_weight(rego_value value, size_t level, size_t limit, size_t *weight)
{
    enum { INDENTATION = 4 };
    *weight += sizeof value + INDENTATION * size_min(level, VALUE_INDENTED_LEVELS);
    if (value.kind == VALUE_STRING || value.is_literal)
        *weight += value.length;
    for (size_t i = 0; i < value_count(value) && *weight <= limit; i++) {
        budget_tick(1);
        if (value.kind == VALUE_OBJECT)
            add_weight(value.members[i].key, 0, limit, weight);
        add_weight(value_item_at(value, i), level + 1, limit, weight);
    }
}

size_t value_weigh(rego_value value, size_t limit)
{
    size_t weight = 0;
    add_weight(value, 0, limit, &weight);
    return weight;
}

const char *value_kind_name(value_kind kind)
{
    static const char *const names[] = {
        [VALUE_UNDEFINED] = "undefined", [VALUE_NULL] = "null",     [VALUE_BOOLEAN] = "boolean",
        [VALUE_NUMBER] = "number",       [VALUE_STRING] = "string", [VALUE_ARRAY] = "array",
        [VALUE_OBJECT] = "object",       [VALUE_SET] = "set",
    };
    return names[kind];
}
