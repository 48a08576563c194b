#include "rego/formats/yaml_scalar.h"

#include "rego/base/base64.h"
#include "rego/base/utf8.h"
#include "rego/value/number.h"
#include "rego/value/render.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define CORE_TAG "tag:yaml.org,2002:"

enum { LONGEST_WORD = 5 };

/* In lower case, Capitalised or in UPPER CASE. */
static bool is_word(rego_text text, const char *lower)
{
    if (!text_equal_ignoring_case(text, text_of(lower)))
        return false;
    bool rest_lower = memcmp(text.bytes + 1, lower + 1, text.length - 1) == 0;
    bool all_upper = true;
    for (size_t i = 0; i < text.length; i++)
        all_upper = all_upper && text.bytes[i] != lower[i];
    return rest_lower || all_upper;
}

static rego_value resolve_word(rego_text text)
{
    if (is_word(text, "true") || is_word(text, "yes") || is_word(text, "y") || is_word(text, "on"))
        return value_boolean(true);
    if (is_word(text, "false") || is_word(text, "no") || is_word(text, "n") || is_word(text, "off"))
        return value_boolean(false);
    return !text.length || text_is(text, "~") || is_word(text, "null") ? value_null() : value_string(text);
}

static unsigned take_base(rego_text text, size_t *offset)
{
    if (text.length - *offset < 2 || text.bytes[*offset] != '0')
        return 10;
    int letter = tolower((unsigned char)text.bytes[*offset + 1]);
    if (letter != 'x' && letter != 'o' && letter != 'b')
        return 8;
    *offset += 2;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
}

/* Whatever fits in 64 bits, signed or not. Else undefined. */
static rego_value resolve_integer(rego_arena *arena, rego_text text)
{
    bool sign_inside = text_starts_with(text, TEXT("0b-")) || text_starts_with(text, TEXT("0b+"));
    size_t offset = sign_inside ? 2 : 0;
    char sign = text.bytes[offset];
    bool has_sign = sign == '-' || sign == '+';
    offset += has_sign;
    unsigned base = sign_inside ? 2 : take_base(text, &offset);
    if (offset == text.length)
        return value_undefined();
    uint64_t magnitude = 0;
    for (; offset < text.length; offset++) {
        unsigned digit = (unsigned)hex_digit_value(text.bytes[offset]);
        if (digit >= base || __builtin_mul_overflow(magnitude, base, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude))
            return value_undefined();
    }
    if (magnitude <= (uint64_t)INT64_MAX + (sign == '-'))
        return value_integer((int64_t)(sign == '-' ? 0 - magnitude : magnitude));
    return has_sign ? value_undefined() : number_parse(text_of(arena_format(arena, "%" PRIu64, magnitude)));
}

/* Underscores may be anywhere, except that after a leading point each must stand between two digits. */
static rego_text without_underscores(rego_arena *arena, rego_text text)
{
    if (!memchr(text.bytes, '_', text.length))
        return text;
    rego_buffer kept = {.arena = arena};
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] != '_')
            buffer_append_byte(&kept, text.bytes[i]);
        else if (text.bytes[0] == '.' && !(text_has_digit_at(text, i - 1) && text_has_digit_at(text, i + 1)))
            return text;
    }
    return buffer_text(&kept);
}

static yaml_scalar resolve_number(rego_arena *arena, rego_text text)
{
    rego_text unsigned_text = text_slice(text, text.bytes[0] == '-' || text.bytes[0] == '+', text.length);
    if (text_starts_with(unsigned_text, TEXT(".")) &&
        is_word(text_slice(unsigned_text, 1, unsigned_text.length), "inf"))
        return (yaml_scalar){.real = text.bytes[0] == '-' ? -HUGE_VAL : HUGE_VAL};
    if (text_is(text, ".nan") || text_is(text, ".NaN") || text_is(text, ".NAN"))
        return (yaml_scalar){.real = (double)NAN};
    rego_text digits = without_underscores(arena, text);
    rego_value number = resolve_integer(arena, digits);
    if (value_is_defined(number))
        return (yaml_scalar){.value = number};
    number = number_parse(digits);
    double real = value_is_defined(number) ? number_to_double(arena, number) : HUGE_VAL;
    return isfinite(real) ? (yaml_scalar){.real = real} : (yaml_scalar){.value = value_string(text)};
}

yaml_scalar yaml_resolve(rego_arena *arena, rego_text text)
{
    int first = text.length ? (unsigned char)text.bytes[0] : '~';
    if (isdigit(first) || first == '-' || first == '+' || first == '.')
        return resolve_number(arena, text);
    bool may_be_word = text.length <= LONGEST_WORD && strchr("~yYnNtTfFoO", first);
    return (yaml_scalar){.value = may_be_word ? resolve_word(text) : value_string(text)};
}

/* Takes from `least` to `most` digits whose number is at most `highest`. */
static bool take_number(rego_text text, size_t *offset, size_t least, size_t most, int highest)
{
    size_t start = *offset;
    int number = 0;
    while (*offset - start < most && text_has_digit_at(text, *offset))
        number = number * 10 + (text.bytes[(*offset)++] - '0');
    return *offset - start >= least && number <= highest;
}

static bool take_any(rego_text text, size_t *offset, const char *bytes)
{
    bool present = *offset < text.length && text.bytes[*offset] && strchr(bytes, text.bytes[*offset]);
    *offset += present;
    return present;
}

static void take_all(rego_text text, size_t *offset, const char *bytes)
{
    *offset += text_span(text, *offset, bytes);
}

/* A date, then perhaps a time: after a T with a zone, or after a space without one. */
static bool is_timestamp(rego_text text)
{
    size_t at = 0;
    if (!take_number(text, &at, 4, 4, 9999) || !take_any(text, &at, "-") ||
        !take_number(text, &at, 1, 2, 12) || !take_any(text, &at, "-") || !take_number(text, &at, 1, 2, 31))
        return false;
    if (at == text.length)
        return true;
    bool zoned = take_any(text, &at, "Tt");
    if ((!zoned && !take_any(text, &at, " ")) || !take_number(text, &at, 1, 2, 23))
        return false;
    for (int field = 0; field < 2; field++)
        if (!take_any(text, &at, ":") || !take_number(text, &at, 1, 2, 59))
            return false;
    if (take_any(text, &at, ".,"))
        take_all(text, &at, "0123456789");
    if (zoned && !take_any(text, &at, "Z") &&
        !(take_any(text, &at, "+-") && take_number(text, &at, 2, 2, 24) && take_any(text, &at, ":") &&
          take_number(text, &at, 2, 2, 60)))
        return false;
    return at == text.length;
}

/* Such as 1:30, which is 90 to a strict YAML 1.1 reader. */
static bool is_base_sixty(rego_text text)
{
    size_t at = 0;
    (void)take_any(text, &at, "+-");
    if (!text_has_digit_at(text, at))
        return false;
    take_all(text, &at, "0123456789_");
    size_t first_colon = at;
    while (take_any(text, &at, ":"))
        if (!take_number(text, &at, 1, 2, 59))
            return false;
    if (at > first_colon && take_any(text, &at, "."))
        take_all(text, &at, "0123456789_");
    return at > first_colon && at == text.length;
}

bool yaml_is_ambiguous(rego_arena *arena, rego_text text)
{
    return yaml_resolve(arena, text).value.kind != VALUE_STRING || is_timestamp(text) || is_base_sixty(text);
}

/* The bytes pass through JSON on their way to a cluster, so bad UTF-8 is replaced. */
static rego_value decode_binary(rego_arena *arena, rego_text text)
{
    rego_buffer bytes = {.arena = arena};
    if (!base64_decode(&bytes, BASE64_STANDARD, text, NULL))
        return value_undefined();
    rego_text decoded = buffer_text(&bytes);
    rego_buffer valid = {.arena = arena};
    for (size_t offset = 0; offset < decoded.length;)
        utf8_append(&valid, utf8_next(decoded, &offset));
    return value_string(buffer_text(&valid));
}

bool yaml_resolve_tagged(rego_arena *arena, rego_text text, const char *tag, yaml_scalar *scalar)
{
    static const struct {
        const char *tag;
        value_kind kind;
    } types[] = {
        {CORE_TAG "null", VALUE_NULL}, {CORE_TAG "bool", VALUE_BOOLEAN}, {CORE_TAG "int", VALUE_NUMBER}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(tag, types[i].tag) == 0) {
            *scalar = yaml_resolve(arena, text);
            return scalar->value.kind == types[i].kind;
        }
    }
    if (strcmp(tag, CORE_TAG "float") == 0) {
        *scalar = yaml_resolve(arena, text);
        if (number_is_small(scalar->value))
            *scalar = (yaml_scalar){.real = (double)scalar->value.integer};
        return !value_is_defined(scalar->value);
    }
    bool binary = strcmp(tag, CORE_TAG "binary") == 0;
    *scalar = (yaml_scalar){.value = binary ? decode_binary(arena, text) : value_string(text)};
    return value_is_defined(scalar->value) && (strcmp(tag, CORE_TAG "timestamp") != 0 || is_timestamp(text));
}

rego_value yaml_scalar_value(rego_arena *arena, yaml_scalar scalar)
{
    if (value_is_defined(scalar.value) || !isfinite(scalar.real))
        return scalar.value;
    rego_buffer digits = {.arena = arena};
    render_double(&digits, scalar.real);
    return scalar.real == 0 ? value_integer(0) : number_parse(buffer_text(&digits));
}

rego_value yaml_scalar_key(rego_arena *arena, yaml_scalar scalar)
{
    if (scalar.value.kind == VALUE_STRING)
        return scalar.value;
    if (scalar.value.kind == VALUE_NULL)
        return value_undefined();
    if (value_is_defined(scalar.value))
        return value_string(render_to_text(arena, scalar.value));
    if (isnan(scalar.real))
        return VALUE_TEXT(".nan");
    if (isinf((float)scalar.real))
        return scalar.real < 0 ? VALUE_TEXT("-.inf") : VALUE_TEXT(".inf");
    rego_buffer digits = {.arena = arena};
    render_double_general(&digits, scalar.real, true);
    return value_string(buffer_text(&digits));
}
