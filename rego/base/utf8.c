#include "rego/base/utf8.h"

#include <utf8proc.h>

enum { LONGEST_CHARACTER = 4 };

int32_t utf8_next(rego_text text, size_t *offset)
{
    const uint8_t *start = (const uint8_t *)text.bytes + *offset;
    if (*start < 0x80) {
        ++*offset;
        return *start;
    }
    utf8proc_int32_t character;
    size_t available = size_min(text.length - *offset, LONGEST_CHARACTER);
    utf8proc_ssize_t size = utf8proc_iterate(start, (utf8proc_ssize_t)available, &character);
    *offset += size > 0 ? (size_t)size : 1;
    return size > 0 ? character : UTF8_REPLACEMENT;
}

size_t utf8_valid_length(rego_text text)
{
    for (size_t offset = 0; offset < text.length;) {
        size_t start = offset;
        if (utf8_next(text, &offset) == UTF8_REPLACEMENT && offset == start + 1)
            return start;
    }
    return text.length;
}

size_t utf8_count(rego_text text)
{
    size_t count = 0;
    for (size_t offset = 0; offset < text.length; count++)
        (void)utf8_next(text, &offset);
    return count;
}

rego_text utf8_truncate(rego_text text, size_t limit)
{
    if (text.length <= limit)
        return text;
    size_t end = limit;
    while (end && limit - end < LONGEST_CHARACTER - 1 && (text.bytes[end] & 0xC0) == 0x80)
        end--;
    return text_slice(text, 0, end);
}

rego_text utf8_shorten(rego_arena *arena, rego_text text, size_t limit)
{
    if (text.length <= limit)
        return text;
    rego_buffer shorter = {.arena = arena};
    buffer_append(&shorter, utf8_truncate(text, limit - strlen("...")));
    buffer_append_string(&shorter, "...");
    return buffer_text(&shorter);
}

void utf8_append(rego_buffer *buffer, int32_t character)
{
    utf8proc_uint8_t bytes[LONGEST_CHARACTER];
    bool valid = character >= 0 && utf8proc_codepoint_valid(character);
    utf8proc_ssize_t size = utf8proc_encode_char(valid ? character : UTF8_REPLACEMENT, bytes);
    buffer_append(buffer, (rego_text){(const char *)bytes, (size_t)size});
}
