/* Kubernetes' quantities. */
#include <math.h>

#include "engine/cel/library.h"
#include "engine/object/quantity.h"

typedef struct {
    cel_opaque opaque;
    kube_quantity quantity;
} boxed_quantity;

/* Parsing caps a binary spelling at 64 bits, so a larger amount is written in decimal. */
static rego_text spell(rego_arena *arena, kube_quantity quantity)
{
    if (quantity.format == QUANTITY_BINARY && fabs(quantity_to_double(arena, quantity)) >= (double)INT64_MAX)
        quantity.format = QUANTITY_DECIMAL;
    return value_text(quantity_write(arena, quantity));
}

/* One that is computed has an empty spelling. */
static rego_value box(rego_arena *arena, kube_quantity quantity, rego_text spelling)
{
    boxed_quantity boxed = {{big_integer_text(arena, quantity.billionths, 32),
                             spelling.length ? spelling : spell(arena, quantity), !spelling.length},
                            quantity};
    return cel_box(arena, CEL_QUANTITY, &boxed, sizeof boxed);
}

/* Of a quantity or an int. */
static kube_quantity unbox(const cel_call *call, rego_value value)
{
    return value.kind == CEL_INT ? quantity_of_integer(call->arena, value.integer)
                                 : ((const boxed_quantity *)cel_unbox(value))->quantity;
}

static rego_value parse(const cel_call *call, const rego_value *operands)
{
    kube_quantity quantity;
    const char *problem = quantity_parse(call->arena, cel_text(operands[0]), &quantity);
    return problem ? cel_error(call->arena, "%s", problem)
                   : box(call->arena, quantity, cel_text(operands[0]));
}

static rego_value is_quantity(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!quantity_parse(call->arena, cel_text(operands[0]), NULL));
}

static rego_value sign(const cel_call *call, const rego_value *operands)
{
    mpz_srcptr amount = unbox(call, operands[0]).billionths;
    return value_integer(mpz_sgn(amount));
}

static rego_value compare(const cel_call *call, const rego_value *operands)
{
    int order = mpz_cmp(unbox(call, operands[0]).billionths, unbox(call, operands[1]).billionths);
    return value_integer((order > 0) - (order < 0));
}

static rego_value is_less(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer < 0);
}

static rego_value is_greater(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer > 0);
}

static rego_value add(const cel_call *call, const rego_value *operands)
{
    return box(call->arena, quantity_add(call->arena, unbox(call, operands[0]), unbox(call, operands[1])),
               TEXT(""));
}

static rego_value subtract(const cel_call *call, const rego_value *operands)
{
    kube_quantity taken = quantity_negate(call->arena, unbox(call, operands[1]));
    return box(call->arena, quantity_add(call->arena, unbox(call, operands[0]), taken), TEXT(""));
}

static rego_value as_double(const cel_call *call, const rego_value *operands)
{
    return cel_double(quantity_to_double(call->arena, unbox(call, operands[0])));
}

static rego_value as_integer(const cel_call *call, const rego_value *operands)
{
    int64_t integer;
    return quantity_to_integer(call->arena, unbox(call, operands[0]), &integer)
               ? value_integer(integer)
               : CEL_FAULT("cannot convert value to integer");
}

static rego_value is_integer(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!cel_is_error(as_integer(call, operands)));
}

#define QUANTITY TYPE(QUANTITY)

const cel_overload library_quantity[] = {
    OVERLOAD("quantity", parse, price_read_first, 0, QUANTITY, TYPE(STRING)),
    OVERLOAD("isQuantity", is_quantity, price_read_first, 0, TYPE(BOOL), TYPE(STRING)),
    OVERLOAD("sign", sign, NULL, 0, TYPE(INT), QUANTITY),
    METHOD("compareTo", compare, NULL, 0, TYPE(INT), QUANTITY, QUANTITY),
    METHOD("isLessThan", is_less, NULL, 0, TYPE(BOOL), QUANTITY, QUANTITY),
    METHOD("isGreaterThan", is_greater, NULL, 0, TYPE(BOOL), QUANTITY, QUANTITY),
    METHOD("add", add, NULL, 0, QUANTITY, QUANTITY, QUANTITY),
    METHOD("add", add, NULL, 0, QUANTITY, QUANTITY, TYPE(INT)),
    METHOD("sub", subtract, NULL, 0, QUANTITY, QUANTITY, QUANTITY),
    METHOD("sub", subtract, NULL, 0, QUANTITY, QUANTITY, TYPE(INT)),
    METHOD("asApproximateFloat", as_double, NULL, 0, TYPE(DOUBLE), QUANTITY),
    METHOD("asInteger", as_integer, NULL, 0, TYPE(INT), QUANTITY),
    METHOD("isInteger", is_integer, NULL, 0, TYPE(BOOL), QUANTITY),
    {0},
};
