/* Amounts with a unit, such as "500m" and "1.5Gi". */
#include "rego/builtins/builtin.h"
#include "rego/builtins/shared.h"
#include "rego/library/ascii.h"
#include "rego/library/big_number.h"
#include "rego/library/unicode.h"

enum { EXPONENT_DIGIT_LIMIT = 6, FRACTION_DIGITS = 10 };

/* OPA's thousandth is the nearest double, which is this many 2^60ths. It shows in large amounts. */
#define MILLI_NUMERATOR INT64_C(1152921504606847)
enum { MILLI_SHIFT = 60 };

typedef struct {
    rego_text digits; /* With any sign and point. */
    int64_t exponent;
    rego_value number; /* Both of those together. */
    rego_text unit;
} quantity;

static bool is_numeral(char byte)
{
    return ascii_is_digit(byte) || byte == '+' || byte == '-';
}

/* An E is an exponent if a digit or a sign follows it, and otherwise the unit exa. */
static size_t amount_length(rego_text text)
{
    size_t length = 0;
    for (; length < text.length; length++) {
        char byte = text.bytes[length];
        if (!is_numeral(byte) && byte != '.' &&
            !((byte | 0x20) == 'e' && is_numeral(ascii_at(text, length + 1))))
            break;
    }
    return length;
}

static rego_text without_quotes(rego_arena *arena, rego_text text)
{
    if (!ascii_contains(text, '"'))
        return text;
    rego_buffer out = {.arena = arena};
    while (text.length)
        buffer_append(&out, ascii_cut(&text, '"'));
    return buffer_text(&out);
}

/* Returns what is wrong, or NULL. */
static const char *parse_quantity(rego_arena *arena, rego_text text, quantity *parsed)
{
    budget_tick(text.length);
    if (ascii_contains(text, ' '))
        return "spaces not allowed in resource strings";
    parsed->unit = without_quotes(arena, text);
    rego_text amount = ascii_take(&parsed->unit, amount_length(parsed->unit));
    if (!amount.length)
        return "no amount provided";
    parsed->number = number_parse(amount);
    if (!value_is_defined(parsed->number))
        return "could not parse amount to a number";
    parsed->digits = ascii_cut(&amount, ascii_contains(amount, 'E') ? 'E' : 'e');
    bool negative = !ascii_accept(&amount, "+") && ascii_accept(&amount, "-");
    if (amount.length > EXPONENT_DIGIT_LIMIT)
        return "exponent too large";
    if (ascii_to_integer(amount, &parsed->exponent) && negative)
        parsed->exponent = -parsed->exponent;
    return NULL;
}

/* For a unit in lower case: k, m, g, t, p or e, then an optional i; or none. 0 for anything else. */
static int64_t multiplier_of(rego_text unit)
{
    static const char prefixes[] = "kmgtpe";
    if (!unit.length)
        return 1;
    const char *prefix = memchr(prefixes, unit.bytes[0], sizeof prefixes - 1);
    bool binary = unit.length == 2 && unit.bytes[1] == 'i';
    if (!prefix || (unit.length > 1 && !binary))
        return 0;
    int64_t multiplier = 1;
    for (const char *step = prefixes; step <= prefix; step++)
        multiplier *= binary ? 1024 : 1000;
    return multiplier;
}

static mpz_ptr power_of_ten(rego_arena *arena, int64_t exponent)
{
    mpz_ptr power = big_integer_new(arena);
    uint64_t digits = exponent > 0 ? (uint64_t)exponent : 0;
    big_expect_bits(digits * 10 / 3);
    mpz_ui_pow_ui(power, 10, digits);
    return power;
}

/* A whole number exactly, and any other to ten places with halves rounded away from zero. */
static rego_value ratio_value(rego_arena *arena, bool negative, mpz_ptr numerator, mpz_ptr denominator)
{
    if (mpz_divisible_p(numerator, denominator)) {
        mpz_divexact(numerator, numerator, denominator);
        mpz_mul_si(numerator, numerator, negative ? -1 : 1);
        return big_integer_value(arena, numerator);
    }
    mpz_ptr scale = power_of_ten(arena, FRACTION_DIGITS);
    mpz_mul(numerator, numerator, scale);
    mpz_mul_2exp(numerator, numerator, 1);
    mpz_add(numerator, numerator, denominator);
    mpz_mul_2exp(denominator, denominator, 1);
    mpz_tdiv_q(numerator, numerator, denominator);
    unsigned long fraction = mpz_tdiv_q_ui(numerator, numerator, mpz_get_ui(scale));
    rego_text whole = big_integer_text(arena, numerator, 10);
    return number_parse(text_of(arena_format(arena, "%s%.*s.%0*lu", negative ? "-" : "",
                                             TEXT_ARGUMENTS(whole), FRACTION_DIGITS, fraction)));
}

/* The amount, times `multiplier`, over 2^`shift`. */
static rego_value scale_exactly(rego_arena *arena, const quantity *parsed, int64_t multiplier, unsigned shift)
{
    rego_text fraction = parsed->digits;
    bool negative = !ascii_accept(&fraction, "+") && ascii_accept(&fraction, "-");
    rego_buffer digits = {.arena = arena};
    buffer_append(&digits, ascii_cut(&fraction, '.'));
    buffer_append(&digits, fraction);
    int64_t exponent = parsed->exponent - (int64_t)fraction.length;

    big_expect_bits(digits.length * 10 / 3);
    mpz_ptr numerator = big_integer_new(arena);
    mpz_set_str(numerator, buffer_string(&digits), 10);
    mpz_mul(numerator, numerator, power_of_ten(arena, exponent));
    mpz_mul_si(numerator, numerator, multiplier);
    mpz_ptr denominator = power_of_ten(arena, -exponent);
    mpz_mul_2exp(denominator, denominator, shift);
    return ratio_value(arena, negative, numerator, denominator);
}

/* The two builtins differ in their units and in how they round. */
static rego_value parse_units(builtin_call *call, rego_text text, bool as_bytes)
{
    rego_arena *arena = call->arena;
    quantity parsed;
    const char *problem = parse_quantity(arena, text, &parsed);
    if (problem)
        return builtin_error(call, "%s", problem);
    if (!as_bytes && text_is(parsed.unit, "m"))
        return scale_exactly(arena, &parsed, MILLI_NUMERATOR, MILLI_SHIFT);

    rego_text unit = unicode_lower(arena, parsed.unit);
    if (as_bytes && unit.length > 1 && text_ends_with(unit, TEXT("b")))
        unit.length--;
    int64_t multiplier = multiplier_of(unit);
    if (!multiplier)
        return builtin_error(call, "unit %s not recognized", ascii_quote(arena, parsed.unit));
    int64_t product;
    if (number_is_small(parsed.number) &&
        !__builtin_mul_overflow(parsed.number.integer, multiplier, &product))
        return value_integer(product);
    if (!as_bytes)
        return scale_exactly(arena, &parsed, multiplier, 0);
    big_float bytes = big_float_multiply(big_float_of(arena, parsed.number),
                                         big_float_of(arena, value_integer(multiplier)));
    return big_integer_value(arena, big_float_truncate(arena, bytes));
}

static rego_value builtin_units_parse(builtin_call *call, const rego_value *operands)
{
    return parse_units(call, value_text(operands[0]), false);
}

static rego_value builtin_units_parse_bytes(builtin_call *call, const rego_value *operands)
{
    return parse_units(call, value_text(operands[0]), true);
}

static const rego_builtin rows[] = {
    {"units.parse", 1, {T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_units_parse, NULL},
    {"units.parse_bytes", 1, {T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_units_parse_bytes, NULL},
};

const builtin_family units_builtins = BUILTIN_FAMILY("Units", rows);
