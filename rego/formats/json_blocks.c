/* Checking an array or object 64 bytes at a time, with AVX2.
 *
 * A block becomes one mask for each sort of token, with bit N for byte N. The grammar is then arithmetic on
 * masks, so only brackets, escapes and words are looked at one by one. This only says yes or no: the portable
 * scanner goes over whatever is refused here, and names the fault. */
#include "rego/formats/json_scan.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#define VECTORISED __attribute__((target("avx2,bmi,pclmul")))

enum { BLOCK_BYTES = 64, HALF_BYTES = 32, CASE_BIT = 0x20 };

typedef uint64_t mask;

typedef struct {
    mask quotes, backslashes, controls, spaces;
    mask openers, closers, colons, commas;
    mask curly; /* Means something only for a bracket. */
} byte_masks;

/* What one block leaves for the next. The carries are 0 or 1. */
typedef struct {
    const char *end;
    mask in_string; /* All ones, or none. */
    mask escaped, in_word;
    mask after_opener, after_value, after_key, before_key;
    size_t open; /* Collections. */
    size_t most_open;
    bool *in_object; /* For each of them, from 1. */
} checker;

typedef struct {
    __m256i low, high;
} block;

VECTORISED static inline mask mask_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (mask)(uint32_t)_mm256_movemask_epi8(high) << HALF_BYTES;
}

VECTORISED static inline mask where_equal(block left, block right)
{
    return mask_of(_mm256_cmpeq_epi8(left.low, right.low), _mm256_cmpeq_epi8(left.high, right.high));
}

VECTORISED static inline mask where(block bytes, char wanted)
{
    return where_equal(bytes, (block){_mm256_set1_epi8(wanted), _mm256_set1_epi8(wanted)});
}

VECTORISED static inline byte_masks classify(const char *at)
{
    block bytes = {_mm256_loadu_si256((const void *)at), _mm256_loadu_si256((const void *)(at + HALF_BYTES))};

    /* Square and curly brackets differ by the bit that tells a letter's case. */
    __m256i case_bit = _mm256_set1_epi8(CASE_BIT);
    block curled = {_mm256_or_si256(bytes.low, case_bit), _mm256_or_si256(bytes.high, case_bit)};

    /* Looked up by its low four bits, only white space finds itself. */
    __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, 0, '\r', 0, 0));
    block found = {_mm256_shuffle_epi8(table, bytes.low), _mm256_shuffle_epi8(table, bytes.high)};

    __m256i last_control = _mm256_set1_epi8(' ' - 1);
    block capped = {_mm256_min_epu8(bytes.low, last_control), _mm256_min_epu8(bytes.high, last_control)};
    return (byte_masks){.quotes = where(bytes, '"'),
                        .backslashes = where(bytes, '\\'),
                        .controls = where_equal(bytes, capped),
                        .spaces = where_equal(bytes, found),
                        .openers = where(curled, '{'),
                        .closers = where(curled, '}'),
                        .curly = mask_of(_mm256_slli_epi16(bytes.low, 2), _mm256_slli_epi16(bytes.high, 2)),
                        .colons = where(bytes, ':'),
                        .commas = where(bytes, ',')};
}

static inline mask lowest(mask bits)
{
    return bits & (0 - bits);
}

/* The byte after each of `bits`. */
static inline mask shifted(mask bits, mask *carry)
{
    mask moved = bits << 1 | *carry;
    *carry = bits >> (BLOCK_BYTES - 1);
    return moved;
}

/* The token that comes next after each of `some`: adding one to a run of ones carries it to the run's end. */
static inline mask next_tokens(mask some, mask tokens, mask *carry)
{
    mask sum;
    mask moved = shifted(some, carry);
    *carry |= __builtin_add_overflow(moved, ~tokens, &sum);
    return sum & tokens;
}

/* Each bit becomes the parity of the bits up to it. */
VECTORISED static inline mask running_parity(mask bits)
{
    return (mask)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0));
}

/* The bytes that a backslash escapes. With no `faults`, the escapes are not checked. */
static inline mask find_escaped(checker *state, const char *at, const byte_masks *bytes, mask *faults)
{
    mask escaped = state->escaped, backslashes = bytes->backslashes & ~escaped;
    state->escaped = 0;
    /* Mostly each is before a quote, as in the keys of managedFields. A loop's end could not be foreseen. */
    if (LIKELY(!(backslashes & ~(bytes->quotes >> 1))))
        return escaped | backslashes << 1;
    while (backslashes) {
        mask backslash = lowest(backslashes);
        const char *escape = at + __builtin_ctzll(backslash);
        if (faults && !(escape + 1 < state->end && escape[1] == '"') &&
            !json_escape_length(escape, state->end))
            *faults |= backslash;
        state->escaped = backslash >> (BLOCK_BYTES - 1);
        escaped |= backslash << 1;
        backslashes &= ~(backslash | escaped);
    }
    return escaped;
}

/* Leaves out each "{}" and "[]", unless it is the whole value or could be too deep. */
static inline mask brackets_to_follow(const checker *state, mask openers, mask closers, mask curly)
{
    mask empty = openers & closers >> 1 & ~(curly ^ curly >> 1);
    if (UNLIKELY(!state->open))
        empty &= ~(mask)1;
    if (UNLIKELY(state->open + BLOCK_BYTES >= state->most_open))
        empty = 0;
    return (openers | closers) & ~(empty | empty << 1);
}

/* Returns the bytes whose innermost collection is an object. Cuts `*wanted` off after the last closer. */
static inline mask follow_brackets(checker *state, mask openers, mask closers, mask curlies, mask *wanted,
                                   mask *faults)
{
    bool *in_object = state->in_object;
    mask objects = 0 - (mask)in_object[state->open];
    for (mask brackets = brackets_to_follow(state, openers, closers, curlies); brackets;
         brackets &= brackets - 1) {
        mask bit = lowest(brackets);
        bool curly = curlies & bit;
        bool was_in_object = in_object[state->open];
        if (openers & bit) {
            if (UNLIKELY(state->open == state->most_open))
                return *faults = ~(mask)0;
            in_object[++state->open] = curly;
        } else if (UNLIKELY(curly != was_in_object || !state->open)) {
            return *faults = ~(mask)0;
        } else if (UNLIKELY(!--state->open)) {
            *wanted = bit | (bit - 1);
            break;
        }
        objects ^= in_object[state->open] == was_in_object ? 0 : 0 - bit;
    }
    return objects;
}

static inline bool words_are_sound(const char *at, const char *end, mask starts)
{
    json_scanner scanner = {.end = end};
    for (; starts; starts &= starts - 1) {
        const char *after = json_scan_word(&scanner, at + __builtin_ctzll(starts));
        if (!after || after == end)
            return false;
        if (*after != ',' && (*after | CASE_BIT) != '}' && json_scan_space(after, after + 1) == after)
            return false;
    }
    return true;
}

/* How many of the block's bytes belong to the value; 0 at a fault. */
VECTORISED static inline size_t check_block(checker *state, const char *at, byte_masks bytes)
{
    mask faults = 0;
    mask quotes = bytes.quotes & ~find_escaped(state, at, &bytes, &faults);
    mask in_string = running_parity(quotes) ^ state->in_string; /* With its opening quote only. */
    state->in_string = 0 - (in_string >> (BLOCK_BYTES - 1));
    faults |= bytes.controls & in_string;

    /* A token is known by its first byte. Whatever is nothing else is taken for a word. */
    mask outside = ~(in_string | quotes);
    mask strings = quotes & in_string;
    mask openers = bytes.openers & outside, closers = bytes.closers & outside;
    mask colons = bytes.colons & outside, commas = bytes.commas & outside;
    mask punctuation = openers | closers | colons | commas;
    mask in_word = outside & ~(punctuation | bytes.spaces);
    mask words = in_word & ~shifted(in_word, &state->in_word);
    mask tokens = punctuation | strings | words;

    mask wanted = ~(mask)0;
    mask objects = follow_brackets(state, openers, closers, bytes.curly, &wanted, &faults);
    mask before_key = next_tokens((openers | commas) & objects, tokens, &state->before_key);
    mask keys = before_key & strings;
    mask after_key = next_tokens(keys, tokens, &state->after_key);
    mask after_opener = next_tokens(openers, tokens, &state->after_opener);
    mask after_value = next_tokens((strings ^ keys) | words | closers, tokens, &state->after_value);
    faults |= before_key & ~(strings | closers);
    faults |= after_key ^ colons;
    faults |= (after_value & ~closers) ^ commas;
    faults |= closers & ~(after_value | after_opener);
    if (faults & wanted || !words_are_sound(at, state->end, words & wanted))
        return 0;
    return (size_t)(BLOCK_BYTES - __builtin_clzll(wanted));
}

static inline const char *pad(char *padded, const char *at, const char *end)
{
    return memcpy(memset(padded, ' ', BLOCK_BYTES), at, (size_t)(end - at));
}

VECTORISED static const char *check_blocks(const char *at, const char *end, unsigned depth)
{
    bool in_object[JSON_DEPTH_LIMIT + 1];
    in_object[0] = false;
    checker state = {.end = end, .most_open = JSON_DEPTH_LIMIT - depth, .in_object = in_object};
    for (;; at += BLOCK_BYTES) {
        char padded[BLOCK_BYTES];
        bool is_last = end - at <= BLOCK_BYTES;
        size_t length = check_block(&state, at, classify(UNLIKELY(is_last) ? pad(padded, at, end) : at));
        if (length && !state.open)
            return at + length;
        if (!length || is_last)
            return NULL;
    }
}

/* Only quotes and brackets say where sound text ends. */
VECTORISED static const char *skip_blocks(const char *at, const char *end)
{
    checker state = {0};
    for (;; at += BLOCK_BYTES) {
        char padded[BLOCK_BYTES];
        bool is_last = end - at <= BLOCK_BYTES;
        byte_masks bytes = classify(UNLIKELY(is_last) ? pad(padded, at, end) : at);
        mask quotes = bytes.quotes & ~find_escaped(&state, at, &bytes, NULL);
        mask in_string = running_parity(quotes) ^ state.in_string;
        state.in_string = 0 - (in_string >> (BLOCK_BYTES - 1));
        mask openers = bytes.openers & ~in_string, closers = bytes.closers & ~in_string;
        size_t closed = (size_t)__builtin_popcountll(closers);
        if (closed < state.open)
            state.open += (size_t)__builtin_popcountll(openers) - closed;
        else
            for (mask brackets = openers | closers; brackets; brackets &= brackets - 1)
                if (!(openers & lowest(brackets) ? ++state.open : --state.open))
                    return at + __builtin_ctzll(brackets) + 1;
        if (is_last)
            return NULL;
    }
}

const char *json_skip_blocks(const char *at, const char *end)
{
    return json_blocks_are_supported() ? skip_blocks(at, end) : NULL;
}

bool json_blocks_are_supported(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("pclmul");
}

const char *json_scan_blocks(const char *at, const char *end, unsigned depth)
{
    return json_blocks_are_supported() && depth < JSON_DEPTH_LIMIT ? check_blocks(at, end, depth) : NULL;
}

#else

bool json_blocks_are_supported(void)
{
    return false;
}

const char *json_scan_blocks(const char *at, const char *end, unsigned depth)
{
    (void)at, (void)end, (void)depth;
    return NULL;
}

const char *json_skip_blocks(const char *at, const char *end)
{
    (void)at, (void)end;
    return NULL;
}

#endif
