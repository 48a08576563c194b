#include "engine/object/object.h"

#include <stdlib.h>

group_version_kind object_type(rego_value object)
{
    group_version_kind type = {.group = TEXT(""),
                               .version = value_text(value_field(object, "apiVersion")),
                               .kind = value_text(value_field(object, "kind"))};
    const char *slash = memchr(type.version.bytes, '/', type.version.length);
    if (slash) {
        size_t offset = (size_t)(slash - type.version.bytes);
        type.group = text_slice(type.version, 0, offset);
        type.version = text_slice(type.version, offset + 1, type.version.length);
    }
    return type;
}

bool texts_include(const text_vector *texts, rego_text text)
{
    VECTOR_EACH(each, texts)
        if (text_equal(*each, text))
            return true;
    return false;
}

static int compare_texts(const void *left, const void *right)
{
    return text_compare(*(const rego_text *)left, *(const rego_text *)right);
}

text_vector texts_sorted(rego_arena *arena, const text_vector *texts)
{
    if (!texts->count)
        return (text_vector){0};
    rego_text *items = arena_copy(arena, texts->items, texts->count, sizeof *items);
    qsort(items, texts->count, sizeof *items, compare_texts);
    size_t count = 1;
    for (size_t i = 1; i < texts->count; i++)
        if (!text_equal(items[i], items[count - 1]))
            items[count++] = items[i];
    return (text_vector){items, count, count};
}

bool texts_sorted_include(const text_vector *sorted, rego_text text)
{
    return sorted->count && bsearch(&text, sorted->items, sorted->count, sizeof text, compare_texts);
}

text_vector texts_read(rego_arena *arena, rego_value list)
{
    text_vector texts = {0};
    for (size_t i = 0; i < value_count(list); i++)
        VECTOR_PUSH(arena, &texts, value_text(value_item_at(list, i)));
    return texts;
}

static bool is_lower_or_digit(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= '0' && character <= '9');
}

bool is_dns_subdomain(rego_text name)
{
    for (size_t i = 0; i < name.length; i++) {
        if (is_lower_or_digit(name.bytes[i]))
            continue;
        bool is_inner = i > 0 && i + 1 < name.length;
        if (!is_inner || (name.bytes[i] != '-' && name.bytes[i] != '.'))
            return false;
        if (name.bytes[i] == '.' &&
            !(is_lower_or_digit(name.bytes[i - 1]) && is_lower_or_digit(name.bytes[i + 1])))
            return false;
    }
    return name.length > 0;
}

bool object_field_is_empty(rego_value value)
{
    if (value.kind == VALUE_STRING || value_is_collection(value))
        return !value.length;
    return value.kind <= VALUE_NULL || value_is_false(value) || value_equal(value, value_integer(0));
}

rego_value object_literal(rego_arena *arena, const char *json)
{
    rego_value value;
    bool is_json = json_decode(arena, text_of(json), &value, NULL);
    assert(is_json);
    return is_json ? value : value_undefined();
}

rego_value object_with(rego_arena *arena, rego_value object, const char *dotted_path, rego_value value)
{
    size_t length = strcspn(dotted_path, ".");
    rego_value key = value_string((rego_text){dotted_path, length});
    if (dotted_path[length]) {
        rego_value inner = object.kind == VALUE_OBJECT ? value_get(object, key) : value_undefined();
        if (inner.kind != VALUE_OBJECT && !value_is_defined(value))
            return object;
        value = object_with(arena, inner, dotted_path + length + 1, value);
    }
    return value_with(arena, object, key, value);
}
