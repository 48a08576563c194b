/* Strings. Positions count code points. */
#include "engine/cel/library.h"
#include "engine/cel/write.h"
#include "rego/library/ascii.h"
#include "rego/library/go_strings.h"
#include "rego/library/unicode.h"

static bool are_strings(const rego_value *operands)
{
    return operands[0].kind == CEL_STRING && operands[1].kind == CEL_STRING;
}

static rego_value starts_with(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return are_strings(operands)
               ? value_boolean(text_starts_with(cel_text(operands[0]), cel_text(operands[1])))
               : CEL_NO_OVERLOAD;
}

static rego_value ends_with(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return are_strings(operands) ? value_boolean(text_ends_with(cel_text(operands[0]), cel_text(operands[1])))
                                 : CEL_NO_OVERLOAD;
}

static rego_value contains(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return are_strings(operands)
               ? value_boolean(text_find(cel_text(operands[0]), cel_text(operands[1]), 0) != TEXT_NOT_FOUND)
               : CEL_NO_OVERLOAD;
}

/* The byte offset of a position, or TEXT_NOT_FOUND if it is before the start or past the end. */
static size_t offset_of(rego_text text, int64_t position)
{
    budget_tick(text.length / 8);
    size_t offset = 0;
    for (; position > 0 && offset < text.length; position--)
        (void)utf8_next(text, &offset);
    return position ? TEXT_NOT_FOUND : offset;
}

static rego_value position_of(rego_text text, size_t offset)
{
    return value_integer(offset == TEXT_NOT_FOUND ? -1
                                                  : (int64_t)unicode_length(text_slice(text, 0, offset)));
}

static rego_value out_of_range(const cel_call *call, rego_value position)
{
    return cel_error(call->arena, "index out of range: %lld", (long long)position.integer);
}

static rego_value character_at(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    size_t start = offset_of(text, operands[1].integer), end = start;
    if (start == TEXT_NOT_FOUND)
        return out_of_range(call, operands[1]);
    if (end < text.length)
        (void)utf8_next(text, &end);
    return value_string(text_slice(text, start, end));
}

static rego_value index_of(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    rego_value from = call->node->operands.count > 2 ? operands[2] : value_integer(0);
    if (!operands[1].length || from.integer < 0)
        return operands[1].length ? out_of_range(call, from) : from;
    size_t start = offset_of(text, from.integer);
    return position_of(text, start == TEXT_NOT_FOUND ? start : text_find(text, cel_text(operands[1]), start));
}

static rego_text reversed(rego_arena *arena, rego_text text)
{
    budget_tick(text.length / 8);
    char *bytes = ARENA_ARRAY(arena, char, text.length);
    for (size_t i = 0; i < text.length; i++)
        bytes[i] = text.bytes[text.length - 1 - i];
    return (rego_text){bytes, text.length};
}

/* It searches the bytes backwards, so as to take linear time. */
static rego_value last_index_of(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]), part = cel_text(operands[1]);
    bool has_limit = call->node->operands.count > 2;
    if (!part.length)
        return has_limit ? operands[2] : position_of(text, text.length);
    if (has_limit && operands[2].integer < 0)
        return out_of_range(call, operands[2]);
    size_t last_start = has_limit ? offset_of(text, operands[2].integer) : 0;
    if (has_limit && last_start >= text.length)
        return value_integer(-1);
    if (has_limit)
        text.length = size_min(text.length, last_start + part.length);
    size_t found = text_find(reversed(call->arena, text), reversed(call->arena, part), 0);
    return position_of(text, found == TEXT_NOT_FOUND ? found : text.length - found - part.length);
}

static rego_value lower_ascii(const cel_call *call, const rego_value *operands)
{
    return value_string(text_lower(call->arena, cel_text(operands[0])));
}

static rego_value upper_ascii(const cel_call *call, const rego_value *operands)
{
    char *bytes = text_to_string(call->arena, cel_text(operands[0]));
    for (size_t i = 0; i < operands[0].length; i++)
        bytes[i] = (char)(ascii_is_lower(bytes[i]) ? bytes[i] - 'a' + 'A' : bytes[i]);
    return value_string((rego_text){bytes, operands[0].length});
}

/* A count that is left out, or negative, is no limit. */
static size_t limit_in(const cel_call *call, const rego_value *operands, size_t index)
{
    return call->node->operands.count > index && operands[index].integer >= 0
               ? (size_t)operands[index].integer
               : SIZE_MAX;
}

static rego_value replace(const cel_call *call, const rego_value *operands)
{
    return value_string(strings_replace(call->arena, cel_text(operands[0]), cel_text(operands[1]),
                                        cel_text(operands[2]), limit_in(call, operands, 3)));
}

static rego_value split(const cel_call *call, const rego_value *operands)
{
    return strings_split(call->arena, cel_text(operands[0]), cel_text(operands[1]),
                         limit_in(call, operands, 2));
}

static rego_value substring(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    bool has_end = call->node->operands.count > 2;
    if (has_end && operands[1].integer > operands[2].integer)
        return cel_error(call->arena, "invalid substring range. start: %lld, end: %lld",
                         (long long)operands[1].integer, (long long)operands[2].integer);
    size_t start = offset_of(text, operands[1].integer);
    size_t end = has_end ? offset_of(text, operands[2].integer) : text.length;
    if (start == TEXT_NOT_FOUND || end == TEXT_NOT_FOUND)
        return out_of_range(call, operands[start == TEXT_NOT_FOUND ? 1 : 2]);
    return value_string(text_slice(text, start, end));
}

static rego_value trim(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_string(unicode_trim(cel_text(operands[0])));
}

static rego_value join(const cel_call *call, const rego_value *operands)
{
    rego_text separator = call->node->operands.count > 1 ? cel_text(operands[1]) : TEXT("");
    rego_buffer out = {.arena = call->arena};
    budget_tick(operands[0].length);
    for (size_t i = 0; i < operands[0].length; i++) {
        rego_value item = cel_item(operands[0], i);
        if (item.kind != CEL_STRING)
            return cel_error(call->arena, "join: invalid input: %s", cel_show(call->arena, item));
        buffer_append(&out, i ? separator : TEXT(""));
        buffer_append(&out, cel_text(item));
    }
    return value_string(buffer_text(&out));
}

static rego_value quote(const cel_call *call, const rego_value *operands)
{
    static const char special[] = "\a\b\f\n\r\t\v\\\"", letters[] = "abfnrtv\\\"";
    rego_buffer out = {.arena = call->arena};
    buffer_append_byte(&out, '"');
    for (size_t i = 0; i < operands[0].length; i++) {
        char byte = operands[0].bytes[i];
        const char *found = byte ? strchr(special, byte) : NULL;
        buffer_append(&out, found ? (rego_text){(char[]){'\\', letters[found - special]}, 2}
                                  : (rego_text){&byte, 1});
    }
    buffer_append_byte(&out, '"');
    return value_string(buffer_text(&out));
}

static uint64_t price_search(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(cel_size(operands[0])) * price_of_reading(cel_size(operands[1]));
}

static uint64_t price_join(const rego_value *operands, rego_value result)
{
    (void)operands;
    return price_read_first_twice(&result, result);
}

#define STRING TYPE(STRING)
#define STRINGS TYPE_OF(LIST, STRING)
#define INT TYPE(INT)
#define TEST(name, function, price) METHOD(name, function, price, CALL_UNGUARDED, TYPE(BOOL), STRING, STRING)
#define WORK(name, function, price, ...) METHOD(name, function, price, CALL_ALWAYS_PRICED, __VA_ARGS__)

const cel_overload library_strings[] = {
    TEST("startsWith", starts_with, price_read_first),
    TEST("endsWith", ends_with, price_read_first),
    TEST("contains", contains, price_search),
    METHOD("charAt", character_at, NULL, 0, STRING, STRING, INT),
    WORK("indexOf", index_of, price_traverse_first, INT, STRING, STRING),
    WORK("indexOf", index_of, price_traverse_first, INT, STRING, STRING, INT),
    WORK("lastIndexOf", last_index_of, price_traverse_first, INT, STRING, STRING),
    WORK("lastIndexOf", last_index_of, price_traverse_first, INT, STRING, STRING, INT),
    WORK("lowerAscii", lower_ascii, price_read_first, STRING, STRING),
    WORK("upperAscii", upper_ascii, price_read_first, STRING, STRING),
    WORK("replace", replace, price_read_first_twice, STRING, STRING, STRING, STRING),
    WORK("replace", replace, price_read_first_twice, STRING, STRING, STRING, STRING, INT),
    WORK("split", split, price_read_first_twice, STRINGS, STRING, STRING),
    WORK("split", split, price_read_first_twice, STRINGS, STRING, STRING, INT),
    WORK("substring", substring, price_read_first, STRING, STRING, INT),
    WORK("substring", substring, price_read_first, STRING, STRING, INT, INT),
    WORK("trim", trim, price_read_first, STRING, STRING),
    METHOD("join", join, price_join, CALL_ALWAYS_PRICED | CALL_FORMATS, STRING, STRINGS),
    METHOD("join", join, price_join, CALL_ALWAYS_PRICED | CALL_FORMATS, STRING, STRINGS, STRING),
    OVERLOAD("strings.quote", quote, price_read_first, CALL_FORMATS, STRING, STRING),
    {0},
};
