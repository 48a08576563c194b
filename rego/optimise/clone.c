/* Function cloning: a call that has constant arguments, and was too large to inline, gets a copy of its
 * function in which they are constants. Folding then removes the definitions that they rule out. */
#include "rego/optimise/draft.h"

enum { LARGEST_CLONE = 160, MOST_GROWTH = 2000, MOST_CLONES = 64 }; /* The last two are for one pass. */

typedef struct {
    instruction call; /* As it was, with all its arguments. */
    uint32_t function;
} known_clone;

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    register_id *renamed; /* Each clone overwrites the entries of its function's registers. */
    known_clone clones[MOST_CLONES];
    size_t count;
    size_t growth;
} cloner;

static rego_value constant_argument(const rego_program *draft, const instruction *call, size_t index)
{
    return draft->constants.items[instruction_read(draft, call, index)];
}

static bool have_same_constants(const rego_program *draft, const instruction *left, const instruction *right)
{
    for (size_t i = 0; i < left->right; i++)
        if (!draft_same_constant(constant_argument(draft, left, i), constant_argument(draft, right, i)))
            return false;
    return true;
}

static bool is_worth_cloning(const rego_program *draft, const instruction *call)
{
    const program_function *function = &draft->functions.items[call->index];
    size_t constant_count = 0;
    for (size_t i = 0; i < call->right; i++)
        constant_count += value_is_defined(constant_argument(draft, call, i));
    return constant_count && constant_count < call->right && function->end - function->start <= LARGEST_CLONE;
}

static register_id add_variable(const cloner *c)
{
    return draft_add_register(c->draft, c->arena, value_undefined());
}

static uint32_t add_clone(cloner *c, const instruction *call)
{
    rego_program *draft = c->draft;
    program_function original = draft->functions.items[call->index];
    program_function clone = {.node = original.node,
                              .start = (uint32_t)draft->code.count,
                              .parameters = (register_id)draft->register_count};
    for (uint32_t i = 0; i < original.arity; i++) {
        register_id argument = instruction_read(draft, call, i);
        bool is_constant = draft_is_constant(draft, argument);
        c->renamed[original.parameters + i] = is_constant ? argument : add_variable(c);
        clone.arity += !is_constant;
    }
    for (uint32_t i = original.start; i < original.end; i++) {
        const instruction *at = &draft->code.items[i];
        if (instruction_is(at, OP_WRITES))
            c->renamed[at->result] = add_variable(c);
        if (at->op == OP_NEXT)
            c->renamed[at->index] = add_variable(c);
    }
    for (uint32_t i = original.start; i < original.end; i++) {
        instruction at = draft->code.items[i];
        draft_rename(draft, c->arena, &at, c->renamed);
        at.otherwise += instruction_is(&at, OP_FAILS) ? clone.start - original.start : 0;
        VECTOR_PUSH(c->arena, &draft->code, at);
        VECTOR_PUSH(c->arena, &draft->spans, draft->spans.items[i]);
    }
    clone.end = (uint32_t)draft->code.count;
    c->growth += clone.end - clone.start;
    VECTOR_PUSH(c->arena, &draft->functions, clone);
    return (uint32_t)draft->functions.count - 1;
}

/* NO_FUNCTION if there is none, and no room for one. */
static uint32_t find_clone(cloner *c, instruction call)
{
    budget_tick(c->count);
    for (const known_clone *known = c->clones; known != c->clones + c->count; known++)
        if (known->call.index == call.index && have_same_constants(c->draft, &known->call, &call))
            return known->function;
    if (c->count == MOST_CLONES || c->growth >= MOST_GROWTH)
        return NO_FUNCTION;
    c->clones[c->count] = (known_clone){call, add_clone(c, &call)};
    return c->clones[c->count++].function;
}

static void call_clone(const cloner *c, instruction *call, uint32_t clone)
{
    rego_program *draft = c->draft;
    uint32_t start = (uint32_t)draft->operands.count;
    for (size_t i = 0; i < call->right; i++)
        if (!value_is_defined(constant_argument(draft, call, i)))
            VECTOR_PUSH(c->arena, &draft->operands, instruction_read(draft, call, i));
    call->left = start;
    call->right = (uint32_t)draft->operands.count - start;
    call->index = clone;
}

bool clone_functions(rego_program *draft, rego_arena *arena)
{
    cloner c = {.draft = draft, .arena = arena, .renamed = draft_identity(draft, arena)};
    for (size_t i = 0, count = draft->code.count; i < count; i++) {
        instruction call = draft->code.items[i];
        uint32_t clone =
            call.op == OP_CALL && is_worth_cloning(draft, &call) ? find_clone(&c, call) : NO_FUNCTION;
        if (clone != NO_FUNCTION)
            call_clone(&c, &draft->code.items[i], clone);
    }
    return c.count > 0;
}
