/* Arithmetic. Each fast path gives just what the big_float path would. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"

/* OPA multiplies as integers below this size. From there on, a zero product has a sign. */
enum { INTEGER_PRODUCT_LIMIT = 1000 };

static bool both_small(const rego_value *operands)
{
    return LIKELY(number_is_small(operands[0]) && number_is_small(operands[1]));
}

static bool read_integers(const rego_value *operands, int64_t *left, int64_t *right)
{
    return number_to_plain_integer(operands[0], left) && number_to_plain_integer(operands[1], right);
}

static rego_value calculate(builtin_call *call, const rego_value *operands,
                            big_float (*operation)(big_float, big_float))
{
    big_float left = big_float_of(call->arena, operands[0]);
    return big_float_value(call->arena, operation(left, big_float_of(call->arena, operands[1])));
}

static rego_value builtin_plus(builtin_call *call, const rego_value *operands)
{
    int64_t left;
    int64_t right;
    int64_t sum;
    if (read_integers(operands, &left, &right) && !__builtin_add_overflow(left, right, &sum))
        return value_integer(sum);
    return calculate(call, operands, big_float_add);
}

static big_float subtract(big_float left, big_float right)
{
    right.negative = !right.negative;
    return big_float_add(left, right);
}

static rego_value builtin_minus(builtin_call *call, const rego_value *operands)
{
    int64_t left;
    int64_t right;
    int64_t difference;
    if (read_integers(operands, &left, &right) && !__builtin_sub_overflow(left, right, &difference))
        return value_integer(difference);
    if (operands[0].kind != operands[1].kind)
        return builtin_operand_error(call, 1, 1U << operands[0].kind, operands[1]);
    return operands[0].kind == VALUE_SET ? builtin_set_difference(call, operands)
                                         : calculate(call, operands, subtract);
}

static rego_value builtin_mul(builtin_call *call, const rego_value *operands)
{
    int64_t left;
    int64_t right;
    int64_t product;
    if (read_integers(operands, &left, &right) && !__builtin_mul_overflow(left, right, &product) &&
        (product || (left + right > -INTEGER_PRODUCT_LIMIT && left + right < INTEGER_PRODUCT_LIMIT)))
        return value_integer(product);
    return calculate(call, operands, big_float_multiply);
}

static rego_value builtin_div(builtin_call *call, const rego_value *operands)
{
    if (both_small(operands) && operands[1].integer > 0 && operands[0].integer % operands[1].integer == 0)
        return value_integer(operands[0].integer / operands[1].integer);
    if (value_equal(operands[1], value_integer(0)))
        return builtin_error(call, "divide by zero");
    return calculate(call, operands, big_float_divide);
}

static rego_value builtin_rem(builtin_call *call, const rego_value *operands)
{
    if (both_small(operands) && operands[1].integer > 0)
        return value_integer(operands[0].integer % operands[1].integer);
    big_float left = big_float_of(call->arena, operands[0]);
    big_float right = big_float_of(call->arena, operands[1]);
    if (!big_float_is_integer(left) || !big_float_is_integer(right))
        return builtin_error(call, "modulo on floating-point number");
    if (!right.mantissa)
        return builtin_error(call, "modulo by zero");
    mpz_ptr remainder = big_float_truncate(call->arena, left);
    mpz_tdiv_r(remainder, remainder, big_float_truncate(call->arena, right));
    return big_integer_value(call->arena, remainder);
}

static rego_value builtin_abs(builtin_call *call, const rego_value *operands)
{
    big_float number = big_float_of(call->arena, operands[0]);
    number.negative = false;
    return big_float_value(call->arena, number);
}

static rego_value builtin_round(builtin_call *call, const rego_value *operands)
{
    big_float number = big_float_of(call->arena, operands[0]);
    big_float half = {number.negative, UINT64_C(1) << 63, -64};
    return big_integer_value(call->arena, big_float_truncate(call->arena, big_float_add(number, half)));
}

/* OPA takes the sign after it truncates, so between -1 and 0 ceil() gives 1 and floor() gives 0. */
static rego_value round_toward(builtin_call *call, rego_value operand, bool up)
{
    if (number_is_small(operand))
        return operand;
    big_float number = big_float_of(call->arena, operand);
    mpz_ptr whole = big_float_truncate(call->arena, number);
    if (!big_float_is_integer(number) && up == (mpz_sgn(whole) >= 0))
        (up ? mpz_add_ui : mpz_sub_ui)(whole, whole, 1);
    return big_integer_value(call->arena, whole);
}

static rego_value builtin_ceil(builtin_call *call, const rego_value *operands)
{
    return round_toward(call, operands[0], true);
}

static rego_value builtin_floor(builtin_call *call, const rego_value *operands)
{
    return round_toward(call, operands[0], false);
}

static rego_value small_range(rego_arena *arena, int64_t first, int64_t last, int64_t step)
{
    uint64_t distance = first < last ? (uint64_t)last - (uint64_t)first : (uint64_t)first - (uint64_t)last;
    size_t count = size_min(distance / (uint64_t)step, UINT32_MAX) + 1;
    if (count > UINT32_MAX)
        budget_fail(BUDGET_MEMORY);
    rego_value *items = ARENA_ARRAY(arena, rego_value, count);
    items[0] = value_integer(first);
    for (size_t i = 1; i < count; i++) {
        budget_tick(1);
        items[i] = value_integer(items[i - 1].integer + (first < last ? step : -step));
    }
    return value_array(items, count);
}

static rego_value builtin_range_step(builtin_call *call, const rego_value *operands)
{
    if (both_small(operands) && number_is_small(operands[2]) && operands[2].integer > 0)
        return small_range(call->arena, operands[0].integer, operands[1].integer, operands[2].integer);
    mpz_ptr next = big_integer_operand(call, operands, 0);
    mpz_ptr last = next ? big_integer_operand(call, operands, 1) : NULL;
    mpz_ptr step = last ? big_integer_operand(call, operands, 2) : NULL;
    if (!step)
        return value_undefined();
    if (mpz_sgn(step) <= 0)
        return builtin_error(call, "step must be a positive integer");
    if (mpz_cmp(next, last) > 0)
        mpz_neg(step, step);
    mpz_sub(last, last, next);
    mpz_tdiv_q(last, last, step);
    if (mpz_cmp_ui(last, UINT32_MAX) >= 0)
        budget_fail(BUDGET_MEMORY);
    size_t count = mpz_get_ui(last) + 1;
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, count);
    for (size_t i = 0; i < count; i++) {
        budget_tick(1);
        items[i] = big_integer_value(call->arena, next);
        mpz_add(next, next, step);
    }
    return value_array(items, count);
}

static rego_value builtin_range(builtin_call *call, const rego_value *operands)
{
    return builtin_range_step(call, (rego_value[]){operands[0], operands[1], value_integer(1)});
}

static const rego_builtin rows[] = {
    {"plus", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_plus, NULL},
    {"minus", 2, {T_NUMBER | T_SET, T_NUMBER | T_SET}, T_NUMBER | T_SET, BUILTIN_PURE, builtin_minus, NULL},
    {"mul", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_mul, NULL},
    {"div", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_div, NULL},
    {"rem", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_rem, NULL},
    {"abs", 1, {T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_abs, NULL},
    {"round", 1, {T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_round, NULL},
    {"ceil", 1, {T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_ceil, NULL},
    {"floor", 1, {T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_floor, NULL},
    {"numbers.range", 2, {T_NUMBER, T_NUMBER}, T_ARRAY, BUILTIN_PURE, builtin_range, NULL},
    {"numbers.range_step",
     3,
     {T_NUMBER, T_NUMBER, T_NUMBER},
     T_ARRAY,
     BUILTIN_PURE,
     builtin_range_step,
     NULL},
};

const builtin_family arithmetic_builtins = BUILTIN_FAMILY("Arithmetic", rows);
