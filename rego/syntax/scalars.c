/* rego/syntax/scalars.c: the values of number and string literals. */
#include "rego/base/base64.h"
#include "rego/base/utf8.h"
#include "rego/syntax/parse_private.h"
#include "rego/value/number.h"

#include <ctype.h>

ast_term *build_scalar(syntax_parser *parser, rego_span span, rego_value value)
{
    ast_term *term = build_term(parser, AST_SCALAR, span);
    term->value = value;
    return term;
}

/* OPA refuses a binary exponent beyond 100,000 either way. */
static bool is_in_range(rego_value number)
{
    if (number_is_small(number) || number_compare(number, value_integer(0)) == 0)
        return true;
    return number_compare(number, number_parse(TEXT("9.990020930143845e30102"))) < 0 &&
           number_compare(number, number_parse(TEXT("5.00499451899347e-30104"))) >= 0;
}

ast_term *build_number(syntax_parser *parser, rego_span span, rego_span digits)
{
    rego_text text = span_text(digits);
    if (span.start != digits.start)
        text = text_of(arena_format(parser->arena, ".%.*s", TEXT_ARGUMENTS(text)));
    else if (text.length > 1 && text.bytes[0] == '0' && isdigit((unsigned char)text.bytes[1]))
        syntax_error(parser, span, "expected number without leading zero");
    rego_value number = number_parse(text);
    if (!value_is_defined(number)) {
        syntax_error(parser, span, "illegal number format: it has two decimal points");
        number = value_integer(0);
    } else if (!is_in_range(number)) {
        syntax_error(parser, span, "number too big: its exponent is out of range");
    }
    return build_scalar(parser, span, number);
}

ast_term *build_negative(syntax_parser *parser, rego_span span, rego_span operand_span, ast_term *operand)
{
    unsigned char first = (unsigned char)span_text(operand_span).bytes[0];
    if (operand->kind == AST_SCALAR && (isdigit(first) || first == '.')) {
        rego_buffer text = {.arena = parser->arena};
        buffer_append_byte(&text, '-');
        number_write(&text, operand->value);
        return build_scalar(parser, span, number_parse(buffer_text(&text)));
    }
    if (operand->kind == AST_SCALAR || !(isalpha(first) || first == '_'))
        syntax_error(parser, operand_span, "expected a number, a name or a call after `-`: write `0 - ...`");
    ast_term *zero = build_scalar(parser, syntax_span(parser, span.start, span.start + 1), value_integer(0));
    return build_operator(parser, span, "minus", zero, operand);
}

/* The value of the \uXXXX at `offset`, or -1. */
static int32_t code_unit_at(rego_text text, size_t offset)
{
    if (text.length - offset < 6 || text.bytes[offset] != '\\' || text.bytes[offset + 1] != 'u')
        return -1;
    int high = hex_pair_value(text, offset + 2);
    int low = hex_pair_value(text, offset + 4);
    return high < 0 || low < 0 ? -1 : high * 256 + low;
}

/* Appends what the escape at `offset` stands for. Returns its length, or 0 if JSON has no such escape. */
static size_t append_escape(rego_buffer *out, rego_text text, size_t offset)
{
    static const char written[] = "\"\\/bfnrt";
    static const char meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = memchr(written, text.bytes[offset + 1], sizeof written - 1);
    if (simple) {
        buffer_append_byte(out, meant[simple - written]);
        return 2;
    }
    int32_t unit = code_unit_at(text, offset);
    if (unit < 0)
        return 0;
    int32_t low = code_unit_at(text, offset + 6);
    bool is_pair = unit >= 0xD800 && unit < 0xDC00 && low >= 0xDC00 && low < 0xE000;
    utf8_append(out, is_pair ? 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00) : unit);
    return is_pair ? 12 : 6;
}

typedef enum { ESCAPES_OF_JSON = 1 << 0, ESCAPED_BRACES = 1 << 1 } escape_set;

static rego_value unescape(syntax_parser *parser, rego_span span, unsigned escapes)
{
    rego_text text = span_text(span);
    if (text_find(text, TEXT("\\"), 0) == TEXT_NOT_FOUND)
        return value_string(text);
    rego_buffer out = {.arena = parser->arena};
    bool has_escape = false;
    bool has_control = false;
    for (size_t offset = 0; offset < text.length;) {
        size_t length = 1;
        if ((escapes & ESCAPED_BRACES) &&
            text_starts_with(text_slice(text, offset, text.length), TEXT("\\{"))) {
            buffer_append_byte(&out, '{');
            length = 2;
        } else if ((escapes & ESCAPES_OF_JSON) && text.bytes[offset] == '\\') {
            has_escape = true;
            length = append_escape(&out, text, offset);
        } else {
            has_control |= (unsigned char)text.bytes[offset] < ' ';
            buffer_append_byte(&out, text.bytes[offset]);
        }
        if (!length) {
            syntax_error(parser, syntax_span(parser, span.start + (uint32_t)offset, span.end),
                         "illegal escape sequence: double the backslash, or put the string in `backticks`");
            break;
        }
        offset += length;
    }
    if (has_escape && has_control)
        syntax_error(parser, span, "illegal string literal: write its tab or control character as an escape");
    return value_string(buffer_text(&out));
}

ast_term *build_string(syntax_parser *parser, rego_span span)
{
    rego_span inside = syntax_span(parser, span.start + 1, span.end - 1);
    bool raw = span_text(span).bytes[0] == '`';
    return build_scalar(parser, span,
                        raw ? value_string(span_text(inside)) : unescape(parser, inside, ESCAPES_OF_JSON));
}

ast_expression *build_template_text(syntax_parser *parser, rego_span span, bool raw)
{
    rego_value text = unescape(parser, span, ESCAPED_BRACES | (raw ? 0 : ESCAPES_OF_JSON));
    return build_expression(parser, AST_TERM, span, build_scalar(parser, span, text), NULL);
}
