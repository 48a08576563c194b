#include "engine/cel/write.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SHOWN_BYTES = 1024 };

static void write_double(rego_buffer *out, double number)
{
    if (isfinite(number))
        render_double_general(out, number, false);
    else
        buffer_append_string(out, isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf");
}

/* In seconds, as nearly as a double holds them. */
static void write_duration(rego_buffer *out, int64_t nanoseconds)
{
    int64_t seconds = nanoseconds / NANOSECONDS_PER_SECOND, rest = nanoseconds % NANOSECONDS_PER_SECOND;
    if (!seconds && rest) {
        buffer_format(out, "%s0.%09" PRId64, rest < 0 ? "-" : "", imaxabs(rest));
        while (out->bytes[out->length - 1] == '0')
            out->length--;
    } else {
        render_double(out, (double)seconds + (double)rest / (double)NANOSECONDS_PER_SECOND);
    }
    buffer_append_byte(out, 's');
}

static void write_timestamp(rego_buffer *out, const cel_timestamp *timestamp)
{
    calendar_instant local = timestamp->instant;
    local.seconds += timestamp->seconds_east;
    int digits = local.nanoseconds ? 9 : 0;
    for (int32_t rest = local.nanoseconds; rest && rest % 10 == 0; rest /= 10)
        digits--;
    rfc3339_write(out, local, digits);
    if (!timestamp->seconds_east)
        return;
    int minutes = abs(timestamp->seconds_east) / SECONDS_PER_MINUTE;
    out->length--;
    buffer_format(out, "%c%02d:%02d", timestamp->seconds_east < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

bool cel_write_plain(rego_buffer *out, rego_value value)
{
    switch (value.kind) {
    case CEL_BOOL:
        buffer_append_string(out, value.integer ? "true" : "false");
        return true;
    case CEL_INT:
        buffer_append_integer(out, value.integer);
        return true;
    case CEL_UINT:
        buffer_format(out, "%" PRIu64, (uint64_t)value.integer);
        return true;
    case CEL_DOUBLE:
        write_double(out, cel_as_double(value));
        return true;
    case CEL_STRING:
    case CEL_BYTES:
        buffer_append(out, cel_text(value));
        return true;
    case CEL_DURATION:
        write_duration(out, value.integer);
        return true;
    case CEL_TIMESTAMP:
        write_timestamp(out, cel_unbox(value));
        return true;
    case CEL_IP:
    case CEL_CIDR:
        buffer_append(out, ((const cel_opaque *)cel_unbox(value))->spelling);
        return true;
    default:
        return false;
    }
}

static void write_call(rego_buffer *out, const char *function, rego_text argument)
{
    buffer_format(out, "%s(", function);
    render_quoted(out, argument);
    buffer_append_byte(out, ')');
}

static void write_conversion(rego_buffer *out, const char *function, rego_value value)
{
    rego_buffer plain = {.arena = out->arena};
    if (value.kind == CEL_DURATION)
        duration_write(&plain, value.integer);
    else
        (void)cel_write_plain(&plain, value);
    write_call(out, function, buffer_text(&plain));
}

static void write_bytes(rego_buffer *out, rego_text bytes)
{
    buffer_append_string(out, "b\"");
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.bytes[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buffer_format(out, "\\x%02x", byte);
        else
            buffer_append_byte(out, (char)byte);
    }
    buffer_append_byte(out, '"');
}

static void write_collection(rego_buffer *out, rego_value collection, size_t limit)
{
    bool is_map = collection.kind == CEL_MAP;
    buffer_append_byte(out, is_map ? '{' : '[');
    for (size_t i = 0; i < collection.length && out->length <= limit; i++) {
        buffer_append_string(out, i ? ", " : "");
        if (is_map) {
            cel_write(out, collection.members[i].key, limit);
            buffer_append_string(out, ": ");
        }
        cel_write(out, cel_read(value_item_at(collection, i)), limit);
    }
    buffer_append_byte(out, is_map ? '}' : ']');
}

static void write_opaque(rego_buffer *out, rego_value value)
{
    static const char *const makers[] = {
        [CEL_QUANTITY] = "quantity", [CEL_URL] = "url",       [CEL_IP] = "ip",
        [CEL_CIDR] = "cidr",         [CEL_SEMVER] = "semver",
    };
    rego_text spelling = ((const cel_opaque *)cel_unbox(value))->spelling;
    if (value.kind == CEL_FORMAT)
        buffer_format(out, "format.%.*s()", TEXT_ARGUMENTS(spelling));
    else
        write_call(out, makers[value.kind], spelling);
}

static void write_number(rego_buffer *out, rego_value number)
{
    size_t start = out->length;
    (void)cel_write_plain(out, number);
    if (number.kind == CEL_UINT)
        buffer_append_byte(out, 'u');
    else if (number.kind == CEL_DOUBLE && !strpbrk(buffer_string(out) + start, ".e"))
        buffer_append_string(out, ".0");
}

void cel_write(rego_buffer *out, rego_value value, size_t limit)
{
    budget_tick(8);
    switch (value.kind) {
    case CEL_NULL:
        buffer_append_string(out, "null");
        break;
    case CEL_STRING:
        render_quoted(out, cel_text(value));
        break;
    case CEL_BYTES:
        write_bytes(out, cel_text(value));
        break;
    case CEL_LIST:
    case CEL_MAP:
        write_collection(out, value, limit);
        break;
    case CEL_DURATION:
    case CEL_TIMESTAMP:
        write_conversion(out, value.kind == CEL_DURATION ? "duration" : "timestamp", value);
        break;
    case CEL_TYPE:
        buffer_append_string(out, cel_kind_name((cel_kind)value.integer));
        break;
    case CEL_OPTIONAL:
        buffer_append_string(out, value.length ? "optional.of(" : "optional.none(");
        if (value.length)
            cel_write(out, value.items[0], limit);
        buffer_append_byte(out, ')');
        break;
    case CEL_ERROR:
        buffer_format(out, "an error: %.*s", TEXT_ARGUMENTS(cel_text(value)));
        break;
    default:
        if (cel_is_opaque(value))
            write_opaque(out, value);
        else if (value.kind == CEL_DOUBLE && !isfinite(cel_as_double(value)))
            write_conversion(out, "double", value);
        else
            write_number(out, value);
    }
}

const char *cel_show(rego_arena *arena, rego_value value)
{
    rego_buffer text = {.arena = arena};
    if (!cel_write_plain(&text, value))
        cel_write(&text, value, SHOWN_BYTES);
    return buffer_string(&text);
}
