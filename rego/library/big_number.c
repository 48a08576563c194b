#include "rego/library/big_number.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert(sizeof(long) == sizeof(int64_t), "GMP's longs must hold a small number");

typedef unsigned __int128 wide;

enum { MANTISSA_BITS = 64, BITS_PER_TEN_DIGITS = 33, SHORTEST_DIGIT_LIMIT = 32 };

static void clear_integer(void *integer)
{
    mpz_clear(integer);
}

mpz_ptr big_integer_new(rego_arena *arena)
{
    mpz_ptr integer = arena_allocate(arena, sizeof(mpz_t));
    void **slot = arena_defer(arena, clear_integer);
    mpz_init(integer);
    *slot = integer;
    return integer;
}

void big_expect_bits(uint64_t bits)
{
    if (bits > BIG_BIT_LIMIT)
        budget_fail(BUDGET_MEMORY);
    budget_tick(MANTISSA_BITS + bits);
}

static void expect_digits(uint64_t digits)
{
    big_expect_bits(size_min(digits, BIG_BIT_LIMIT) * BITS_PER_TEN_DIGITS / 10);
}

bool number_is_plain(rego_value literal)
{
    budget_tick(literal.length / 8);
    for (size_t i = 0; i < literal.length; i++)
        if (literal.bytes[i] == '.' || literal.bytes[i] > '9')
            return false;
    return true;
}

mpz_ptr big_integer_of_digits(rego_arena *arena, rego_value number)
{
    mpz_ptr integer = big_integer_new(arena);
    if (number_is_small(number)) {
        mpz_set_si(integer, number.integer);
        return integer;
    }
    if (!number_is_plain(number))
        return NULL;
    const char *text = text_to_string(arena, (rego_text){number.bytes, number.length});
    expect_digits(number.length);
    return mpz_set_str(integer, text + (text[0] == '+'), 10) == 0 ? integer : NULL;
}

rego_text big_integer_text(rego_arena *arena, mpz_srcptr integer, int base)
{
    big_expect_bits(mpz_sizeinbase(integer, 2));
    return text_of(
        mpz_get_str(arena_allocate(arena, mpz_sizeinbase(integer, base) + sizeof "-"), base, integer));
}

rego_value big_integer_value(rego_arena *arena, mpz_srcptr integer)
{
    if (mpz_fits_slong_p(integer))
        return value_integer(mpz_get_si(integer));
    return number_parse(big_integer_text(arena, integer, 10));
}

/* A caller that has dropped any set bits sets the lowest, so that what was above a tie still is. */
static big_float rounded(bool negative, wide mantissa, int64_t exponent)
{
    if (!mantissa)
        return (big_float){.negative = negative};
    uint64_t high = (uint64_t)(mantissa >> MANTISSA_BITS);
    int shift = high ? __builtin_clzll(high) : MANTISSA_BITS + __builtin_clzll((uint64_t)mantissa);
    mantissa <<= shift;
    big_float number = {negative, (uint64_t)(mantissa >> MANTISSA_BITS), exponent - shift + MANTISSA_BITS};
    const uint64_t half = UINT64_C(1) << (MANTISSA_BITS - 1);
    uint64_t rest = (uint64_t)mantissa;
    if ((rest > half || (rest == half && number.mantissa & 1)) && ++number.mantissa == 0)
        number = (big_float){negative, half, number.exponent + 1};
    return number;
}

/* Changes both integers. */
static big_float rounded_ratio(bool negative, mpz_ptr above, mpz_ptr below)
{
    const int64_t quotient_bits = MANTISSA_BITS + MANTISSA_BITS / 2;
    int64_t exponent = (int64_t)mpz_sizeinbase(above, 2) - (int64_t)mpz_sizeinbase(below, 2) - quotient_bits;
    mpz_ptr scaled = exponent < 0 ? above : below;
    mpz_mul_2exp(scaled, scaled, (mp_bitcnt_t)labs(exponent));
    mpz_tdiv_qr(above, below, above, below);
    wide mantissa = mpz_get_ui(above) | (mpz_sgn(below) != 0);
    mpz_tdiv_q_2exp(above, above, MANTISSA_BITS);
    return rounded(negative, mantissa | (wide)mpz_get_ui(above) << MANTISSA_BITS, exponent);
}

static big_float float_of_literal(rego_arena *arena, rego_text literal)
{
    expect_digits(literal.length);
    char *text = text_to_string(arena, literal);
    bool negative = text[0] == '-';
    text += negative || text[0] == '+';
    char *end = text + strcspn(text, "eE");
    int64_t power = *end ? strtol(end + 1, NULL, 10) : 0;
    power = power > INT32_MAX ? INT32_MAX : power < INT32_MIN ? INT32_MIN : power;
    *end = '\0';
    char *point = strchr(text, '.');
    if (point) {
        power -= end - point - 1;
        memmove(point, point + 1, (size_t)(end - point));
    }
    mpz_ptr digits = big_integer_new(arena);
    if (mpz_set_str(digits, text, 10) != 0 || mpz_sgn(digits) == 0)
        return (big_float){.negative = negative};

    expect_digits((uint64_t)labs(power));
    mpz_ptr scale = big_integer_new(arena);
    mpz_ui_pow_ui(scale, 10, (unsigned long)labs(power));
    if (power > 0) {
        mpz_mul(digits, digits, scale);
        mpz_set_ui(scale, 1);
    }
    return rounded_ratio(negative, digits, scale);
}

big_float big_float_of(rego_arena *arena, rego_value number)
{
    if (number_is_small(number)) {
        bool negative = number.integer < 0;
        return rounded(negative, negative ? -(uint64_t)number.integer : (uint64_t)number.integer, 0);
    }
    arena_mark mark = arena_save(arena);
    big_float result = float_of_literal(arena, (rego_text){number.bytes, number.length});
    arena_rewind(arena, mark);
    return result;
}

big_float big_float_add(big_float left, big_float right)
{
    if (!left.mantissa && !right.mantissa)
        return (big_float){.negative = left.negative && right.negative};
    if (!left.mantissa || !right.mantissa)
        return left.mantissa ? left : right;
    bool left_larger =
        left.exponent != right.exponent ? left.exponent > right.exponent : left.mantissa > right.mantissa;
    big_float larger = left_larger ? left : right;
    big_float smaller = left_larger ? right : left;

    const int guard_bits = MANTISSA_BITS - 1;
    int64_t gap = larger.exponent - smaller.exponent;
    wide whole = (wide)smaller.mantissa << guard_bits;
    wide aligned = gap < MANTISSA_BITS + guard_bits ? whole >> gap : 0;
    aligned |= !aligned || aligned << gap != whole;
    wide sum = (wide)larger.mantissa << guard_bits;
    sum = larger.negative == smaller.negative ? sum + aligned : sum - aligned;
    return rounded(larger.negative && sum, sum, larger.exponent - guard_bits);
}

big_float big_float_multiply(big_float left, big_float right)
{
    return rounded(left.negative != right.negative, (wide)left.mantissa * right.mantissa,
                   left.exponent + right.exponent);
}

big_float big_float_divide(big_float left, big_float right)
{
    const int guard_bits = 3;
    wide above = (wide)left.mantissa << MANTISSA_BITS;
    wide rest = above % right.mantissa << guard_bits;
    wide quotient =
        above / right.mantissa << guard_bits | rest / right.mantissa | (rest % right.mantissa != 0);
    return rounded(left.negative != right.negative, quotient,
                   left.exponent - right.exponent - MANTISSA_BITS - guard_bits);
}

bool big_float_is_integer(big_float number)
{
    return !number.mantissa || number.exponent + __builtin_ctzll(number.mantissa) >= 0;
}

mpz_ptr big_float_truncate(rego_arena *arena, big_float number)
{
    mpz_ptr integer = big_integer_new(arena);
    mpz_set_ui(integer, number.mantissa);
    if (number.exponent > 0) {
        big_expect_bits((uint64_t)number.exponent);
        mpz_mul_2exp(integer, integer, (mp_bitcnt_t)number.exponent);
    } else {
        mpz_tdiv_q_2exp(integer, integer, (mp_bitcnt_t)-number.exponent);
    }
    if (number.negative)
        mpz_neg(integer, integer);
    return integer;
}

/* 0.DIGITS * 10^point, with no zero at the end of the digits. */
typedef struct {
    rego_text digits;
    int64_t point;
} expansion;

static rego_text without_final_zeros(rego_text digits)
{
    while (digits.length && digits.bytes[digits.length - 1] == '0')
        digits.length--;
    return digits;
}

/* All the digits of the number's magnitude, once moved by `halves` halves of its last bit. */
static expansion expand(rego_arena *arena, big_float number, int halves)
{
    int64_t exponent = number.exponent - 1;
    big_expect_bits((uint64_t)labs(exponent));
    mpz_ptr integer = big_integer_new(arena);
    mpz_ptr factor = big_integer_new(arena);
    mpz_set_si(integer, halves);
    mpz_set_ui(factor, 2);
    mpz_addmul_ui(integer, factor, number.mantissa);
    mpz_ui_pow_ui(factor, exponent < 0 ? 5 : 2, (unsigned long)labs(exponent));
    mpz_mul(integer, integer, factor);
    rego_text digits = big_integer_text(arena, integer, 10);
    return (expansion){without_final_zeros(digits), (int64_t)digits.length + (exponent < 0 ? exponent : 0)};
}

static int digit_at(rego_text digits, size_t index)
{
    return index < digits.length ? digits.bytes[index] - '0' : 0;
}

/* How many digits tell the number from the midpoints to its neighbours, and whether they round up. A midpoint
 * itself reads back as the number if the mantissa is `even`. */
static size_t count_needed_digits(rego_text low, rego_text exact, rego_text high, bool even, bool *round_up)
{
    size_t count = 0;
    bool may_cut = false;
    bool may_raise = false;
    while (!may_cut && !may_raise && count < size_min(exact.length, SHORTEST_DIGIT_LIMIT)) {
        int below = digit_at(exact, count) - digit_at(low, count);
        int above = digit_at(high, count) - digit_at(exact, count);
        count++;
        may_cut = below || (even && count == low.length);
        may_raise = above && (even || above > 1 || count < high.length);
    }
    bool tie = digit_at(exact, count) == 5 && count + 1 == exact.length;
    bool nearer_above = tie ? digit_at(exact, count - 1) % 2 : digit_at(exact, count) >= 5;
    *round_up = count < exact.length && may_raise && (!may_cut || nearer_above);
    return count;
}

static expansion shortest(rego_arena *arena, big_float number, char digits[SHORTEST_DIGIT_LIMIT])
{
    arena_mark mark = arena_save(arena);
    expansion exact = expand(arena, number, 0);
    bool round_up;
    size_t count = count_needed_digits(expand(arena, number, -1).digits, exact.digits,
                                       expand(arena, number, 1).digits, number.mantissa % 2 == 0, &round_up);
    memcpy(digits, exact.digits.bytes, count);
    arena_rewind(arena, mark);
    if (round_up) {
        while (count && digits[count - 1] == '9')
            count--;
        if (!count)
            return (expansion){TEXT("1"), exact.point + 1};
        digits[count - 1]++;
    }
    return (expansion){without_final_zeros((rego_text){digits, count}), exact.point};
}

rego_value big_float_value(rego_arena *arena, big_float number)
{
    if (!number.mantissa)
        return number.negative ? number_parse(TEXT("-0")) : value_integer(0);
    bool is_integer = big_float_is_integer(number);
    if (is_integer && number.exponent < 0) {
        int64_t magnitude = (int64_t)(number.mantissa >> -number.exponent);
        return value_integer(number.negative ? -magnitude : magnitude);
    }
    char storage[SHORTEST_DIGIT_LIMIT];
    expansion decimal = shortest(arena, number, storage);
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, number.negative ? "-" : "");
    decimal_write(&out, decimal.digits, decimal.point, is_integer);
    return number_parse(buffer_text(&out));
}

void decimal_write(rego_buffer *out, rego_text digits, int64_t point, bool in_full)
{
    const int64_t lowest_plain = -3;
    const int64_t highest_plain = 6;
    if (!in_full && (point < lowest_plain || point > highest_plain)) {
        decimal_write(out, digits, 1, true);
        buffer_format(out, "e%+03" PRId64, point - 1);
    } else if (point <= 0) {
        buffer_append_string(out, "0.");
        buffer_repeat(out, '0', (size_t)-point);
        buffer_append(out, digits);
    } else {
        size_t whole = size_min((size_t)point, digits.length);
        buffer_append(out, text_slice(digits, 0, whole));
        buffer_repeat(out, '0', (size_t)point - whole);
        buffer_append_string(out, whole < digits.length ? "." : "");
        buffer_append(out, text_slice(digits, whole, digits.length));
    }
}
