#include "rego/value/render.h"

#include "rego/base/utf8.h"
#include "rego/value/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { BYTES_PER_STEP = 8 };

bool render_is_printable(int32_t character)
{
    if (character < 0x80)
        return character >= ' ' && character < 0x7F;
    /* Letters, marks, numbers, punctuation and symbols. */
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_SO;
}

/* Writes the character at `*offset`, and moves past it. */
static void render_character(rego_buffer *out, rego_text text, size_t *offset)
{
    static const char letters[] = {['\a'] = 'a', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                   ['\t'] = 't', ['\v'] = 'v', ['"'] = '"',  ['\\'] = '\\'};
    budget_tick(1);
    size_t start = *offset;
    int32_t character = utf8_next(text, offset);
    if ((size_t)character < sizeof letters && letters[character]) {
        buffer_append_byte(out, '\\');
        buffer_append_byte(out, letters[character]);
    } else if (*offset == start + 1) {
        buffer_format(out, "\\x%02x", (unsigned char)text.bytes[start]);
    } else if (render_is_printable(character)) {
        buffer_append(out, text_slice(text, start, *offset));
    } else {
        buffer_format(out, character > 0xFFFF ? "\\U%08x" : "\\u%04x", (unsigned)character);
    }
}

void render_quoted(rego_buffer *out, rego_text text)
{
    budget_tick(text.length / BYTES_PER_STEP);
    buffer_append_byte(out, '"');
    size_t start = 0;
    for (size_t offset = 0; offset < text.length;) {
        unsigned char byte = (unsigned char)text.bytes[offset];
        if (byte >= ' ' && byte < 0x7F && byte != '"' && byte != '\\') {
            offset++;
            continue;
        }
        buffer_append(out, text_slice(text, start, offset));
        render_character(out, text, &offset);
        start = offset;
    }
    buffer_append(out, text_slice(text, start, text.length));
    buffer_append_byte(out, '"');
}

static void render_collection(rego_buffer *out, rego_value value)
{
    budget_tick(value.length);
    buffer_append_byte(out, value.kind == VALUE_ARRAY ? '[' : '{');
    for (size_t i = 0; i < value.length; i++) {
        if (i)
            buffer_append(out, TEXT(", "));
        if (value.kind == VALUE_OBJECT) {
            render_value(out, value.members[i].key);
            buffer_append(out, TEXT(": "));
        }
        render_value(out, value_item_at(value, i));
    }
    buffer_append_byte(out, value.kind == VALUE_ARRAY ? ']' : '}');
}

void render_value(rego_buffer *out, rego_value value)
{
    if (value.kind == VALUE_STRING)
        render_quoted(out, value_text(value));
    else if (value.kind == VALUE_NUMBER)
        number_write(out, value);
    else if (value.kind == VALUE_BOOLEAN)
        buffer_append_string(out, value.integer ? "true" : "false");
    else if (value.kind == VALUE_SET && !value.length)
        buffer_append_string(out, "set()");
    else if (value_is_collection(value))
        render_collection(out, value);
    else
        buffer_append_string(out, value_kind_name(value.kind));
}

rego_text render_to_text(rego_arena *arena, rego_value value)
{
    rego_buffer out = {.arena = arena};
    render_value(&out, value);
    (void)buffer_string(&out);
    return buffer_text(&out);
}

/* D.DDD times ten to the exponent. */
typedef struct {
    char digits[sizeof "1.2345678901234567e-308"];
    size_t count;
    int exponent;
} short_decimal;

static short_decimal shortest_decimal(double magnitude, bool single)
{
    short_decimal result = {0};
    char *text = result.digits;
    for (int precision = 0; precision < DBL_DECIMAL_DIG; precision++) {
        (void)snprintf(text, sizeof result.digits, "%.*e", precision, magnitude);
        if (single ? strtof(text, NULL) == (float)magnitude : strtod(text, NULL) == magnitude)
            break;
    }
    size_t end = strcspn(text, "e");
    result.exponent = text[end] ? (int)strtol(text + end + 1, NULL, 10) : 0;
    result.count = end > 1 ? end - 1 : 1;
    memmove(text + 1, text + 2, result.count - 1);
    return result;
}

/* Writes the digits with the point after the first `whole` of them, adding zeros to reach it. */
static void write_digits(rego_buffer *out, const short_decimal *number, int whole)
{
    rego_text digits = {number->digits, number->count};
    if (whole <= 0) {
        buffer_append_string(out, "0.");
        buffer_repeat(out, '0', (size_t)-whole);
        buffer_append(out, digits);
    } else if ((size_t)whole >= digits.length) {
        buffer_append(out, digits);
        buffer_repeat(out, '0', (size_t)whole - digits.length);
    } else {
        buffer_append(out, text_slice(digits, 0, (size_t)whole));
        buffer_append_byte(out, '.');
        buffer_append(out, text_slice(digits, (size_t)whole, digits.length));
    }
}

typedef struct {
    int lowest_plain; /* The exponents that are written out as zeros. */
    int highest_plain;
    int exponent_width; /* With its sign. */
} float_layout;

static void write_double(rego_buffer *out, double number, bool single, float_layout layout)
{
    if (signbit(number))
        buffer_append_byte(out, '-');
    short_decimal decimal = shortest_decimal(fabs(number), single);
    bool plain = decimal.exponent >= layout.lowest_plain && decimal.exponent <= layout.highest_plain;
    write_digits(out, &decimal, plain ? decimal.exponent + 1 : 1);
    if (!plain)
        buffer_format(out, "e%+0*d", layout.exponent_width, decimal.exponent);
}

void render_double(rego_buffer *out, double number)
{
    write_double(out, number, false, (float_layout){-6, 20, 2});
}

void render_double_general(rego_buffer *out, double number, bool single)
{
    write_double(out, single ? (double)(float)number : number, single, (float_layout){-4, 5, 3});
}
