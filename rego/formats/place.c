#include "rego/formats/place.h"

/* Counts the bytes that are not 10xxxxxx, by words, because one line of JSON can be a whole cluster. */
static size_t count_characters(rego_text text)
{
    const uint64_t low_bits = 0x0101010101010101;
    size_t count = text.length;
    size_t offset = 0;
    for (uint64_t words[4]; text.length - offset >= sizeof words; offset += sizeof words) {
        memcpy(words, text.bytes + offset, sizeof words);
        if (LIKELY(!((words[0] | words[1] | words[2] | words[3]) & (low_bits << 7))))
            continue;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            count -= (((words[i] >> 7) & ~(words[i] >> 6) & low_bits) * low_bits) >> 56;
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
