#include "engine/object/quantity.h"

#include <math.h>

#define DIGITS "0123456789"

/* No resource comes near these, so what is beyond them is left as it was written. */
enum { MOST_CHARACTERS = 100, LARGEST_EXPONENT = 100 };

enum { SCALE = 9, BILLION = 1000000000, BILLIONTHS_PER_THOUSANDTH = 1000000 };

/* From 10^-9 to 10^18, and from 2^0 to 2^60. */
static const char *const decimal_suffixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
static const char *const binary_suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

typedef struct {
    bool is_negative;
    bool has_digits;
    rego_text whole; /* With no leading zeros. */
    rego_text fraction;
    quantity_format format;
    int64_t exponent; /* Of two in the binary format, and otherwise of ten. */
} written_quantity;

static bool read_suffix(rego_text suffix, written_quantity *out)
{
    for (size_t i = 0; i < COUNT_OF(decimal_suffixes); i++) {
        out->exponent = 3 * (int64_t)i - SCALE;
        if (text_is(suffix, decimal_suffixes[i]))
            return true;
    }
    out->format = QUANTITY_BINARY;
    for (size_t i = 1; i < COUNT_OF(binary_suffixes); i++) {
        out->exponent = 10 * (int64_t)i;
        if (text_is(suffix, binary_suffixes[i]))
            return true;
    }
    out->format = QUANTITY_EXPONENT;
    if (!(text_take_prefix(&suffix, TEXT("e")) || text_take_prefix(&suffix, TEXT("E"))) ||
        !number_to_plain_integer(number_parse(suffix), &out->exponent))
        return false;
    out->exponent = (int32_t)out->exponent;
    return true;
}

static rego_text take_digits(rego_text *text)
{
    rego_text digits = text_slice(*text, 0, text_span(*text, 0, DIGITS));
    *text = text_slice(*text, digits.length, text->length);
    return digits;
}

/* Whether Kubernetes reads it straight into 64 bits. */
static bool is_narrow(const written_quantity *parts)
{
    int64_t length = (int64_t)(size_max(parts->whole.length, 1) + parts->fraction.length);
    if (parts->format == QUANTITY_BINARY)
        return !parts->fraction.length && length + parts->exponent * 3 / 10 < 15;
    return length <= 18 && parts->exponent - (int64_t)parts->fraction.length >= -SCALE;
}

static const char *read_parts(rego_text text, written_quantity *out)
{
    bool is_empty = !text.length;
    *out = (written_quantity){.is_negative = text_take_prefix(&text, TEXT("-")), .fraction = TEXT("")};
    if (!out->is_negative)
        (void)text_take_prefix(&text, TEXT("+"));
    rego_text whole = take_digits(&text);
    if (text_take_prefix(&text, TEXT(".")))
        out->fraction = take_digits(&text);
    out->whole = text_slice(whole, text_span(whole, 0, "0"), whole.length);
    out->has_digits = whole.length || out->fraction.length;

    size_t end = text_span(text, 0, "eEinumkKMGTP");
    end += size_min(text_span(text, end, "+-"), 1);
    if (is_empty || end + text_span(text, end, DIGITS) < text.length)
        return "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";
    if (!read_suffix(text, out))
        return "unable to parse quantity's suffix";
    return out->has_digits || is_narrow(out) ? NULL : "unable to parse numeric part of quantity";
}

/* Kubernetes does not respell a small quantity that looks canonical at a glance, though "1.234" and "+1" are
 * not. */
static bool looks_canonical(const written_quantity *parts, mpz_srcptr digits)
{
    if (parts->format == QUANTITY_BINARY)
        return is_narrow(parts) && mpz_fdiv_ui(digits, 8);
    return is_narrow(parts) && (parts->exponent - (int64_t)parts->fraction.length) % 3 == 0 &&
           parts->whole.length && mpz_fdiv_ui(digits, 1000);
}

/* Times a power of ten, rounded away from zero. */
static void scale_by(rego_arena *arena, mpz_ptr amount, int64_t exponent)
{
    /* Any smaller power leaves the same least step. */
    exponent = later(exponent, -1 - (int64_t)mpz_sizeinbase(amount, 10));
    big_expect_bits(4 * (uint64_t)later(exponent, 0));
    mpz_ptr power = big_integer_new(arena);
    mpz_ui_pow_ui(power, 10, (unsigned long)(exponent < 0 ? -exponent : exponent));
    if (exponent >= 0)
        mpz_mul(amount, amount, power);
    else if (mpz_sgn(amount) < 0)
        mpz_fdiv_q(amount, amount, power);
    else
        mpz_cdiv_q(amount, amount, power);
}

static kube_quantity make_quantity(rego_arena *arena, rego_text text, const written_quantity *parts)
{
    big_expect_bits(4 * (parts->whole.length + parts->fraction.length));
    mpz_ptr amount = big_integer_new(arena);
    (void)mpz_set_str(
        amount,
        arena_format(arena, "0%.*s%.*s", TEXT_ARGUMENTS(parts->whole), TEXT_ARGUMENTS(parts->fraction)), 10);
    bool is_binary = parts->format == QUANTITY_BINARY;
    int64_t scale = (is_binary ? 0 : parts->exponent) - (int64_t)parts->fraction.length;
    kube_quantity quantity = {amount, parts->format, looks_canonical(parts, amount) ? text : TEXT(""),
                              is_narrow(parts) ? scale : -SCALE, !is_narrow(parts)};
    if (is_binary)
        mpz_mul_2exp(amount, amount, (mp_bitcnt_t)parts->exponent);
    scale_by(arena, amount, SCALE + scale);
    if (is_binary && quantity.is_wide) {
        kube_quantity largest = quantity_of_integer(arena, INT64_MAX);
        if (mpz_cmp(amount, largest.billionths) > 0) {
            mpz_set(amount, largest.billionths);
            quantity.scale = 0;
        }
    }
    if (parts->is_negative)
        mpz_neg(amount, amount);
    return quantity;
}

const char *quantity_parse(rego_arena *arena, rego_text text, kube_quantity *quantity)
{
    budget_tick(text.length);
    written_quantity parts;
    const char *problem = read_parts(text, &parts);
    if (!problem && quantity)
        *quantity = make_quantity(arena, text, &parts);
    return problem;
}

kube_quantity quantity_read(rego_arena *arena, rego_value value)
{
    rego_text text = value.kind == VALUE_NUMBER ? json_encode(arena, value) : value_text(value);
    text = text_slice(text, text_span(text, 0, " "), text.length);
    while (text_ends_with(text, TEXT(" ")))
        text.length--;
    written_quantity parts;
    if (text.length > MOST_CHARACTERS || read_parts(text, &parts) || !parts.has_digits ||
        parts.exponent < -LARGEST_EXPONENT || parts.exponent > LARGEST_EXPONENT)
        return (kube_quantity){0};
    return make_quantity(arena, text, &parts);
}

kube_quantity quantity_of_integer(rego_arena *arena, int64_t integer)
{
    mpz_ptr amount = big_integer_new(arena);
    mpz_set_si(amount, integer);
    mpz_mul_ui(amount, amount, BILLION);
    return (kube_quantity){.billionths = amount, .format = QUANTITY_EXPONENT};
}

kube_quantity quantity_negate(rego_arena *arena, kube_quantity quantity)
{
    mpz_ptr amount = big_integer_new(arena);
    mpz_neg(amount, quantity.billionths);
    quantity.billionths = amount;
    quantity.spelling = TEXT("");
    return quantity;
}

/* The amount in units of ten to that power. */
static mpz_srcptr digits_at(rego_arena *arena, mpz_srcptr billionths, int64_t scale)
{
    mpz_ptr digits = big_integer_new(arena);
    mpz_set(digits, billionths);
    scale_by(arena, digits, -SCALE - scale);
    return digits;
}

kube_quantity quantity_add(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    mpz_ptr amount = big_integer_new(arena);
    mpz_add(amount, left.billionths, right.billionths);
    kube_quantity sum = {amount, mpz_sgn(left.billionths) ? left.format : right.format, TEXT(""),
                         sooner(left.scale, right.scale), left.is_wide || right.is_wide};
    if (!sum.is_wide && (!mpz_sgn(left.billionths) || !mpz_sgn(right.billionths)))
        sum.scale = mpz_sgn(right.billionths) ? right.scale : left.scale;
    const mpz_srcptr held[] = {left.billionths, right.billionths, amount};
    for (size_t i = 0; i < COUNT_OF(held) && !sum.is_wide; i++)
        sum.is_wide = !mpz_fits_slong_p(digits_at(arena, held[i], sum.scale));
    return sum;
}

bool quantity_is_whole(kube_quantity quantity)
{
    return mpz_divisible_ui_p(quantity.billionths, BILLION);
}

/* Applies one of GMP's operations to the two amounts, and then multiplies by a power of ten. */
static kube_quantity combine(rego_arena *arena, void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr),
                             kube_quantity left, kube_quantity right, int64_t exponent)
{
    big_expect_bits(mpz_sizeinbase(left.billionths, 2) + mpz_sizeinbase(right.billionths, 2));
    mpz_ptr amount = big_integer_new(arena);
    operation(amount, left.billionths, right.billionths);
    scale_by(arena, amount, exponent);
    return (kube_quantity){amount, left.format, TEXT(""), -SCALE, true};
}

kube_quantity quantity_multiply(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    return combine(arena, mpz_mul, left, right, -SCALE);
}

kube_quantity quantity_divide(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    int64_t scale = sooner(left.scale, right.scale);
    left.billionths = digits_at(arena, left.billionths, scale - SCALE);
    return combine(arena, mpz_tdiv_q, left, right, SCALE + scale);
}

kube_quantity quantity_remainder(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    return combine(arena, mpz_tdiv_r, left, right, 0);
}

bool quantity_to_integer(rego_arena *arena, kube_quantity quantity, int64_t *integer)
{
    mpz_srcptr whole = digits_at(arena, quantity.billionths, 0);
    *integer = mpz_get_si(whole);
    return !quantity.is_wide && quantity.scale >= 0 && mpz_fits_slong_p(whole);
}

double quantity_to_double(rego_arena *arena, kube_quantity quantity)
{
    double digits = number_to_double(
        arena, big_integer_value(arena, digits_at(arena, quantity.billionths, quantity.scale)));
    double power = pow(10, fabs((double)quantity.scale));
    return digits * (quantity.scale < 0 ? 1 / power : power);
}

kube_quantity quantity_round_to_thousandths(rego_arena *arena, kube_quantity quantity)
{
    if (mpz_divisible_ui_p(quantity.billionths, BILLIONTHS_PER_THOUSANDTH))
        return quantity;
    mpz_ptr rounded = big_integer_new(arena);
    mpz_set(rounded, quantity.billionths);
    scale_by(arena, rounded, 3 - SCALE);
    scale_by(arena, rounded, SCALE - 3);
    return (kube_quantity){rounded, quantity.format, TEXT(""), 3 - SCALE, true};
}

/* Divides as often as that is exact, up to a limit, and returns how often that was. */
static size_t remove_factors(mpz_ptr amount, unsigned long factor, size_t limit)
{
    size_t count = 0;
    for (; count < limit && mpz_divisible_ui_p(amount, factor); count++)
        mpz_divexact_ui(amount, amount, factor);
    return count;
}

rego_value quantity_write(rego_arena *arena, kube_quantity quantity)
{
    if (quantity.spelling.length || !mpz_sgn(quantity.billionths))
        return value_string(quantity.spelling.length ? quantity.spelling : TEXT("0"));
    mpz_ptr amount = big_integer_new(arena);
    mpz_tdiv_q_ui(amount, quantity.billionths, BILLION);
    const char *suffix;
    if (quantity.format == QUANTITY_BINARY && quantity_is_whole(quantity) &&
        mpz_cmpabs_ui(amount, 1024) >= 0) {
        suffix = binary_suffixes[remove_factors(amount, 1024, COUNT_OF(binary_suffixes) - 1)];
    } else if (quantity.format == QUANTITY_EXPONENT) {
        mpz_set(amount, quantity.billionths);
        int exponent = 3 * (int)remove_factors(amount, 1000, SIZE_MAX) - SCALE;
        suffix = exponent ? arena_format(arena, "e%d", exponent) : "";
    } else {
        mpz_set(amount, quantity.billionths);
        suffix = decimal_suffixes[remove_factors(amount, 1000, COUNT_OF(decimal_suffixes) - 1)];
    }
    return value_string(
        text_of(arena_format(arena, "%.*s%s", TEXT_ARGUMENTS(big_integer_text(arena, amount, 10)), suffix)));
}
