#include "rego/value/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Exponents saturate here, far beyond the length of any text, so that sums of the two cannot overflow. */
#define EXPONENT_LIMIT (INT64_MAX / 100)

enum { SMALL_TEXT_SIZE = sizeof "-9223372036854775808", SMALL_DIGIT_LIMIT = 19 };

/* A number as sign * 0.DIGITS * 10^exponent, where DIGITS neither starts nor ends with a zero. */
typedef struct {
    int sign;
    const char *digits; /* A decimal point among them is to be skipped. */
    const char *end;
    int64_t exponent;
} decimal;

static bool take(rego_text text, size_t *offset, char byte)
{
    bool present = *offset < text.length && text.bytes[*offset] == byte;
    *offset += present;
    return present;
}

static int take_sign(rego_text text, size_t *offset)
{
    return take(text, offset, '+') || !take(text, offset, '-') ? 1 : -1;
}

static size_t take_digits(rego_text text, size_t *offset)
{
    size_t start = *offset;
    while (text_has_digit_at(text, *offset))
        ++*offset;
    return *offset - start;
}

static bool read_decimal(rego_text text, decimal *number)
{
    size_t offset = 0;
    int sign = take_sign(text, &offset);
    size_t start = offset;
    size_t whole_digits = take_digits(text, &offset);
    size_t fraction_digits = take(text, &offset, '.') ? take_digits(text, &offset) : 0;
    if (!whole_digits && !fraction_digits)
        return false;
    *number = (decimal){sign, text.bytes + start, text.bytes + offset, (int64_t)whole_digits};

    if (take(text, &offset, 'e') || take(text, &offset, 'E')) {
        int exponent_sign = take_sign(text, &offset);
        if (!text_has_digit_at(text, offset))
            return false;
        int64_t exponent = 0;
        for (; text_has_digit_at(text, offset); offset++)
            exponent = exponent < EXPONENT_LIMIT ? exponent * 10 + (text.bytes[offset] - '0') : exponent;
        number->exponent += exponent_sign * exponent;
    }
    for (; number->digits < number->end && *number->digits <= '0'; number->digits++)
        number->exponent -= *number->digits == '0';
    while (number->digits < number->end && number->end[-1] <= '0')
        number->end--;
    if (number->digits == number->end)
        number->sign = 0;
    return offset == text.length;
}

static decimal decimal_of(rego_value number, char storage[SMALL_TEXT_SIZE])
{
    rego_text text = {number.bytes, number.length};
    if (!number.is_literal)
        text = (rego_text){storage, (size_t)snprintf(storage, SMALL_TEXT_SIZE, "%" PRId64, number.integer)};
    budget_tick(text.length / 8);
    decimal result = {0};
    (void)read_decimal(text, &result); /* number_parse() has accepted it. */
    return result;
}

/* The next digit, and zeros for ever after the last. */
static int next_digit(decimal *number)
{
    if (number->digits < number->end && *number->digits == '.')
        number->digits++;
    return number->digits < number->end ? *number->digits++ - '0' : 0;
}

static bool decimal_to_integer(decimal number, int64_t *integer)
{
    if (number.sign && number.exponent > SMALL_DIGIT_LIMIT)
        return false;
    int64_t result = 0;
    for (int64_t place = 0; number.sign && place < number.exponent; place++)
        if (__builtin_mul_overflow(result, 10, &result) ||
            __builtin_add_overflow(result, number.sign * next_digit(&number), &result))
            return false;
    if (number.digits != number.end)
        return false;
    *integer = result;
    return true;
}

/* Most numbers are a few digits and nothing else. */
static bool read_few_digits(rego_text text, int64_t *integer)
{
    if (!text.length || text.length >= SMALL_DIGIT_LIMIT || (text.bytes[0] == '0' && text.length > 1))
        return false;
    *integer = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!text_has_digit_at(text, i))
            return false;
        *integer = *integer * 10 + (text.bytes[i] - '0');
    }
    return true;
}

rego_value number_parse(rego_text text)
{
    int64_t integer;
    if (read_few_digits(text, &integer))
        return value_integer(integer);
    decimal number;
    if (text.length > UINT32_MAX || !read_decimal(text, &number))
        return value_undefined();
    size_t offset = text.bytes[0] == '-';
    bool plain = (text.bytes[offset] != '0' || text.length == 1) && take_digits(text, &offset) &&
                 offset == text.length;
    if (plain && decimal_to_integer(number, &integer))
        return value_integer(integer);
    return (rego_value){
        .kind = VALUE_NUMBER, .is_literal = true, .length = (uint32_t)text.length, .bytes = text.bytes};
}

int number_compare(rego_value left, rego_value right)
{
    char storage[2][SMALL_TEXT_SIZE];
    decimal first = decimal_of(left, storage[0]);
    decimal second = decimal_of(right, storage[1]);
    if (first.sign != second.sign || !first.sign)
        return first.sign - second.sign;
    if (first.exponent != second.exponent)
        return first.exponent < second.exponent ? -first.sign : first.sign;
    while (first.digits < first.end || second.digits < second.end) {
        int difference = next_digit(&first) - next_digit(&second);
        if (difference)
            return difference * first.sign;
    }
    return 0;
}

bool number_to_integer(rego_value value, int64_t *integer)
{
    if (number_is_small(value)) {
        *integer = value.integer;
        return true;
    }
    char storage[SMALL_TEXT_SIZE];
    return value.kind == VALUE_NUMBER && decimal_to_integer(decimal_of(value, storage), integer);
}

double number_to_double(rego_arena *arena, rego_value number)
{
    if (!number.is_literal)
        return (double)number.integer;
    return strtod(text_to_string(arena, (rego_text){number.bytes, number.length}), NULL);
}

void number_write(rego_buffer *out, rego_value number)
{
    if (number.is_literal)
        buffer_append(out, (rego_text){number.bytes, number.length});
    else
        buffer_append_integer(out, number.integer);
}
