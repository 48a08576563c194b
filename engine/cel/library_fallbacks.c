/* .or() and .orValue(), as Kyverno has them. */
#include "engine/cel/library.h"

/* It is a plain function, so its default is evaluated even where it is not needed. */
static rego_value or_value(const cel_call *call, const rego_value *operands)
{
    (void)call;
    if (operands[0].kind != CEL_OPTIONAL)
        return operands[0];
    return operands[0].length ? operands[0].items[0] : operands[1];
}

#define OPTIONAL_A TYPE_OF(OPTIONAL, TYPE_A)

const cel_overload library_fallbacks[] = {
    {"or", .flags = CALL_METHOD, .result = OPTIONAL_A, .operands = {OPTIONAL_A, OPTIONAL_A},
     .becomes = NODE_CHECKED_FALLBACK},
    METHOD("orValue", or_value, NULL, CALL_UNGUARDED | CALL_STRUCTURAL, TYPE(DYN), TYPE(DYN), TYPE(DYN)),
    {0},
};
