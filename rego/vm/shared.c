/* Results that the evaluations of one input share, such as the bytes that several templates read "256Mi" as.
 *
 * An evaluation's memory may be gone by the next, so the argument is copied, and a result is kept only if it
 * points at nothing. */
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { SHARED_CALL_COUNT = 64 };

typedef struct {
    const function_fingerprint *function;
    rego_value result;
    const rego_builtin *failed; /* One that failed on the way, or NULL. */
    size_t length;
    char argument[SHARED_ARGUMENT_BYTES];
} shared_call;

struct rego_shared_calls {
    uint64_t used; /* A bit for each. */
    shared_call calls[SHARED_CALL_COUNT];
};

rego_shared_calls *rego_shared_calls_new(rego_arena *arena)
{
    rego_shared_calls *shared = ARENA_ARRAY(arena, rego_shared_calls, 1);
    shared->used = 0;
    return shared;
}

static bool is_same_call(const shared_call *call, const function_fingerprint *function, rego_text argument)
{
    return text_equal((rego_text){call->argument, call->length}, argument) &&
           (call->function == function || text_equal(call->function->text, function->text));
}

rego_value machine_share_call(machine *vm, const program_function *function)
{
    if (vm->request->secrets) /* Equal arguments may differ in their marks. */
        return machine_run_or_recall(vm, function);
    rego_text text = value_text(vm->registers[function->parameters]);
    uint64_t hash = function->fingerprint->hash;
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ (unsigned char)text.bytes[i]) * HASH_MULTIPLIER;
    size_t slot = (hash >> 40) % SHARED_CALL_COUNT;
    rego_shared_calls *shared = vm->request->shared;
    shared_call *call = &shared->calls[slot];
    if ((shared->used >> slot & 1) && is_same_call(call, function->fingerprint, text)) {
        if (UNLIKELY(call->failed))
            (void)machine_note_failure(vm, &vm->program->code.items[function->start], call->failed);
        return call->result;
    }

    size_t failures_before = vm->result.failed_call_count;
    rego_value result = machine_run_or_recall(vm, function);
    if (result.kind < VALUE_NUMBER || number_is_small(result)) {
        call->failed = vm->result.failed_call_count > failures_before ? vm->last_failed : NULL;
        shared->used |= (uint64_t)1 << slot;
        call->function = function->fingerprint;
        call->result = result;
        call->length = text.length;
        memcpy(call->argument, text.bytes, text.length);
    }
    return result;
}
