#include "rego/value/packing.h"

_Static_assert(sizeof(rego_member) == 2 * sizeof(rego_value), "a member is packed as two values");

static bool has_bytes(rego_value value)
{
    return value.kind == VALUE_STRING || (value.kind == VALUE_NUMBER && value.is_literal);
}

static size_t slot_count(rego_value value)
{
    return value_count(value) * (value.kind == VALUE_OBJECT ? 2 : 1);
}

void packing_measure(rego_value value, packing_size *size)
{
    size->bytes += has_bytes(value) ? value.length : 0;
    size->arrays += slot_count(value) * sizeof(rego_value);
    for (size_t i = 0; i < value_count(value); i++) {
        packing_measure(value_key_at(value, i), size);
        if (value.kind != VALUE_SET)
            packing_measure(value_item_at(value, i), size);
    }
}

rego_text packing_copy_text(rego_text text, packing_cursor *cursor)
{
    rego_text packed = {cursor->bytes, text.length};
    if (text.length)
        memcpy(cursor->bytes, text.bytes, text.length);
    cursor->bytes += text.length;
    return packed;
}

rego_value packing_copy(rego_value value, packing_cursor *cursor)
{
    rego_value *slots = cursor->arrays;
    cursor->arrays += slot_count(value);
    if (has_bytes(value)) {
        value.bytes = packing_copy_text((rego_text){value.bytes, value.length}, cursor).bytes;
    } else if (value.kind == VALUE_OBJECT) {
        rego_member *members = (rego_member *)slots;
        for (size_t i = 0; i < value.length; i++) {
            members[i].key = packing_copy(value.members[i].key, cursor);
            members[i].value = packing_copy(value.members[i].value, cursor);
        }
        value = value_with_members(value, members);
    } else if (value_is_collection(value)) {
        for (size_t i = 0; i < value.length; i++)
            slots[i] = packing_copy(value.items[i], cursor);
        value.items = slots;
    }
    return value;
}
