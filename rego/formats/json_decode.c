/* JSON to values. */
#include "rego/base/base64.h"
#include "rego/base/utf8.h"
#include "rego/formats/json_scan.h"
#include "rego/value/number.h"

enum {
    FIRST_STACK_SIZE = 256,
    INSERTION_LIMIT = 32, /* Members; a larger object gets a sort that no choice of keys can slow. */
    BYTES_PER_STEP = 16,
};

typedef struct {
    json_scanner scanner;
    rego_arena *arena;
    value_vector stack; /* The keys and items of the collections that are open. */
    unsigned depth;
    bool is_checked;
} decoder;

static int32_t read_hex(rego_text raw, size_t *offset)
{
    int32_t number = 0;
    for (int i = 0; i < 4; i++)
        number = number * 16 + hex_digit_value(raw.bytes[(*offset)++]);
    return number;
}

/* From just after "\u". Half a surrogate pair is returned as it is, for utf8_append() to replace. */
static int32_t read_unicode_escape(rego_text raw, size_t *offset)
{
    int32_t high = read_hex(raw, offset);
    if ((high & 0xFC00) != 0xD800 || !text_starts_with(text_slice(raw, *offset, raw.length), TEXT("\\u")))
        return high;
    size_t after = *offset + 2;
    int32_t low = read_hex(raw, &after);
    if ((low & 0xFC00) != 0xDC00)
        return high;
    *offset = after;
    return 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
}

static int32_t read_escape(rego_text raw, size_t *offset)
{
    char letter = raw.bytes[*offset + 1];
    *offset += 2;
    switch (letter) {
    case 'b':
        return '\b';
    case 'f':
        return '\f';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    case 'u':
        return read_unicode_escape(raw, offset);
    default:
        return letter;
    }
}

rego_text json_unescape(rego_arena *arena, rego_text raw)
{
    if (!memchr(raw.bytes, '\\', raw.length) && utf8_valid_length(raw) == raw.length)
        return raw;
    /* Only bad UTF-8 can make it grow. */
    rego_buffer out = {arena, arena_allocate(arena, raw.length + 1), 0, raw.length + 1};
    for (size_t offset = 0; offset < raw.length;) {
        size_t stop = (size_t)(json_scan_plain(raw.bytes + offset, raw.bytes + raw.length, true) - raw.bytes);
        buffer_append(&out, text_slice(raw, offset, stop));
        offset = stop;
        if (offset == raw.length)
            break;
        int32_t character = raw.bytes[offset] == '\\' ? read_escape(raw, &offset) : utf8_next(raw, &offset);
        if (character < 0x80)
            buffer_append_byte(&out, (char)character);
        else
            utf8_append(&out, character);
    }
    return buffer_text(&out);
}

#define INLINED __attribute__((always_inline)) static inline

/* `at` is where the string stops being plain. */
__attribute__((noinline)) static const char *decode_odd_string(decoder *state, const char *start,
                                                               const char *at, rego_value *string)
{
    at = json_scan_string_rest(&state->scanner, at);
    if (at)
        *string = value_string(json_unescape(state->arena, (rego_text){start, (size_t)(at - 1 - start)}));
    return at;
}

INLINED const char *decode_string(decoder *state, const char *at, const char *end, rego_value *string)
{
    const char *start = at + 1;
    at = json_scan_plain(start, end, true);
    if (UNLIKELY(at == end || *at != '"' || at - start > UINT32_MAX))
        return decode_odd_string(state, start, at, string);
    *string = (rego_value){.kind = VALUE_STRING, .length = (uint32_t)(at - start), .bytes = start};
    return at + 1;
}

static rego_value word_value(rego_text word)
{
    if (word.bytes[0] > '9')
        return word.bytes[0] == 'n' ? value_null() : value_boolean(word.bytes[0] == 't');
    return number_parse(word);
}

/* The place for a key and its value, or for an item, which the caller then counts. */
INLINED rego_value *make_room(decoder *state)
{
    VECTOR_RESERVE(state->arena, &state->stack, state->stack.count + 2);
    return &state->stack.items[state->stack.count];
}

/* Sorts as it copies. Returns false on meeting a duplicate key. */
static inline bool insert_members(rego_member *members, const rego_member *pairs, size_t count)
{
    /* Most keys differ in their first byte, so those are kept side by side. */
    int initials[INSERTION_LIMIT];
    for (size_t i = 0; i < count; i++) {
        const rego_value *key = &pairs[i].key;
        int initial = key->length ? (unsigned char)key->bytes[0] : -1;
        size_t slot = i;
        for (; slot && initials[slot - 1] >= initial; slot--) {
            if (initials[slot - 1] == initial) {
                int order =
                    text_compare((rego_text){members[slot - 1].key.bytes, members[slot - 1].key.length},
                                 (rego_text){key->bytes, key->length});
                if (order < 0)
                    break;
                if (order == 0)
                    return false;
            }
            members[slot] = members[slot - 1];
            initials[slot] = initials[slot - 1];
        }
        members[slot] = pairs[i];
        initials[slot] = initial;
    }
    return true;
}

/* Each takes what is on the stack from `base` up, and puts the collection of it at `base - 1`. */

static void close_object(decoder *state, size_t base, unsigned deepest)
{
    const rego_member *pairs = (const rego_member *)(state->stack.items + base);
    size_t count = (state->stack.count - base) / 2;
    rego_member *members = ARENA_ARRAY(state->arena, rego_member, count);
    rego_value *object = &state->stack.items[base - 1];
    state->stack.count = base;
    if (LIKELY(count <= INSERTION_LIMIT && insert_members(members, pairs, count)))
        *object = (rego_value){.kind = VALUE_OBJECT,
                               .depth = (uint16_t)(deepest + 1),
                               .length = (uint32_t)count,
                               .members = members};
    else
        *object = value_object(state->arena, memcpy(members, pairs, count * sizeof *pairs), count);
}

static void close_array(decoder *state, size_t base)
{
    size_t count = state->stack.count - base;
    const rego_value *items = arena_copy(state->arena, state->stack.items + base, count, sizeof *items);
    state->stack.count = base;
    state->stack.items[base - 1] = value_array(items, count);
}

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths);
static const char *decode_array(decoder *state, const char *at, const rego_paths *paths);

static const char *skip_collection(decoder *state, const char *at)
{
    const char *after = state->is_checked ? json_skip_blocks(at, state->scanner.end) : NULL;
    return after ? after : json_scan_value(&state->scanner, at, state->depth);
}

INLINED const char *skip_value(decoder *state, const char *at, const char *end)
{
    char byte = json_next_byte(&at, end);
    return byte == '"'                  ? json_scan_string(&state->scanner, at, end)
           : byte == '{' || byte == '[' ? skip_collection(state, at)
                                        : json_scan_word(&state->scanner, at);
}

/* Writes the top of the stack, which is at `value` until the stack grows. Raises `*deepest` to its depth. */
INLINED const char *decode_value(decoder *state, const char *at, const char *end, const rego_paths *paths,
                                 rego_value *value, unsigned *deepest)
{
    char byte = json_next_byte(&at, end);
    if (byte == '"')
        return decode_string(state, at, end, value);
    if (byte != '{' && byte != '[') {
        const char *after = json_scan_word(&state->scanner, at);
        if (after)
            *value = word_value((rego_text){at, (size_t)(after - at)});
        return after;
    }
    if (UNLIKELY(state->depth == JSON_DEPTH_LIMIT))
        return json_fail(&state->scanner, at, JSON_TOO_DEEP);
    at++;
    if (json_next_byte(&at, end) == (byte == '{' ? '}' : ']')) {
        *value = value_empty(byte == '{' ? VALUE_OBJECT : VALUE_ARRAY);
        at++;
    } else {
        state->depth++;
        at = byte == '{' ? decode_object(state, at, paths) : decode_array(state, at, paths);
        state->depth--;
    }
    unsigned depth = at ? state->stack.items[state->stack.count - 1].depth : 0;
    *deepest = depth > *deepest ? depth : *deepest;
    return at;
}

/* Both start at the first of one or more items. */

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths)
{
    json_scanner *scanner = &state->scanner;
    const char *end = scanner->end;
    size_t base = state->stack.count;
    unsigned deepest = 0;
    for (;; at++) {
        if (UNLIKELY(json_next_byte(&at, end) != '"'))
            return json_fail(scanner, at, JSON_EXPECTED_KEY);
        rego_value *key = make_room(state);
        at = decode_string(state, at, end, key);
        if (UNLIKELY(!at))
            return NULL;
        if (UNLIKELY(json_next_byte(&at, end) != ':'))
            return json_fail(scanner, at, JSON_EXPECTED_COLON);
        const rego_paths *kept = paths_member(paths, (rego_text){key->bytes, key->length});
        state->stack.count += kept ? 2 : 0;
        at =
            kept ? decode_value(state, at + 1, end, kept, key + 1, &deepest) : skip_value(state, at + 1, end);
        if (UNLIKELY(!at))
            return NULL;
        char byte = json_next_byte(&at, end);
        if (byte == '}')
            break;
        if (UNLIKELY(byte != ','))
            return json_fail(scanner, at, JSON_EXPECTED_MEMBER_END);
    }
    close_object(state, base, deepest);
    return at + 1;
}

/* Pushes the value, unless `paths` is NULL. */
INLINED const char *decode_item(decoder *state, const char *at, const rego_paths *paths)
{
    if (!paths)
        return skip_value(state, at, state->scanner.end);
    rego_value *item = make_room(state);
    state->stack.count++;
    return decode_value(state, at, state->scanner.end, paths, item, &(unsigned){0});
}

static const char *decode_array(decoder *state, const char *at, const rego_paths *paths)
{
    size_t base = state->stack.count;
    for (const rego_paths *kept = paths_item(paths);; at++) {
        at = decode_item(state, at, kept);
        if (UNLIKELY(!at))
            return NULL;
        char byte = json_next_byte(&at, state->scanner.end);
        if (byte == ']')
            break;
        if (UNLIKELY(byte != ','))
            return json_fail(&state->scanner, at, JSON_EXPECTED_ITEM_END);
    }
    close_array(state, base);
    return at + 1;
}

static bool decode_text(rego_arena *arena, rego_text text, const rego_paths *paths, bool is_checked,
                        rego_value *value, json_error *error)
{
    text = text.bytes ? text : TEXT("");
    budget_tick(text.length / BYTES_PER_STEP);
    rego_value first_stack[FIRST_STACK_SIZE];
    decoder state = {.scanner.end = text.bytes + text.length,
                     .arena = arena,
                     .stack = {first_stack, 0, COUNT_OF(first_stack)},
                     .is_checked = is_checked};
    *value = value_undefined();
    const char *at = decode_item(&state, text.bytes, paths);
    if (at && (at = json_scan_space(at, state.scanner.end)) != state.scanner.end)
        at = json_fail(&state.scanner, at, "unexpected text after the JSON value");
    if (!at)
        return json_report(&state.scanner, text, error);
    if (state.stack.count)
        *value = state.stack.items[0];
    return true;
}

bool json_decode_paths(rego_arena *arena, rego_text text, const rego_paths *paths, rego_value *value,
                       json_error *error)
{
    return decode_text(arena, text, paths, false, value, error);
}

bool json_decode_checked(rego_arena *arena, rego_text text, const rego_paths *paths, rego_value *value,
                         json_error *error)
{
    return decode_text(arena, text, paths, true, value, error);
}

bool json_decode(rego_arena *arena, rego_text text, rego_value *value, json_error *error)
{
    return json_decode_paths(arena, text, &paths_everything, value, error);
}
