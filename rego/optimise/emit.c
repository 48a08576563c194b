/* From a draft to a finished program, which has no gaps, and its constants first. */
#include "rego/base/table.h"
#include "rego/optimise/draft.h"
#include "rego/value/sharing.h"

#define UNASSIGNED UINT32_MAX

typedef struct {
    const rego_program *draft;
    rego_program *program;
    register_id *registers; /* The new number of each of the draft's. */
} packer;

/* Equal strings share a register, since every evaluation starts by copying the constants. */
static void pack_constants(packer *p, rego_arena *scratch)
{
    const rego_program *draft = p->draft;
    rego_table strings = {.arena = scratch};
    value_vector constants = {0};
    VECTOR_EACH(at, &draft->code) {
        for (size_t i = 0; i < instruction_read_count(at); i++) {
            register_id id = instruction_read(draft, at, i);
            if (!draft_is_constant(draft, id) || p->registers[id] != UNASSIGNED)
                continue;
            rego_value value = draft->constants.items[id];
            void **twin = value.kind == VALUE_STRING ? table_slot(&strings, value_text(value)) : NULL;
            if (twin && *twin) {
                p->registers[id] = *(register_id *)*twin;
                continue;
            }
            if (twin)
                *twin = &p->registers[id];
            p->registers[id] = (register_id)constants.count;
            VECTOR_PUSH(scratch, &constants, value_copy_sharing(&p->program->arena, value));
        }
    }
    p->program->constants.items =
        arena_copy(&p->program->arena, constants.items, constants.count, sizeof(rego_value));
    p->program->constants.count = p->program->register_count = constants.count;
}

static register_id renumber(packer *p, register_id id)
{
    if (p->registers[id] == UNASSIGNED)
        p->registers[id] = (register_id)p->program->register_count++;
    return p->registers[id];
}

static instruction pack_instruction(packer *p, instruction at, const uint32_t *positions)
{
    rego_program *program = p->program;
    if (instruction_is(&at, OP_LIST)) {
        for (size_t i = 0; i < at.right; i++)
            program->operands.items[program->operands.count + i] =
                renumber(p, instruction_read(p->draft, &at, i));
        at.left = (uint32_t)program->operands.count;
        program->operands.count += at.right;
    }
    if (instruction_is(&at, OP_LEFT))
        at.left = renumber(p, at.left);
    if (instruction_is(&at, OP_RIGHT))
        at.right = renumber(p, at.right);
    if (instruction_is(&at, OP_WRITES))
        at.result = renumber(p, at.result);
    if (at.op == OP_NEXT)
        at.index = renumber(p, at.index);
    at.otherwise = instruction_is(&at, OP_FAILS) ? positions[at.otherwise] : 0;

    const rego_builtin *builtin = at.op == OP_REPLACEABLE ? at.callee->builtin : NULL;
    builtin = at.op == OP_BUILTIN ? at.site->builtin : builtin;
    program->varies |= builtin && builtin->flags & BUILTIN_VARIES;
    program->asks_outside |= builtin && builtin->flags & BUILTIN_ASKS;
    return at;
}

void emit_program(const rego_program *draft, rego_arena *scratch, rego_program *program)
{
    rego_arena *arena = &program->arena;
    packer p = {draft, program, ARENA_ARRAY(scratch, register_id, draft->register_count)};
    for (size_t i = 0; i < draft->register_count; i++)
        p.registers[i] = UNASSIGNED;
    uint32_t *positions = ARENA_ZEROED(scratch, uint32_t, draft->code.count + 1);
    size_t operand_count = 0;
    for (size_t i = 0; i < draft->code.count; i++) {
        const instruction *at = &draft->code.items[i];
        positions[i + 1] = positions[i] + (at->op != OP_NOTHING);
        operand_count += instruction_is(at, OP_LIST) ? at->right : 0;
    }
    program->root = draft->root;
    program->entry_count = draft->entry_count;
    program->replaces_input = draft->replaces_input;
    program->optimised = draft->optimised;
    program->path_root = draft->path_root;
    pack_constants(&p, scratch);

    program->functions.items =
        arena_copy(arena, draft->functions.items, draft->functions.count, sizeof(program_function));
    program->functions.count = draft->functions.count;
    VECTOR_EACH(function, &program->functions) {
        register_id first = (register_id)program->register_count;
        for (uint32_t i = 0; i < function->arity; i++)
            (void)renumber(&p, function->parameters + i);
        function->parameters = first;
        function->start = positions[function->start];
        function->end = positions[function->end];
        function->input_key.bytes =
            arena_copy(arena, function->input_key.bytes, function->input_key.length, 1);
    }

    program->code.items = ARENA_ARRAY(arena, instruction, positions[draft->code.count]);
    program->spans.items = ARENA_ARRAY(arena, rego_span, positions[draft->code.count]);
    program->operands.items = ARENA_ARRAY(arena, register_id, operand_count);
    for (size_t i = 0; i < draft->code.count; i++) {
        if (draft->code.items[i].op == OP_NOTHING)
            continue;
        program->code.items[program->code.count++] = pack_instruction(&p, draft->code.items[i], positions);
        program->spans.items[program->spans.count++] = draft->spans.items[i];
    }
}
