/* Optional values. The evaluator itself has .or(), .orValue() and the syntax with "?". */
#include "engine/cel/library.h"
#include "engine/cel/write.h"

static rego_value some(const cel_call *call, const rego_value *operands)
{
    return cel_some(call->arena, operands[0]);
}

static rego_value none(const cel_call *call, const rego_value *operands)
{
    (void)call, (void)operands;
    return cel_none();
}

static bool is_zero(rego_value value)
{
    const cel_timestamp *timestamp = cel_unbox(value);
    switch (value.kind) {
    case CEL_STRING:
    case CEL_BYTES:
    case CEL_LIST:
    case CEL_MAP:
        return !value.length;
    case CEL_DOUBLE:
        return cel_as_double(value) == 0;
    case CEL_TIMESTAMP:
        return timestamp->instant.seconds == FIRST_SECOND && !timestamp->instant.nanoseconds;
    default:
        return value.kind == CEL_NULL || (value.kind < CEL_TYPE && !value.integer);
    }
}

static rego_value unless_zero(const cel_call *call, const rego_value *operands)
{
    return is_zero(operands[0]) ? cel_none() : some(call, operands);
}

static rego_value has_value(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(operands[0].length);
}

static rego_value value_of(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return operands[0].length ? operands[0].items[0] : CEL_FAULT("optional.none() dereference");
}

static rego_value first(const cel_call *call, const rego_value *operands)
{
    return operands[0].length ? cel_some(call->arena, cel_item(operands[0], 0)) : cel_none();
}

static rego_value last(const cel_call *call, const rego_value *operands)
{
    return operands[0].length ? cel_some(call->arena, cel_item(operands[0], operands[0].length - 1))
                              : cel_none();
}

static rego_value unwrap(const cel_call *call, const rego_value *operands)
{
    value_vector values = {0};
    budget_tick(operands[0].length);
    for (size_t i = 0; i < operands[0].length; i++) {
        rego_value item = cel_item(operands[0], i);
        if (item.kind != CEL_OPTIONAL)
            return cel_error(call->arena, "value %s is not optional", cel_show(call->arena, item));
        if (item.length)
            VECTOR_PUSH(call->arena, &values, item.items[0]);
    }
    return value_array(values.items, values.count);
}

#define OPTIONAL_A TYPE_OF(OPTIONAL, TYPE_A)
#define LIST_A TYPE_OF(LIST, TYPE_A)

const cel_overload library_optionals[] = {
    OVERLOAD("optional.of", some, NULL, CALL_STRUCTURAL, OPTIONAL_A, TYPE_A),
    OVERLOAD("optional.ofNonZeroValue", unless_zero, NULL, CALL_STRUCTURAL, OPTIONAL_A, TYPE_A),
    OVERLOAD("optional.none", none, NULL, 0, OPTIONAL_A, NULL),
    OVERLOAD("optional.unwrap", unwrap, NULL, CALL_STRUCTURAL, LIST_A, TYPE_OF(LIST, OPTIONAL_A)),
    METHOD("unwrapOpt", unwrap, NULL, CALL_STRUCTURAL, LIST_A, TYPE_OF(LIST, OPTIONAL_A)),
    METHOD("hasValue", has_value, NULL, 0, TYPE(BOOL), OPTIONAL_A),
    METHOD("value", value_of, NULL, CALL_STRUCTURAL, TYPE_A, OPTIONAL_A),
    METHOD("first", first, NULL, CALL_STRUCTURAL, OPTIONAL_A, LIST_A),
    METHOD("last", last, NULL, CALL_STRUCTURAL, OPTIONAL_A, LIST_A),
    {0},
};
