/* Arithmetic on numbers, and Kyverno's on quantities and durations. */
#include "engine/jmespath/functions_private.h"
#include "engine/jmespath/numbers_private.h"
#include "engine/object/quantity.h"
#include "rego/library/ascii.h"

#include <math.h>

typedef enum { AMOUNT_NUMBER, AMOUNT_QUANTITY, AMOUNT_DURATION } amount_kind;

typedef struct {
    amount_kind kind;
    rego_value number; /* For a duration, its nanoseconds. */
    kube_quantity quantity;
} amount;

/* A string is tried as a quantity first, so "5m" is no duration. */
static bool read_amount(const jmespath_call *call, rego_value value, amount *out)
{
    *out = (amount){AMOUNT_NUMBER, .number = value};
    if (value.kind == VALUE_NUMBER)
        return true;
    out->kind = AMOUNT_QUANTITY;
    if (!quantity_parse(call->arena, value_text(value), &out->quantity))
        return true;
    *out = (amount){AMOUNT_DURATION, .number = value_integer(0)};
    if (duration_parse(value_text(value), &out->number.integer))
        return true;
    (void)jmespath_fail(call, "%s is not a number, a quantity or a duration",
                        value.kind == VALUE_STRING
                            ? ascii_quote(call->arena, value_text(value))
                            : arena_format(call->arena, "a value of type %s", value_kind_name(value.kind)));
    return false;
}

static bool is_zero(const amount *operand)
{
    return operand->kind == AMOUNT_QUANTITY ? !mpz_sgn(operand->quantity.billionths)
                                            : value_equal(operand->number, value_integer(0));
}

static bool is_whole(rego_arena *arena, const amount *operand)
{
    return operand->kind == AMOUNT_QUANTITY
               ? quantity_is_whole(operand->quantity)
               : number_is_small(operand->number) || jmespath_integer_of(arena, operand->number);
}

/* These give undefined for a result that is out of range. */

static rego_value combine_quantities(rego_arena *arena, jmespath_operation operation, kube_quantity left,
                                     kube_quantity right)
{
    if (operation == OPERATION_DIVIDE)
        return jmespath_ratio(arena, left.billionths, right.billionths);
    if (operation == OPERATION_MODULO)
        return quantity_write(arena, quantity_remainder(arena, left, right));
    return quantity_write(
        arena, quantity_add(arena, left, operation == OPERATION_ADD ? right : quantity_negate(arena, right)));
}

/* Kyverno reads the number as a quantity, from Go's spelling of it, which decides a quotient's digits. */
static rego_value scale_quantity(rego_arena *arena, jmespath_operation operation, kube_quantity quantity,
                                 rego_value number)
{
    double nearest = number_to_double(arena, number);
    if (!isfinite(nearest))
        return value_undefined();
    rego_buffer printed = {.arena = arena};
    render_double_general(&printed, nearest, false);
    kube_quantity factor;
    if (quantity_parse(arena, buffer_text(&printed), &factor))
        return value_undefined();
    if (operation == OPERATION_MULTIPLY)
        return quantity_write(arena, quantity_multiply(arena, quantity, factor));
    return mpz_sgn(factor.billionths) ? quantity_write(arena, quantity_divide(arena, quantity, factor))
                                      : value_undefined();
}

static rego_value write_duration(rego_arena *arena, rego_value nanoseconds)
{
    if (!value_is_defined(nanoseconds))
        return nanoseconds;
    int64_t whole;
    if (!number_to_integer(nanoseconds, &whole)) {
        double nearest = number_to_double(arena, nanoseconds);
        if (fabs(nearest) >= 0x1p63)
            return value_undefined();
        whole = (int64_t)nearest;
    }
    rego_buffer out = {.arena = arena};
    duration_write(&out, whole);
    return value_string(buffer_text(&out));
}

static rego_value combine(rego_arena *arena, jmespath_operation operation, const amount *left,
                          const amount *right)
{
    if (left->kind == AMOUNT_QUANTITY)
        return right->kind == AMOUNT_QUANTITY
                   ? combine_quantities(arena, operation, left->quantity, right->quantity)
                   : scale_quantity(arena, operation, left->quantity, right->number);
    rego_value number = jmespath_calculate(arena, operation, left->number, right->number);
    bool is_ratio = operation == OPERATION_DIVIDE && left->kind == right->kind;
    return left->kind == AMOUNT_DURATION && !is_ratio ? write_duration(arena, number) : number;
}

static rego_value within_range(const jmespath_call *call, rego_value result)
{
    return value_is_defined(result) ? result : jmespath_fail(call, "the result is out of range");
}

static rego_value operate(const jmespath_call *call, jmespath_operation operation, rego_value first,
                          rego_value second)
{
    static const char *const names[] = {"a number", "a quantity", "a duration"};
    amount operands[2];
    if (!read_amount(call, first, &operands[0]) || !read_amount(call, second, &operands[1]))
        return value_undefined();
    bool is_swapped = operation == OPERATION_MULTIPLY && operands[0].kind == AMOUNT_NUMBER;
    const amount *left = &operands[is_swapped], *right = &operands[!is_swapped];

    bool are_alike = left->kind == right->kind, scales = right->kind == AMOUNT_NUMBER;
    if (!(operation == OPERATION_MULTIPLY ? scales : are_alike || (operation == OPERATION_DIVIDE && scales)))
        return jmespath_fail(call, "it cannot combine %s with %s", names[left->kind], names[right->kind]);
    if (operation == OPERATION_MODULO && !(is_whole(call->arena, left) && is_whole(call->arena, right)))
        return jmespath_fail(call, "the operands must be whole");
    if ((operation == OPERATION_DIVIDE || operation == OPERATION_MODULO) && is_zero(right))
        return jmespath_fail(call, "the divisor is zero");
    return within_range(call, combine(call->arena, operation, left, right));
}

#define DEFINE_OPERATION(name, operation)                                          \
    static rego_value name(const jmespath_call *call, const rego_value *arguments) \
    {                                                                              \
        return operate(call, operation, arguments[0], arguments[1]);               \
    }

DEFINE_OPERATION(add, OPERATION_ADD)
DEFINE_OPERATION(subtract, OPERATION_SUBTRACT)
DEFINE_OPERATION(multiply, OPERATION_MULTIPLY)
DEFINE_OPERATION(divide, OPERATION_DIVIDE)
DEFINE_OPERATION(modulo, OPERATION_MODULO)

/* As in Kyverno, a lone item is given back unchecked, and each partial sum is read again from its text. */
static rego_value sum(const jmespath_call *call, const rego_value *arguments)
{
    if (!arguments[0].length)
        return jmespath_fail(call, "the array is empty");
    rego_value total = arguments[0].items[0];
    for (size_t i = 1; i < arguments[0].length && value_is_defined(total); i++) {
        budget_tick(1 + value_text(arguments[0].items[i]).length);
        total = operate(call, OPERATION_ADD, total, arguments[0].items[i]);
    }
    return total;
}

static rego_value average(const jmespath_call *call, const rego_value *arguments)
{
    if (!arguments[0].length)
        return value_null();
    rego_value total = sum(call, arguments);
    return value_is_defined(total)
               ? operate(call, OPERATION_DIVIDE, total, value_integer(arguments[0].length))
               : total;
}

static rego_value absolute(const jmespath_call *call, const rego_value *arguments)
{
    return value_compare(arguments[0], value_integer(0)) < 0
               ? operate(call, OPERATION_SUBTRACT, value_integer(0), arguments[0])
               : arguments[0];
}

/* Rounds to a multiple of 1 / `scale`. A number too large to be scaled has no such digits to lose. */
static rego_value round_with(const jmespath_call *call, rego_value number, double (*method)(double),
                             double scale)
{
    if (number_is_small(number) || jmespath_integer_of(call->arena, number))
        return number;
    double scaled = number_to_double(call->arena, number) * scale;
    return isfinite(scaled) ? jmespath_number_of_double(call->arena, method(scaled) / scale) : number;
}

static rego_value round_up(const jmespath_call *call, const rego_value *arguments)
{
    return round_with(call, arguments[0], ceil, 1);
}

static rego_value round_down(const jmespath_call *call, const rego_value *arguments)
{
    return round_with(call, arguments[0], floor, 1);
}

static rego_value round_to_places(const jmespath_call *call, const rego_value *arguments)
{
    int64_t places;
    if (!number_to_integer(arguments[1], &places) || places < 0)
        return jmespath_fail(call, "the number of places must be whole, and not negative");
    return round_with(call, arguments[0], round, pow(10, (double)places));
}

#define AMOUNT (TAKES_NUMBER | TAKES_STRING)

const jmespath_function jmespath_arithmetic[] = {
    {"abs", absolute, {TAKES_NUMBER}, 0, READS_WHOLE},
    {"avg", average, {TAKES_NUMBERS}, 0, READS_WHOLE},
    {"ceil", round_up, {TAKES_NUMBER}, 0, READS_WHOLE},
    {"floor", round_down, {TAKES_NUMBER}, 0, READS_WHOLE},

    /* Kyverno's. Its sum replaces the standard one. */
    {"add", add, {AMOUNT, AMOUNT}, 0, READS_WHOLE},
    {"divide", divide, {AMOUNT, AMOUNT}, 0, READS_WHOLE},
    {"modulo", modulo, {AMOUNT, AMOUNT}, 0, READS_WHOLE},
    {"multiply", multiply, {AMOUNT, AMOUNT}, 0, READS_WHOLE},
    {"round", round_to_places, {TAKES_NUMBER, TAKES_NUMBER}, 0, READS_WHOLE},
    {"subtract", subtract, {AMOUNT, AMOUNT}, 0, READS_WHOLE},
    {"sum", sum, {TAKES_ARRAY}, 0, READS_WHOLE},
    {0},
};
