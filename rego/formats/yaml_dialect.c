#include "rego/formats/yaml_dialect.h"

/* U+FDD0 and U+FDD1. */
#define NONCHARACTER_PREFIX "\xEF\xB7"
#define BACKSLASH NONCHARACTER_PREFIX "\x90"
#define COLON NONCHARACTER_PREFIX "\x91"

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool escapes_apostrophe(rego_text text, size_t at)
{
    size_t run = 0;
    while (text.bytes[at + 1] == '\'' && run <= at && text.bytes[at - run] == '\\')
        run++;
    return run % 2;
}

/* After a quote, a bracket or a space, a colon may be what starts a value. */
static bool ends_plain_scalar(rego_text text, size_t at)
{
    return text.bytes[at] == ':' && is_one_of(text.bytes[at + 1], ",?[]{}") && at &&
           !is_one_of(text.bytes[at - 1], "\"']} \t\n");
}

static bool has_own_noncharacters(rego_text text)
{
    return text_contains(text, BACKSLASH) || text_contains(text, COLON) || text_contains(text, "uFDD") ||
           text_contains(text, "ufdd");
}

static size_t find_byte(rego_text text, char byte, size_t from)
{
    const char *found = memchr(text.bytes + from, byte, text.length - from);
    return found ? (size_t)(found - text.bytes) : text.length;
}

rego_text yaml_disguise(rego_arena *arena, rego_text text)
{
    rego_buffer out = {.arena = arena};
    size_t copied = 0;
    size_t colon = find_byte(text, ':', 0), backslash = find_byte(text, '\\', 0);
    for (size_t at; (at = size_min(colon, backslash)) + 1 < text.length;) {
        char byte = text.bytes[at];
        *(byte == ':' ? &colon : &backslash) = find_byte(text, byte, at + 1);
        if (!ends_plain_scalar(text, at) && !escapes_apostrophe(text, at))
            continue;
        if (!copied && has_own_noncharacters(text))
            return text;
        buffer_append(&out, text_slice(text, copied, at));
        buffer_append_string(&out, byte == ':' ? COLON : BACKSLASH);
        copied = at + 1;
    }
    if (!copied)
        return text;
    buffer_append(&out, text_slice(text, copied, text.length));
    return buffer_text(&out);
}

rego_text yaml_undisguise(rego_arena *arena, rego_text scalar, bool is_double_quoted)
{
    rego_buffer out = {.arena = arena};
    while (scalar.length) {
        if (text_take_prefix(&scalar, TEXT(COLON))) {
            buffer_append_byte(&out, ':');
        } else if (text_take_prefix(&scalar, TEXT(BACKSLASH))) {
            buffer_append_string(&out, is_double_quoted ? "" : "\\");
        } else {
            size_t end = size_min(text_find(scalar, TEXT(NONCHARACTER_PREFIX), 1), scalar.length);
            buffer_append(&out, text_slice(scalar, 0, end));
            scalar = text_slice(scalar, end, scalar.length);
        }
    }
    return text_copy(arena, buffer_text(&out));
}
