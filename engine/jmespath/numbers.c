#include "engine/jmespath/numbers_private.h"

#include <math.h>

rego_value jmespath_number_of_double(rego_arena *arena, double number)
{
    if (!isfinite(number))
        return value_undefined();
    if (fabs(number) <= 0x1p53 && number == trunc(number))
        return value_integer((int64_t)number);
    rego_buffer out = {.arena = arena};
    render_double(&out, number);
    return number_parse(buffer_text(&out));
}

mpz_ptr jmespath_integer_of(rego_arena *arena, rego_value number)
{
    int64_t small;
    if (!number_to_integer(number, &small))
        return big_integer_of_digits(arena, number);
    mpz_ptr integer = big_integer_new(arena);
    mpz_set_si(integer, small);
    return integer;
}

static rego_value respell_literal(rego_arena *arena, rego_value literal)
{
    budget_tick(literal.length);
    int64_t small;
    if (number_to_integer(literal, &small))
        return value_integer(small);
    double nearest = number_to_double(arena, literal);
    if (!isfinite(nearest))
        return literal;
    return number_is_plain(literal) ? big_integer_value(arena, big_integer_of_digits(arena, literal))
                                    : jmespath_number_of_double(arena, nearest);
}

rego_value jmespath_respell_numbers(rego_arena *arena, rego_value value)
{
    budget_tick(1);
    if (value.is_literal) {
        rego_value number = respell_literal(arena, value);
        number.is_secret = value.is_secret;
        return number;
    }
    /* A collection is copied only once something in it changes. */
    rego_member *members = NULL;
    rego_value *items = NULL;
    for (size_t i = 0; i < value_count(value); i++) {
        rego_value item = jmespath_respell_numbers(arena, value_item_at(value, i));
        if (value_identical(item, value_item_at(value, i)))
            continue;
        if (value.kind == VALUE_OBJECT) {
            members = members ? members : arena_copy(arena, value.members, value.length, sizeof *members);
            value = value_with_members(value, members);
            members[i].value = item;
        } else {
            value.items = items = items ? items : arena_copy(arena, value.items, value.length, sizeof *items);
            items[i] = item;
        }
    }
    return value;
}

rego_text jmespath_text_of(rego_arena *arena, rego_value value)
{
    if (value.kind == VALUE_STRING)
        return value_text(value);
    rego_buffer out = {.arena = arena};
    json_write(&out, jmespath_respell_numbers(arena, value), (json_style){.escape_html = true});
    return buffer_text(&out);
}

int64_t jmespath_count_of(rego_arena *arena, rego_value number)
{
    return (int64_t)fmax(-0x1p62, fmin(number_to_double(arena, number), 0x1p62));
}

rego_value jmespath_ratio(rego_arena *arena, mpz_srcptr dividend, mpz_srcptr divisor)
{
    big_expect_bits(size_max(mpz_sizeinbase(dividend, 2), mpz_sizeinbase(divisor, 2)));
    mpz_ptr above = big_integer_new(arena), below = big_integer_new(arena);
    if (mpz_divisible_p(dividend, divisor)) {
        mpz_divexact(above, dividend, divisor);
        return big_integer_value(arena, above);
    }
    /* In lowest terms both nearly always fit a double, and the quotient is then correctly rounded. */
    mpz_gcd(below, dividend, divisor);
    mpz_divexact(above, dividend, below);
    mpz_divexact(below, divisor, below);
    return jmespath_number_of_double(arena, number_to_double(arena, big_integer_value(arena, above)) /
                                                number_to_double(arena, big_integer_value(arena, below)));
}

/* False if the result is no integer of 64 bits. */
static bool calculate_small(jmespath_operation operation, int64_t left, int64_t right, int64_t *result)
{
    if (operation == OPERATION_ADD)
        return !__builtin_add_overflow(left, right, result);
    if (operation == OPERATION_SUBTRACT)
        return !__builtin_sub_overflow(left, right, result);
    if (operation == OPERATION_MULTIPLY)
        return !__builtin_mul_overflow(left, right, result);
    if (right <= 0)
        return false;
    *result = operation == OPERATION_DIVIDE ? left / right : left % right;
    return operation == OPERATION_MODULO || left % right == 0;
}

static rego_value calculate_big(rego_arena *arena, jmespath_operation operation, mpz_ptr left,
                                mpz_srcptr right)
{
    if (operation == OPERATION_DIVIDE)
        return jmespath_ratio(arena, left, right);
    big_expect_bits(mpz_sizeinbase(left, 2) + mpz_sizeinbase(right, 2));
    if (operation == OPERATION_ADD)
        mpz_add(left, left, right);
    else if (operation == OPERATION_SUBTRACT)
        mpz_sub(left, left, right);
    else if (operation == OPERATION_MULTIPLY)
        mpz_mul(left, left, right);
    else
        mpz_tdiv_r(left, left, right);
    return big_integer_value(arena, left);
}

static double calculate_double(jmespath_operation operation, double left, double right)
{
    assert(operation != OPERATION_MODULO);
    if (operation == OPERATION_ADD)
        return left + right;
    if (operation == OPERATION_SUBTRACT)
        return left - right;
    return operation == OPERATION_MULTIPLY ? left * right : left / right;
}

rego_value jmespath_calculate(rego_arena *arena, jmespath_operation operation, rego_value left,
                              rego_value right)
{
    int64_t small;
    if (number_is_small(left) && number_is_small(right) &&
        calculate_small(operation, left.integer, right.integer, &small))
        return value_integer(small);
    budget_tick((size_t)left.length + right.length);
    mpz_ptr whole_left = jmespath_integer_of(arena, left), whole_right = jmespath_integer_of(arena, right);
    if (whole_left && whole_right)
        return calculate_big(arena, operation, whole_left, whole_right);
    return jmespath_number_of_double(
        arena, calculate_double(operation, number_to_double(arena, left), number_to_double(arena, right)));
}
