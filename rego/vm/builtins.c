/* Calling a builtin: checking its operands, preparing one of them, and dealing with its errors. */
#include "rego/value/render.h"
#include "rego/vm/machine.h"

/* The memo slot for a call of `owner` with these operands. */
static void **memory_slot(machine *vm, const void *owner, const rego_value *operands, size_t count)
{
    rego_buffer key = {.arena = vm->arena};
    buffer_append(&key, (rego_text){(const char *)&owner, sizeof owner});
    render_value(&key, value_array(operands, count));
    return table_slot(&vm->builtin_memory, buffer_text(&key));
}

static const void *prepared_operand(machine *vm, const builtin_site *site, const rego_value *operands)
{
    const builtin_preparer *preparer = site->builtin->preparer;
    const rego_value *operand = &operands[preparer->operand];
    if (site->foreseen && operand->kind == VALUE_STRING) {
        const void *foreseen = table_get(site->foreseen, value_text(*operand));
        if (foreseen)
            return foreseen;
    }
    void **slot = memory_slot(vm, preparer, operand, 1);
    if (!*slot)
        *slot = (void *)preparer->prepare(vm->arena, *operand);
    return *slot;
}

static rego_value call_varying(machine *vm, builtin_call *call, const rego_builtin *builtin,
                               const rego_value *operands)
{
    void **slot = memory_slot(vm, builtin, operands, builtin->arity);
    if (*slot)
        return *(const rego_value *)*slot;
    call->outside = vm->request->outside;
    rego_value result = builtin->function(call, operands);
    if (value_is_defined(result))
        *slot = arena_copy(vm->arena, &result, 1, sizeof result);
    return result;
}

static bool errors_matter(const machine *vm)
{
    return vm->request->strict_builtin_errors || vm->request->observer;
}

rego_value machine_note_failure(machine *vm, const instruction *at, const rego_builtin *builtin)
{
    vm->last_failed = builtin;
    if (!vm->result.failed_call_count++) {
        vm->result.failed_builtin = builtin->name;
        vm->result.failed_call = vm->program->spans.items[at - vm->program->code.items];
    }
    return value_undefined();
}

rego_value machine_builtin_error(machine *vm, const instruction *at, const rego_builtin *builtin,
                                 const builtin_call *call)
{
    bool is_fatal = vm->request->strict_builtin_errors || strcmp(call->error_code, EVAL_CANCEL_ERROR) == 0;
    if (!is_fatal && !errors_matter(vm))
        return machine_note_failure(vm, at, builtin);
    const char *message = arena_format(vm->arena, "%s: %s", builtin->name, call->error_message);
    if (is_fatal)
        machine_fail(vm, at, call->error_code, message);
    machine_report(vm, at, (rego_event){.kind = REGO_EVENT_BUILTIN_ERROR, .text = text_of(message)});
    return machine_note_failure(vm, at, builtin);
}

rego_value machine_builtin(machine *vm, const instruction *at, const builtin_site *site,
                           const rego_value *operands)
{
    const rego_builtin *builtin = site->builtin;
    builtin_call call = {.arena = vm->arena, .prepared = site->prepared};

    size_t size = 0;
    for (size_t i = 0; i < builtin->arity; i++) {
        size += operands[i].length;
        if (LIKELY(builtin->operands[i] >> operands[i].kind & 1) || builtin->flags & BUILTIN_CHECKS_OPERANDS)
            continue;
        if (!errors_matter(vm))
            return machine_note_failure(vm, at, builtin);
        (void)builtin_operand_error(&call, i, builtin->operands[i] & T_ANY, operands[i]);
        return machine_builtin_error(vm, at, builtin, &call);
    }
    machine_blame(vm, at);
    budget_tick(1 + size / BUILTIN_BYTES_PER_STEP);
    if (UNLIKELY(builtin->preparer && !call.prepared))
        call.prepared = prepared_operand(vm, site, operands);

    rego_value result = UNLIKELY(builtin->flags & BUILTIN_VARIES) ? call_varying(vm, &call, builtin, operands)
                                                                  : builtin->function(&call, operands);
    if (UNLIKELY(vm->request->secrets))
        result = machine_carry_secrets(vm, builtin, operands, &call, result);
    return UNLIKELY(call.error_code) ? machine_builtin_error(vm, at, builtin, &call) : result;
}
