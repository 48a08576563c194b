/* Builtins about the evaluator itself. */
#include "rego/builtins/builtin.h"

/* Empty, so that a policy cannot read the process's environment. */
static rego_value builtin_runtime(builtin_call *call, const rego_value *operands)
{
    (void)call;
    (void)operands;
    return value_empty(VALUE_OBJECT);
}

/* The evaluator reports the note. */
static rego_value builtin_trace(builtin_call *call, const rego_value *operands)
{
    (void)call;
    (void)operands;
    return value_boolean(true);
}

static const rego_builtin rows[] = {
    {"opa.runtime", 0, {0}, T_OBJECT, BUILTIN_PURE, builtin_runtime, NULL},
    {"trace", 1, {T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_trace, NULL},
};

const builtin_family runtime_builtins = BUILTIN_FAMILY("Runtime", rows);
