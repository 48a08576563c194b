/* The functions that are named after types. */
#include "engine/cel/library.h"
#include "engine/cel/write.h"
#include "rego/library/ascii.h"

#include <math.h>
#include <stdlib.h>

static rego_value refuse_string(const cel_call *call, cel_kind wanted)
{
    return cel_error(call->arena, "type conversion error from 'string' to '%s'", cel_kind_name(wanted));
}

static rego_value same(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return operands[0];
}

static rego_value type_of(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return cel_scalar(CEL_TYPE, operands[0].kind);
}

static rego_value bool_of_string(const cel_call *call, const rego_value *operands)
{
    if (words_include(WORDS("1", "t", "T", "true", "TRUE", "True"), cel_text(operands[0])))
        return value_boolean(true);
    return words_include(WORDS("0", "f", "F", "false", "FALSE", "False"), cel_text(operands[0]))
               ? value_boolean(false)
               : refuse_string(call, CEL_BOOL);
}

static rego_value bytes_of_string(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return cel_bytes(cel_text(operands[0]));
}

/* Go wants an exponent after hexadecimal digits, lets no space or NaN's sign through, and refuses
 * overflow. */
static rego_value parse_double(const cel_call *call, rego_text text)
{
    budget_tick(text.length);
    rego_text body = text_lower(call->arena, text);
    bool has_sign = ascii_accept(&body, "+") || ascii_accept(&body, "-");
    bool is_word = words_include(WORDS("inf", "infinity"), body) || (text_is(body, "nan") && !has_sign);
    bool is_number = (ascii_is_digit(ascii_at(body, 0)) || ascii_at(body, 0) == '.') &&
                     text_starts_with(body, TEXT("0x")) == ascii_contains(body, 'p');
    char *start = text_to_string(call->arena, text), *end;
    double number = strtod(start, &end);
    return is_word || (is_number && end == start + text.length && !isinf(number))
               ? cel_double(number)
               : refuse_string(call, CEL_DOUBLE);
}

static rego_value to_double(const cel_call *call, const rego_value *operands)
{
    rego_value from = operands[0];
    if (from.kind == CEL_STRING)
        return parse_double(call, cel_text(from));
    return cel_double(from.kind == CEL_UINT ? (double)(uint64_t)from.integer : (double)from.integer);
}

static rego_value parse_integer(const cel_call *call, rego_text text, cel_kind kind)
{
    budget_tick(text.length);
    bool is_negative = kind == CEL_INT && !ascii_accept(&text, "+") && ascii_accept(&text, "-");
    uint64_t number;
    if (!ascii_to_unsigned(text, &number) || (kind == CEL_INT && number > (uint64_t)INT64_MAX + is_negative))
        return refuse_string(call, kind);
    return cel_scalar(kind, (int64_t)(is_negative ? -number : number));
}

static rego_value to_int(const cel_call *call, const rego_value *operands)
{
    rego_value from = operands[0];
    switch (from.kind) {
    case CEL_STRING:
        return parse_integer(call, cel_text(from), CEL_INT);
    case CEL_DOUBLE:
        return fabs(cel_as_double(from)) < 0x1p63 ? value_integer((int64_t)cel_as_double(from))
                                                  : CEL_FAULT("integer overflow");
    case CEL_TIMESTAMP:
        return value_integer(((const cel_timestamp *)cel_unbox(from))->instant.seconds);
    default:
        return from.kind == CEL_UINT && from.integer < 0 ? CEL_FAULT("integer overflow")
                                                         : value_integer(from.integer);
    }
}

static rego_value to_uint(const cel_call *call, const rego_value *operands)
{
    rego_value from = operands[0];
    if (from.kind == CEL_STRING)
        return parse_integer(call, cel_text(from), CEL_UINT);
    double number = from.kind == CEL_DOUBLE ? cel_as_double(from) : (double)from.integer;
    if (!(number >= 0 && number < 0x1p64))
        return CEL_FAULT("unsigned integer overflow");
    return cel_uint(from.kind == CEL_DOUBLE ? (uint64_t)number : (uint64_t)from.integer);
}

static rego_value to_string(const cel_call *call, const rego_value *operands)
{
    if (operands[0].kind == CEL_BYTES && utf8_valid_length(cel_text(operands[0])) < operands[0].length)
        return CEL_FAULT("invalid UTF-8 in bytes, cannot convert to string");
    rego_buffer text = {.arena = call->arena};
    (void)cel_write_plain(&text, operands[0]);
    return value_string(buffer_text(&text));
}

static rego_value to_duration(const cel_call *call, const rego_value *operands)
{
    int64_t nanoseconds;
    if (operands[0].kind != CEL_STRING)
        return CEL_FAULT("type conversion error from 'int' to 'google.protobuf.Duration'");
    return duration_parse(cel_text(operands[0]), &nanoseconds) ? cel_scalar(CEL_DURATION, nanoseconds)
                                                               : refuse_string(call, CEL_DURATION);
}

rego_value timestamp_make(rego_arena *arena, cel_timestamp timestamp)
{
    if (timestamp.instant.seconds < FIRST_SECOND || timestamp.instant.seconds > LAST_SECOND)
        return CEL_FAULT("timestamp overflow");
    return cel_box(arena, CEL_TIMESTAMP, &timestamp, sizeof timestamp);
}

static rego_value to_timestamp(const cel_call *call, const rego_value *operands)
{
    if (operands[0].kind != CEL_STRING)
        return timestamp_make(call->arena, (cel_timestamp){.instant.seconds = operands[0].integer});
    rego_text text = cel_text(operands[0]);
    cel_timestamp timestamp;
    calendar_instant local;
    if (!rfc3339_parse(text, &timestamp.instant) ||
        !rfc3339_parse(text_of(arena_format(call->arena, "%.19sZ", text.bytes)), &local))
        return refuse_string(call, CEL_TIMESTAMP);
    timestamp.seconds_east = (int32_t)(local.seconds - timestamp.instant.seconds);
    return timestamp_make(call->arena, timestamp);
}

#define CONVERT(name, function, to, from) OVERLOAD(name, function, NULL, CALL_CONVERTS, TYPE(to), TYPE(from))
#define KEEP(name, kind) OVERLOAD(name, same, NULL, CALL_CONVERTS | CALL_STRUCTURAL, TYPE(kind), TYPE(kind))

const cel_overload library_conversions[] = {
    OVERLOAD("dyn", same, NULL, CALL_CONVERTS | CALL_UNGUARDED | CALL_STRUCTURAL, TYPE(DYN), TYPE_A),
    OVERLOAD("type", type_of, NULL, CALL_CONVERTS | CALL_UNGUARDED | CALL_STRUCTURAL, TYPE_OF(TYPE, TYPE_A),
             TYPE_A),
    KEEP("bool", BOOL),
    CONVERT("bool", bool_of_string, BOOL, STRING),
    KEEP("bytes", BYTES),
    OVERLOAD("bytes", bytes_of_string, price_read_first, CALL_CONVERTS, TYPE(BYTES), TYPE(STRING)),
    KEEP("double", DOUBLE),
    CONVERT("double", to_double, DOUBLE, INT),
    CONVERT("double", to_double, DOUBLE, STRING),
    CONVERT("double", to_double, DOUBLE, UINT),
    KEEP("duration", DURATION),
    CONVERT("duration", to_duration, DURATION, INT),
    CONVERT("duration", to_duration, DURATION, STRING),
    KEEP("int", INT),
    CONVERT("int", to_int, INT, DOUBLE),
    CONVERT("int", to_int, INT, DURATION),
    CONVERT("int", to_int, INT, STRING),
    CONVERT("int", to_int, INT, TIMESTAMP),
    CONVERT("int", to_int, INT, UINT),
    KEEP("string", STRING),
    CONVERT("string", to_string, STRING, BOOL),
    OVERLOAD("string", to_string, price_read_first, CALL_CONVERTS, TYPE(STRING), TYPE(BYTES)),
    CONVERT("string", to_string, STRING, DOUBLE),
    CONVERT("string", to_string, STRING, DURATION),
    CONVERT("string", to_string, STRING, INT),
    CONVERT("string", to_string, STRING, TIMESTAMP),
    CONVERT("string", to_string, STRING, UINT),
    CONVERT("string", to_string, STRING, IP),
    CONVERT("string", to_string, STRING, CIDR),
    KEEP("timestamp", TIMESTAMP),
    CONVERT("timestamp", to_timestamp, TIMESTAMP, INT),
    CONVERT("timestamp", to_timestamp, TIMESTAMP, STRING),
    KEEP("uint", UINT),
    CONVERT("uint", to_uint, UINT, DOUBLE),
    CONVERT("uint", to_uint, UINT, INT),
    CONVERT("uint", to_uint, UINT, STRING),
    {0},
};
