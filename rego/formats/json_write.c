/* Values to JSON. */
#include "rego/base/utf8.h"
#include "rego/formats/json_scan.h"

#include <ctype.h>

enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029, BYTES_PER_STEP = 16, STEPS_PER_ESCAPE = 4 };

static bool is_html_special(int32_t character)
{
    return character == '<' || character == '>' || character == '&';
}

static void write_escape(rego_buffer *out, int32_t character)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    budget_tick(STEPS_PER_ESCAPE);
    if ((size_t)character < sizeof letters && letters[character]) {
        buffer_append_byte(out, '\\');
        buffer_append_byte(out, letters[character]);
    } else {
        buffer_format(out, "\\u%04x", (unsigned)character);
    }
}

static void write_escaping_html(rego_buffer *out, rego_text text)
{
    size_t start = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (is_html_special(text.bytes[i])) {
            buffer_append(out, text_slice(text, start, i));
            write_escape(out, text.bytes[i]);
            start = i + 1;
        }
    }
    buffer_append(out, text_slice(text, start, text.length));
}

void json_write_string(rego_buffer *out, rego_text text, bool escape_html)
{
    budget_tick(text.length / BYTES_PER_STEP);
    buffer_append_byte(out, '"');
    for (size_t offset = 0; offset < text.length;) {
        size_t stop =
            (size_t)(json_scan_plain(text.bytes + offset, text.bytes + text.length, true) - text.bytes);
        if (escape_html)
            write_escaping_html(out, text_slice(text, offset, stop));
        else
            buffer_append(out, text_slice(text, offset, stop));
        if (stop == text.length)
            break;
        offset = stop;
        int32_t character = utf8_next(text, &offset);
        if (offset == stop + 1 || character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR)
            write_escape(out, character);
        else
            buffer_append(out, text_slice(text, stop, offset));
    }
    buffer_append_byte(out, '"');
}

/* Rego can hold spellings that JSON cannot, such as +1, 007, .5 and 5. */
static void write_number(rego_buffer *out, rego_value number)
{
    if (!number.is_literal) {
        buffer_append_integer(out, number.integer);
        return;
    }
    const char *at = number.bytes;
    const char *end = at + number.length;
    if (*at == '-')
        buffer_append_byte(out, '-');
    at += *at == '-' || *at == '+';
    while (end - at > 1 && at[0] == '0' && isdigit((unsigned char)at[1]))
        at++;
    if (*at == '.')
        buffer_append_byte(out, '0');
    for (; at < end; at++)
        if (*at != '.' || (end - at > 1 && isdigit((unsigned char)at[1])))
            buffer_append_byte(out, *at);
}

rego_value json_with_string_keys(rego_arena *arena, rego_value object)
{
    /* Keys are sorted by kind first, so the two ends tell. */
    if (!object.length || (object.members[0].key.kind == VALUE_STRING &&
                           object.members[object.length - 1].key.kind == VALUE_STRING))
        return object;
    rego_member *members = arena_copy(arena, object.members, object.length, sizeof *members);
    for (size_t i = 0; i < object.length; i++)
        if (members[i].key.kind != VALUE_STRING)
            members[i].key = value_string(json_encode(arena, members[i].key));
    return value_object(arena, members, object.length);
}

static void start_line(rego_buffer *out, const json_style *style, size_t level)
{
    if (!style->indent || (style->is_shallow && level > VALUE_INDENTED_LEVELS))
        return;
    budget_tick(level);
    buffer_append_byte(out, '\n');
    if (style->prefix)
        buffer_append_string(out, style->prefix);
    rego_text indent = text_of(style->indent);
    for (size_t i = 0; i < level; i++)
        buffer_append(out, indent);
}

typedef struct {
    rego_buffer *out;
    rego_arena *scratch;
    json_style style;
} json_writer;

static void write_value(const json_writer *writer, rego_value value, size_t level);

static void write_collection(const json_writer *writer, rego_value value, size_t level)
{
    rego_buffer *out = writer->out;
    bool is_object = value.kind == VALUE_OBJECT;
    if (is_object)
        value = json_with_string_keys(writer->scratch, value);
    budget_tick(value.length);
    buffer_append_byte(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value.length; i++) {
        if (i)
            buffer_append_byte(out, ',');
        start_line(out, &writer->style, level + 1);
        if (is_object) {
            json_write_string(out, value_text(value.members[i].key), writer->style.escape_html);
            buffer_append(out, writer->style.indent ? TEXT(": ") : TEXT(":"));
        }
        write_value(writer, value_item_at(value, i), level + 1);
    }
    if (value.length)
        start_line(out, &writer->style, level);
    buffer_append_byte(out, is_object ? '}' : ']');
}

static void write_value(const json_writer *writer, rego_value value, size_t level)
{
    if (value.kind == VALUE_STRING)
        json_write_string(writer->out, value_text(value), writer->style.escape_html);
    else if (value.kind == VALUE_NUMBER)
        write_number(writer->out, value);
    else if (value.kind == VALUE_BOOLEAN)
        buffer_append_string(writer->out, value.integer ? "true" : "false");
    else if (value_is_collection(value))
        write_collection(writer, value, level);
    else
        buffer_append_string(writer->out, "null");
}

void json_write(rego_buffer *out, rego_value value, json_style style)
{
    rego_arena own = {0};
    write_value(&(json_writer){out, out->arena ? out->arena : &own, style}, value, 0);
    arena_free(&own);
}

rego_text json_encode(rego_arena *arena, rego_value value)
{
    rego_buffer out = {.arena = arena};
    json_write(&out, value, JSON_COMPACT);
    (void)buffer_string(&out);
    return buffer_text(&out);
}

bool json_restyle(rego_buffer *out, rego_text json, const json_style *style)
{
    json_scanner scanner = {.end = json.bytes + json.length};
    size_t level = 0;
    bool just_opened = false;
    char byte;
    for (const char *at = json.bytes; (byte = json_next_byte(&at, scanner.end));) {
        bool closes = byte == '}' || byte == ']';
        if (closes && !level--)
            return false;
        if (closes != just_opened)
            start_line(out, style, level);
        const char *after = byte == '"' ? json_scan_string(&scanner, at, scanner.end) : at + 1;
        if (!after)
            return false;
        rego_text token = {at, (size_t)(after - at)};
        if (style->escape_html)
            write_escaping_html(out, token);
        else
            buffer_append(out, token);
        just_opened = byte == '{' || byte == '[';
        level += just_opened;
        if (byte == ',')
            start_line(out, style, level);
        else if (byte == ':' && style->indent)
            buffer_append_byte(out, ' ');
        at = after;
    }
    return true;
}
