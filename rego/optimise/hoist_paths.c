/* Hoists paths of `input`. Rule after rule starts at input.review.object.spec, so a prologue follows each
 * such path once, and each use becomes a test that the path was defined.
 *
 * It is the last pass over a specialised program, since no other pass can read its output. */
#include "rego/optimise/draft.h"

enum { MOST_PATHS = 64 };

typedef struct input_path {
    const struct input_path *parent; /* NULL for `input` itself. */
    register_id key;
    register_id value;
    unsigned uses;
} input_path;

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    input_path paths[MOST_PATHS]; /* Parents first. */
    size_t count;
    input_path **held; /* By register. */
} hoister;

static input_path *find_path(hoister *h, const input_path *parent, register_id key)
{
    const rego_value *constants = h->draft->constants.items;
    for (size_t i = 0; i < h->count; i++)
        if (h->paths[i].parent == parent &&
            (!parent || value_equal(constants[h->paths[i].key], constants[key])))
            return &h->paths[i];
    if (h->count == MOST_PATHS)
        return NULL;
    h->paths[h->count] = (input_path){.parent = parent, .key = key};
    return &h->paths[h->count++];
}

static void count_paths(hoister *h)
{
    VECTOR_EACH(at, &h->draft->code) {
        if (at->op != OP_INPUT && (at->op != OP_FIELD || !h->held[at->left]))
            continue;
        input_path *path = find_path(h, at->op == OP_INPUT ? NULL : h->held[at->left], at->right);
        h->held[at->result] = path;
        if (path)
            path->uses++;
    }
}

static void put(hoister *h, instruction added)
{
    VECTOR_PUSH(h->arena, &h->draft->code, added);
    VECTOR_PUSH(h->arena, &h->draft->spans, {0});
}

static bool is_shared(const input_path *path)
{
    return path && path->uses > 1;
}

static void add_prologue(hoister *h)
{
    rego_program *draft = h->draft;
    uint32_t start = (uint32_t)draft->code.count;
    for (input_path *path = h->paths; path != h->paths + h->count; path++) {
        if (!is_shared(path))
            continue;
        path->value = draft_add_register(draft, h->arena, value_undefined());
        if (path->parent)
            put(h,
                (instruction){
                    .op = OP_PEEK, .result = path->value, .left = path->parent->value, .right = path->key});
        else
            put(h, (instruction){
                       .op = OP_INPUT, .result = path->value, .otherwise = (uint32_t)draft->code.count + 1});
    }
    put(h, (instruction){.op = OP_RETURN});
    draft->prologue = (uint32_t)draft->functions.count;
    VECTOR_PUSH(h->arena, &draft->functions, {.start = start, .end = (uint32_t)draft->code.count});
}

static void hoist_input_paths(rego_program *draft, rego_arena *arena)
{
    hoister h = {
        .draft = draft, .arena = arena, .held = ARENA_ZEROED(arena, input_path *, draft->register_count)};
    count_paths(&h);
    /* The parent of a shared path is shared too. */
    for (size_t i = h.count; i-- > 1;)
        if (is_shared(&h.paths[i]))
            h.paths[h.paths[i].parent - h.paths].uses++;
    if (!h.count || !is_shared(&h.paths[0]))
        return;
    size_t register_count = draft->register_count;
    size_t code_count = draft->code.count;
    add_prologue(&h);
    register_id *renamed = draft_identity(draft, arena);
    for (size_t i = 0; i < register_count; i++)
        if (is_shared(h.held[i]))
            renamed[i] = h.held[i]->value;

    instruction *previous = NULL;
    for (instruction *at = draft->code.items; at != draft->code.items + code_count; at++) {
        const input_path *path = at->op == OP_INPUT || at->op == OP_FIELD ? h.held[at->result] : NULL;
        if (path && is_shared(path)) {
            /* If a path leads somewhere, so does its parent. */
            if (previous && previous->op == OP_DEFINED && path->parent &&
                previous->left == path->parent->value && previous->otherwise == at->otherwise)
                previous->op = OP_NOTHING;
            *at = (instruction){.op = OP_DEFINED, .left = path->value, .otherwise = at->otherwise};
        } else {
            draft_rename(draft, arena, at, renamed);
        }
        previous = at->op == OP_NOTHING ? previous : at;
    }
}

/* Tests that are too small to be worth a call. Their results, which are always true, must not be used. */
static void open_code_tests(rego_program *draft)
{
    VECTOR_EACH(at, &draft->code) {
        if (at->op != OP_BUILTIN || at->mode != MODE_TEST || !at->right)
            continue;
        const char *name = at->site->builtin->name;
        instruction test = {.left = instruction_read(draft, at, 0), .otherwise = at->otherwise};
        for (value_kind kind = VALUE_NULL; kind <= VALUE_SET && strncmp(name, "is_", 3) == 0; kind++) {
            if (strcmp(name + 3, value_kind_name(kind)) == 0) {
                test.op = OP_KIND;
                test.mode = (uint8_t)kind;
            }
        }
        if (strcmp(name, "neq") == 0) {
            test.op = OP_UNEQUAL;
            test.right = instruction_read(draft, at, 1);
        }
        if (test.op != OP_NOTHING)
            *at = test;
    }
}

static void choose_inline_form(instruction *at)
{
    static const struct {
        const char *name;
        opcode op;
        uint32_t index;
    } forms[] = {
        {"count", OP_COUNT, 0},
        {"startswith", OP_PREFIX, 0},
        {"endswith", OP_SUFFIX, 0},
        {"lt", OP_ORDER, ORDER_BELOW},
        {"lte", OP_ORDER, ORDER_BELOW | ORDER_EQUAL},
        {"gt", OP_ORDER, ORDER_ABOVE},
        {"gte", OP_ORDER, ORDER_ABOVE | ORDER_EQUAL},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(at->site->builtin->name, forms[i].name) == 0) {
            at->op = (uint8_t)forms[i].op;
            at->index = forms[i].index;
        }
    }
}

static void call_builtins_directly(rego_program *draft)
{
    VECTOR_EACH(at, &draft->code) {
        if (at->op != OP_BUILTIN || at->right < 1 || at->right > 2 ||
            at->site->builtin->flags & BUILTIN_VARIES || (at->site->builtin->preparer && !at->site->prepared))
            continue;
        instruction listed = *at;
        at->op = listed.right == 1 ? OP_UNARY : OP_BINARY;
        at->left = instruction_read(draft, &listed, 0);
        at->right = instruction_read(draft, &listed, listed.right - 1);
        choose_inline_form(at);
    }
}

void hoist_paths(rego_program *draft, rego_arena *arena)
{
    if (!draft->replaces_input)
        hoist_input_paths(draft, arena);
    open_code_tests(draft);
    call_builtins_directly(draft);
}
