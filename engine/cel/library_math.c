/* The functions under `math`. */
#include "engine/cel/library.h"

#include <math.h>

/* Extremes. The parser has made a list of any more than two operands. */

/* Of equal numbers the first wins, and keeps its kind. */
static rego_value find_extreme(const cel_call *call, const rego_value *operands, int64_t beaten)
{
    const char *name = beaten > 0 ? "math.@min" : "math.@max";
    bool is_listed = operands[0].kind == CEL_LIST;
    rego_value numbers = is_listed ? operands[0] : value_array(operands, call->node->operands.count);
    if (!numbers.length)
        return cel_error(call->arena, "%s(list) argument must not be empty", name);
    budget_tick(numbers.length);
    rego_value best = cel_item(numbers, 0);
    for (size_t i = 1; i < numbers.length; i++) {
        rego_value order = cel_compare(best, cel_item(numbers, i));
        if (cel_is_error(order))
            return cel_error(call->arena, "%.*s: %s",
                             TEXT_ARGUMENTS(cel_text(is_listed ? CEL_NO_OVERLOAD : order)), name);
        if (order.integer == beaten)
            best = cel_item(numbers, i);
    }
    return best;
}

static rego_value least(const cel_call *call, const rego_value *operands)
{
    return find_extreme(call, operands, 1);
}

static rego_value greatest(const cel_call *call, const rego_value *operands)
{
    return find_extreme(call, operands, -1);
}

/* Doubles. */

#define DEFINE_OF_DOUBLE(name, make, function)                               \
    static rego_value name(const cel_call *call, const rego_value *operands) \
    {                                                                        \
        (void)call;                                                          \
        return make(function(cel_as_double(operands[0])));                   \
    }

DEFINE_OF_DOUBLE(round_up, cel_double, ceil)
DEFINE_OF_DOUBLE(round_down, cel_double, floor)
DEFINE_OF_DOUBLE(round_to_nearest, cel_double, round)
DEFINE_OF_DOUBLE(round_toward_zero, cel_double, trunc)
DEFINE_OF_DOUBLE(is_infinite, value_boolean, isinf)
DEFINE_OF_DOUBLE(is_not_a_number, value_boolean, isnan)
DEFINE_OF_DOUBLE(is_finite, value_boolean, isfinite)

static rego_value round_to_places(const cel_call *call, const rego_value *operands)
{
    (void)call;
    double scale = pow(10, (double)operands[1].integer);
    return cel_double(round(cel_as_double(operands[0]) * scale) / scale);
}

/* Numbers of any kind. */

static double to_double(rego_value number)
{
    if (number.kind == CEL_DOUBLE)
        return cel_as_double(number);
    return number.kind == CEL_UINT ? (double)(uint64_t)number.integer : (double)number.integer;
}

static rego_value absolute(const cel_call *call, const rego_value *operands)
{
    (void)call;
    rego_value number = operands[0];
    if (number.kind == CEL_DOUBLE)
        return cel_double(fabs(cel_as_double(number)));
    if (number.kind == CEL_UINT || number.integer >= 0)
        return number;
    return number.integer == INT64_MIN ? CEL_FAULT("integer overflow") : value_integer(-number.integer);
}

static rego_value sign(const cel_call *call, const rego_value *operands)
{
    (void)call;
    double number = to_double(operands[0]);
    int direction = (number > 0) - (number < 0);
    if (operands[0].kind != CEL_DOUBLE)
        return cel_scalar(operands[0].kind, direction);
    return cel_double(isnan(number) ? number : direction);
}

static rego_value square_root(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return cel_double(sqrt(to_double(operands[0])));
}

/* Bits. The result has the kind of the first operand. */

#define DEFINE_BITWISE(name, bits)                                           \
    static rego_value name(const cel_call *call, const rego_value *operands) \
    {                                                                        \
        (void)call;                                                          \
        return cel_scalar(operands[0].kind, bits);                           \
    }

DEFINE_BITWISE(bit_and, operands[0].integer &operands[1].integer)
DEFINE_BITWISE(bit_or, operands[0].integer | operands[1].integer)
DEFINE_BITWISE(bit_xor, operands[0].integer ^ operands[1].integer)
DEFINE_BITWISE(bit_not, ~operands[0].integer)

/* Zeros come in at either end, even into a negative int. */
static rego_value shift(const cel_call *call, const rego_value *operands, bool goes_left)
{
    uint64_t bits = (uint64_t)operands[0].integer;
    long long offset = operands[1].integer;
    if (offset < 0)
        return cel_error(call->arena, "%s() negative offset: %lld", call->node->overload->name, offset);
    bits = offset >= 64 ? 0 : goes_left ? bits << offset : bits >> offset;
    return cel_scalar(operands[0].kind, (int64_t)bits);
}

static rego_value shift_left(const cel_call *call, const rego_value *operands)
{
    return shift(call, operands, true);
}

static rego_value shift_right(const cel_call *call, const rego_value *operands)
{
    return shift(call, operands, false);
}

#define MATH(name, function, ...) OVERLOAD("math." name, function, NULL, 0, __VA_ARGS__)
#define UNARY(name, function, result, operand) MATH(name, function, TYPE(result), TYPE(operand))
#define BINARY(name, function, result, left, right) \
    MATH(name, function, TYPE(result), TYPE(left), TYPE(right))

#define EXTREMES(...) MATH("least", least, __VA_ARGS__), MATH("greatest", greatest, __VA_ARGS__)
#define OF_NUMBER(kind, other, another)                                                             \
    EXTREMES(TYPE(kind), TYPE(kind)), EXTREMES(TYPE(kind), TYPE_OF(LIST, TYPE(kind))),              \
        EXTREMES(TYPE(kind), TYPE(kind), TYPE(kind)), EXTREMES(TYPE(DYN), TYPE(kind), TYPE(other)), \
        EXTREMES(TYPE(DYN), TYPE(kind), TYPE(another)), UNARY("abs", absolute, kind, kind),         \
        UNARY("sign", sign, kind, kind), UNARY("sqrt", square_root, DOUBLE, kind)
#define OF_BITS(kind)                                                                       \
    BINARY("bitAnd", bit_and, kind, kind, kind), BINARY("bitOr", bit_or, kind, kind, kind), \
        BINARY("bitXor", bit_xor, kind, kind, kind), UNARY("bitNot", bit_not, kind, kind),  \
        BINARY("bitShiftLeft", shift_left, kind, kind, INT),                                \
        BINARY("bitShiftRight", shift_right, kind, kind, INT)

const cel_overload library_math[] = {
    OF_NUMBER(DOUBLE, INT, UINT),
    OF_NUMBER(INT, UINT, DOUBLE),
    OF_NUMBER(UINT, DOUBLE, INT),
    OF_BITS(INT),
    OF_BITS(UINT),
    UNARY("ceil", round_up, DOUBLE, DOUBLE),
    UNARY("floor", round_down, DOUBLE, DOUBLE),
    UNARY("round", round_to_nearest, DOUBLE, DOUBLE),
    BINARY("round", round_to_places, DOUBLE, DOUBLE, INT),
    UNARY("trunc", round_toward_zero, DOUBLE, DOUBLE),
    UNARY("isInf", is_infinite, BOOL, DOUBLE),
    UNARY("isNaN", is_not_a_number, BOOL, DOUBLE),
    UNARY("isFinite", is_finite, BOOL, DOUBLE),
    {0},
};
