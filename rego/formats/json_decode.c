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

static inline const char *decode_string(decoder *state, const char *at, rego_text *text)
{
    const char *start = at + 1;
    at = json_scan_plain(start, state->scanner.end, true);
    if (LIKELY(at < state->scanner.end && *at == '"')) {
        *text = (rego_text){start, (size_t)(at - start)};
        return at + 1;
    }
    at = json_scan_string_rest(&state->scanner, at);
    *text = at ? json_unescape(state->arena, (rego_text){start, (size_t)(at - 1 - start)}) : TEXT("");
    return at;
}

static rego_value word_value(rego_text word)
{
    if (word.bytes[0] > '9')
        return word.bytes[0] == 'n' ? value_null() : value_boolean(word.bytes[0] == 't');
    return number_parse(word);
}

static inline void push(decoder *state, rego_value value)
{
    VECTOR_PUSH(state->arena, &state->stack, value);
}

/* Sorts as it copies. Returns false on meeting a duplicate key. */
static inline bool insert_members(rego_member *members, const rego_value *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        rego_text key = {pairs[2 * i].bytes, pairs[2 * i].length};
        size_t slot = i;
        for (; slot; slot--) {
            int order =
                text_compare((rego_text){members[slot - 1].key.bytes, members[slot - 1].key.length}, key);
            if (order < 0)
                break;
            if (order == 0)
                return false;
            members[slot] = members[slot - 1];
        }
        members[slot] = (rego_member){pairs[2 * i], pairs[2 * i + 1]};
    }
    return true;
}

/* Each replaces what is on the stack from `base` up with the collection of it. */

static void close_object(decoder *state, size_t base)
{
    const rego_value *pairs = state->stack.items + base;
    size_t count = (state->stack.count - base) / 2;
    rego_member *members = ARENA_ARRAY(state->arena, rego_member, count);
    state->stack.count = base;
    if (LIKELY(count <= INSERTION_LIMIT && insert_members(members, pairs, count))) {
        push(state, value_sorted_object(members, count));
        return;
    }
    for (size_t i = 0; i < count; i++)
        members[i] = (rego_member){pairs[2 * i], pairs[2 * i + 1]};
    push(state, value_object(state->arena, members, count));
}

static void close_array(decoder *state, size_t base)
{
    size_t count = state->stack.count - base;
    const rego_value *items = arena_copy(state->arena, state->stack.items + base, count, sizeof *items);
    state->stack.count = base;
    push(state, value_array(items, count));
}

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths);
static const char *decode_array(decoder *state, const char *at, const rego_paths *paths);

/* Pushes the value, unless `paths` is NULL. */
__attribute__((always_inline)) static inline const char *decode_value(decoder *state, const char *at,
                                                                      const rego_paths *paths)
{
    char byte = json_next_byte(&at, state->scanner.end);
    if (byte == '"') {
        if (!paths)
            return json_scan_string(&state->scanner, at, state->scanner.end);
        rego_text text;
        at = decode_string(state, at, &text);
        push(state, value_string(text));
        return at;
    }
    if (byte != '{' && byte != '[') {
        const char *after = json_scan_word(&state->scanner, at);
        if (after && paths)
            push(state, word_value((rego_text){at, (size_t)(after - at)}));
        return after;
    }
    if (!paths)
        return json_scan_value(&state->scanner, at, state->depth);
    if (UNLIKELY(state->depth == JSON_DEPTH_LIMIT))
        return json_fail(&state->scanner, at, JSON_TOO_DEEP);
    at++;
    if (json_next_byte(&at, state->scanner.end) == (byte == '{' ? '}' : ']')) {
        push(state, value_empty(byte == '{' ? VALUE_OBJECT : VALUE_ARRAY));
        return at + 1;
    }
    state->depth++;
    at = byte == '{' ? decode_object(state, at, paths) : decode_array(state, at, paths);
    state->depth--;
    return at;
}

/* Both start at the first of one or more items. */

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths)
{
    json_scanner *scanner = &state->scanner;
    const char *end = scanner->end;
    size_t base = state->stack.count;
    for (;; at++) {
        if (UNLIKELY(json_next_byte(&at, end) != '"'))
            return json_fail(scanner, at, JSON_EXPECTED_KEY);
        rego_text key;
        at = decode_string(state, at, &key);
        if (UNLIKELY(!at))
            return NULL;
        if (UNLIKELY(json_next_byte(&at, end) != ':'))
            return json_fail(scanner, at, JSON_EXPECTED_COLON);
        const rego_paths *kept = paths_member(paths, key);
        if (kept)
            push(state, value_string(key));
        at = decode_value(state, at + 1, kept);
        if (UNLIKELY(!at))
            return NULL;
        char byte = json_next_byte(&at, end);
        if (byte == '}')
            break;
        if (UNLIKELY(byte != ','))
            return json_fail(scanner, at, JSON_EXPECTED_MEMBER_END);
    }
    close_object(state, base);
    return at + 1;
}

static const char *decode_array(decoder *state, const char *at, const rego_paths *paths)
{
    size_t base = state->stack.count;
    for (const rego_paths *kept = paths_item(paths);; at++) {
        at = decode_value(state, at, kept);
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

bool json_decode_paths(rego_arena *arena, rego_text text, const rego_paths *paths, rego_value *value,
                       json_error *error)
{
    text = text.bytes ? text : TEXT("");
    budget_tick(text.length / BYTES_PER_STEP);
    rego_value first_stack[FIRST_STACK_SIZE];
    decoder state = {.scanner.end = text.bytes + text.length,
                     .arena = arena,
                     .stack = {first_stack, 0, COUNT_OF(first_stack)}};
    *value = value_undefined();
    const char *at = decode_value(&state, text.bytes, paths);
    if (at && (at = json_scan_space(at, state.scanner.end)) != state.scanner.end)
        at = json_fail(&state.scanner, at, "unexpected text after the JSON value");
    if (!at)
        return json_report(&state.scanner, text, error);
    if (state.stack.count)
        *value = state.stack.items[0];
    return true;
}

bool json_decode(rego_arena *arena, rego_text text, rego_value *value, json_error *error)
{
    return json_decode_paths(arena, text, &paths_everything, value, error);
}
