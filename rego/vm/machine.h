/* rego/vm/machine.h: the state of one evaluation. All of it lives in the request's arena or on the stack. */
#ifndef REGO_VM_MACHINE_H
#define REGO_VM_MACHINE_H
#include "rego/vm/operation.h"

enum { RECENT_CALL_COUNT = 64, RECENT_CALL_ARITY = 4, FIRST_FRAME_COUNT = 16 };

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

/* All of a short string, or the identity of an object. */
typedef struct {
    uint64_t length, first, last;
} shared_argument;

typedef enum { KEEP_NOWHERE, KEEP_AS_CALL, KEEP_AS_RULE } result_keeper;

/* Where a result that was not found is to be kept. */
typedef struct {
    uint8_t keeper;
    bool is_shared; /* If not, the rest is not set. */
    uint8_t shared_slot;
    size_t failed_call_count;
    shared_argument argument;
} call_memo;

/* The values at paths of one `input`, by their slots. */
typedef struct {
    const input_path *paths[INPUT_PATH_SLOTS];
    rego_value values[INPUT_PATH_SLOTS];
} path_memo;

/* A function that is running. */
typedef struct {
    const vm_operation *call; /* NULL if it was started by machine_run(). */
    rego_value yielded;
    call_memo memo;
} call_frame;

typedef VECTOR(vm_operation *) operation_vector;

typedef struct {
    const rego_program *program;
    const rego_request *request;
    rego_arena *arena;
    rego_value *registers;
    environment *environment;
    rego_shared_calls *shared; /* NULL with secrets, since equal arguments may differ in their marks. */
    path_memo *paths;          /* Set only if the program has a PATH. */
    call_frame *frames;        /* By call depth. Any call may move them. */
    unsigned frame_count;
    unsigned call_depth;
    const vm_operation *at; /* The last loop or call, to blame for a spent budget. */
    rego_result result;
    const rego_builtin *last_failed; /* Set once the result counts a failed call. */
    rego_table builtin_memory; /* Patterns prepared while running, and the results of varying builtins. */
    operation_vector linked;   /* Only for a draft: the operations that this run has linked. */
    uint64_t recent_calls_used;
    call_frame first_frames[FIRST_FRAME_COUNT];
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

/* Runs from that instruction until a RETURN. Like everything below, it must be called inside budget_run(). */
rego_value machine_run(machine *vm, uint32_t start);

static inline void machine_blame(machine *vm, const instruction *at)
{
    vm->at = &vm->program->operations[at - vm->program->code.items];
}

/* Records the error in the result, and leaves the budget_run(). */
_Noreturn void machine_fail(machine *vm, const instruction *at, const char *code, const char *message);

rego_value machine_call(machine *vm, const program_function *function, const rego_value *arguments);

/* The first evaluates the rule, unless it is known. The second only finds its place. */
rule_memory *machine_rule(machine *vm, uint32_t function);

static inline rule_memory *machine_rule_memory(machine *vm, uint32_t function)
{
    environment *current = vm->environment;
    if (!current->rules)
        current->rules = ARENA_ZEROED(vm->arena, rule_memory, vm->program->functions.count);
    return &current->rules[function];
}

/* Copies out the operands of an instruction that lists them. */
static inline void machine_gather(const machine *vm, const instruction *at, rego_value *operands)
{
    const rego_value *registers = vm->registers;
    const register_id *listed = vm->program->operands.items;
    for (size_t i = 0, first = at->left, count = at->right; i < count; i++)
        operands[i] = registers[listed[first + i]];
}

/* collections.c. A collector is a handle that has the `items` and the `length` of an array, and in `depth`
 * the power of two that is its capacity, or 0 for none. */
rego_value machine_make(machine *vm, const instruction *at);
void machine_make_room(machine *vm, const instruction *at);
rego_value machine_close(machine *vm, const instruction *at);

/* The set of the keys of an object's members that are not false. */
rego_value machine_true_keys(machine *vm, const rego_value *object);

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

/* memo.c. To recall gives the result, or NULL after filling in `memo`, with which to keep it once it is
 * known. A function is looked for among the shared calls, if it is shared, and then among the recent ones,
 * for which its arguments must be in its parameters. */
const rego_value *machine_recall_shared_call(machine *vm, const program_function *function,
                                             const rego_value *argument, call_memo *memo);
const rego_value *machine_recall_call(machine *vm, const program_function *function);
void machine_keep_call(machine *vm, const program_function *function, const call_memo *memo,
                       const rego_value *result);
const rego_value *machine_recall_rule(machine *vm, const program_function *rule, call_memo *memo);
void machine_keep_rule(machine *vm, const program_function *rule, const call_memo *memo,
                       const rego_value *result);

/* The first sets `paths`. The second gives the value at one, and puts it there. */
void machine_start_paths(machine *vm);
const rego_value *machine_follow_path(machine *vm, const input_path *path);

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
