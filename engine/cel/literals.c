/* The values of numbers, strings and bytes, whose spelling the lexer has checked. */
#include "engine/cel/parse_private.h"
#include "rego/library/ascii.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

rego_value parse_number(cel_parser *parser, cel_kind kind, cel_span span)
{
    /* Space, or a comment, may lie between a sign and its digits. */
    rego_text text = parse_text(parser, span);
    bool is_negative = ascii_accept(&text, "-");
    ascii_take(&text, ascii_find_last(text, '\n') + 1);
    const char *digits = text_to_string(parser->compiler->scratch, text);
    if (kind == CEL_DOUBLE) {
        double number = strtod(digits, NULL);
        if (!isinf(number))
            return cel_double(is_negative ? -number : number);
    } else {
        errno = 0;
        uint64_t number = strtoull(digits, NULL, strchr(digits, 'x') ? 16 : 10);
        if (!errno && (kind == CEL_UINT || number <= (uint64_t)INT64_MAX + is_negative))
            return cel_scalar(kind, (int64_t)(is_negative ? -number : number));
    }
    compile_fail(parser->compiler, span.start, "invalid %s literal", cel_kind_name(kind));
}

static uint32_t take_digits(rego_text *rest, size_t count, uint32_t base)
{
    rego_text digits = ascii_take(rest, count);
    uint32_t number = 0;
    for (size_t i = 0; i < digits.length; i++)
        number = number * base + (uint32_t)hex_digit_value(digits.bytes[i]);
    return number;
}

/* What follows a backslash. Returns what is wrong, or NULL. */
static const char *take_escape(rego_text *rest, bool is_bytes, rego_buffer *out)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char letter = rest->bytes[0];
    uint32_t code = (unsigned char)letter;
    if (ascii_is_digit(letter)) {
        code = take_digits(rest, 3, 8);
    } else {
        ascii_take(rest, 1);
        if (strchr(letters, letter))
            code = (unsigned char)meanings[strchr(letters, letter) - letters];
        else if (ascii_is_letter(letter))
            code = take_digits(rest, letter == 'u' ? 4 : letter == 'U' ? 8 : 2, 16);
    }
    if (is_bytes && (letter == 'u' || letter == 'U'))
        return "unable to unescape string";
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return "invalid unicode code point";
    if (is_bytes)
        buffer_append_byte(out, (char)code);
    else
        utf8_append(out, (int32_t)code);
    return NULL;
}

rego_value parse_string(cel_parser *parser, cel_span span)
{
    rego_text rest = parse_text(parser, span);
    bool is_bytes = ascii_accept(&rest, "b") || ascii_accept(&rest, "B");
    bool is_raw = ascii_accept(&rest, "r") || ascii_accept(&rest, "R");
    size_t quotes = rest.length >= 6 && rest.bytes[1] == rest.bytes[0] ? 3 : 1;
    rest = text_slice(rest, quotes, rest.length - quotes);
    if (!ascii_contains(rest, '\r') && (is_raw || !ascii_contains(rest, '\\')))
        return is_bytes ? cel_bytes(rest) : value_string(rest);

    rego_buffer out = {.arena = parser->compiler->arena};
    while (rest.length) {
        const char *problem = NULL;
        if (ascii_accept(&rest, "\r\n") || ascii_accept(&rest, "\r"))
            buffer_append_byte(&out, '\n');
        else if (!is_raw && ascii_accept(&rest, "\\"))
            problem = take_escape(&rest, is_bytes, &out);
        else
            buffer_append(&out, ascii_take(&rest, 1));
        if (problem)
            compile_fail(parser->compiler, span.start, "%s", problem);
    }
    return is_bytes ? cel_bytes(buffer_text(&out)) : value_string(buffer_text(&out));
}
