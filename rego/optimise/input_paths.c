/* Rule after rule starts at input.review.object.spec. So each lookup that only fields lead to from `input`
 * becomes a PATH, whose value the evaluations of one input share: see rego/vm/memo.c. */
#include "rego/base/intern.h"
#include "rego/optimise/draft.h"

#include <stdatomic.h>

enum { DEEPEST_PATH = 16, MOST_ROUNDS = 4 };

static intern_pool known_paths = INTERN_POOL(0);

/* Stands for `input` itself, which is the parent of no path. */
static const input_path whole_input;

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    rego_arena *lasting;
    rego_table paths;        /* So that the program holds each once. */
    const input_path **held; /* By register. */
    rego_value root;         /* The one member of `input` that the paths are in. */
} path_finder;

static const void *make_path(intern_making *making)
{
    static atomic_uint made;
    input_path path = *(const input_path *)making->context;
    path.name = field_named(value_copy(making->arena, field_key(path.name)));
    path.slot = (uint8_t)(made++ % INPUT_PATH_SLOTS);
    return arena_copy(making->arena, &path, 1, sizeof path);
}

/* Whoever holds a path holds its parent too, so the parent's address can be part of its name. */
static const input_path *path_below(path_finder *p, const input_path *parent, rego_value key)
{
    if (parent == &whole_input && !value_is_defined(p->root))
        p->root = key;
    if (parent == &whole_input ? !value_equal(key, p->root) : parent->depth == DEEPEST_PATH)
        return NULL;
    input_path wanted = {parent == &whole_input ? NULL : parent, field_named(key),
                         .depth = (uint8_t)(parent->depth + 1)};
    rego_buffer name = {.arena = p->arena};
    buffer_append(&name, (rego_text){(const char *)&parent, sizeof(const input_path *)});
    buffer_append(&name, value_text(key));
    void **slot = table_slot(&p->paths, buffer_text(&name));
    if (!*slot)
        *slot = (void *)intern(&known_paths, p->lasting, buffer_text(&name), make_path, &wanted);
    return *slot;
}

static void follow_lookups(path_finder *p)
{
    VECTOR_EACH(at, &p->draft->code) {
        if (at->op == OP_INPUT)
            p->held[at->result] = &whole_input;
        else if (at->op == OP_FIELD && p->held[at->left] && !p->held[at->result])
            p->held[at->result] = path_below(p, p->held[at->left], p->draft->constants.items[at->right]);
    }
}

/* A parameter holds a path if every call passes that one. Returns whether it found any more. */
static bool follow_calls(path_finder *p)
{
    const rego_program *draft = p->draft;
    const input_path **passed = ARENA_ZEROED(p->arena, const input_path *, draft->register_count);
    bool *varies = ARENA_ZEROED(p->arena, bool, draft->register_count);
    VECTOR_EACH(at, &draft->code) {
        for (size_t i = 0; at->op == OP_CALL && i < at->right; i++) {
            const program_function *function = &draft->functions.items[at->index];
            const input_path *path = p->held[instruction_read(draft, at, i)];
            size_t parameter = function->parameters + i;
            varies[parameter] |=
                function->is_root || !path || (passed[parameter] && passed[parameter] != path);
            passed[parameter] = path;
        }
    }
    bool has_found = false;
    for (size_t i = 0; i < draft->register_count; i++) {
        if (passed[i] && !varies[i] && !p->held[i]) {
            p->held[i] = passed[i];
            has_found = true;
        }
    }
    return has_found;
}

static bool is_within(const input_path *path, const input_path *outer)
{
    while (path && path != outer)
        path = path->parent;
    return path || outer == &whole_input;
}

/* Whether the code after this test would, if the path led nowhere, go where the test does. */
static bool is_implied(const path_finder *p, uint32_t test)
{
    const instruction *code = p->draft->code.items;
    const input_path *path = p->held[code[test].result];
    uint32_t at = test + 1;
    while (at < code[test].otherwise) {
        budget_tick(1);
        if (code[at].op == OP_NOTHING)
            at++;
        else if (code[at].op == OP_PATH && is_within(code[at].path, path) && code[at].otherwise > at)
            at = code[at].otherwise;
        else
            return false;
    }
    return at == code[test].otherwise;
}

void name_input_paths(rego_program *draft, rego_arena *arena, rego_arena *lasting)
{
    if (draft->replaces_input)
        return;
    path_finder p = {.draft = draft,
                     .arena = arena,
                     .lasting = lasting,
                     .paths.arena = arena,
                     .held = ARENA_ZEROED(arena, const input_path *, draft->register_count)};
    follow_lookups(&p);
    for (int round = 0; round < MOST_ROUNDS && follow_calls(&p); round++)
        follow_lookups(&p);
    VECTOR_EACH(at, &draft->code) {
        if (at->op != OP_FIELD || !p.held[at->result])
            continue;
        *at = (instruction){
            .op = OP_PATH, .result = at->result, .otherwise = at->otherwise, .path = p.held[at->result]};
        if (!at->path->parent)
            draft->path_root = at->path->name;
    }
    const uint32_t *used_until = draft_find_uses(draft, arena);
    for (uint32_t i = (uint32_t)draft->code.count; i-- > 0;) {
        instruction *at = &draft->code.items[i];
        bool only_tests = (at->op == OP_PATH || at->op == OP_INPUT) && !used_until[at->result];
        if (only_tests && at->mode != MODE_TEST && is_implied(&p, i))
            at->op = OP_NOTHING;
    }
}
