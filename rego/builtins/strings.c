/* Strings. Positions count characters, and a result is a slice of its operand wherever it can be. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"
#include "rego/library/go_strings.h"
#include "rego/library/unicode.h"
#include "rego/value/render.h"

/* Up to this many pairs, trying each beats sorting. */
enum { AFFIX_PAIR_LIMIT = 4096, BYTES_PER_STEP = 16 };

/* The operand's text, charged as if it were read once. */
static rego_text scanned(rego_value string)
{
    budget_tick(string.length / BYTES_PER_STEP);
    return (rego_text){string.bytes, string.length};
}

/* The offset of the character `count` characters after `offset`, or the end. */
static size_t skip_characters(rego_text text, size_t offset, uint64_t count)
{
    for (; count && offset < text.length; count--)
        (void)utf8_next(text, &offset);
    return offset;
}

/* Joining and splitting. */

static rego_value builtin_concat(builtin_call *call, const rego_value *operands)
{
    if (!builtin_items_are(call, operands, 1, VALUE_STRING))
        return value_undefined();
    rego_value parts = operands[1];
    if (parts.length <= 1)
        return parts.length ? parts.items[0] : VALUE_TEXT("");
    return value_string(strings_join(call->arena, parts, value_text(operands[0])));
}

static rego_value builtin_split(builtin_call *call, const rego_value *operands)
{
    return strings_split(call->arena, scanned(operands[0]), value_text(operands[1]), SIZE_MAX);
}

static rego_value builtin_substring(builtin_call *call, const rego_value *operands)
{
    int64_t offset;
    int64_t length;
    if (!plain_integer_operand(call, operands, 1, &offset) ||
        !plain_integer_operand(call, operands, 2, &length))
        return value_undefined();
    if (offset < 0)
        return builtin_error(call, "negative offset");
    rego_text text = scanned(operands[0]);
    if (text_is_ascii(text)) {
        size_t start = size_min((size_t)offset, text.length);
        return value_string(text_slice(text, start, start + size_min((size_t)length, text.length - start)));
    }
    size_t start = skip_characters(text, 0, (uint64_t)offset);
    text = text_slice(text, start, skip_characters(text, start, (uint64_t)length));
    return text.length == operands[0].length ? operands[0] : value_string(unicode_repair(call->arena, text));
}

static rego_value builtin_reverse(builtin_call *call, const rego_value *operands)
{
    return value_string(strings_reverse(call->arena, value_text(operands[0])));
}

/* Searching. */

static rego_value builtin_contains(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(text_find(scanned(operands[0]), value_text(operands[1]), 0) != TEXT_NOT_FOUND);
}

static rego_value builtin_startswith(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(text_starts_with(value_text(operands[0]), scanned(operands[1])));
}

static rego_value builtin_endswith(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(text_ends_with(value_text(operands[0]), scanned(operands[1])));
}

/* The positions of up to `limit` occurrences, which may overlap. */
static rego_value find_positions(builtin_call *call, const rego_value *operands, size_t limit)
{
    if (!operands[1].length)
        return builtin_error(call, "empty search character");
    rego_text text = unicode_repair(call->arena, value_text(operands[0]));
    rego_text needle = unicode_repair(call->arena, value_text(operands[1]));
    value_vector positions = {0};
    size_t position = 0;
    for (size_t counted = 0, found = 0; positions.count < limit; counted = found++) {
        found = text_find(text, needle, found);
        if (found == TEXT_NOT_FOUND)
            break;
        budget_tick(1 + needle.length / BYTES_PER_STEP);
        position += unicode_length(text_slice(text, counted, found));
        VECTOR_PUSH(call->arena, &positions, value_integer((int64_t)position));
    }
    return value_array(positions.items, positions.count);
}

static rego_value builtin_indexof(builtin_call *call, const rego_value *operands)
{
    rego_value positions = find_positions(call, operands, 1);
    if (!value_is_defined(positions))
        return positions;
    return positions.length ? positions.items[0] : value_integer(-1);
}

static rego_value builtin_indexof_n(builtin_call *call, const rego_value *operands)
{
    return find_positions(call, operands, SIZE_MAX);
}

static rego_value builtin_count(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_text text = scanned(operands[0]);
    rego_text needle = value_text(operands[1]);
    if (!needle.length)
        return value_integer((int64_t)unicode_length(text) + 1);
    int64_t count = 0;
    for (size_t at = 0; (at = text_find(text, needle, at)) != TEXT_NOT_FOUND; at += needle.length)
        count++;
    return value_integer(count);
}

static rego_value reversed_bytes(rego_arena *arena, rego_value string)
{
    char *bytes = arena_allocate(arena, scanned(string).length);
    for (size_t i = 0; i < string.length; i++)
        bytes[i] = string.bytes[string.length - 1 - i];
    string.bytes = bytes;
    return string;
}

/* In sorted order, the strings that have a prefix come straight after it. */
static bool any_affix_by_sorting(rego_arena *arena, const rego_value lists[2], bool suffix)
{
    rego_value *sorted[2];
    for (size_t side = 0; side < 2; side++) {
        sorted[side] = arena_copy(arena, lists[side].items, lists[side].length, sizeof(rego_value));
        for (size_t i = 0; suffix && i < lists[side].length; i++)
            sorted[side][i] = reversed_bytes(arena, sorted[side][i]);
        value_sort(arena, sorted[side], lists[side].length);
    }
    for (size_t i = 0, j = 0; i < lists[0].length && j < lists[1].length;) {
        if (value_compare(sorted[0][i], sorted[1][j]) < 0)
            i++;
        else if (text_starts_with(value_text(sorted[0][i]), value_text(sorted[1][j++])))
            return true;
    }
    return false;
}

static rego_value any_affix(builtin_call *call, const rego_value *operands, bool suffix)
{
    rego_value lists[2];
    for (size_t side = 0; side < 2; side++) {
        bool single = operands[side].kind == VALUE_STRING;
        if (!single && !builtin_items_are(call, operands, side, VALUE_STRING))
            return value_undefined();
        lists[side] = single ? value_array(&operands[side], 1) : operands[side];
    }
    if (lists[0].length > 1 && (size_t)lists[0].length * lists[1].length > AFFIX_PAIR_LIMIT)
        return value_boolean(any_affix_by_sorting(call->arena, lists, suffix));
    for (size_t i = 0; i < lists[0].length; i++) {
        rego_text text = value_text(lists[0].items[i]);
        for (size_t j = 0; j < lists[1].length; j++) {
            rego_text affix = scanned(lists[1].items[j]);
            if (suffix ? text_ends_with(text, affix) : text_starts_with(text, affix))
                return value_boolean(true);
        }
    }
    return value_boolean(false);
}

static rego_value builtin_any_prefix_match(builtin_call *call, const rego_value *operands)
{
    return any_affix(call, operands, false);
}

static rego_value builtin_any_suffix_match(builtin_call *call, const rego_value *operands)
{
    return any_affix(call, operands, true);
}

/* Changing. */

static rego_value builtin_lower(builtin_call *call, const rego_value *operands)
{
    return value_string(unicode_lower(call->arena, value_text(operands[0])));
}

static rego_value builtin_upper(builtin_call *call, const rego_value *operands)
{
    return value_string(unicode_upper(call->arena, value_text(operands[0])));
}

/* At each byte the first pair that fits wins. The empty string fits at each byte, and at the end. */
static rego_value replace_pairs(rego_arena *arena, rego_text text, const rego_member *pairs, size_t count)
{
    rego_buffer out = {.arena = arena};
    size_t first = count && !pairs[0].key.length;
    for (size_t offset = 0;;) {
        if (first)
            buffer_append(&out, scanned(pairs[0].value));
        if (offset == text.length)
            return value_string(buffer_text(&out));
        budget_tick(count);
        rego_text rest = text_slice(text, offset, text.length);
        size_t i = first;
        while (i < count &&
               (pairs[i].key.bytes[0] != rest.bytes[0] || !text_starts_with(rest, scanned(pairs[i].key))))
            i++;
        buffer_append(&out, i < count ? scanned(pairs[i].value) : text_slice(rest, 0, 1));
        offset += i < count ? pairs[i].key.length : 1;
    }
}

static rego_value builtin_replace(builtin_call *call, const rego_value *operands)
{
    rego_text text = scanned(operands[0]);
    rego_text old = value_text(operands[1]);
    if (!old.length)
        return replace_pairs(call->arena, text, &(rego_member){operands[1], operands[2]}, 1);
    rego_buffer out = {.arena = call->arena};
    size_t start = 0;
    for (size_t found; (found = text_find(text, old, start)) != TEXT_NOT_FOUND; start = found + old.length) {
        if (!start && found + old.length == text.length && !operands[2].length)
            return value_string(text_slice(text, 0, found));
        buffer_append(&out, text_slice(text, start, found));
        buffer_append(&out, scanned(operands[2]));
    }
    if (!start)
        return operands[0];
    buffer_append(&out, text_slice(text, start, text.length));
    return value_string(buffer_text(&out));
}

static rego_value builtin_replace_n(builtin_call *call, const rego_value *operands)
{
    const rego_member *pairs = operands[0].members;
    budget_tick(operands[0].length);
    for (size_t i = 0; i < operands[0].length; i++)
        if (pairs[i].key.kind != VALUE_STRING || pairs[i].value.kind != VALUE_STRING)
            return builtin_type_error(call, "operand 1 non-string %s found in pattern object",
                                      pairs[i].key.kind != VALUE_STRING ? "key" : "value");
    return replace_pairs(call->arena, value_text(operands[1]), pairs, operands[0].length);
}

/* Trimming. */

/* With no cutset, it is white space that goes. */
static rego_value trim(rego_value string, const rego_value *cutset, unsigned sides)
{
    rego_text characters = cutset ? value_text(*cutset) : TEXT("");
    return value_string(strings_trim(value_text(string), cutset ? &characters : NULL, sides));
}

#define DEFINE_TRIM(name, cutset, sides)                                             \
    static rego_value builtin_##name(builtin_call *call, const rego_value *operands) \
    {                                                                                \
        (void)call;                                                                  \
        return trim(operands[0], cutset, sides);                                     \
    }

DEFINE_TRIM(trim, &operands[1], TRIM_LEFT | TRIM_RIGHT)
DEFINE_TRIM(trim_left, &operands[1], TRIM_LEFT)
DEFINE_TRIM(trim_right, &operands[1], TRIM_RIGHT)
DEFINE_TRIM(trim_space, NULL, TRIM_LEFT | TRIM_RIGHT)

static rego_value builtin_trim_prefix(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_text text = value_text(operands[0]);
    rego_text prefix = scanned(operands[1]);
    return text_starts_with(text, prefix) ? value_string(text_slice(text, prefix.length, text.length))
                                          : operands[0];
}

static rego_value builtin_trim_suffix(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_text text = value_text(operands[0]);
    rego_text suffix = scanned(operands[1]);
    return text_ends_with(text, suffix) ? value_string(text_slice(text, 0, text.length - suffix.length))
                                        : operands[0];
}

/* Making strings of other values. */

static rego_value builtin_format_int(builtin_call *call, const rego_value *operands)
{
    int64_t base = number_is_small(operands[1]) ? operands[1].integer : 0;
    if (base != 2 && base != 8 && base != 10 && base != 16)
        return builtin_type_error(call, "operand 2 must be one of {2, 8, 10, 16}");
    if (base == 10 && number_is_small(operands[0]))
        return value_string(render_to_text(call->arena, operands[0]));
    mpz_ptr integer = big_float_truncate(call->arena, big_float_of(call->arena, operands[0]));
    return value_string(big_integer_text(call->arena, integer, (int)base));
}

static rego_value builtin_template_string(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    for (size_t i = 0; i < operands[0].length; i++) {
        rego_value part = operands[0].items[i];
        if (part.kind == VALUE_STRING)
            buffer_append(&out, scanned(part));
        else
            render_value(&out, part);
    }
    return value_string(buffer_text(&out));
}

enum { T_STRINGS = T_ARRAY | T_SET | T_OF(T_STRING) };

static const rego_builtin rows[] = {
    {"concat", 2, {T_STRING, T_STRINGS}, T_STRING, BUILTIN_FORMATS, builtin_concat, NULL},
    {"split", 2, {T_STRING, T_STRING}, T_ARRAY, BUILTIN_PURE, builtin_split, NULL},
    {"substring", 3, {T_STRING, T_NUMBER, T_NUMBER}, T_STRING, BUILTIN_PURE, builtin_substring, NULL},
    {"strings.reverse", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_reverse, NULL},
    {"contains", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_contains, NULL},
    {"startswith", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_startswith, NULL},
    {"endswith", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_endswith, NULL},
    {"indexof", 2, {T_STRING, T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_indexof, NULL},
    {"indexof_n", 2, {T_STRING, T_STRING}, T_ARRAY, BUILTIN_PURE, builtin_indexof_n, NULL},
    {"strings.count", 2, {T_STRING, T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_count, NULL},
    {"strings.any_prefix_match",
     2,
     {T_STRING | T_STRINGS, T_STRING | T_STRINGS},
     T_BOOLEAN,
     BUILTIN_PURE,
     builtin_any_prefix_match,
     NULL},
    {"strings.any_suffix_match",
     2,
     {T_STRING | T_STRINGS, T_STRING | T_STRINGS},
     T_BOOLEAN,
     BUILTIN_PURE,
     builtin_any_suffix_match,
     NULL},
    {"lower", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_lower, NULL},
    {"upper", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_upper, NULL},
    {"replace", 3, {T_STRING, T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_replace, NULL},
    {"strings.replace_n", 2, {T_OBJECT, T_STRING}, T_STRING, BUILTIN_PURE, builtin_replace_n, NULL},
    {"trim", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim, NULL},
    {"trim_left", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim_left, NULL},
    {"trim_right", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim_right, NULL},
    {"trim_space", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim_space, NULL},
    {"trim_prefix", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim_prefix, NULL},
    {"trim_suffix", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_trim_suffix, NULL},
    {"format_int", 2, {T_NUMBER, T_NUMBER}, T_STRING, BUILTIN_PURE, builtin_format_int, NULL},
    {"internal.template_string", 1, {T_ARRAY}, T_STRING, BUILTIN_FORMATS, builtin_template_string, NULL},
};

const builtin_family strings_builtins = BUILTIN_FAMILY("Strings", rows);
