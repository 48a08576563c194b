/* The bytecode verifier: it checks what bytecode.h promises, which the evaluator and every pass rely on. */
#include "rego/optimise/draft.h"

#include <stdio.h>
#include <stdlib.h>

#define UNREACHED UINT32_MAX

/* One function's control-flow graph has two points for each instruction: before it, and after it has held. */
typedef struct {
    const rego_program *program;
    const program_function *function;
    const uint32_t *writers;
    uint32_t *rank;   /* By point: its place in postorder, or UNREACHED. */
    uint32_t *points; /* By rank, as are the next three. The last is the function's start. */
    uint32_t *dominator;
    uint32_t *subtree;  /* How many points it dominates, itself included. */
    uint32_t *preorder; /* Its place in a walk of the dominator tree. */
    uint32_t count;
} verifier;

static uint32_t point_before(const verifier *v, uint32_t at)
{
    return 2 * (at - v->function->start);
}

static bool is_inside(const program_function *function, uint32_t at)
{
    return at >= function->start && at < function->end;
}

/* A point has up to two ways on. An edge that leaves the function is left to check_instruction(). */
static uint32_t successor(const verifier *v, uint32_t point, uint32_t way)
{
    uint32_t at = v->function->start + point / 2;
    const instruction *code = &v->program->code.items[at];
    if (point % 2)
        return !way && at + 1 < v->function->end ? point + 1 : UNREACHED;
    if (!way)
        return instruction_is(code, OP_ENDS) ? UNREACHED : point + 1;
    return instruction_is(code, OP_FAILS) && is_inside(v->function, code->otherwise)
               ? point_before(v, code->otherwise)
               : UNREACHED;
}

static void rank_points(verifier *v, rego_arena *arena, uint32_t size)
{
    uint8_t *visits = ARENA_ZEROED(arena, uint8_t, size);
    uint32_t *stack = ARENA_ZEROED(arena, uint32_t, size);
    for (uint32_t depth = 1; depth;) {
        uint32_t point = stack[depth - 1];
        uint32_t way = visits[point]++;
        uint32_t next = way < 2 ? successor(v, point, way) : UNREACHED;
        if (way == 2) {
            v->points[v->rank[point] = v->count++] = point;
            depth--;
        } else if (next != UNREACHED && !visits[next]) {
            stack[depth++] = next;
        }
    }
}

/* Returns whether that moved the dominator of `to`. */
static bool add_edge(const verifier *v, uint32_t from, uint32_t to)
{
    uint32_t before = v->dominator[to];
    for (uint32_t other = before == UNREACHED ? from : before; from != other;) {
        if (from < other)
            from = v->dominator[from];
        else
            other = v->dominator[other];
    }
    v->dominator[to] = from;
    return from != before;
}

/* The iterative method of Cooper, Harvey and Kennedy. */
static void find_dominators(const verifier *v)
{
    v->dominator[v->count - 1] = v->count - 1;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t rank = v->count; rank-- > 0;) {
            for (uint32_t way = 0; way < 2; way++) {
                uint32_t next = successor(v, v->points[rank], way);
                changed |= next != UNREACHED && add_edge(v, rank, v->rank[next]);
            }
        }
    }
}

static void number_tree(const verifier *v, rego_arena *arena)
{
    for (uint32_t rank = 0; rank < v->count; rank++) {
        v->subtree[rank]++;
        if (rank + 1 < v->count)
            v->subtree[v->dominator[rank]] += v->subtree[rank];
    }
    uint32_t *numbered_below = ARENA_ZEROED(arena, uint32_t, v->count);
    for (uint32_t rank = v->count - 1; rank-- > 0;) {
        uint32_t parent = v->dominator[rank];
        v->preorder[rank] = v->preorder[parent] + 1 + numbered_below[parent];
        numbered_below[parent] += v->subtree[rank];
    }
}

static bool dominates(const verifier *v, uint32_t upper_point, uint32_t lower_point)
{
    uint32_t upper = v->rank[upper_point];
    return upper != UNREACHED && v->preorder[v->rank[lower_point]] - v->preorder[upper] < v->subtree[upper];
}

static const char *check_read(const verifier *v, uint32_t at, register_id id)
{
    const rego_program *program = v->program;
    uint32_t writer = v->writers[id];
    if (draft_is_constant(program, id) || id - v->function->parameters < v->function->arity ||
        writer == MANY_WRITERS)
        return NULL;
    if (!is_inside(v->function, writer))
        return "it reads a register that its function never writes";
    bool is_recalled = program->code.items[writer].is_recalled && writer < at;
    return is_recalled || dominates(v, point_before(v, writer) + 1, point_before(v, at))
               ? NULL
               : "it reads a register that may not have been written";
}

static const char *check_call(const rego_program *program, const instruction *code)
{
    if (code->index >= program->functions.count)
        return "it calls no function";
    const program_function *called = &program->functions.items[code->index];
    if (called->start == called->end)
        return "it calls a function that has no code";
    return instruction_read_count(code) == called->arity ? NULL : "it passes the wrong number of arguments";
}

static const char *check_instruction(const verifier *v, uint32_t at)
{
    const instruction *code = &v->program->code.items[at];
    if (instruction_is(code, OP_FAILS) && !is_inside(v->function, code->otherwise))
        return "it jumps out of its function";
    if (!instruction_is(code, OP_ENDS) && at + 1 == v->function->end)
        return "it runs off the end of its function";
    if (instruction_is(code, OP_WRITES) && draft_is_constant(v->program, code->result))
        return "it writes a constant";
    if (instruction_is(code, OP_WRITES) && code->op != OP_MOVE && v->writers[code->result] == MANY_WRITERS)
        return "it writes a register that another instruction writes too";
    const char *fault = code->op == OP_CALL || code->op == OP_RULE ? check_call(v->program, code) : NULL;
    for (size_t i = 0; !fault && i < instruction_read_count(code); i++)
        fault = check_read(v, at, instruction_read(v->program, code, i));
    return fault;
}

static const char *check_function(const rego_program *program, const program_function *function,
                                  const uint32_t *writers, uint32_t *at)
{
    *at = function->start;
    if (function->start > function->end || function->end > program->code.count)
        return "its function is not within the code";
    uint32_t first_live = function->start;
    while (first_live < function->end && program->code.items[first_live].op == OP_NOTHING)
        first_live++;
    if (first_live == function->end)
        return NULL;
    SCRATCH_ARENA(arena);
    uint32_t size = 2 * (function->end - function->start);
    verifier v = {program,
                  function,
                  writers,
                  .rank = memset(ARENA_ARRAY(arena, uint32_t, size), 0xFF, size * sizeof(uint32_t)),
                  .points = ARENA_ARRAY(arena, uint32_t, size),
                  .dominator = memset(ARENA_ARRAY(arena, uint32_t, size), 0xFF, size * sizeof(uint32_t)),
                  .subtree = ARENA_ZEROED(arena, uint32_t, size),
                  .preorder = ARENA_ZEROED(arena, uint32_t, size)};
    rank_points(&v, arena, size);
    find_dominators(&v);
    number_tree(&v, arena);
    const char *fault;
    for (*at = function->start; *at < function->end; ++*at)
        if (v.rank[point_before(&v, *at)] != UNREACHED && (fault = check_instruction(&v, *at)))
            return fault;
    return NULL;
}

static const char *check_bounds(const rego_program *program, const instruction *code)
{
    if (code->op >= OPCODE_COUNT)
        return "it is no instruction";
    if (instruction_is(code, OP_LIST) && (size_t)code->left + code->right > program->operands.count)
        return "its operands are not within the list";
    bool fits = (!instruction_is(code, OP_WRITES) || code->result < program->register_count) &&
                (code->op != OP_NEXT || code->index < program->register_count);
    for (size_t i = 0; i < instruction_read_count(code); i++)
        fits &= instruction_read(program, code, i) < program->register_count;
    return fits ? NULL : "it names no register";
}

const char *program_find_fault(const rego_program *program, uint32_t *at)
{
    const char *fault = NULL;
    *at = 0;
    if (program->spans.count != program->code.count)
        return "the spans do not match the code";
    for (; *at < program->code.count; ++*at)
        if ((fault = check_bounds(program, &program->code.items[*at])))
            return fault;
    SCRATCH_ARENA(arena);
    uint32_t *writers = ARENA_ARRAY(arena, uint32_t, program->register_count);
    draft_find_writers(program, writers);
    for (size_t i = 0; !fault && i < program->functions.count; i++)
        fault = check_function(program, &program->functions.items[i], writers, at);
    return fault;
}

void program_require_sound(const rego_program *program, const char *pass)
{
    uint32_t at;
    const char *fault = program_find_fault(program, &at);
    if (!fault)
        return;
    rego_buffer listing = {0};
    rego_program_write(&listing, program);
    (void)fprintf(stderr, "%safter %s, instruction %u is unsound: %s\n", buffer_string(&listing), pass, at,
                  fault);
    abort();
}
