/* Prepares builtins' patterns and formats at load time: the constant ones, and those drawn from constants,
 * as when a rule loops over its parameters. The latter is only a head start, so it may miss some. */
#include "rego/base/intern.h"
#include "rego/optimise/draft.h"
#include "rego/value/sharing.h"

enum { MOST_CANDIDATES = 1 << 14, DEEPEST_SEARCH = 16, MOST_OPERANDS = 8 };

/* A search may run instructions on all of a long list, but not on all the pairs of two. */
enum { MOST_SEARCHES = 8192, MOST_RUNS = 16 * MOST_CANDIDATES, MOST_COMBINATIONS = 1024 };

/* Constraints often repeat a list, and then share the table of what is prepared from it. */
static intern_pool prepared_lists = INTERN_POOL(0);

typedef struct {
    folder *folder;
    const rego_program *draft;
    const uint32_t *writers;
    size_t searches_left;
    size_t runs_left;
} foresight;

static void add_candidates(foresight *s, register_id id, unsigned depth, value_vector *out);

static void add_candidate(foresight *s, rego_value value, value_vector *out)
{
    if (out->count < MOST_CANDIDATES)
        VECTOR_PUSH(s->folder->arena, out, value);
}

static void add_arguments(foresight *s, register_id parameter, unsigned depth, value_vector *out)
{
    budget_tick(s->draft->code.count);
    VECTOR_EACH(at, &s->draft->code) {
        const program_function *function = at->op == OP_CALL ? &s->draft->functions.items[at->index] : NULL;
        if (function && parameter >= function->parameters &&
            parameter - function->parameters < function->arity)
            add_candidates(s, instruction_read(s->draft, at, parameter - function->parameters), depth, out);
    }
}

static void add_contents(foresight *s, register_id collection, bool keys, unsigned depth, value_vector *out)
{
    value_vector collections = {0};
    add_candidates(s, collection, depth, &collections);
    VECTOR_EACH(each, &collections)
        for (size_t i = 0; i < value_count(*each) && out->count < MOST_CANDIDATES && s->runs_left;
             i++, s->runs_left--)
            add_candidate(s, keys ? value_key_at(*each, i) : value_item_at(*each, i), out);
}

/* Runs the instruction on every choice of candidates for its operands from `index` on. */
static void add_results(foresight *s, uint32_t writer, const value_vector *choices, size_t index,
                        value_vector *out)
{
    instruction at = s->draft->code.items[writer];
    rego_value result;
    if (index == instruction_read_count(&at)) {
        s->runs_left--;
        if (fold_instruction(s->folder, writer, &result) == FOLD_HELD)
            add_candidate(s, result, out);
        return;
    }
    for (size_t i = 0; i < choices[index].count && s->runs_left; i++) {
        s->folder->registers[instruction_read(s->draft, &at, index)] = choices[index].items[i];
        add_results(s, writer, choices, index + 1, out);
    }
}

static bool is_pure(const instruction *at)
{
    if (at->op == OP_BUILTIN)
        return !(at->site->builtin->flags & BUILTIN_VARIES);
    return at->op == OP_GET || at->op == OP_FIELD || at->op == OP_FIELD_OR || at->op == OP_MAKE ||
           at->op == OP_MOVE;
}

static void add_candidates(foresight *s, register_id id, unsigned depth, value_vector *out)
{
    if (draft_is_constant(s->draft, id)) {
        add_candidate(s, s->draft->constants.items[id], out);
        return;
    }
    if (++depth > DEEPEST_SEARCH || !s->searches_left)
        return;
    s->searches_left--;
    uint32_t writer = s->writers[id];
    if (writer == MANY_WRITERS)
        return;
    if (writer == NO_WRITER) {
        add_arguments(s, id, depth, out);
        return;
    }
    instruction at = s->draft->code.items[writer];
    if (at.op == OP_NEXT) {
        add_contents(s, at.left, id == at.index, depth, out);
        return;
    }
    if (!is_pure(&at) || instruction_read_count(&at) > MOST_OPERANDS)
        return;
    value_vector choices[MOST_OPERANDS] = {0};
    for (size_t i = 0; i < instruction_read_count(&at); i++) {
        add_candidates(s, instruction_read(s->draft, &at, i), depth, &choices[i]);
        if (choices[i].count)
            continue;
        if (at.op == OP_GET && i == 1)
            add_contents(s, at.left, false, depth, out);
        return;
    }
    size_t allowed = MOST_COMBINATIONS;
    for (size_t i = 0; i < instruction_read_count(&at); i++)
        allowed = size_max(allowed, choices[i].count);
    size_t spared = s->runs_left - size_min(s->runs_left, allowed);
    s->runs_left -= spared;
    if (s->runs_left)
        add_results(s, writer, choices, 0, out);
    s->runs_left += spared;
}

typedef struct {
    const builtin_preparer *preparer;
    value_vector strings;
} string_list;

static const void *prepare_list(intern_making *making)
{
    const string_list *list = making->context;
    rego_table *prepared = ARENA_NEW(making->arena, rego_table);
    prepared->arena = making->arena;
    VECTOR_EACH(string, &list->strings) {
        void **slot = table_slot(prepared, value_text(*string));
        if (!*slot)
            *slot = (void *)list->preparer->prepare(making->arena, value_copy(making->arena, *string));
    }
    return prepared;
}

static const rego_table *foresee(foresight *s, const builtin_preparer *preparer, register_id operand,
                                 rego_arena *lasting)
{
    value_vector candidates = {0};
    s->searches_left = MOST_SEARCHES;
    s->runs_left = MOST_RUNS;
    add_candidates(s, operand, 0, &candidates);

    string_list list = {.preparer = preparer};
    rego_buffer key = {.arena = s->folder->arena};
    buffer_append(&key, (rego_text){(const char *)&preparer->prepare, sizeof preparer->prepare});
    VECTOR_EACH(candidate, &candidates)
        if (candidate->kind == VALUE_STRING)
            VECTOR_PUSH(s->folder->arena, &list.strings, *candidate);
    strings_write_key(&key, list.strings.items, list.strings.count);
    return list.strings.count ? intern(&prepared_lists, lasting, buffer_text(&key), prepare_list, &list)
                              : NULL;
}

void prepare_builtins(folder *f, rego_arena *lasting)
{
    rego_program *draft = f->draft;
    uint32_t *writers = ARENA_ARRAY(f->arena, uint32_t, draft->register_count);
    draft_find_writers(draft, writers);
    foresight s = {.folder = f, .draft = draft, .writers = writers};
    for (size_t i = 0; i < draft->code.count; i++) {
        instruction at = draft->code.items[i];
        if (at.op != OP_BUILTIN || !at.site->builtin->preparer || at.site->prepared)
            continue;
        builtin_site site = {.builtin = at.site->builtin};
        const builtin_preparer *preparer = site.builtin->preparer;
        register_id operand = instruction_read(draft, &at, preparer->operand);
        rego_value constant = draft->constants.items[operand];
        if (!value_is_defined(constant))
            site.foreseen = foresee(&s, preparer, operand, lasting);
        else if (site.builtin->operands[preparer->operand] >> constant.kind & 1)
            site.prepared = preparer->prepare(lasting, value_copy(lasting, constant));
        draft->code.items[i].site = arena_copy(lasting, &site, 1, sizeof site);
    }
}
