/* Inlines small functions and unrolls loops over small constants, which gives constant folding more to work
 * on.
 *
 * The pass copies the code. During the copy jumps name labels, and each old instruction's index is its
 * label. */
#include "rego/optimise/draft.h"

enum {
    WRAPPER = 4, /* A call, and what passes on its result. */
    SMALL_FUNCTION = 10,
    SMALL_WITH_CONSTANT_ARGUMENT = 40,
    MOST_TURNS = 8,
    MOST_UNROLLED = 160,
    MOST_GROWTH = 2000, /* Instructions, in one pass. */
};

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    rego_program fresh; /* Only its code and spans. */
    VECTOR(uint32_t) labels;
    register_id *renamed; /* Within the copy being made; each register stands for itself otherwise. */
    uint32_t *writers;
    size_t growth;
} expander;

/* A stretch of the old code that is being copied. */
typedef struct {
    uint32_t start;
    uint32_t end;
    uint32_t first_label;
    const instruction *call; /* That it takes the place of; NULL for a turn of a loop. */
    uint32_t leaving;        /* The label to go to when it has returned a value, or for the next turn. */
} stretch;

static uint32_t add_labels(expander *e, size_t count)
{
    uint32_t first = (uint32_t)e->labels.count;
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(e->arena, &e->labels, 0);
    return first;
}

static void place(expander *e, uint32_t label)
{
    e->labels.items[label] = (uint32_t)e->fresh.code.count;
}

static void put(expander *e, instruction added, uint32_t source)
{
    VECTOR_PUSH(e->arena, &e->fresh.code, added);
    VECTOR_PUSH(e->arena, &e->fresh.spans, e->draft->spans.items[source]);
}

static void put_jump(expander *e, uint32_t label, uint32_t source)
{
    put(e, (instruction){.op = OP_JUMP, .otherwise = label}, source);
}

static size_t live_size(const rego_program *draft, uint32_t start, uint32_t end)
{
    size_t size = 0;
    budget_tick(end - start);
    for (uint32_t i = start; i < end; i++)
        size += draft->code.items[i].op != OP_NOTHING;
    return size;
}

/* Gives the stretch registers of its own, or with `undo` forgets them. A loop's turns share their MOVEs. */
static void rename_results(expander *e, const stretch *s, bool undo)
{
    for (uint32_t i = s->start; i < s->end; i++) {
        const instruction *at = &e->draft->code.items[i];
        if (instruction_is(at, OP_WRITES) && (s->call || at->op != OP_MOVE))
            e->renamed[at->result] =
                undo ? at->result : draft_add_register(e->draft, e->arena, value_undefined());
        if (at->op == OP_NEXT)
            e->renamed[at->index] =
                undo ? at->index : draft_add_register(e->draft, e->arena, value_undefined());
    }
}

static void put_return(expander *e, const stretch *s, instruction at, uint32_t source)
{
    if (at.op == OP_RETURN) {
        put_jump(e, s->call->otherwise, source);
        return;
    }
    if (s->call->mode == MODE_TEST)
        put(e, (instruction){.op = OP_TRUTHY, .left = at.left, .otherwise = s->call->otherwise}, source);
    put(e, (instruction){.op = OP_MOVE, .result = s->call->result, .left = at.left}, source);
    put_jump(e, s->leaving, source);
}

static void copy_stretch(expander *e, stretch s)
{
    s.first_label = add_labels(e, s.end - s.start);
    rename_results(e, &s, false);
    for (uint32_t i = s.start; i < s.end; i++) {
        instruction at = e->draft->code.items[i];
        place(e, s.first_label + i - s.start);
        if (at.op == OP_NOTHING)
            continue;
        draft_rename(e->draft, e->arena, &at, e->renamed);
        if (at.otherwise >= s.start && at.otherwise < s.end)
            at.otherwise = s.first_label + at.otherwise - s.start;
        else if (!s.call && at.otherwise == s.start - 1)
            at.otherwise = s.leaving;
        if (s.call && (at.op == OP_RETURN || at.op == OP_RETURN_VALUE))
            put_return(e, &s, at, i);
        else
            put(e, at, i);
        e->growth++;
    }
    rename_results(e, &s, true);
}

static bool is_worth_inlining(const rego_program *draft, const instruction *call)
{
    const program_function *function = &draft->functions.items[call->index];
    size_t limit = SMALL_FUNCTION;
    for (size_t i = 0; i < function->arity; i++)
        if (draft_is_constant(draft, instruction_read(draft, call, i)))
            limit = SMALL_WITH_CONSTANT_ARGUMENT;
    size_t size = 0;
    bool is_wrapper = function->end - function->start <= MOST_UNROLLED &&
                      live_size(draft, function->start, function->end) <= WRAPPER;
    for (uint32_t i = function->start; i < function->end && size <= limit; i++) {
        opcode op = draft->code.items[i].op;
        /* What has been yielded belongs to a call, and a call that loops is better remembered. */
        if (op == OP_YIELD || op == OP_RETURN_HELD ||
            (limit == SMALL_FUNCTION && (op == OP_NEXT || (op == OP_CALL && !is_wrapper))))
            return false;
        size += op != OP_NOTHING;
    }
    return size <= limit;
}

static void inline_call(expander *e, const instruction *call)
{
    const program_function *function = &e->draft->functions.items[call->index];
    for (uint32_t i = 0; i < function->arity; i++)
        e->renamed[function->parameters + i] = instruction_read(e->draft, call, i);
    uint32_t after = add_labels(e, 1);
    copy_stretch(e,
                 (stretch){.start = function->start, .end = function->end, .call = call, .leaving = after});
    place(e, after);
    for (uint32_t i = 0; i < function->arity; i++)
        e->renamed[function->parameters + i] = function->parameters + i;
}

/* Whether an instruction beyond the loop from `next` to `end` goes back into it, or reads what it binds. */
static bool depends_on_loop(const expander *e, const instruction *at, uint32_t next, uint32_t end)
{
    if (instruction_is(at, OP_FAILS) && at->otherwise >= next && at->otherwise < end)
        return true;
    for (size_t i = 0; i < instruction_read_count(at); i++) {
        uint32_t writer = e->writers[instruction_read(e->draft, at, i)];
        if (writer >= next && writer < end && e->draft->code.items[writer].op != OP_MOVE)
            return true;
    }
    return false;
}

/* The end of the code that only this NEXT leads to, if its loop is worth unrolling; or else 0. */
static uint32_t unrollable_end(const expander *e, const program_function *function, uint32_t next)
{
    const rego_program *draft = e->draft;
    const instruction *code = draft->code.items;
    size_t turns = value_count(draft->constants.items[code[next].left]);
    if (!turns || turns > MOST_TURNS)
        return 0;
    uint32_t end = function->end;
    budget_tick(end - function->start);
    for (uint32_t i = function->start; i <= next; i++)
        if (instruction_is(&code[i], OP_FAILS) && code[i].otherwise > next && code[i].otherwise < end)
            end = code[i].otherwise;
    for (uint32_t i = end; i < function->end; i++)
        if (depends_on_loop(e, &code[i], next, end))
            return 0;
    return turns * live_size(draft, next + 1, end) <= MOST_UNROLLED ? end : 0;
}

static void unroll_loop(expander *e, const program_function *function, uint32_t next, uint32_t end)
{
    instruction at = e->draft->code.items[next];
    rego_value collection = e->draft->constants.items[at.left];
    for (size_t turn = 0; turn < collection.length; turn++) {
        e->renamed[at.result] = draft_add_register(e->draft, e->arena, value_item_at(collection, turn));
        e->renamed[at.index] = draft_add_register(e->draft, e->arena, value_key_at(collection, turn));
        uint32_t next_turn = add_labels(e, 1);
        copy_stretch(e, (stretch){.start = next + 1, .end = end, .leaving = next_turn});
        if (end < function->end)
            put_jump(e, end, next);
        place(e, next_turn);
    }
    e->renamed[at.result] = at.result;
    e->renamed[at.index] = at.index;
    put_jump(e, at.otherwise, next);
}

static void expand_function(expander *e, const program_function *function)
{
    for (uint32_t i = function->start; i < function->end; i++) {
        const instruction *at = &e->draft->code.items[i];
        bool has_room = e->growth < MOST_GROWTH;
        uint32_t end = has_room && at->op == OP_NEXT ? unrollable_end(e, function, i) : 0;
        place(e, i);
        if (end) {
            unroll_loop(e, function, i, end);
            i = end - 1;
        } else if (has_room && at->op == OP_CALL && is_worth_inlining(e->draft, at)) {
            inline_call(e, at);
        } else if (at->op != OP_NOTHING) {
            put(e, *at, i);
        }
    }
}

bool inline_and_unroll(rego_program *draft, rego_arena *arena)
{
    expander e = {.draft = draft, .arena = arena, .renamed = draft_identity(draft, arena)};
    e.writers = ARENA_ARRAY(arena, uint32_t, draft->register_count);
    draft_find_writers(draft, e.writers);
    (void)add_labels(&e, draft->code.count);
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, draft->functions.count + 1);
    for (size_t i = 0; i < draft->functions.count; i++) {
        starts[i] = (uint32_t)e.fresh.code.count;
        expand_function(&e, &draft->functions.items[i]);
    }
    starts[draft->functions.count] = (uint32_t)e.fresh.code.count;
    if (!e.growth)
        return false;
    for (size_t i = 0; i < draft->functions.count; i++) {
        draft->functions.items[i].start = starts[i];
        draft->functions.items[i].end = starts[i + 1];
    }
    draft->code = e.fresh.code;
    draft->spans = e.fresh.spans;
    draft_resolve_labels(draft, e.labels.items);
    return true;
}
