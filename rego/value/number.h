/* rego/value/number.h: numbers, kept exactly.
 *
 * A number written as a plain integer that fits in 64 bits is "small", and held in `integer`. Any other
 * (1.0, 1e3, -0, 2^64) is a "literal": its text, which is how OPA keeps every number and prints it. */
#ifndef REGO_VALUE_NUMBER_H
#define REGO_VALUE_NUMBER_H
#include "rego/base/buffer.h"
#include "rego/value/value.h"

static inline bool number_is_small(rego_value value)
{
    return value.kind == VALUE_NUMBER && !value.is_literal;
}

/* Borrows `text`: an optional sign, digits with at most one point, and an optional exponent.
 * Returns undefined for anything else. */
rego_value number_parse(rego_text text);

/* Exact, and linear in the length of the literals whatever their exponents. */
int number_compare(rego_value left, rego_value right);

/* True if `value` is a whole number that fits, however it is written: 3, 3.0 and 30e-1 all give 3. */
bool number_to_integer(rego_value value, int64_t *integer);

/* The nearest double, or an infinity. The arena is for scratch space. */
double number_to_double(rego_arena *arena, rego_value number);

void number_write(rego_buffer *out, rego_value number);
#endif
