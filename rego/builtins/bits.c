/* Bitwise operations, on two's complement integers of any size. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"

static rego_value combine(builtin_call *call, const rego_value *operands,
                          void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr))
{
    mpz_ptr left = big_integer_operand(call, operands, 0);
    mpz_ptr right = left ? big_integer_operand(call, operands, 1) : NULL;
    if (!right)
        return value_undefined();
    operation(left, left, right);
    return big_integer_value(call->arena, left);
}

#define DEFINE_BITWISE(name, operator, operation)                                    \
    static rego_value builtin_##name(builtin_call *call, const rego_value *operands) \
    {                                                                                \
        if (number_is_small(operands[0]) && number_is_small(operands[1]))            \
            return value_integer(operands[0].integer operator operands[1].integer);  \
        return combine(call, operands, operation);                                   \
    }

DEFINE_BITWISE(and, &, mpz_and)
DEFINE_BITWISE(or, |, mpz_ior)
DEFINE_BITWISE(xor, ^, mpz_xor)

static rego_value builtin_negate(builtin_call *call, const rego_value *operands)
{
    return builtin_xor(call, (rego_value[]){operands[0], value_integer(-1)});
}

static rego_value shift(builtin_call *call, const rego_value *operands, bool leftward)
{
    mpz_ptr integer = big_integer_operand(call, operands, 0);
    mpz_ptr distance = integer ? big_integer_operand(call, operands, 1) : NULL;
    if (!distance)
        return value_undefined();
    if (mpz_sgn(distance) < 0)
        return builtin_type_error(call,
                                  "operand 2 must be an unsigned integer number but got a negative integer");
    mp_bitcnt_t bits = mpz_fits_uint_p(distance) ? mpz_get_ui(distance) : UINT32_MAX;
    if (leftward && mpz_sgn(integer)) {
        big_expect_bits(bits);
        mpz_mul_2exp(integer, integer, bits);
    } else {
        mpz_fdiv_q_2exp(integer, integer, bits);
    }
    return big_integer_value(call->arena, integer);
}

static rego_value builtin_lsh(builtin_call *call, const rego_value *operands)
{
    return shift(call, operands, true);
}

static rego_value builtin_rsh(builtin_call *call, const rego_value *operands)
{
    return shift(call, operands, false);
}

static const rego_builtin rows[] = {
    {"bits.and", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_and, NULL},
    {"bits.or", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_or, NULL},
    {"bits.xor", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_xor, NULL},
    {"bits.negate", 1, {T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_negate, NULL},
    {"bits.lsh", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_lsh, NULL},
    {"bits.rsh", 2, {T_NUMBER, T_NUMBER}, T_NUMBER, BUILTIN_PURE, builtin_rsh, NULL},
};

const builtin_family bits_builtins = BUILTIN_FAMILY("Bits", rows);
