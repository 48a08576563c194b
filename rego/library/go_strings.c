#include "rego/library/go_strings.h"

#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

enum { BYTES_PER_STEP = 16 };

/* An empty separator lies after the first character. */
static size_t find_separator(rego_text text, rego_text separator)
{
    budget_tick(4);
    if (separator.length)
        return text_find(text, separator, 0);
    size_t offset = 0;
    if (text.length)
        (void)utf8_next(text, &offset);
    return text.length ? offset : TEXT_NOT_FOUND;
}

rego_text strings_replace(rego_arena *arena, rego_text text, rego_text old, rego_text replacement,
                          size_t limit)
{
    rego_buffer out = {.arena = arena};
    for (size_t at = text_find(text, old, 0); limit && at != TEXT_NOT_FOUND; limit--) {
        budget_tick(replacement.length / BYTES_PER_STEP);
        buffer_append(&out, ascii_take(&text, at));
        buffer_append(&out, replacement);
        ascii_take(&text, old.length);
        at = find_separator(text, old);
    }
    if (!out.length)
        return text;
    buffer_append(&out, text);
    return buffer_text(&out);
}

rego_value strings_split(rego_arena *arena, rego_text text, rego_text separator, size_t limit)
{
    value_vector parts = {0};
    for (size_t at; parts.count + 1 < limit && (at = find_separator(text, separator)) != TEXT_NOT_FOUND;) {
        VECTOR_PUSH(arena, &parts, value_string(ascii_take(&text, at)));
        ascii_take(&text, separator.length);
    }
    if (limit && (text.length || separator.length))
        VECTOR_PUSH(arena, &parts, value_string(text));
    return value_array(parts.items, parts.count);
}

rego_text strings_join(rego_arena *arena, rego_value parts, rego_text separator)
{
    size_t length = 0;
    for (size_t i = 0; i < parts.length && length <= UINT32_MAX; i++)
        length += parts.items[i].length + (i ? separator.length : 0);
    if (length > UINT32_MAX)
        budget_fail(BUDGET_MEMORY);
    budget_tick(parts.length + length / BYTES_PER_STEP);
    char *joined = arena_allocate(arena, length);
    char *end = joined;
    for (size_t i = 0; i < parts.length; i++) {
        if (i && separator.length)
            end = mempcpy(end, separator.bytes, separator.length);
        end = mempcpy(end, parts.items[i].bytes, parts.items[i].length);
    }
    return (rego_text){joined, length};
}

rego_text strings_reverse(rego_arena *arena, rego_text text)
{
    text = unicode_repair(arena, text);
    char *reversed = arena_allocate(arena, text.length);
    for (size_t start = 0, end = 0; start < text.length; start = end) {
        (void)utf8_next(text, &end);
        memcpy(reversed + text.length - end, text.bytes + start, end - start);
    }
    return (rego_text){reversed, text.length};
}

static bool is_cut(const rego_text *cutset, int32_t character)
{
    budget_tick(1);
    if (!cutset)
        return unicode_is_space(character);
    budget_tick(cutset->length / BYTES_PER_STEP);
    for (size_t offset = 0; offset < cutset->length;)
        if (utf8_next(*cutset, &offset) == character)
            return true;
    return false;
}

rego_text strings_trim(rego_text text, const rego_text *cutset, unsigned sides)
{
    size_t start = 0;
    for (size_t next = 0; sides & TRIM_LEFT && next < text.length && is_cut(cutset, utf8_next(text, &next));)
        start = next;
    text = text_slice(text, start, text.length);
    for (size_t end = text.length; sides & TRIM_RIGHT && end && is_cut(cutset, utf8_previous(text, &end));)
        text.length = end;
    return text;
}
