/* Carrying the marks of secret values through builtins. */
#include "rego/vm/machine.h"

static bool has_secret_operand(const machine *vm, const rego_builtin *builtin, const rego_value *operands)
{
    for (size_t i = 0; i < builtin->arity; i++)
        if (secrets_are_in(vm->request->secrets, operands[i]))
            return true;
    return false;
}

/* The builtin's result for the masked operands. Undefined if the masked operands do not suit it. */
static rego_value format_masked(const machine *vm, const rego_builtin *builtin, const rego_value *operands)
{
    rego_value masked[BUILTIN_ARITY_LIMIT];
    for (size_t i = 0; i < builtin->arity; i++)
        masked[i] = secrets_mask(vm->request->secrets, operands[i]);
    builtin_call call = {.arena = vm->arena};
    if (builtin->preparer)
        call.prepared = builtin->preparer->prepare(vm->arena, masked[builtin->preparer->operand]);
    return builtin->function(&call, masked);
}

rego_value machine_carry_secrets(machine *vm, const rego_builtin *builtin, const rego_value *operands,
                                 builtin_call *call, rego_value result)
{
    if (call->error_code && has_secret_operand(vm, builtin, operands))
        call->error_message = "failed on a secret value, so the cause is " SECRET_MASK;
    if (result.kind <= VALUE_BOOLEAN || (builtin->flags & BUILTIN_STRUCTURAL) ||
        !has_secret_operand(vm, builtin, operands))
        return result;
    rego_value shown =
        builtin->flags & BUILTIN_FORMATS ? format_masked(vm, builtin, operands) : value_undefined();
    return shown.kind == VALUE_STRING ? secrets_mark_partly(vm->request->secrets, result, value_text(shown))
                                      : secrets_mark(vm->arena, result, true);
}
