#include "engine/object/image.h"

image_parts image_split(rego_text reference)
{
    image_parts parts = {0};
    size_t slash = text_find(reference, TEXT("/"), 0);
    rego_text first = text_slice(reference, 0, slash == TEXT_NOT_FOUND ? 0 : slash);
    if (text_contains(first, ".") || text_contains(first, ":") || text_is(first, "localhost")) {
        parts.domain = first;
        reference = text_slice(reference, slash + 1, reference.length);
    }
    size_t end = size_min(reference.length,
                          size_min(text_find(reference, TEXT(":"), 0), text_find(reference, TEXT("@"), 0)));
    parts.path = text_slice(reference, 0, end);
    parts.tag = text_slice(reference, end, reference.length);
    return parts;
}

rego_text image_join(rego_arena *arena, image_parts parts)
{
    rego_buffer reference = {.arena = arena};
    buffer_append(&reference, parts.domain);
    buffer_append_string(&reference, parts.domain.length ? "/" : "");
    buffer_append(&reference, parts.path);
    buffer_append(&reference, parts.tag);
    return buffer_text(&reference);
}
