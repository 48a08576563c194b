/* Common-subexpression elimination and jump threading. A lookup, test or call is dropped if every path to it
 * has already made it, and a jump skips the tests whose outcome is known on its own path.
 *
 * Without `with`, only a loop jumps backwards, and its turns change nothing that was known before the loop.
 * So one pass in order sees all of an instruction's predecessors that matter before the instruction
 * itself. */
#include "rego/optimise/draft.h"

enum { MOST_FACTS = 96, MOST_PASSED = 256 };

/* A fact: an instruction held, or failed. Paths that part share their earlier facts, so facts form a tree. */
typedef struct fact {
    const struct fact *earlier;
    const instruction *asked;
    bool held;
    unsigned depth;
} fact;

static const fact nothing_known = {0}, refuted = {.held = false};

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    const fact **arriving; /* By instruction: what all ways to it share. NULL while there is no way. */
    register_id *renamed;
    uint32_t *writers;
    const uint32_t *used_until;
    bool changed;
} reuser;

static bool is_question(const reuser *r, const instruction *at)
{
    if (!(instruction_is(at, OP_FOLDS) && instruction_is(at, OP_FAILS)) && at->op != OP_INPUT)
        return false;
    for (size_t i = 0; i < instruction_read_count(at); i++)
        if (r->writers[instruction_read(r->draft, at, i)] == MANY_WRITERS)
            return false;
    return true;
}

static bool same_operand(const reuser *r, register_id left, register_id right)
{
    if (r->renamed[left] == r->renamed[right])
        return true;
    rego_value first = r->draft->constants.items[left];
    return value_is_defined(first) && draft_same_constant(first, r->draft->constants.items[right]);
}

/* A register that equals one constant equals no other. */
static bool refutes(const reuser *r, const fact *known, const instruction *at)
{
    const instruction *tests[] = {known->asked, at};
    register_id variables[2];
    rego_value constants[2];
    if (!known->held || at->op != OP_EQUAL)
        return false;
    for (size_t i = 0; i < 2; i++) {
        bool is_left = draft_is_constant(r->draft, tests[i]->left);
        variables[i] = r->renamed[is_left ? tests[i]->right : tests[i]->left];
        constants[i] = r->draft->constants.items[is_left ? tests[i]->left : tests[i]->right];
        if (!value_is_defined(constants[i]))
            return false;
    }
    return variables[0] == variables[1] && !value_equal(constants[0], constants[1]);
}

static bool answers(const reuser *r, const fact *known, const instruction *at)
{
    const instruction *asked = known->asked;
    if (asked->index != at->index ||
        (instruction_is(at, OP_SITE) && asked->site->builtin != at->site->builtin))
        return false;
    /* A call that is a test asks more than one that is not: its result must not be false either. */
    const instruction *stricter = known->held ? asked : at;
    if (asked->mode != at->mode && !(instruction_is(at, OP_WRITES) && stricter->mode == MODE_TEST))
        return false;
    for (size_t i = 0; i < instruction_read_count(at); i++)
        if (!same_operand(r, instruction_read(r->draft, asked, i), instruction_read(r->draft, at, i)))
            return false;
    return true;
}

static const fact *find_answer(const reuser *r, const fact *known, const instruction *at)
{
    if (!is_question(r, at))
        return NULL;
    budget_tick(known->depth);
    for (; known->depth; known = known->earlier) {
        if (known->asked->op != at->op)
            continue;
        if (answers(r, known, at))
            return known;
        if (refutes(r, known, at))
            return &refuted;
    }
    return NULL;
}

static const fact *learn(const reuser *r, const fact *known, const instruction *at, bool held)
{
    if (known->depth == MOST_FACTS || !is_question(r, at))
        return known;
    fact *learnt = ARENA_NEW(r->arena, fact);
    *learnt = (fact){.earlier = known, .asked = at, .held = held, .depth = known->depth + 1};
    return learnt;
}

static void arrive(reuser *r, uint32_t at, const fact *known)
{
    const fact *shared = r->arriving[at] ? r->arriving[at] : known;
    while (shared != known) {
        if (shared->depth > known->depth)
            shared = shared->earlier;
        else
            known = known->earlier;
    }
    r->arriving[at] = shared;
}

/* The furthest place that a jump can be sure to get to, and where no result that it passed is still
 * needed. */
static uint32_t destination(const reuser *r, uint32_t from, const fact *known)
{
    const instruction *code = r->draft->code.items;
    register_id passed[MOST_PASSED];
    size_t passed_count = 0;
    uint32_t needed_until = 0;
    uint32_t furthest = code[from].otherwise;
    for (uint32_t target = furthest; target > from && passed_count < MOST_PASSED;) {
        const instruction *at = &code[target];
        const fact *answer = find_answer(r, known, at);
        budget_tick(1);
        if (at->op != OP_JUMP && at->op != OP_NOTHING && !answer)
            break;
        if (answer && answer->held && instruction_is(at, OP_WRITES)) {
            passed[passed_count++] = at->result;
            r->renamed[at->result] = answer->asked->result;
            if (r->used_until[at->result] > needed_until)
                needed_until = r->used_until[at->result];
        }
        target = at->op == OP_JUMP || (answer && !answer->held) ? at->otherwise : target + 1;
        if (target >= needed_until || target <= from)
            furthest = target;
    }
    for (size_t i = 0; i < passed_count; i++)
        r->renamed[passed[i]] = passed[i];
    return furthest;
}

static void follow_jump(reuser *r, uint32_t from, const fact *known)
{
    uint32_t target = destination(r, from, known);
    r->changed |= target != r->draft->code.items[from].otherwise;
    r->draft->code.items[from].otherwise = target;
    if (target > from)
        arrive(r, target, known);
}

static void reuse_at(reuser *r, uint32_t index)
{
    instruction *at = &r->draft->code.items[index];
    const fact *known = r->arriving[index];
    const fact *answer = find_answer(r, known, at);
    if (answer && answer->held && instruction_is(at, OP_WRITES))
        r->renamed[at->result] = answer->asked->result;
    if (answer)
        at->op = answer->held ? OP_NOTHING : OP_JUMP;
    r->changed |= answer != NULL;
    draft_rename(r->draft, r->arena, at, r->renamed);

    if (instruction_is(at, OP_FAILS))
        follow_jump(r, index, learn(r, known, at, false));
    if (!instruction_is(at, OP_ENDS))
        arrive(r, index + 1, learn(r, known, at, true));
}

bool reuse_answers(rego_program *draft, rego_arena *arena)
{
    reuser r = {.draft = draft,
                .arena = arena,
                .arriving = ARENA_ZEROED(arena, const fact *, draft->code.count + 1),
                .renamed = draft_identity(draft, arena),
                .writers = ARENA_ARRAY(arena, uint32_t, draft->register_count),
                .used_until = draft_find_uses(draft, arena)};
    draft_find_writers(draft, r.writers);
    VECTOR_EACH(function, &draft->functions) {
        r.arriving[function->start] = &nothing_known;
        for (uint32_t i = function->start; i < function->end; i++) {
            if (r.arriving[i])
                reuse_at(&r, i);
            else
                draft->code.items[i].op = OP_NOTHING;
        }
    }
    return r.changed;
}
