#include "rego/value/place.h"

/* Counts the bytes that are not 10xxxxxx, a word at a time, because one line of JSON can be a whole cluster.
 */
static size_t count_characters(rego_text text)
{
    const uint64_t low_bits = 0x0101010101010101;
    size_t count = text.length;
    size_t offset = 0;
    for (uint64_t word; text.length - offset >= sizeof word; offset += sizeof word) {
        memcpy(&word, text.bytes + offset, sizeof word);
        count -= (((word >> 7) & ~(word >> 6) & low_bits) * low_bits) >> 56;
    }
    for (; offset < text.length; offset++)
        count -= (text.bytes[offset] & 0xC0) == 0x80;
    return count;
}

text_place place_after(text_place place, rego_text text)
{
    const char *newline;
    while (text.length && (newline = memchr(text.bytes, '\n', text.length))) {
        place = (text_place){place.line + 1, 1};
        text = text_slice(text, (size_t)(newline - text.bytes) + 1, text.length);
    }
    place.column += (uint32_t)count_characters(text);
    return place;
}
