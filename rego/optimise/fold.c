/* Constant folding, by running the evaluator at compile time. Code that errs or runs long is left for run
 * time. */
#include "rego/optimise/draft.h"
#include "rego/vm/machine.h"

enum { MOST_OVERRUNS = 8, MOST_BYTES_KEPT = 32 << 20, TRIAL_LENGTH = 3 };

static const budget_limits run_limits = {.duration_ns = 50000000, .memory_bytes = 2 << 20};

typedef struct {
    machine vm;
    uint32_t start;
    rego_arena *keep;
    bool finished;
    rego_value value;
} trial;

static void release_arena(void *arena)
{
    arena_free(arena);
}

folder folder_start(rego_program *draft, rego_arena *arena)
{
    rego_arena *run_arena = ARENA_NEW(arena, rego_arena);
    *arena_defer(arena, release_arena) = run_arena;
    return (folder){.draft = draft, .arena = arena, .run_arena = run_arena};
}

static void run_trial(void *context)
{
    trial *t = context;
    t->value = value_copy(t->keep, machine_run(&t->vm, t->start));
    t->finished = true;
}

static bool try_running(folder *f, uint32_t start, rego_value *value)
{
    if (f->overruns >= MOST_OVERRUNS || f->bytes_kept >= MOST_BYTES_KEPT)
        return false;
    if (!f->draft->operations)
        f->draft->operations = operations_allocate(f->draft, f->arena, f->draft->code.count + TRIAL_LENGTH);
    rego_request request = {.strict_builtin_errors = true};
    environment outermost;
    trial t;
    t.start = start;
    t.keep = f->arena;
    t.finished = false;
    machine_start(&t.vm, f->draft, f->run_arena, &request, f->registers, &outermost);
    t.vm.linked = (operation_vector){0};
    arena_mark before = arena_save(f->arena);
    f->overruns += budget_run(run_limits, run_trial, &t) != BUDGET_OK;
    /* The draft changes between runs. */
    VECTOR_EACH(linked, &t.vm.linked)
        (*linked)->handler = RUN_UNLINKED;
    arena_reset(f->run_arena);
    if (!t.finished) {
        arena_rewind(f->arena, before);
        return false;
    }
    if (f->arena->chunk != before.chunk)
        f->bytes_kept += run_limits.memory_bytes / 8;
    *value = t.value;
    return true;
}

fold_outcome fold_instruction(folder *f, uint32_t at, rego_value *result)
{
    /* A copy runs past the end of the code, followed by a return for each way that it can go. */
    rego_program *draft = f->draft;
    uint32_t end = (uint32_t)draft->code.count;
    VECTOR_RESERVE(f->arena, &draft->code, (size_t)end + TRIAL_LENGTH);
    instruction *copy = &draft->code.items[end];
    copy[0] = draft->code.items[at];
    copy[0].otherwise = end + 2;
    copy[1] = (instruction){.op = OP_RETURN_VALUE,
                            .left = instruction_is(copy, OP_WRITES) ? copy->result : copy->left};
    copy[2] = (instruction){.op = OP_RETURN};
    if (!try_running(f, end, result))
        return FOLD_GAVE_UP;
    return value_is_defined(*result) ? FOLD_HELD : FOLD_FAILED;
}

fold_outcome fold_comprehension(folder *f, uint32_t open, uint32_t close, rego_value *result)
{
    instruction *after = &f->draft->code.items[close + 1];
    instruction displaced = *after;
    *after = (instruction){.op = OP_RETURN_VALUE, .left = after[-1].result};
    bool finished = try_running(f, open, result);
    *after = displaced;
    return finished ? FOLD_HELD : FOLD_GAVE_UP;
}
