/* rego/library/big_number.h: numbers off the 64-bit fast path.
 *
 * OPA has two kinds of arithmetic, and a result's digits depend on which one made it: exact integers, and
 * binary floating point with a 64-bit mantissa. A number whose digits in full would exceed BIG_BIT_LIMIT
 * fails the memory budget, so that 1e999999999 is an error at once. */
#ifndef REGO_LIBRARY_BIG_NUMBER_H
#define REGO_LIBRARY_BIG_NUMBER_H
#include "rego/base/buffer.h"
#include "rego/value/number.h"

#include <gmp.h>

enum { BIG_BIT_LIMIT = 1 << 20 };

/* Exact integers. */

/* A zero that the arena clears, so that a budget jump leaks nothing. Never clear it yourself. */
mpz_ptr big_integer_new(rego_arena *arena);

/* Call before making an integer of about this many bits: it ticks, and fails the budget above the limit. */
void big_expect_bits(uint64_t bits);

/* Whether a literal is written as plain digits: 1.0 and 1e3 are not. */
bool number_is_plain(rego_value literal);

/* NULL unless the number is written as plain digits. */
mpz_ptr big_integer_of_digits(rego_arena *arena, rego_value number);

/* True if it is written as plain digits and fits in 64 bits: a small number, or such as -0 and +1. */
static inline bool number_to_plain_integer(rego_value value, int64_t *integer)
{
    if (LIKELY(number_is_small(value))) {
        *integer = value.integer;
        return true;
    }
    return value.is_literal && number_is_plain(value) && number_to_integer(value, integer);
}

/* In a base from 2 to 36, in lower case, with any minus sign. */
rego_text big_integer_text(rego_arena *arena, mpz_srcptr integer, int base);
rego_value big_integer_value(rego_arena *arena, mpz_srcptr integer);

/* Floating point, rounding to nearest and ties to even. The arenas are for scratch space and results. */

/* mantissa * 2^exponent, where the mantissa is zero or has its top bit set. */
typedef struct {
    bool negative;
    uint64_t mantissa;
    int64_t exponent;
} big_float;

big_float big_float_of(rego_arena *arena, rego_value number);
big_float big_float_add(big_float left, big_float right);
big_float big_float_multiply(big_float left, big_float right);
big_float big_float_divide(big_float left, big_float right); /* `right` is not zero. */

bool big_float_is_integer(big_float number);

/* Rounds toward zero. */
mpz_ptr big_float_truncate(rego_arena *arena, big_float number);

/* The fewest digits that read back as the same number: in full for an integer, and otherwise like %g. */
rego_value big_float_value(rego_arena *arena, big_float number);

/* Writes 0.DIGITS * 10^point as Go's %g lays out shortest digits; with `in_full`, never with an exponent. */
void decimal_write(rego_buffer *out, rego_text digits, int64_t point, bool in_full);
#endif
