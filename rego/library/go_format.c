#include "rego/library/go_format.h"

#include "rego/library/big_number.h"
#include "rego/library/unicode.h"
#include "rego/value/render.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_PRECISION = 6,
    LAST_CHARACTER = 0x10FFFF,
    DELETE = 0x7F,
    BYTE_ORDER_MARK = 0xFEFF,
    CODE_POINT_DIGITS = 4
};

/* Under %v, Go reads # as "in Go syntax" and + as "with field names", and not as the usual flags. */
typedef struct {
    rego_buffer *out;
    format_directive as;
    bool go_syntax;
    bool field_names;
} printer;

static bool verb_in(int32_t verb, const char *verbs)
{
    return verb > 0 && verb < DELETE && strchr(verbs, verb);
}

static rego_buffer scratch(const printer *print)
{
    return (rego_buffer){.arena = print->out->arena};
}

static void pad_with(const printer *print, rego_text text, char filler)
{
    size_t length = print->as.width ? unicode_length(text) : 0;
    size_t padding = print->as.width > length ? print->as.width - length : 0;
    buffer_repeat(print->out, filler, print->as.minus ? 0 : padding);
    buffer_append(print->out, text);
    buffer_repeat(print->out, ' ', print->as.minus ? padding : 0);
}

static void pad(const printer *print, rego_text text)
{
    pad_with(print, text, print->as.zero ? '0' : ' ');
}

static const char *sign_of(const printer *print, bool negative)
{
    if (negative)
        return "-";
    if (print->as.plus)
        return "+";
    return print->as.space ? " " : "";
}

/* How many zeros bring `length` bytes up to the width, if the flags ask for that. */
static size_t zeros_to_width(const printer *print, size_t length)
{
    return print->as.zero && !print->as.minus && print->as.width > length ? print->as.width - length : 0;
}

/* Strings. */

static rego_text cut_to_precision(const printer *print, rego_text text)
{
    if (!print->as.has_precision)
        return text;
    size_t end = 0;
    for (size_t count = 0; count < print->as.precision && end < text.length; count++)
        (void)utf8_next(text, &end);
    return text_slice(text, 0, end);
}

static bool can_backquote(rego_text text)
{
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        if ((character < ' ' && character != '\t') || character == '`' || character == DELETE ||
            character == BYTE_ORDER_MARK)
            return false;
    }
    return utf8_valid_length(text) == text.length;
}

/* Pads text that is already quoted. The + flag escapes all that is not ASCII. */
static void write_quoted(const printer *print, rego_text quoted)
{
    rego_buffer ascii = scratch(print);
    for (size_t offset = 0; print->as.plus && offset < quoted.length;) {
        int32_t character = utf8_next(quoted, &offset);
        if (character <= DELETE)
            buffer_append_byte(&ascii, (char)character);
        else
            buffer_format(&ascii, character > UINT16_MAX ? "\\U%08x" : "\\u%04x", (unsigned)character);
    }
    pad(print, print->as.plus ? buffer_text(&ascii) : quoted);
}

static void write_quoted_string(const printer *print, rego_text text)
{
    rego_buffer quoted = scratch(print);
    if (print->as.sharp && can_backquote(text)) {
        buffer_format(&quoted, "`%.*s`", TEXT_ARGUMENTS(text));
        pad(print, buffer_text(&quoted));
    } else {
        render_quoted(&quoted, text);
        write_quoted(print, buffer_text(&quoted));
    }
}

static void write_hexadecimal_string(const printer *print, rego_text text, bool upper)
{
    const char *digits = upper ? "0123456789ABCDEF" : "0123456789abcdef";
    rego_buffer out = scratch(print);
    for (size_t i = 0; i < text.length && (!print->as.has_precision || i < print->as.precision); i++) {
        if (i && print->as.space)
            buffer_append_byte(&out, ' ');
        if (print->as.sharp && (!i || print->as.space))
            buffer_append_string(&out, upper ? "0X" : "0x");
        buffer_append_byte(&out, digits[(unsigned char)text.bytes[i] / 16]);
        buffer_append_byte(&out, digits[(unsigned char)text.bytes[i] % 16]);
    }
    pad(print, buffer_text(&out));
}

static void write_string(const printer *print, int32_t verb, rego_text text)
{
    if (verb == 'x' || verb == 'X')
        write_hexadecimal_string(print, text, verb == 'X');
    else if (verb == 'q' || (verb == 'v' && print->go_syntax))
        write_quoted_string(print, cut_to_precision(print, text));
    else
        pad(print, cut_to_precision(print, text));
}

/* Integers. */

static void write_code_point(const printer *print, int64_t integer)
{
    rego_buffer out = scratch(print);
    size_t digits = size_max(print->as.has_precision ? print->as.precision : 0, CODE_POINT_DIGITS);
    buffer_format(&out, "U+%.*" PRIX64, (int)digits, (uint64_t)integer);
    if (print->as.sharp && integer >= 0 && integer <= LAST_CHARACTER &&
        render_is_printable((int32_t)integer)) {
        buffer_append_string(&out, " '");
        utf8_append(&out, (int32_t)integer);
        buffer_append_byte(&out, '\'');
    }
    pad_with(print, buffer_text(&out), ' ');
}

static void write_character(const printer *print, int32_t verb, int64_t integer)
{
    rego_buffer character = scratch(print);
    utf8_append(&character, integer >= 0 && integer <= LAST_CHARACTER ? (int32_t)integer : UTF8_REPLACEMENT);
    if (verb == 'c') {
        pad(print, buffer_text(&character));
    } else if (integer == '\'' || integer == '"') {
        pad(print, integer == '"' ? TEXT("'\"'") : TEXT("'\\''"));
    } else {
        rego_buffer quoted = scratch(print);
        render_quoted(&quoted, buffer_text(&character));
        quoted.bytes[0] = quoted.bytes[quoted.length - 1] = '\'';
        write_quoted(print, buffer_text(&quoted));
    }
}

static const struct {
    char verb;
    int base;
    const char *sharp_prefix;
} bases[] = {{'d', 10, ""}, {'b', 2, "0b"}, {'o', 8, "0"}, {'O', 8, "0"}, {'x', 16, "0x"}, {'X', 16, "0X"}};

/* An int and a *big.Int are formatted by different code in Go, which disagrees in the corners. */
static void write_integer(printer print, int32_t verb, mpz_ptr integer)
{
    bool big = !mpz_fits_slong_p(integer);
    if (print.as.has_precision && !print.as.precision && !mpz_sgn(integer)) {
        pad_with(&print, TEXT(""), ' ');
        return;
    }
    size_t row = COUNT_OF(bases) - 1;
    while (row && bases[row].verb != verb)
        row--;
    print.as.plus |= big && print.field_names;
    const char *sign = sign_of(&print, mpz_sgn(integer) < 0);
    mpz_abs(integer, integer);
    rego_text digits = big_integer_text(print.out->arena, integer, bases[row].base);
    const char *prefix = print.as.sharp && !(big && verb == 'O') ? bases[row].sharp_prefix : "";
    const char *octal = verb == 'O' ? "0o" : "";

    size_t zeros =
        zeros_to_width(&print, strlen(sign) + digits.length + (big ? strlen(octal) + strlen(prefix) : 0));
    if (print.as.has_precision)
        zeros = print.as.precision - size_min(print.as.precision, digits.length);
    if (!big && bases[row].base == 8 && (zeros || !mpz_sgn(integer)))
        prefix = "";
    rego_buffer out = scratch(&print);
    buffer_format(&out, "%s%s%s", sign, octal, prefix);
    buffer_repeat(&out, '0', zeros);
    buffer_append(&out, verb == 'X' ? unicode_upper(out.arena, digits) : digits);
    pad_with(&print, buffer_text(&out), ' ');
}

/* Floating point. Each of these writes a magnitude, in lower case. */

static void write_shortest(rego_buffer *out, double number)
{
    char text[sizeof "1.2345678901234567e+308"];
    for (int precision = 0; precision < DBL_DECIMAL_DIG; precision++) {
        (void)snprintf(text, sizeof text, "%#.*e", precision, number);
        if (strtod(text, NULL) == number)
            break;
    }
    const char *exponent = strchr(text, 'e');
    text[1] = text[0];
    decimal_write(out, (rego_text){text + 1, (size_t)(exponent - text - 1)},
                  strtol(exponent + 1, NULL, 10) + 1, false);
}

static void write_binary_float(rego_buffer *out, double number)
{
    int exponent = (number >= DBL_MIN ? ilogb(number) + 1 : DBL_MIN_EXP) - DBL_MANT_DIG;
    buffer_format(out, "%.0fp%+d", ldexp(number, -exponent), exponent);
}

/* Go always has a 1 before the point and two digits in the exponent, which C's %a does not promise. */
static void write_hexadecimal_float(rego_buffer *out, double number, int precision)
{
    int exponent = number > 0 ? ilogb(number) : 0;
    number = ldexp(number, -exponent);
    if (precision >= 0 && precision < DBL_MANT_DIG / 4)
        number = ldexp(nearbyint(ldexp(number, 4 * precision)), -4 * precision);
    if (number >= 2) {
        number = 1;
        exponent++;
    }
    buffer_format(out, "%.*a", precision, number);
    out->length -= strlen("p+0");
    buffer_format(out, "p%+03d", exponent);
}

/* The # flag: always a point, and zeros up to `wanted` significant characters. */
static void keep_point_and_zeros(rego_buffer *number, size_t wanted, bool hexadecimal)
{
    const char *text = buffer_string(number);
    size_t end = strcspn(text, hexadecimal ? "p" : "e");
    const char *exponent = text_to_string(number->arena, text_of(text + end));
    size_t first = strspn(text, "0.");
    const char *point = memchr(text, '.', end);
    size_t significant = end - first - (point && point > text + first) + (end == 1 && first == 1);
    number->length = end;
    buffer_append_string(number, point ? "" : ".");
    buffer_repeat(number, '0', wanted - size_min(wanted, significant));
    buffer_append_string(number, exponent);
}

static void write_float(const printer *print, int32_t verb, double number)
{
    rego_buffer digits = scratch(print);
    int precision = print->as.has_precision ? (int)print->as.precision : -1;
    if (verb == 'b')
        write_binary_float(&digits, fabs(number));
    else if (verb_in(verb, "xX"))
        write_hexadecimal_float(&digits, fabs(number), precision);
    else if (verb_in(verb, "eE"))
        buffer_format(&digits, "%.*e", precision, fabs(number));
    else if (verb_in(verb, "fF"))
        buffer_format(&digits, "%.*f", precision, fabs(number));
    else if (precision >= 0)
        buffer_format(&digits, "%.*g", precision, fabs(number));
    else
        write_shortest(&digits, fabs(number));
    if (print->as.sharp && verb != 'b') {
        size_t wanted = print->as.has_precision ? print->as.precision : USUAL_PRECISION;
        keep_point_and_zeros(&digits, verb_in(verb, "vgGx") ? wanted : 0, verb_in(verb, "xX"));
    }

    rego_buffer out = scratch(print);
    buffer_append_string(&out, sign_of(print, signbit(number)));
    buffer_repeat(&out, '0', zeros_to_width(print, out.length + digits.length));
    buffer_append(&out, verb_in(verb, "EGX") ? unicode_upper(out.arena, buffer_text(&digits))
                                             : buffer_text(&digits));
    pad(print, buffer_text(&out));
}

/* Choosing among them. */

typedef enum { GO_INT, GO_BIG_INT, GO_FLOAT, GO_STRING } go_type;

static const struct {
    const char *name;
    const char *verbs;
} go_types[] = {
    [GO_INT] = {"int", "vdboOxXcqU"},
    [GO_BIG_INT] = {"*big.Int", "vdboOxXs"},
    [GO_FLOAT] = {"float64", "vbgGxXfFeE"},
    [GO_STRING] = {"string", "vsxXq"},
};

typedef struct {
    go_type type;
    mpz_ptr integer;
    double real;
    rego_text text;
} go_value;

static go_value go_value_of(rego_arena *arena, rego_value value)
{
    if (value.kind == VALUE_NUMBER) {
        mpz_ptr integer = big_integer_of_digits(arena, value);
        if (integer)
            return (go_value){.type = mpz_fits_slong_p(integer) ? GO_INT : GO_BIG_INT, .integer = integer};
        double real = number_to_double(arena, value);
        if (!isinf(real))
            return (go_value){.type = GO_FLOAT, .real = real};
    }
    return (go_value){.type = GO_STRING,
                      .text = value.kind == VALUE_STRING ? value_text(value) : render_to_text(arena, value)};
}

static void write_value(const printer *print, int32_t verb, const go_value *value)
{
    if (value->type == GO_STRING)
        write_string(print, verb, value->text);
    else if (value->type == GO_FLOAT)
        write_float(print, verb, value->real);
    else if (verb == 'U')
        write_code_point(print, mpz_get_si(value->integer));
    else if (verb == 'c' || verb == 'q')
        write_character(print, verb, mpz_get_si(value->integer));
    else
        write_integer(*print, verb, value->integer);
}

void go_format_write(rego_buffer *out, format_directive directive, rego_value value)
{
    printer print = {.out = out, .as = directive};
    if (directive.verb == 'v' || directive.verb == 'w') {
        print.go_syntax = directive.sharp;
        print.field_names = directive.plus;
        print.as.sharp = print.as.plus = false;
    }
    go_value operand = go_value_of(out->arena, value);
    budget_tick(operand.text.length + directive.width + directive.precision);
    if (directive.verb == 'T') {
        write_string(&print, 's', text_of(go_types[operand.type].name));
    } else if (verb_in(directive.verb, go_types[operand.type].verbs)) {
        write_value(&print, directive.verb, &operand);
    } else {
        bool big = operand.type == GO_BIG_INT;
        buffer_append_string(out, "%!");
        utf8_append(out, directive.verb);
        buffer_format(out, "(%s=", big ? "big.Int" : go_types[operand.type].name);
        write_value(big ? &(printer){.out = out} : &print, 'v', &operand);
        buffer_append_byte(out, ')');
    }
}
