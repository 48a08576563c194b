/* rego/library/unicode.h: what the string builtins need to know about characters, as Go sees them. */
#ifndef REGO_LIBRARY_UNICODE_H
#define REGO_LIBRARY_UNICODE_H
#include "rego/base/utf8.h"
#include "rego/base/vector.h"

typedef struct {
    int32_t first;
    int32_t last;
} character_range;

typedef VECTOR(character_range) character_ranges;

static inline bool text_is_ascii(rego_text text)
{
    uint64_t seen = 0;
    size_t offset = 0;
    for (uint64_t word; offset + sizeof word <= text.length; offset += sizeof word) {
        memcpy(&word, text.bytes + offset, sizeof word);
        seen |= word;
    }
    for (; offset < text.length; offset++)
        seen |= (unsigned char)text.bytes[offset];
    return !(seen & UINT64_C(0x8080808080808080));
}

/* In characters. */
static inline size_t unicode_length(rego_text text)
{
    budget_tick(text.length / 8);
    return text_is_ascii(text) ? text.length : utf8_count(text);
}

static inline bool utf8_is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Reads the character that ends at `*offset`, which must be above 0, and moves back to its start. */
int32_t utf8_previous(rego_text text, size_t *offset);

/* The text itself if it is valid UTF-8; otherwise a copy with U+FFFD for each bad byte. */
rego_text unicode_repair(rego_arena *arena, rego_text text);

/* One character for one, with no regard to language. The text itself if nothing changes. */
rego_text unicode_lower(rego_arena *arena, rego_text text);
rego_text unicode_upper(rego_arena *arena, rego_text text);

/* Under simple case folding, as Go's strings.EqualFold. */
bool unicode_equal_ignoring_case(rego_text left, rego_text right);

bool unicode_is_space(int32_t character);

/* Without the space at either end. */
rego_text unicode_trim(rego_text text);

bool unicode_is_letter_or_digit(int32_t character);
#endif
