#include "engine/object/quantity.h"

#define DIGITS "0123456789"

/* No resource comes near these, so what is beyond them is left as it was written. */
enum { MOST_CHARACTERS = 100, LARGEST_EXPONENT = 100 };

enum { SCALE = 9, BILLION = 1000000000, BILLIONTHS_PER_THOUSANDTH = 1000000 };

/* From 10^-9 to 10^18, and from 2^0 to 2^60. */
static const char *const decimal_suffixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
static const char *const binary_suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

typedef struct {
    bool is_negative;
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
    return (text_take_prefix(&suffix, TEXT("e")) || text_take_prefix(&suffix, TEXT("E"))) &&
           number_to_plain_integer(number_parse(suffix), &out->exponent) &&
           out->exponent >= -LARGEST_EXPONENT && out->exponent <= LARGEST_EXPONENT;
}

static rego_text take_digits(rego_text *text)
{
    rego_text digits = text_slice(*text, 0, text_span(*text, 0, DIGITS));
    *text = text_slice(*text, digits.length, text->length);
    return digits;
}

static bool read_parts(rego_text text, written_quantity *out)
{
    *out = (written_quantity){.is_negative = text_take_prefix(&text, TEXT("-")), .fraction = TEXT("")};
    if (!out->is_negative)
        (void)text_take_prefix(&text, TEXT("+"));
    rego_text whole = take_digits(&text);
    if (text_take_prefix(&text, TEXT(".")))
        out->fraction = take_digits(&text);
    out->whole = text_slice(whole, text_span(whole, 0, "0"), whole.length);
    return (whole.length || out->fraction.length) && read_suffix(text, out);
}

/* Kubernetes does not respell a small quantity that looks canonical at a glance, though "1.234" and "+1" are
 * not. */
static bool looks_canonical(const written_quantity *parts, mpz_srcptr digits)
{
    int64_t length = (int64_t)(parts->whole.length + parts->fraction.length);
    if (parts->format == QUANTITY_BINARY)
        return !parts->fraction.length && length + parts->exponent * 3 / 10 < 15 && mpz_fdiv_ui(digits, 8);
    int64_t scale = parts->exponent - (int64_t)parts->fraction.length;
    return length <= 18 && scale >= -SCALE && scale % 3 == 0 && parts->whole.length &&
           mpz_fdiv_ui(digits, 1000);
}

/* Times a power of ten, rounded away from zero. */
static void scale_by(rego_arena *arena, mpz_ptr amount, int64_t exponent)
{
    mpz_ptr power = big_integer_new(arena);
    mpz_ui_pow_ui(power, 10, (unsigned long)(exponent < 0 ? -exponent : exponent));
    if (exponent >= 0)
        mpz_mul(amount, amount, power);
    else if (mpz_sgn(amount) < 0)
        mpz_fdiv_q(amount, amount, power);
    else
        mpz_cdiv_q(amount, amount, power);
}

kube_quantity quantity_read(rego_arena *arena, rego_value value)
{
    rego_text text = value.kind == VALUE_NUMBER ? json_encode(arena, value) : value_text(value);
    text = text_slice(text, text_span(text, 0, " "), text.length);
    while (text_ends_with(text, TEXT(" ")))
        text.length--;
    written_quantity parts;
    if (text.length > MOST_CHARACTERS || !read_parts(text, &parts))
        return (kube_quantity){0};

    mpz_ptr amount = big_integer_new(arena);
    (void)mpz_set_str(
        amount, arena_format(arena, "0%.*s%.*s", TEXT_ARGUMENTS(parts.whole), TEXT_ARGUMENTS(parts.fraction)),
        10);
    kube_quantity quantity = {amount, parts.format, looks_canonical(&parts, amount) ? text : TEXT("")};
    bool is_binary = parts.format == QUANTITY_BINARY;
    if (is_binary)
        mpz_mul_2exp(amount, amount, (mp_bitcnt_t)parts.exponent);
    scale_by(arena, amount, SCALE + (is_binary ? 0 : parts.exponent) - (int64_t)parts.fraction.length);
    if (parts.is_negative)
        mpz_neg(amount, amount);
    return quantity;
}

kube_quantity quantity_add(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    mpz_ptr sum = big_integer_new(arena);
    mpz_add(sum, left.billionths, right.billionths);
    return (kube_quantity){sum, mpz_sgn(left.billionths) ? left.format : right.format, TEXT("")};
}

kube_quantity quantity_round_to_thousandths(rego_arena *arena, kube_quantity quantity)
{
    if (mpz_divisible_ui_p(quantity.billionths, BILLIONTHS_PER_THOUSANDTH))
        return quantity;
    mpz_ptr rounded = big_integer_new(arena);
    mpz_set(rounded, quantity.billionths);
    scale_by(arena, rounded, 3 - SCALE);
    scale_by(arena, rounded, SCALE - 3);
    return (kube_quantity){rounded, quantity.format, TEXT("")};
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
    if (quantity.format == QUANTITY_BINARY && mpz_divisible_ui_p(quantity.billionths, BILLION) &&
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
