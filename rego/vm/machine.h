/* rego/vm/machine.h: the state of one evaluation. All of it lives in the request's arena or on the stack. */
#ifndef REGO_VM_MACHINE_H
#define REGO_VM_MACHINE_H
#include "rego/vm/bytecode.h"

enum { RECENT_CALL_COUNT = 64, RECENT_CALL_ARITY = 4 };

#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

/* A register may also hold one of the machine's own pointers, under this kind. */
enum { VALUE_HANDLE = VALUE_SET + 1 };

static inline rego_value handle_of(const void *pointer)
{
    return (rego_value){.kind = VALUE_HANDLE, .bytes = pointer};
}

static inline void *handle_pointer(rego_value handle)
{
    return (void *)handle.bytes;
}

/* One modifier of a `with`, and those in force before it. */
typedef struct replacement {
    const struct replacement *previous;
    const with_site *site;
    rego_value value;
} replacement;

typedef struct {
    bool known;
    rego_value value;
    rego_value object; /* For a NODE_OBJECT, once its rows have been assembled without a conflict. */
} rule_memory;

/* The input and data that rules see. Each `with` makes a new environment, whose memos are empty. */
typedef struct environment {
    struct environment *outer;
    rego_value input;
    rego_value data;
    const replacement *hidden_rules;
    const replacement *replaced_functions;
    rule_memory *rules; /* By function; made on first use. */
} environment;

typedef struct {
    const program_function *function;
    const environment *environment;
    rego_value arguments[RECENT_CALL_ARITY];
    rego_value result;
} recent_call;

typedef struct {
    const rego_program *program;
    const rego_request *request;
    rego_arena *arena;
    rego_value *registers;
    environment *environment;
    unsigned call_depth;
    const instruction *at; /* The last loop or call, to blame for a spent budget. */
    rego_result result;
    const rego_builtin *last_failed; /* Set once the result counts a failed call. */
    rego_table builtin_memory; /* Patterns prepared while running, and the results of varying builtins. */
    uint64_t recent_calls_used;
    recent_call recent_calls[RECENT_CALL_COUNT];
} machine;

/* `registers` must start with the program's constants. `outermost` is filled in, and must outlive the run. */
void machine_start(machine *vm, const rego_program *program, rego_arena *arena, const rego_request *request,
                   rego_value *registers, environment *outermost);

/* Runs a function of no arguments, and then `finish` (if not NULL) on its value, under the request's
 * limits. */
rego_result machine_evaluate(const rego_program *program, size_t function, rego_arena *arena,
                             const rego_request *request,
                             rego_value (*finish)(rego_arena *arena, rego_value value));

/* Runs until a RETURN. Like everything below, it must be called inside budget_run(). */
rego_value machine_run(machine *vm, const instruction *start);

/* Records the error in the result, and leaves the budget_run(). */
_Noreturn void machine_fail(machine *vm, const instruction *at, const char *code, const char *message);

rego_value machine_call(machine *vm, const program_function *function, const rego_value *arguments);
rule_memory *machine_rule(machine *vm, uint32_t function);

/* Takes the arguments from the function's parameters. */
rego_value machine_run_or_recall(machine *vm, const program_function *function);

/* Copies out the operands of an instruction that lists them. */
static inline void machine_gather(const machine *vm, const instruction *at, rego_value *operands)
{
    for (uint32_t i = 0; i < at->right; i++)
        operands[i] = vm->registers[vm->program->operands.items[at->left + i]];
}

/* collections.c */
rego_value machine_make(machine *vm, const instruction *at);
void machine_collect(machine *vm, const instruction *at);
rego_value machine_close(machine *vm, const instruction *at);

/* builtins.c */
enum { BUILTIN_BYTES_PER_STEP = 16 };

/* Counts a failure that only makes a call undefined, and returns that. */
rego_value machine_note_failure(machine *vm, const instruction *at, const rego_builtin *builtin);

/* Unless the request is strict, an error only makes the call undefined, which this returns. */
rego_value machine_builtin_error(machine *vm, const instruction *at, const rego_builtin *builtin,
                                 const builtin_call *call);
rego_value machine_builtin(machine *vm, const instruction *at, const builtin_site *site,
                           const rego_value *operands);

/* secrets.c: marks the result of a call that had a secret operand, and hides its error. */
rego_value machine_carry_secrets(machine *vm, const rego_builtin *builtin, const rego_value *operands,
                                 builtin_call *call, rego_value result);

/* documents.c */
rego_value machine_stored(machine *vm, rego_value collection, rego_value key);

/* The node is a NODE_OBJECT with no children. */
rego_value machine_steps(machine *vm, const rule_node *node, rego_value keys);

/* Each takes a cursor or a plain value. */
rego_value machine_step(machine *vm, rego_value from, rego_value key);
rego_value machine_keys(machine *vm, rego_value of);
rego_value machine_document(machine *vm, rego_value of);

/* shared.c: machine_run_or_recall(), for a function with a fingerprint whose argument is a short string. */
enum { SHARED_ARGUMENT_BYTES = 32 };
rego_value machine_share_call(machine *vm, const program_function *function);

/* joins.c */
rego_value machine_narrow(machine *vm, const instruction *at);

/* with.c */
environment *machine_with(machine *vm, const instruction *at);
rego_value machine_replaceable(machine *vm, const instruction *at);

/* observe.c */
void machine_print(machine *vm, const instruction *at);
void machine_trace(machine *vm, const instruction *at);
void machine_report(machine *vm, const instruction *at, rego_event event);
#endif
