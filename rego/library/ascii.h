/* rego/library/ascii.h: reading small ASCII formats, whatever the locale. */
#ifndef REGO_LIBRARY_ASCII_H
#define REGO_LIBRARY_ASCII_H
#include "rego/base/text.h"

static inline bool ascii_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool ascii_is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline bool ascii_is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static inline bool ascii_is_letter(char byte)
{
    return ascii_is_upper(byte) || ascii_is_lower(byte);
}

/* A letter, a digit, or one of `others`. */
static inline bool ascii_is_word_or(char byte, const char *others)
{
    return ascii_is_letter(byte) || ascii_is_digit(byte) || (byte && strchr(others, byte));
}

static inline bool ascii_all_word_or(rego_text text, const char *others)
{
    for (size_t i = 0; i < text.length; i++)
        if (!ascii_is_word_or(text.bytes[i], others))
            return false;
    return true;
}

/* The byte at `offset`, or NUL past the end. */
static inline char ascii_at(rego_text text, size_t offset)
{
    return (char)(offset < text.length ? text.bytes[offset] : 0);
}

/* How many bytes at the start are of a class. */
static inline size_t ascii_span(rego_text text, bool (*is_member)(char byte))
{
    size_t count = 0;
    while (count < text.length && is_member(text.bytes[count]))
        count++;
    return count;
}

static inline bool ascii_all_digits(rego_text text)
{
    return ascii_span(text, ascii_is_digit) == text.length;
}

/* False unless the text is one or more digits, and their value fits. */
static inline bool ascii_to_unsigned(rego_text text, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < text.length; i++)
        if (!ascii_is_digit(text.bytes[i]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, text.bytes[i] - '0', number))
            return false;
    return text.length > 0;
}

static inline bool ascii_to_integer(rego_text text, int64_t *integer)
{
    uint64_t number;
    bool fits = ascii_to_unsigned(text, &number) && number <= INT64_MAX;
    *integer = (int64_t)number;
    return fits;
}

/* These three consume the start of `*rest`. */

/* Returns the first `count` bytes, or all if there are fewer. */
static inline rego_text ascii_take(rego_text *rest, size_t count)
{
    rego_text taken = text_slice(*rest, 0, size_min(count, rest->length));
    *rest = text_slice(*rest, taken.length, rest->length);
    return taken;
}

/* Takes `prefix` if it is there. */
static inline bool ascii_accept(rego_text *rest, const char *prefix)
{
    return text_take_prefix(rest, text_of(prefix));
}

/* Returns what is before the first `separator`, or all if there is none, and drops the separator. */
static inline rego_text ascii_cut(rego_text *rest, char separator)
{
    const char *found = rest->length ? memchr(rest->bytes, separator, rest->length) : NULL;
    rego_text before = ascii_take(rest, found ? (size_t)(found - rest->bytes) : rest->length);
    ascii_take(rest, 1);
    return before;
}

/* The offset of the last `byte`, or TEXT_NOT_FOUND. */
static inline size_t ascii_find_last(rego_text text, char byte)
{
    const char *found = text.length ? memrchr(text.bytes, byte, text.length) : NULL;
    return found ? (size_t)(found - text.bytes) : TEXT_NOT_FOUND;
}

static inline bool ascii_contains(rego_text text, char byte)
{
    return ascii_find_last(text, byte) != TEXT_NOT_FOUND;
}

/* Users' text for an error message: quoted, escaped, and cut short if it is long. */
const char *ascii_quote(rego_arena *arena, rego_text text);
#endif
