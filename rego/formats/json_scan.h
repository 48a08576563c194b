/* rego/formats/json_scan.h: JSON's tokens, for the files that decode, skip and split it.
 *
 * A scanning function takes the place to start and returns the place after what it read. On bad input it
 * returns NULL, having noted the fault in the scanner. None reads at or past `end`. */
#ifndef REGO_FORMATS_JSON_SCAN_H
#define REGO_FORMATS_JSON_SCAN_H
#include "rego/formats/json.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef struct {
    const char *end;
    const char *fault;
    const char *fault_at;
} json_scanner;

#define JSON_EXPECTED_KEY "expected a key in double quotes"
#define JSON_EXPECTED_COLON "expected ':' after the key"
#define JSON_EXPECTED_MEMBER_END "expected ',' or '}'"
#define JSON_EXPECTED_ITEM_END "expected ',' or ']'"
#define JSON_TOO_DEEP "arrays and objects are nested too deeply"

static inline const char *json_fail(json_scanner *scanner, const char *at, const char *fault)
{
    scanner->fault = at == scanner->end ? "the JSON ends too soon" : fault;
    scanner->fault_at = at;
    return NULL;
}

/* Fills `error`, if there is one, from the fault in `text`. Returns false. */
bool json_report(const json_scanner *scanner, rego_text text, json_error *error);

const char *json_scan_space(const char *at, const char *end);

/* Moves `*at` past white space and returns the byte there, or NUL at the end. */
INLINED char json_next_byte(const char **at, const char *end)
{
    if (LIKELY(*at<end &&* * at> ' '))
        return **at;
    *at = json_scan_space(*at, end);
    return (char)(*at < end ? **at : '\0');
}

/* Moves `*at` past white space, and then past the `wanted` byte if that is next. */
INLINED bool json_take(const char **at, const char *end, char wanted)
{
    if (UNLIKELY(*at == end || **at != wanted) && json_next_byte(at, end) != wanted)
        return false;
    ++*at;
    return true;
}

#ifdef __SSE2__
/* A bit for each of the next 16 bytes that json_scan_plain() would stop at. */
INLINED unsigned json_find_stops(const char *at, bool ascii_only)
{
    __m128i block = _mm_loadu_si128((const __m128i *)(const void *)at);
    /* With one bit flipped, the quote comes just after the controls. Bytes above 127 count as negative. */
    __m128i flipped = _mm_xor_si128(block, _mm_set1_epi8('"' ^ ' '));
    __m128i odd = ascii_only ? _mm_subs_epi8(flipped, _mm_set1_epi8(' ' + 1))
                             : _mm_cmpeq_epi8(_mm_min_epu8(flipped, _mm_set1_epi8(' ')), flipped);
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(odd, _mm_cmpeq_epi8(block, _mm_set1_epi8('\\'))));
}
#endif

/* The first quote, backslash or control character; with `ascii_only`, or byte above 127. Else `end`. */
INLINED const char *json_scan_plain(const char *at, const char *end, bool ascii_only)
{
#ifdef __SSE2__
    /* Most strings end within one block, so wider vectors would gain nothing. */
    for (; LIKELY(end - at >= (ptrdiff_t)sizeof(__m128i)); at += sizeof(__m128i)) {
        unsigned found = json_find_stops(at, ascii_only);
        if (LIKELY(found))
            return at + (unsigned)__builtin_ctz(found);
    }
#endif
    for (; at < end; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '"' || byte == '\\' || byte < ' ' || (ascii_only && byte > 0x7F))
            break;
    }
    return at;
}

/* From a backslash; 0 if it starts no valid escape. */
size_t json_escape_length(const char *at, const char *end);

/* From anywhere inside a string, but not inside an escape, to past its closing quote. */
const char *json_scan_string_rest(json_scanner *scanner, const char *at);

/* From the opening quote. */
static inline const char *json_scan_string(json_scanner *scanner, const char *at, const char *end)
{
    at = json_scan_plain(at + 1, end, false);
    return LIKELY(at < end && *at == '"') ? at + 1 : json_scan_string_rest(scanner, at);
}

/* A number, true, false or null. */
const char *json_scan_word(json_scanner *scanner, const char *at);

/* Any value, which is `depth` collections down. It uses no recursion. */
const char *json_scan_value(json_scanner *scanner, const char *at, unsigned depth);

/* Its two ways. The first is portable. The second starts on a bracket, needs vector instructions that it
 * looks for at run time, and notes no fault: after its NULL, ask the first. */
const char *json_scan_tokens(json_scanner *scanner, const char *at, unsigned depth);
const char *json_scan_blocks(const char *at, const char *end, unsigned depth);
bool json_blocks_are_supported(void);

/* As the second, for text that has been checked. Of any other it gives NULL, or some place up to `end`. */
const char *json_skip_blocks(const char *at, const char *end);

/* The text that a checked string stands for, given what is between its quotes. It may borrow `raw`. */
rego_text json_unescape(rego_arena *arena, rego_text raw);

/* Steps through one array or object. Start with `at` on its bracket and the rest zeroed. */
typedef struct {
    const char *at; /* On the item, which the caller then moves it past. In the end, past the collection. */
    char closer;
    rego_text key; /* Between its quotes, as written. */
} json_cursor;

/* False at the end, and at a fault, which leaves `at` NULL. Accepts a NULL `at`. */
bool json_cursor_next(json_scanner *scanner, json_cursor *cursor);
#endif
