/* JSON to values. */
#include "rego/base/base64.h"
#include "rego/base/utf8.h"
#include "rego/formats/json_scan.h"
#include "rego/value/fields.h"
#include "rego/value/number.h"

#include <limits.h>

enum { FIRST_ITEM_COUNT = 8, FIRST_FRAME_COUNT = 12, BYTES_PER_STEP = 16 };

/* An open object's members so far, in order. */
typedef struct member_frame {
    rego_member members[FIELD_TAG_COUNT];

    /* From 1, after one that is below all: each key's first byte, which mostly settles its place, and then
     * its tag. */
    int summaries[1 + FIELD_TAG_COUNT];
    struct member_frame *inner; /* For the objects in this one. NULL until there has been one. */
} member_frame;

typedef struct {
    json_scanner scanner;
    rego_arena *arena;
    value_vector spilled; /* The keys and items of the open collections that have outgrown their frames. */
    member_frame **frame; /* Where the next object finds its own. */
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

/* Both start just after the opening quote. */

KEPT_APART const char *decode_any_string(decoder *state, const char *start, rego_value *string)
{
    const char *at = json_scan_plain(start, state->scanner.end, true);
    bool is_plain = at != state->scanner.end && *at == '"';
    if (!(at = is_plain ? at + 1 : json_scan_string_rest(&state->scanner, at)))
        return NULL;
    rego_text raw = {start, (size_t)(at - 1 - start)};
    value_store(string, value_string(is_plain ? raw : json_unescape(state->arena, raw)));
    return at;
}

/* The length of one that is short and plain, as most are; otherwise SIZE_MAX. */
INLINED size_t measure_short_string(const char *start, const char *end)
{
#ifdef __SSE2__
    enum { BLOCK = sizeof(__m128i) };
    if (UNLIKELY(end - start < 2 * BLOCK))
        return SIZE_MAX;
    uint64_t stops = json_find_stops(start, true);
    if (!stops && !(stops = (uint64_t)json_find_stops(start + BLOCK, true) << BLOCK))
        return SIZE_MAX;
    size_t length = (size_t)__builtin_ctzll(stops);
    return LIKELY(start[length] == '"') ? length : SIZE_MAX;
#else
    (void)start, (void)end;
    return SIZE_MAX;
#endif
}

/* The length fits. */
INLINED rego_value string_at(const char *bytes, size_t length)
{
    return (rego_value){.kind = VALUE_STRING, .length = (uint32_t)length, .bytes = bytes};
}

KEPT_APART const char *decode_any_word(decoder *state, const char *at, rego_value *value)
{
    const char *after = json_scan_word(&state->scanner, at);
    if (after)
        value_store(value, *at <= '9'   ? number_parse((rego_text){at, (size_t)(after - at)})
                           : *at == 'n' ? value_null()
                                        : value_boolean(*at == 't'));
    return after;
}

/* Most are a boolean, or a few digits before a comma or a bracket. */
INLINED const char *decode_word(decoder *state, const char *at, const char *end, rego_value *value)
{
    enum { FEW_DIGITS = 15 };
    if (UNLIKELY(end - at <= FEW_DIGITS))
        return decode_any_word(state, at, value);
    if (*at >= '1' && *at <= '9') {
        int64_t number = 0;
        size_t length = 0;
        for (; length < FEW_DIGITS && at[length] >= '0' && at[length] <= '9'; length++)
            number = number * 10 + (at[length] - '0');
        value_store(value, value_integer(number));
        if (LIKELY(at[length] == ',' || at[length] == '}' || at[length] == ']'))
            return at + length;
    } else if (memcmp(at, "true", 4) == 0 || memcmp(at, "false", 5) == 0) {
        value_store(value, value_boolean(*at == 't'));
        return at + (*at == 't' ? strlen("true") : strlen("false"));
    }
    return decode_any_word(state, at, value);
}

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

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths, rego_value *object);
static const char *decode_array(decoder *state, const char *at, const rego_paths *paths, rego_value *array);

INLINED const char *decode_value(decoder *state, const char *at, const char *end, const rego_paths *paths,
                                 rego_value *value)
{
    char byte = json_next_byte(&at, end);
    if (byte == '"') {
        size_t length = measure_short_string(++at, end);
        if (length == SIZE_MAX)
            return decode_any_string(state, at, value);
        value_store(value, string_at(at, length));
        return at + length + 1;
    }
    if (byte != '{' && byte != '[')
        return decode_word(state, at, end, value);
    if (UNLIKELY(state->depth == JSON_DEPTH_LIMIT))
        return json_fail(&state->scanner, at, JSON_TOO_DEEP);
    state->depth++;
    at = byte == '{' ? decode_object(state, at + 1, paths, value) : decode_array(state, at + 1, paths, value);
    state->depth--;
    return at;
}

/* Collections. Most are small, so each gathers its items in a frame of its own, and spills them when that is
 * full. Both functions start just after the bracket. */

KEPT_APART void spill(decoder *state, const void *values, size_t count)
{
    VECTOR_RESERVE(state->arena, &state->spilled, state->spilled.count + count);
    memcpy(state->spilled.items + state->spilled.count, values, count * sizeof(rego_value));
    state->spilled.count += count;
}

/* Moves all that was spilled from `base` up, and then the values, to the arena. Sets `*count` to how many. */
KEPT_APART rego_value *unspill(decoder *state, size_t base, const void *values, size_t *count)
{
    spill(state, values, *count);
    *count = state->spilled.count - base;
    state->spilled.count = base;
    return arena_copy(state->arena, state->spilled.items + base, *count, sizeof(rego_value));
}

static const char *decode_array(decoder *state, const char *at, const rego_paths *paths, rego_value *array)
{
    const char *end = state->scanner.end;
    const rego_paths *kept = paths_item(paths);
    rego_value items[FIRST_ITEM_COUNT];
    size_t count = 0, base = state->spilled.count;
    if (json_next_byte(&at, end) != ']') {
        do {
            if (UNLIKELY(count == COUNT_OF(items))) {
                spill(state, items, count);
                count = 0;
            }
            at = kept ? decode_value(state, at, end, kept, &items[count++]) : skip_value(state, at, end);
            if (UNLIKELY(!at))
                return NULL;
        } while (json_take(&at, end, ','));
    }
    if (UNLIKELY(!json_take(&at, end, ']')))
        return json_fail(&state->scanner, at, JSON_EXPECTED_ITEM_END);
    const rego_value *all = state->spilled.count == base
                                ? arena_copy(state->arena, items, count, sizeof *items)
                                : unspill(state, base, items, &count);
    value_store(array, value_array(all, count));
    return at;
}

/* Where the key belongs, at or before `slot`. */
KEPT_APART size_t count_below(const member_frame *frame, size_t slot, rego_text key)
{
    while (slot && text_compare(value_text(frame->members[slot - 1].key), key) >= 0)
        slot--;
    return slot;
}

/* Makes a place for the key among `*count` members. Of equal keys the last stays, so it may reuse one. */
INLINED rego_member *place_member(member_frame *frame, size_t *count, rego_text key)
{
    int initial = key.length ? (unsigned char)key.bytes[0] << CHAR_BIT : 0;
    size_t slot = *count;
    while (frame->summaries[slot] > (initial | UINT8_MAX))
        slot--;
    if (frame->summaries[slot] >= initial) {
        size_t alike = slot;
        slot = count_below(frame, slot, key);
        if (UNLIKELY(slot < alike && text_equal(value_text(frame->members[slot].key), key)))
            return &frame->members[slot];
    }
    for (size_t later = (*count)++; later > slot; later--) {
        frame->members[later] = frame->members[later - 1];
        frame->summaries[later + 1] = frame->summaries[later];
        KEEP_BRANCH(); /* Two calls of memmove would cost more than these few turns. */
    }
    frame->summaries[slot + 1] = initial | field_tag(key.bytes, key.length);
    value_store(&frame->members[slot].key, string_at(key.bytes, key.length));
    return &frame->members[slot];
}

/* fields_object(), copying as it goes. */
INLINED void close_small_object(rego_arena *arena, const member_frame *frame, size_t count,
                                rego_value *object)
{
    rego_member *members = fields_allocate(arena, count);
    unsigned deepest = 0;
    for (size_t i = 0; i < count; i++) {
        members[i] = frame->members[i];
        field_tags(members)[i] = (uint8_t)frame->summaries[i + 1];
        deepest = frame->members[i].value.depth > deepest ? frame->members[i].value.depth : deepest;
    }
    value_store(object, fields_tagged(members, count, deepest));
}

/* Its sort is one that no choice of keys can slow. */
KEPT_APART void close_large_object(decoder *state, size_t base, const member_frame *frame, size_t count,
                                   rego_value *object)
{
    size_t value_count = 2 * count;
    rego_member *members = (rego_member *)unspill(state, base, frame->members, &value_count);
    *object = value_object(state->arena, members, value_count / 2);
}

static const char *decode_object(decoder *state, const char *at, const rego_paths *paths, rego_value *object)
{
    json_scanner *scanner = &state->scanner;
    const char *end = scanner->end;
    if (json_next_byte(&at, end) == '}') {
        *object = value_empty(VALUE_OBJECT);
        return at + 1;
    }
    member_frame **place = state->frame;
    if (UNLIKELY(!*place))
        *place = ARENA_NEW(state->arena, member_frame);
    member_frame *frame = *place;
    state->frame = &frame->inner;
    frame->summaries[0] = -1;
    size_t count = 0, base = state->spilled.count;
    do {
        if (UNLIKELY(!json_take(&at, end, '"')))
            return json_fail(scanner, at, JSON_EXPECTED_KEY);
        rego_text key = {at, measure_short_string(at, end)};
        if (LIKELY(key.length != SIZE_MAX)) {
            at += key.length + 1;
        } else {
            rego_value string;
            if (!(at = decode_any_string(state, at, &string)))
                return NULL;
            key = value_text(string);
        }
        if (UNLIKELY(!json_take(&at, end, ':')))
            return json_fail(scanner, at, JSON_EXPECTED_COLON);
        const rego_paths *kept = paths->whole ? paths : paths_named(paths, key);
        if (UNLIKELY(count == FIELD_TAG_COUNT) && kept) {
            spill(state, frame->members, 2 * count);
            count = 0;
        }
        at = kept ? decode_value(state, at, end, kept, &place_member(frame, &count, key)->value)
                  : skip_value(state, at, end);
        if (UNLIKELY(!at))
            return NULL;
    } while (json_take(&at, end, ','));
    if (UNLIKELY(!json_take(&at, end, '}')))
        return json_fail(scanner, at, JSON_EXPECTED_MEMBER_END);
    state->frame = place;
    if (LIKELY(state->spilled.count == base))
        close_small_object(state->arena, frame, count, object);
    else
        close_large_object(state, base, frame, count, object);
    return at;
}

static bool decode_text(rego_arena *arena, rego_text text, const rego_paths *paths, bool is_checked,
                        rego_value *value, json_error *error)
{
    text = text.bytes ? text : TEXT("");
    budget_tick(text.length / BYTES_PER_STEP);
    /* Deeper frames come from the arena, so that the budget sees them and no thread's stack keeps them. */
    member_frame frames[FIRST_FRAME_COUNT], *outermost = frames;
    for (size_t i = 0; i < FIRST_FRAME_COUNT; i++)
        frames[i].inner = i + 1 < FIRST_FRAME_COUNT ? &frames[i + 1] : NULL;
    decoder state = {.frame = &outermost,
                     .scanner.end = text.bytes + text.length,
                     .arena = arena,
                     .is_checked = is_checked};
    rego_value decoded = *value = value_undefined();
    const char *at = paths ? decode_value(&state, text.bytes, state.scanner.end, paths, &decoded)
                           : skip_value(&state, text.bytes, state.scanner.end);
    if (at && (at = json_scan_space(at, state.scanner.end)) != state.scanner.end)
        at = json_fail(&state.scanner, at, "unexpected text after the JSON value");
    if (!at)
        return json_report(&state.scanner, text, error);
    *value = decoded;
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
