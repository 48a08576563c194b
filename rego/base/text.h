/* rego/base/text.h: a borrowed run of bytes. It may hold NULs, and need not end in one. */
#ifndef REGO_BASE_TEXT_H
#define REGO_BASE_TEXT_H
#include "rego/base/arena.h"

#include <string.h>

typedef struct {
    const char *bytes; /* May be NULL when the length is 0. */
    size_t length;
} rego_text;

#define TEXT(literal) ((rego_text){"" literal, sizeof(literal) - 1})

/* The arguments for "%.*s". */
#define TEXT_ARGUMENTS(text) (int)size_min((text).length, INT32_MAX), ((text).bytes ? (text).bytes : "")

#define TEXT_NOT_FOUND SIZE_MAX

static inline rego_text text_of(const char *string)
{
    return (rego_text){string, strlen(string)};
}

INLINED uint64_t bytes_load(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* Most texts are short keys, which two overlapping loads compare faster than a call of memcmp does. */
enum { FEW_BYTES = 16 };

/* For a length from `size` to twice that. */
INLINED bool ends_equal(const char *left, const char *right, size_t length, size_t size)
{
    return bytes_load(left, size) == bytes_load(right, size) &&
           bytes_load(left + length - size, size) == bytes_load(right + length - size, size);
}

INLINED bool few_bytes_equal(const char *left, const char *right, size_t length)
{
    if (length >= 8)
        return ends_equal(left, right, length, 8);
    if (length >= 4)
        return ends_equal(left, right, length, 4);
    return !length || (left[0] == right[0] && left[length / 2] == right[length / 2] &&
                       left[length - 1] == right[length - 1]);
}

/* With no call, which would make the caller save its registers. */
INLINED bool bytes_equal_in_line(const char *left, const char *right, size_t length)
{
    for (; UNLIKELY(length > FEW_BYTES); length -= 8, left += 8, right += 8)
        if (bytes_load(left, 8) != bytes_load(right, 8))
            return false;
    return few_bytes_equal(left, right, length);
}

static inline bool bytes_equal(const char *left, const char *right, size_t length)
{
    return length > FEW_BYTES ? memcmp(left, right, length) == 0 : few_bytes_equal(left, right, length);
}

static inline bool text_equal(rego_text left, rego_text right)
{
    return left.length == right.length && bytes_equal(left.bytes, right.bytes, left.length);
}

static inline bool text_is(rego_text text, const char *string)
{
    return text_equal(text, text_of(string));
}

/* Bytewise; negative, zero or positive. */
static inline int text_compare(rego_text left, rego_text right)
{
    size_t shared = size_min(left.length, right.length);
    if (shared && left.bytes[0] != right.bytes[0])
        return (unsigned char)left.bytes[0] - (unsigned char)right.bytes[0];
    int order = shared ? memcmp(left.bytes, right.bytes, shared) : 0;
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

/* The bytes from `start` up to `end`; both must be within the text. */
static inline rego_text text_slice(rego_text text, size_t start, size_t end)
{
    return (rego_text){start ? text.bytes + start : text.bytes, end - start};
}

static inline bool text_starts_with(rego_text text, rego_text prefix)
{
    return text.length >= prefix.length && text_equal(text_slice(text, 0, prefix.length), prefix);
}

static inline bool text_ends_with(rego_text text, rego_text suffix)
{
    return text.length >= suffix.length &&
           text_equal(text_slice(text, text.length - suffix.length, text.length), suffix);
}

/* Removes `prefix` if it is there. */
static inline bool text_take_prefix(rego_text *text, rego_text prefix)
{
    bool present = text_starts_with(*text, prefix);
    if (present)
        *text = text_slice(*text, prefix.length, text->length);
    return present;
}

/* False past the end. */
static inline bool text_has_digit_at(rego_text text, size_t offset)
{
    return offset < text.length && text.bytes[offset] >= '0' && text.bytes[offset] <= '9';
}

/* How many bytes in a row, from `from` on, are among `bytes`. */
static inline size_t text_span(rego_text text, size_t from, const char *bytes)
{
    size_t at = from;
    while (at < text.length && text.bytes[at] && strchr(bytes, text.bytes[at]))
        at++;
    return at - from;
}

/* The offset of the first `needle` at or after `from`, or TEXT_NOT_FOUND. Linear time. */
size_t text_find(rego_text text, rego_text needle, size_t from);

static inline bool text_contains(rego_text text, const char *part)
{
    return text_find(text, text_of(part), 0) != TEXT_NOT_FOUND;
}

/* Both copies end in a NUL. */
rego_text text_copy(rego_arena *arena, rego_text text);
char *text_to_string(rego_arena *arena, rego_text text);

/* Only ASCII letters have a case here. The copy ends in a NUL. */
rego_text text_lower(rego_arena *arena, rego_text text);
bool text_equal_ignoring_case(rego_text left, rego_text right);

/* For "did you mean": feed it candidates, then read `best`, which stays empty if none is near. */
typedef struct {
    rego_text wanted;
    rego_text best;
    size_t distance;
} text_suggestion;

void text_suggest(text_suggestion *suggestion, rego_text candidate);

/* A list of words that ends in NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The index of the text among the words, or -1. */
int words_find(const char *const *words, rego_text text);

static inline bool words_include(const char *const *words, rego_text text)
{
    return words_find(words, text) >= 0;
}
#endif
