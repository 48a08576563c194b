/* Making and editing drafts. */
#include "rego/optimise/draft.h"

rego_program draft_of(const rego_program *program, rego_arena *scratch)
{
    /* The vectors claim no capacity, so the first growth of each moves it into scratch memory. */
    rego_program draft = *program;
    draft.arena = (rego_arena){0};
    VECTOR_RESERVE(scratch, &draft.code, draft.code.count);
    VECTOR_RESERVE(scratch, &draft.functions, draft.functions.count);
    VECTOR_RESERVE(scratch, &draft.constants, draft.register_count);
    while (draft.constants.count < draft.register_count)
        VECTOR_PUSH(scratch, &draft.constants, value_undefined());
    return draft;
}

register_id draft_add_register(rego_program *draft, rego_arena *arena, rego_value constant)
{
    VECTOR_PUSH(arena, &draft->constants, constant);
    return (register_id)draft->register_count++;
}

void draft_resolve_labels(rego_program *draft, const uint32_t *labels)
{
    VECTOR_EACH(at, &draft->code)
        at->otherwise = instruction_is(at, OP_FAILS) ? labels[at->otherwise] : 0;
}

void draft_find_writers(const rego_program *draft, uint32_t *writers)
{
    for (size_t i = 0; i < draft->register_count; i++)
        writers[i] = NO_WRITER;
    for (uint32_t i = 0; i < draft->code.count; i++) {
        const instruction *at = &draft->code.items[i];
        if (instruction_is(at, OP_WRITES))
            writers[at->result] = writers[at->result] == NO_WRITER ? i : MANY_WRITERS;
        if (at->op == OP_NEXT)
            writers[at->index] = i;
    }
}

uint32_t *draft_find_uses(const rego_program *draft, rego_arena *arena)
{
    uint32_t *used_until = ARENA_ZEROED(arena, uint32_t, draft->register_count);
    for (uint32_t i = 0; i < draft->code.count; i++)
        for (size_t j = 0; j < instruction_read_count(&draft->code.items[i]); j++)
            used_until[instruction_read(draft, &draft->code.items[i], j)] = i + 1;
    return used_until;
}

bool draft_may_share_work(const rego_program *draft)
{
    VECTOR_EACH(at, &draft->code)
        if (at->op == OP_PRINT || at->op == OP_ENTER)
            return false;
    return true;
}

register_id *draft_identity(const rego_program *draft, rego_arena *arena)
{
    register_id *renamed = ARENA_ARRAY(arena, register_id, draft->register_count);
    for (register_id i = 0; i < draft->register_count; i++)
        renamed[i] = i;
    return renamed;
}

void draft_rename(rego_program *draft, rego_arena *arena, instruction *at, const register_id *renamed)
{
    if (instruction_is(at, OP_LIST)) {
        uint32_t start = (uint32_t)draft->operands.count;
        for (size_t i = 0; i < at->right; i++)
            VECTOR_PUSH(arena, &draft->operands, renamed[instruction_read(draft, at, i)]);
        at->left = start;
    }
    if (instruction_is(at, OP_LEFT))
        at->left = renamed[at->left];
    if (instruction_is(at, OP_RIGHT))
        at->right = renamed[at->right];
    if (instruction_is(at, OP_WRITES))
        at->result = renamed[at->result];
    if (at->op == OP_NEXT)
        at->index = renamed[at->index];
}
