/* Memos of results: those of an evaluation's recent calls, and those that the evaluations of one input share,
 * such as its containers, or the bytes that several templates read "256Mi" as.
 *
 * An evaluation's memory may be gone by the next, so a shared result must point at none of it. */
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { SHARED_CALL_COUNT = 64, SHARED_ITEM_COUNT = 128, SHARED_STRING_BYTES = 16, PAGE_BYTES = 4096 };

/* Recent calls. Policies ask the same thing of the same container in rule after rule. Arguments are compared
 * by identity, which costs next to nothing, and is sound because nothing is freed during an evaluation. */

/* It uses no part of an address that differs from run to run, so that a build's training is repeatable. */
static uint64_t hash_identity(const rego_value *value)
{
    if (value->kind == VALUE_STRING || value->is_literal)
        return value->length ? value->length << 8 ^ (unsigned char)value->bytes[value->length - 1] : 0;
    return (uint64_t)value->integer % PAGE_BYTES;
}

static size_t recent_slot(const machine *vm, const program_function *function)
{
    const rego_value *arguments = &vm->registers[function->parameters];
    uint64_t hash = function->start;
    for (uint32_t i = 0; i < function->arity; i++)
        hash = (hash ^ hash_identity(&arguments[i])) * HASH_MULTIPLIER;
    return (hash >> 40) % RECENT_CALL_COUNT;
}

const rego_value *machine_recall_call(machine *vm, const program_function *function)
{
    if (!vm->recent_calls_used)
        return NULL;
    size_t slot = recent_slot(vm, function);
    const rego_value *arguments = &vm->registers[function->parameters];
    const recent_call *recent = &vm->recent_calls[slot];
    if (!(vm->recent_calls_used >> slot & 1) || recent->function != function ||
        recent->environment != vm->environment)
        return NULL;
    for (uint32_t i = 0; i < function->arity; i++)
        if (!value_identical(recent->arguments[i], arguments[i]))
            return NULL;
    return &recent->result;
}

static void keep_recent(machine *vm, const program_function *function, const rego_value *result)
{
    size_t slot = recent_slot(vm, function);
    recent_call *recent = &vm->recent_calls[slot];
    vm->recent_calls_used |= (uint64_t)1 << slot;
    recent->function = function;
    recent->environment = vm->environment;
    recent->result = *result;
    for (uint32_t i = 0; i < function->arity; i++)
        recent->arguments[i] = vm->registers[function->parameters + i];
}

/* Shared calls. */

typedef struct {
    function_fingerprint function;
    shared_argument argument;
    rego_value result;
    const rego_builtin *failed; /* One that failed on the way, or NULL. */
} shared_call;

struct rego_shared_calls {
    uint64_t used; /* A bit for each of the calls. */
    size_t item_count;
    rego_value root; /* The member of `input` that the paths are in. */
    path_memo paths;
    shared_call calls[SHARED_CALL_COUNT];
    rego_value items[SHARED_ITEM_COUNT]; /* Of the collections that rules gave. */
};

rego_shared_calls *rego_shared_calls_new(rego_arena *arena)
{
    rego_shared_calls *shared = ARENA_ARRAY(arena, rego_shared_calls, 1);
    shared->used = shared->item_count = 0;
    shared->root = value_undefined();
    return shared;
}

/* The two ends of a short string overlap, and so hold all of it. */
static shared_argument argument_of_string(const char *bytes, size_t length)
{
    if (length >= 8)
        return (shared_argument){length, bytes_load(bytes, 8), bytes_load(bytes + length - 8, 8)};
    if (length >= 4)
        return (shared_argument){length, bytes_load(bytes, 4), bytes_load(bytes + length - 4, 4)};
    if (!length)
        return (shared_argument){0};
    return (shared_argument){length, bytes_load(bytes, 1) << 8 | bytes_load(bytes + length / 2, 1),
                             bytes_load(bytes + length - 1, 1)};
}

static const rego_value *recall_shared(machine *vm, const program_function *function, call_memo *memo,
                                       shared_argument argument, uint64_t argument_hash)
{
    const rego_shared_calls *shared = vm->shared;
    size_t slot =
        (((function->fingerprint.first ^ argument_hash) * HASH_MULTIPLIER) >> 40) % SHARED_CALL_COUNT;
    const shared_call *call = &shared->calls[slot];
    if ((shared->used >> slot & 1) && call->function.first == function->fingerprint.first &&
        call->function.second == function->fingerprint.second && call->argument.length == argument.length &&
        call->argument.first == argument.first && call->argument.last == argument.last) {
        if (UNLIKELY(call->failed))
            (void)machine_note_failure(vm, &vm->program->code.items[function->start], call->failed);
        return &call->result;
    }
    memo->is_shared = true;
    memo->shared_slot = (uint8_t)slot;
    memo->argument = argument;
    memo->failed_call_count = vm->result.failed_call_count;
    return NULL;
}

static void keep_shared(machine *vm, const program_function *function, const call_memo *memo,
                        rego_value result)
{
    rego_shared_calls *shared = vm->shared;
    shared->used |= (uint64_t)1 << memo->shared_slot;
    shared->calls[memo->shared_slot] =
        (shared_call){function->fingerprint, memo->argument, result,
                      vm->result.failed_call_count > memo->failed_call_count ? vm->last_failed : NULL};
}

/* Paths. Their values are parts of the input. */

/* NULL unless there is one, and it is an object, whose members can then stand for it. */
static const rego_value *member_of_input(const machine *vm, field_name name)
{
    const rego_value *input = &vm->environment->input;
    const rego_value *member = fields_are_few(input) ? field_find(input, name) : NULL;
    return member && member->kind == VALUE_OBJECT ? member : NULL;
}

void machine_start_paths(machine *vm)
{
    rego_shared_calls *shared = vm->shared;
    const rego_value *root = shared ? member_of_input(vm, vm->program->path_root) : NULL;
    vm->paths = root ? &shared->paths : ARENA_ARRAY(vm->arena, path_memo, 1);
    if (root && value_identical(*root, shared->root))
        return;
    if (root)
        shared->root = *root;
    memset(vm->paths->paths, 0, sizeof vm->paths->paths);
}

const rego_value *machine_follow_path(machine *vm, const input_path *path)
{
    path_memo *memo = vm->paths;
    if (memo->paths[path->slot] != path) {
        const rego_value *outer =
            path->parent ? machine_follow_path(vm, path->parent) : &vm->environment->input;
        field_get(outer, path->name, &memo->values[path->slot]);
        memo->paths[path->slot] = path;
    }
    return &memo->values[path->slot];
}

/* Functions. */

const rego_value *machine_recall_shared_call(machine *vm, const program_function *function,
                                             const rego_value *argument, call_memo *memo)
{
    memo->is_shared = false;
    if (!vm->shared || argument->kind != VALUE_STRING || argument->length > SHARED_STRING_BYTES)
        return NULL;
    shared_argument whole = argument_of_string(argument->bytes, argument->length);
    return recall_shared(vm, function, memo, whole, whole.first + whole.last * HASH_MULTIPLIER);
}

void machine_keep_call(machine *vm, const program_function *function, const call_memo *memo,
                       const rego_value *result)
{
    if (memo->is_shared && (result->kind < VALUE_NUMBER || number_is_small(*result)))
        keep_shared(vm, function, memo, *result);
    else
        keep_recent(vm, function, result);
}

/* Rules. One that is shared has the member of `input` that it reads for its argument. */

static rule_memory *memory_of(machine *vm, const program_function *rule)
{
    return machine_rule_memory(vm, (uint32_t)(rule - vm->program->functions.items));
}

const rego_value *machine_recall_rule(machine *vm, const program_function *rule, call_memo *memo)
{
    const rule_memory *own = vm->environment->rules ? memory_of(vm, rule) : NULL;
    if (own && own->known)
        return &own->value;
    memo->is_shared = false;
    const rego_value *member = rule->is_shared && vm->shared ? member_of_input(vm, rule->input_key) : NULL;
    if (!member)
        return NULL;
    return recall_shared(vm, rule, memo, (shared_argument){member->length, (uintptr_t)member->members, 0}, 0);
}

void machine_keep_rule(machine *vm, const program_function *rule, const call_memo *memo,
                       const rego_value *result)
{
    rule_memory *memory = memory_of(vm, rule);
    memory->known = true;
    memory->value = *result;
    rego_shared_calls *shared = vm->shared;
    if (!memo->is_shared || vm->result.failed_call_count > memo->failed_call_count ||
        result->length > SHARED_ITEM_COUNT - shared->item_count)
        return;
    rego_value kept = *result, *items = shared->items + shared->item_count;
    for (size_t i = 0; i < kept.length; i++)
        items[i] = kept.items[i];
    shared->item_count += kept.length;
    kept.items = items;
    keep_shared(vm, rule, memo, kept);
}
