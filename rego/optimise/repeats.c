/* A lookup or a call that every way to it has already made, whether that held or failed, becomes a test of
 * the first one's result. reuse.c cannot do this, since it forgets a question where its two outcomes meet.
 *
 * A way on which `a.b` has failed counts as having asked `a.b.c` too, for it cannot get that far again. As in
 * reuse.c, one pass in order sees all of an instruction's predecessors that matter. */
#include "rego/optimise/draft.h"
#include "rego/value/render.h"

/* A bit for each question of a function that is asked again. Any further ones are left as they are. */
typedef uint64_t question_set;
enum { MOST_QUESTIONS = 64, MOST_OPERANDS = 4, HEAVIEST_TWIN = 512 };

typedef struct {
    uint32_t first;          /* The first instruction that asks the same. The rest are set only in that. */
    question_set bit;        /* 0 if none asks it again. */
    question_set dependents; /* Those that take its result, however indirectly. */
} question;

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    uint32_t *writers;
    register_id *twins; /* By register: the first that can only hold the same value. */
    register_id *renamed;
    rego_table constants;
    question *questions; /* By instruction, as are the next two. */
    question_set *asked; /* On all ways to it. */
    bool *is_reached;
} repeat_finder;

static bool is_question(const repeat_finder *r, const instruction *at)
{
    size_t count = instruction_read_count(at);
    if (!instruction_is(at, OP_FOLDS) || !instruction_is(at, OP_FAILS) || !instruction_is(at, OP_WRITES) ||
        count > MOST_OPERANDS)
        return false;
    for (size_t i = 0; i < count; i++)
        if (r->writers[instruction_read(r->draft, at, i)] == MANY_WRITERS)
            return false;
    return true;
}

/* Returns the number that the key was first given. */
static uint32_t first_with_key(rego_table *table, rego_text key, uint32_t number)
{
    void **slot = table_slot(table, key);
    if (!*slot)
        *slot = arena_copy(table->arena, &number, 1, sizeof number);
    return *(const uint32_t *)*slot;
}

/* Constants are twins if they are written alike. Few questions have a large one. */
static register_id twin_of(repeat_finder *r, register_id id)
{
    rego_value constant = r->draft->constants.items[id];
    if (!value_is_defined(constant) || value_weigh(constant, HEAVIEST_TWIN) > HEAVIEST_TWIN)
        return r->twins[id];
    return first_with_key(&r->constants, render_to_text(r->arena, constant), id);
}

static uint32_t find_first(repeat_finder *r, rego_table *known, uint32_t index)
{
    const instruction *at = &r->draft->code.items[index];
    uint64_t key[2 + MOST_OPERANDS] = {at->op, instruction_is(at, OP_SITE) ? (uintptr_t)at->site->builtin
                                               : at->op == OP_CALL || at->op == OP_RULE ? at->index
                                                                                        : 0};
    for (size_t i = 0; i < instruction_read_count(at); i++)
        key[2 + i] = twin_of(r, instruction_read(r->draft, at, i));
    return first_with_key(known, (rego_text){(const char *)key, sizeof key}, index);
}

static void find_questions(repeat_finder *r, const program_function *function)
{
    const instruction *code = r->draft->code.items;
    rego_table known = {.arena = r->arena};
    size_t count = 0;
    for (uint32_t i = function->start; i < function->end; i++) {
        r->questions[i].first = is_question(r, &code[i]) ? find_first(r, &known, i) : i;
        question *first = &r->questions[r->questions[i].first];
        if (first->first == i)
            continue;
        r->twins[code[i].result] = code[first->first].result;
        if (!first->bit && count < MOST_QUESTIONS)
            first->bit = (question_set)1 << count++;
    }
    for (uint32_t i = function->end; i-- > function->start;) {
        const question *own = &r->questions[i];
        for (size_t j = 0; (own->bit || own->dependents) && j < instruction_read_count(&code[i]); j++) {
            uint32_t writer = r->writers[r->twins[instruction_read(r->draft, &code[i], j)]];
            if (writer < i && is_question(r, &code[writer]))
                r->questions[writer].dependents |= own->bit | own->dependents;
        }
    }
}

static void arrive(repeat_finder *r, uint32_t at, question_set asked)
{
    r->asked[at] = r->is_reached[at] ? r->asked[at] & asked : asked;
    r->is_reached[at] = true;
}

static void recall(repeat_finder *r, instruction *at, instruction *first)
{
    instruction *next = at + 1;
    while (next->op == OP_NOTHING)
        next++;
    bool is_tested = next->op == OP_TRUTHY && next->left == at->result && next->otherwise == at->otherwise;
    if (is_tested)
        next->op = OP_NOTHING;
    first->is_recalled = true;
    r->renamed[at->result] = first->result;
    *at = (instruction){.op = OP_DEFINED,
                        .mode = is_tested ? MODE_TEST : at->mode,
                        .left = first->result,
                        .otherwise = at->otherwise};
}

static void replace_repeats(repeat_finder *r, const program_function *function)
{
    instruction *code = r->draft->code.items;
    arrive(r, function->start, 0);
    for (uint32_t i = function->start; i < function->end; i++) {
        instruction *at = &code[i];
        const question *first = &r->questions[r->questions[i].first];
        question_set asked = r->asked[i];
        draft_rename(r->draft, r->arena, at, r->renamed);
        if (!r->is_reached[i])
            continue;
        if (first->first == i) {
            asked |= first->bit;
        } else if (asked & first->bit) {
            recall(r, at, &code[first->first]);
        }
        /* A test also fails on false, and that is a result. */
        if (instruction_is(at, OP_FAILS) && at->otherwise > i)
            arrive(r, at->otherwise, at->mode == MODE_TEST ? asked : asked | first->dependents);
        if (!instruction_is(at, OP_ENDS))
            arrive(r, i + 1, asked);
    }
}

void recall_repeats(rego_program *draft, rego_arena *arena)
{
    repeat_finder r = {.draft = draft,
                       .arena = arena,
                       .writers = ARENA_ARRAY(arena, uint32_t, draft->register_count),
                       .twins = draft_identity(draft, arena),
                       .renamed = draft_identity(draft, arena),
                       .constants.arena = arena,
                       .questions = ARENA_ZEROED(arena, question, draft->code.count),
                       .asked = ARENA_ZEROED(arena, question_set, draft->code.count + 1),
                       .is_reached = ARENA_ZEROED(arena, bool, draft->code.count + 1)};
    draft_find_writers(draft, r.writers);
    VECTOR_EACH(function, &draft->functions) {
        if (function->start == function->end)
            continue;
        find_questions(&r, function);
        replace_repeats(&r, function);
    }
}
