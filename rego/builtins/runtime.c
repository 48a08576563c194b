/* Builtins about the evaluator itself, and whoever runs it. */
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

/* A mistaken request ends the evaluation: were it only undefined, the rule would pass with nobody asked. */
static rego_value builtin_external_data(builtin_call *call, const rego_value *operands)
{
    rego_value provider = value_field(operands[0], "provider"), keys = value_field(operands[0], "keys");
    bool is_well_formed =
        provider.kind == VALUE_STRING && (keys.kind == VALUE_ARRAY || keys.kind == VALUE_SET);
    for (size_t i = 0; is_well_formed && i < keys.length; i++)
        is_well_formed = keys.items[i].kind == VALUE_STRING;
    if (!is_well_formed)
        return builtin_cancel(
            call, "its operand needs a `provider`, which is a string, and `keys`, which are strings");
    if (!call->outside)
        return builtin_cancel(
            call, "no Provider can be asked here: replace the call, as in `with external_data as answer`");
    return call->outside->ask(call->outside->context, value_text(provider),
                              value_array(keys.items, keys.length));
}

static const rego_builtin rows[] = {
    {"external_data",
     1,
     {T_OBJECT},
     T_OBJECT,
     BUILTIN_VARIES | BUILTIN_ASKS | BUILTIN_CHECKS_OPERANDS,
     builtin_external_data,
     NULL},
    {"opa.runtime", 0, {0}, T_OBJECT, BUILTIN_PURE, builtin_runtime, NULL},
    {"trace", 1, {T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_trace, NULL},
};

const builtin_family runtime_builtins = BUILTIN_FAMILY("Runtime", rows);
