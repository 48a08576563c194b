/* The operators, and size(). One function serves all of an operator's rows, since a dyn may be of any
 * kind. */
#include "engine/cel/library.h"

#define INT_OVERFLOW CEL_FAULT("integer overflow")
#define UINT_OVERFLOW CEL_FAULT("unsigned integer overflow")

/* `operation` is one of the compiler's checked ones. */
#define CHECKED(operation, left, right)                                                        \
    int64_t exact;                                                                             \
    uint64_t exact_unsigned;                                                                   \
    if ((left).kind == CEL_UINT)                                                               \
        return operation((uint64_t)(left).integer, (uint64_t)(right).integer, &exact_unsigned) \
                   ? UINT_OVERFLOW                                                             \
                   : cel_uint(exact_unsigned);                                                 \
    return operation((left).integer, (right).integer, &exact) ? INT_OVERFLOW : cel_scalar((left).kind, exact)

static rego_value add_integers(rego_value left, rego_value right)
{
    CHECKED(__builtin_add_overflow, left, right);
}

static rego_value subtract_integers(rego_value left, rego_value right)
{
    CHECKED(__builtin_sub_overflow, left, right);
}

static rego_value multiply_integers(rego_value left, rego_value right)
{
    CHECKED(__builtin_mul_overflow, left, right);
}

/* Of two strings, bytes or lists, whose elements are of that size. */
static rego_value concatenate(rego_arena *arena, rego_value left, rego_value right, size_t size)
{
    if (!left.length || !right.length)
        return left.length ? left : right;
    size_t length = (size_t)left.length + right.length;
    if (length > UINT32_MAX)
        budget_fail(BUDGET_MEMORY);
    budget_tick(length * size / VALUE_SHORT_STRING);
    char *joined = arena_allocate_array(arena, length, size);
    memcpy(joined, left.bytes, left.length * size);
    memcpy(joined + left.length * size, right.bytes, right.length * size);
    return (rego_value){.kind = left.kind,
                        .depth = left.depth > right.depth ? left.depth : right.depth,
                        .length = (uint32_t)length,
                        .bytes = joined};
}

static rego_value shift(rego_arena *arena, rego_value timestamp, int64_t nanoseconds, int sign)
{
    cel_timestamp moved = *(const cel_timestamp *)cel_unbox(timestamp);
    calendar_instant carried =
        calendar_from_nanoseconds(moved.instant.nanoseconds + sign * (nanoseconds % NANOSECONDS_PER_SECOND));
    moved.instant.seconds += sign * (nanoseconds / NANOSECONDS_PER_SECOND) + carried.seconds;
    moved.instant.nanoseconds = carried.nanoseconds;
    return timestamp_make(arena, moved);
}

static rego_value time_between(rego_value later_one, rego_value earlier_one)
{
    calendar_instant end = ((const cel_timestamp *)cel_unbox(later_one))->instant;
    calendar_instant start = ((const cel_timestamp *)cel_unbox(earlier_one))->instant;
    rego_value whole = multiply_integers(cel_scalar(CEL_DURATION, end.seconds - start.seconds),
                                         value_integer(NANOSECONDS_PER_SECOND));
    return cel_is_error(whole) ? whole
                               : add_integers(whole, value_integer(end.nanoseconds - start.nanoseconds));
}

rego_value operator_add(rego_arena *arena, rego_value left, rego_value right)
{
    if (left.kind == CEL_TIMESTAMP && right.kind == CEL_DURATION)
        return shift(arena, left, right.integer, 1);
    if (left.kind == CEL_DURATION && right.kind == CEL_TIMESTAMP)
        return shift(arena, right, left.integer, 1);
    switch (left.kind == right.kind ? left.kind : CEL_NULL) {
    case CEL_STRING:
    case CEL_BYTES:
        return concatenate(arena, left, right, 1);
    case CEL_LIST:
        return concatenate(arena, left, right, sizeof(rego_value));
    case CEL_INT:
    case CEL_UINT:
    case CEL_DURATION:
        return add_integers(left, right);
    case CEL_DOUBLE:
        return cel_double(cel_as_double(left) + cel_as_double(right));
    default:
        return value_undefined();
    }
}

static rego_value add(const cel_call *call, const rego_value *operands)
{
    rego_value sum = operator_add(call->arena, operands[0], operands[1]);
    return value_is_defined(sum) ? sum : library_refuse(call, operands);
}

static bool are_numbers_alike(const rego_value *operands)
{
    return operands[0].kind == operands[1].kind && cel_is_number(operands[0]);
}

static rego_value subtract(const cel_call *call, const rego_value *operands)
{
    rego_value left = operands[0], right = operands[1];
    if (left.kind == CEL_TIMESTAMP && right.kind == CEL_DURATION)
        return shift(call->arena, left, right.integer, -1);
    if (left.kind == CEL_TIMESTAMP && right.kind == CEL_TIMESTAMP)
        return time_between(left, right);
    if (!are_numbers_alike(operands) && (left.kind != CEL_DURATION || right.kind != CEL_DURATION))
        return library_refuse(call, operands);
    return left.kind == CEL_DOUBLE ? cel_double(cel_as_double(left) - cel_as_double(right))
                                   : subtract_integers(left, right);
}

static rego_value multiply(const cel_call *call, const rego_value *operands)
{
    if (!are_numbers_alike(operands))
        return library_refuse(call, operands);
    return operands[0].kind == CEL_DOUBLE
               ? cel_double(cel_as_double(operands[0]) * cel_as_double(operands[1]))
               : multiply_integers(operands[0], operands[1]);
}

static rego_value divide_integers(rego_value left, rego_value right, bool wants_remainder)
{
    if (!right.integer)
        return wants_remainder ? CEL_FAULT("modulus by zero") : CEL_FAULT("division by zero");
    uint64_t dividend = (uint64_t)left.integer, divisor = (uint64_t)right.integer;
    if (left.kind == CEL_UINT)
        return cel_uint(wants_remainder ? dividend % divisor : dividend / divisor);
    if (left.integer == INT64_MIN && right.integer == -1)
        return INT_OVERFLOW;
    return value_integer(wants_remainder ? left.integer % right.integer : left.integer / right.integer);
}

static rego_value divide(const cel_call *call, const rego_value *operands)
{
    if (!are_numbers_alike(operands))
        return library_refuse(call, operands);
    return operands[0].kind == CEL_DOUBLE
               ? cel_double(cel_as_double(operands[0]) / cel_as_double(operands[1]))
               : divide_integers(operands[0], operands[1], false);
}

static rego_value take_remainder(const cel_call *call, const rego_value *operands)
{
    return are_numbers_alike(operands) && operands[0].kind != CEL_DOUBLE
               ? divide_integers(operands[0], operands[1], true)
               : library_refuse(call, operands);
}

static rego_value negate(const cel_call *call, const rego_value *operands)
{
    rego_value number = operands[0];
    if (number.kind == CEL_DOUBLE)
        return cel_double(-cel_as_double(number));
    if (number.kind == CEL_INT || number.kind == CEL_DURATION)
        return subtract_integers(cel_scalar(number.kind, 0), number);
    return number.kind == CEL_BOOL ? CEL_NO_OVERLOAD : library_refuse(call, operands);
}

static rego_value order_is(const cel_call *call, const rego_value *operands, int lowest, int highest)
{
    if (!cel_is_ordered(operands[0]))
        return library_refuse(call, operands);
    rego_value order = cel_compare(operands[0], operands[1]);
    return cel_is_error(order) ? order : value_boolean(order.integer >= lowest && order.integer <= highest);
}

static rego_value is_less(const cel_call *call, const rego_value *operands)
{
    return order_is(call, operands, -1, -1);
}

static rego_value is_at_most(const cel_call *call, const rego_value *operands)
{
    return order_is(call, operands, -1, 0);
}

static rego_value is_at_least(const cel_call *call, const rego_value *operands)
{
    return order_is(call, operands, 0, 1);
}

static rego_value is_greater(const cel_call *call, const rego_value *operands)
{
    return order_is(call, operands, 1, 1);
}

static rego_value is_in(const cel_call *call, const rego_value *operands)
{
    (void)call;
    if (operands[1].kind == CEL_LIST)
        return value_boolean(list_contains(operands[1], operands[0]));
    return operands[1].kind == CEL_MAP ? value_boolean(value_is_defined(cel_find(operands[1], operands[0])))
                                       : CEL_NO_OVERLOAD;
}

static rego_value size(const cel_call *call, const rego_value *operands)
{
    cel_kind kind = operands[0].kind;
    return kind == CEL_LIST || kind == CEL_MAP || kind == CEL_STRING || kind == CEL_BYTES
               ? value_integer((int64_t)cel_size(operands[0]))
               : library_refuse(call, operands);
}

static uint64_t price_read_both(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(cel_size(operands[0]) + cel_size(operands[1]));
}

static uint64_t price_search_list(const rego_value *operands, rego_value result)
{
    (void)result;
    return cel_size(operands[1]);
}

#define LIST_A TYPE_OF(LIST, TYPE_A)
#define MAP_A_B TYPE_OF(MAP, TYPE_A, TYPE_B)
#define OPTIONAL(type) TYPE_OF(OPTIONAL, type)

/* For the checker alone: the evaluator knows these by their nodes. */
#define SYNTAX(name, kind, flags, result, ...)               \
    {                                                        \
        name, NULL, NULL, flags, result, {__VA_ARGS__}, kind \
    }

#define BINARY(name, function, result, left, right) \
    OVERLOAD(name, function, NULL, CALL_UNGUARDED, TYPE(result), TYPE(left), TYPE(right))
#define ARITHMETIC(name, function, kind) BINARY(name, function, kind, kind, kind)
#define SUM(price, type, ...) OVERLOAD("_+_", add, price, CALL_UNGUARDED | CALL_FORMATS, type, __VA_ARGS__)

#define ORDER_OF_NUMBER(name, function, kind)                                            \
    BINARY(name, function, BOOL, kind, INT), BINARY(name, function, BOOL, kind, DOUBLE), \
        BINARY(name, function, BOOL, kind, UINT)
#define ORDER_OF_TEXT(name, function, kind) \
    OVERLOAD(name, function, price_read_shorter, CALL_UNGUARDED, TYPE(BOOL), TYPE(kind), TYPE(kind))
#define ORDER(name, function)                                                           \
    BINARY(name, function, BOOL, BOOL, BOOL), ORDER_OF_NUMBER(name, function, INT),     \
        ORDER_OF_NUMBER(name, function, UINT), ORDER_OF_NUMBER(name, function, DOUBLE), \
        ORDER_OF_TEXT(name, function, STRING), ORDER_OF_TEXT(name, function, BYTES),    \
        BINARY(name, function, BOOL, TIMESTAMP, TIMESTAMP), BINARY(name, function, BOOL, DURATION, DURATION)

#define SIZE(type)                                                 \
    OVERLOAD("size", size, NULL, CALL_UNGUARDED, TYPE(INT), type), \
        METHOD("size", size, NULL, CALL_UNGUARDED, TYPE(INT), type)

const cel_overload library_operators[] = {
    SYNTAX("_?_:_", NODE_CHOICE, 0, TYPE_A, TYPE(BOOL), TYPE_A, TYPE_A),
    SYNTAX("!_", NODE_NOT, 0, TYPE(BOOL), TYPE(BOOL)),
    SYNTAX("_==_", NODE_EQUAL, 0, TYPE(BOOL), TYPE_A, TYPE_A),
    SYNTAX("_!=_", NODE_NOT_EQUAL, 0, TYPE(BOOL), TYPE_A, TYPE_A),
    SYNTAX("_[_]", NODE_PATH, 0, TYPE_A, LIST_A, TYPE(INT)),
    SYNTAX("_[_]", NODE_PATH, 0, TYPE_B, MAP_A_B, TYPE_A),
    SYNTAX("_[_]", NODE_PATH, 0, OPTIONAL(TYPE_A), OPTIONAL(LIST_A), TYPE(INT)),
    SYNTAX("_[_]", NODE_PATH, 0, OPTIONAL(TYPE_B), OPTIONAL(MAP_A_B), TYPE_A),
    SYNTAX("_[?_]", NODE_PATH, 0, OPTIONAL(TYPE_A), LIST_A, TYPE(INT)),
    SYNTAX("_[?_]", NODE_PATH, 0, OPTIONAL(TYPE_A), OPTIONAL(LIST_A), TYPE(INT)),
    SYNTAX("_[?_]", NODE_PATH, 0, OPTIONAL(TYPE_B), MAP_A_B, TYPE_A),
    SYNTAX("_[?_]", NODE_PATH, 0, OPTIONAL(TYPE_B), OPTIONAL(MAP_A_B), TYPE_A),
    SYNTAX("or", NODE_FALLBACK, CALL_METHOD, OPTIONAL(TYPE_A), OPTIONAL(TYPE_A), OPTIONAL(TYPE_A)),
    SYNTAX("orValue", NODE_FALLBACK_VALUE, CALL_METHOD, TYPE_A, OPTIONAL(TYPE_A), TYPE_A),

    SUM(price_read_both, TYPE(BYTES), TYPE(BYTES), TYPE(BYTES)),
    SUM(NULL, TYPE(DOUBLE), TYPE(DOUBLE), TYPE(DOUBLE)),
    SUM(NULL, TYPE(DURATION), TYPE(DURATION), TYPE(DURATION)),
    SUM(NULL, TYPE(TIMESTAMP), TYPE(DURATION), TYPE(TIMESTAMP)),
    SUM(NULL, TYPE(TIMESTAMP), TYPE(TIMESTAMP), TYPE(DURATION)),
    SUM(NULL, TYPE(INT), TYPE(INT), TYPE(INT)),
    SUM(NULL, LIST_A, LIST_A, LIST_A),
    SUM(price_read_both, TYPE(STRING), TYPE(STRING), TYPE(STRING)),
    SUM(NULL, TYPE(UINT), TYPE(UINT), TYPE(UINT)),
    ARITHMETIC("_-_", subtract, DOUBLE),
    ARITHMETIC("_-_", subtract, DURATION),
    ARITHMETIC("_-_", subtract, INT),
    BINARY("_-_", subtract, TIMESTAMP, TIMESTAMP, DURATION),
    BINARY("_-_", subtract, DURATION, TIMESTAMP, TIMESTAMP),
    ARITHMETIC("_-_", subtract, UINT),
    ARITHMETIC("_*_", multiply, DOUBLE),
    ARITHMETIC("_*_", multiply, INT),
    ARITHMETIC("_*_", multiply, UINT),
    ARITHMETIC("_/_", divide, DOUBLE),
    ARITHMETIC("_/_", divide, INT),
    ARITHMETIC("_/_", divide, UINT),
    ARITHMETIC("_%_", take_remainder, INT),
    ARITHMETIC("_%_", take_remainder, UINT),
    OVERLOAD("-_", negate, NULL, CALL_UNGUARDED, TYPE(DOUBLE), TYPE(DOUBLE)),
    OVERLOAD("-_", negate, NULL, CALL_UNGUARDED, TYPE(INT), TYPE(INT)),

    ORDER("_<_", is_less),
    ORDER("_<=_", is_at_most),
    ORDER("_>_", is_greater),
    ORDER("_>=_", is_at_least),
    OVERLOAD("@in", is_in, price_search_list, CALL_UNGUARDED, TYPE(BOOL), TYPE_A, LIST_A),
    OVERLOAD("@in", is_in, NULL, CALL_UNGUARDED, TYPE(BOOL), TYPE_A, MAP_A_B),
    SIZE(TYPE(BYTES)),
    SIZE(LIST_A),
    SIZE(MAP_A_B),
    SIZE(TYPE(STRING)),
    {0},
};
