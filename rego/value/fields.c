#include "rego/value/fields.h"

rego_value fields_object(const rego_member *members, size_t count)
{
    rego_value object = value_sorted_object(members, count);
    if (count > FIELD_TAG_COUNT)
        return object;
    for (size_t i = 0; i < count; i++) {
        if (members[i].key.kind != VALUE_STRING)
            return object;
        field_tags(members)[i] = field_tag(members[i].key.bytes, members[i].key.length);
    }
    object.is_tagged = true;
    return object;
}
