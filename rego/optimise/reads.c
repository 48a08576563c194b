/* Which parts of `input` and `data` a program can read.
 *
 * Each register gets the set of places that its value may have come from, and these flow through lookups,
 * loops, calls and collections until nothing changes. A value that is compared, printed or handed to a
 * builtin is needed whole. So is any that the analysis loses track of: it may keep too much, but never too
 * little. */
#include "rego/optimise/draft.h"
#include "rego/value/number.h"

enum { MOST_ORIGINS = 48, MOST_PLACES = 2000, DEEPEST_PLACE = 32, MOST_WRAPPINGS = 8, MOST_ROUNDS = 64 };

/* Fields are searched in turn, so an object of which more are named is kept whole. */
enum { MOST_FIELDS = 256 };

typedef struct {
    rego_paths *place;
    uint8_t depth;
    uint8_t wrappings; /* The value is not the one at `place`, but holds it inside this many collections. */
} origin;

typedef VECTOR(origin) origins;

typedef struct {
    const rego_program *program;
    rego_arena *arena;
    origins *registers;
    origins *results; /* By function. */
    rego_paths *input;
    rego_paths *data;
    size_t place_count;
    bool changed;
} analysis;

static void add_origin(analysis *a, origins *to, origin added)
{
    budget_tick(to->count);
    VECTOR_EACH(known, to)
        if (known->place == added.place && known->wrappings == added.wrappings)
            return;
    if (to->count == MOST_ORIGINS || added.wrappings > MOST_WRAPPINGS) {
        added.place->whole = true;
        return;
    }
    VECTOR_PUSH(a->arena, to, added);
    a->changed = true;
}

static void flow(analysis *a, origins from, origins *to, uint8_t more_wrappings)
{
    VECTOR_EACH(each, &from)
        add_origin(a, to, (origin){each->place, each->depth, (uint8_t)(each->wrappings + more_wrappings)});
}

static void need_whole(origins of)
{
    VECTOR_EACH(each, &of)
        each->place->whole = true;
}

/* The place of the member `key`, or of any member if that is no string. NULL if it is kept whole instead. */
static rego_paths *place_within(analysis *a, origin outer, rego_value key)
{
    rego_paths *place = outer.place;
    if (key.kind != VALUE_STRING && place->each)
        return place->each;
    for (size_t i = 0; key.kind == VALUE_STRING && i < place->fields.count; i++)
        if (text_equal(place->fields.items[i].name, value_text(key)))
            return place->fields.items[i].paths;
    if (outer.depth == DEEPEST_PLACE || a->place_count == MOST_PLACES ||
        (key.kind == VALUE_STRING && place->fields.count == MOST_FIELDS)) {
        place->whole = true;
        return NULL;
    }
    a->place_count++;
    rego_paths *inner = ARENA_NEW(a->arena, rego_paths);
    if (key.kind == VALUE_STRING)
        VECTOR_PUSH(a->arena, &place->fields, {value_text(key), inner});
    else
        place->each = inner;
    return inner;
}

/* `to` may be NULL, when only the members' presence matters. */
static void look_into(analysis *a, origins from, rego_value key, origins *to)
{
    VECTOR_EACH(each, &from) {
        origin inner = *each;
        if (inner.wrappings)
            inner.wrappings--;
        else
            inner = (origin){place_within(a, *each, key), (uint8_t)(each->depth + 1), 0};
        if (inner.place && to)
            add_origin(a, to, inner);
    }
}

static origins operand(const analysis *a, const instruction *at, size_t index)
{
    return a->registers[instruction_read(a->program, at, index)];
}

static rego_value constant_operand(const analysis *a, const instruction *at, size_t index)
{
    register_id id = instruction_read(a->program, at, index);
    return draft_is_constant(a->program, id) ? a->program->constants.items[id] : value_undefined();
}

static void need_operands_whole(const analysis *a, const instruction *at)
{
    for (size_t i = 0; i < instruction_read_count(at); i++)
        need_whole(operand(a, at, i));
}

/* Any place keeps its kind, and that is enough to compare it with a scalar. */
static void follow_comparison(const analysis *a, const instruction *at)
{
    for (size_t i = 0; i < 2; i++) {
        rego_value other = constant_operand(a, at, 1 - i);
        if (!value_is_defined(other) || value_is_collection(other))
            need_whole(operand(a, at, i));
    }
}

static void follow_path(analysis *a, origins from, const rego_value *keys, size_t count, origins *to)
{
    bool changed = a->changed;
    for (size_t i = 0; i < count; i++) {
        origins inner = {0};
        look_into(a, from, keys[i], &inner);
        from = inner;
    }
    a->changed = changed;
    flow(a, from, to, 0);
}

static void follow_builtin(analysis *a, const instruction *at)
{
    const rego_builtin *builtin = at->site->builtin;
    rego_text name = text_of(builtin->name);
    if (text_is(name, "object.get") && value_is_defined(constant_operand(a, at, 1))) {
        rego_value key = constant_operand(a, at, 1);
        bool is_path = key.kind == VALUE_ARRAY;
        follow_path(a, operand(a, at, 0), is_path ? key.items : &key, is_path ? key.length : 1,
                    &a->registers[at->result]);
        flow(a, operand(a, at, 2), &a->registers[at->result], 0);
    } else if (text_is(name, "count")) {
        look_into(a, operand(a, at, 0), value_undefined(), NULL);
    } else if (text_is(name, "equal") || text_is(name, "neq")) {
        follow_comparison(a, at);
    } else if (!text_starts_with(name, TEXT("is_")) && !text_is(name, "type_name")) {
        for (size_t i = 0; i < builtin->arity; i++)
            if (builtin->operands[i] & T_COLLECTION || builtin->flags & BUILTIN_CHECKS_OPERANDS)
                need_whole(operand(a, at, i));
    }
}

static void follow_root(analysis *a, rego_paths **root, origins *to)
{
    if (!*root)
        *root = ARENA_NEW(a->arena, rego_paths);
    add_origin(a, to, (origin){.place = *root});
}

/* A package's document includes whatever the base document has at the same place. */
static void follow_cursor(analysis *a, const instruction *at)
{
    if (at->node->kind != NODE_PACKAGE || at->node->object)
        return;
    bool changed = a->changed;
    origins root = {0};
    origins base = {0};
    follow_root(a, &a->data, &root);
    follow_path(a, root, node_path(a->arena, at->node), at->node->depth, &base);
    need_whole(base);
    a->changed = changed;
}

static void follow_instruction(analysis *a, const instruction *at, origins *function_result)
{
    origins *result = instruction_is(at, OP_WRITES) ? &a->registers[at->result] : NULL;
    switch (at->op) {
    case OP_INPUT:
    case OP_BASE:
    case OP_NARROW:
        follow_root(a, at->op == OP_INPUT ? &a->input : &a->data, result);
        break;
    case OP_CURSOR:
        follow_cursor(a, at);
        break;
    case OP_GET:
    case OP_FIELD:
    case OP_STORED:
        need_whole(operand(a, at, 1));
        look_into(a, operand(a, at, 0), constant_operand(a, at, 1), result);
        if (at->op == OP_STORED && value_is_defined(number_parse(value_text(constant_operand(a, at, 1)))))
            look_into(a, operand(a, at, 0), value_undefined(), result);
        break;
    case OP_NEXT:
    case OP_SHAPE:
        look_into(a, operand(a, at, 0), value_undefined(), result);
        break;
    case OP_TRUTHY:
    case OP_ITERABLE:
        break;
    case OP_EQUAL:
        follow_comparison(a, at);
        break;
    case OP_MAKE:
        for (size_t i = 0; i < at->right; i++) {
            if (at->mode == VALUE_SET || (at->mode == VALUE_OBJECT && i % 2 == 0))
                need_whole(operand(a, at, i));
            flow(a, operand(a, at, i), result, 1);
        }
        break;
    case OP_COLLECT:
        if (at->mode != COLLECT_ARRAY)
            need_whole(operand(a, at, 1));
        flow(a, operand(a, at, 1), &a->registers[at->left], 1);
        break;
    case OP_MOVE:
    case OP_CLOSE:
        flow(a, operand(a, at, 0), result, 0);
        break;
    case OP_BUILTIN:
    case OP_FIELD_OR:
        follow_builtin(a, at);
        break;
    case OP_CALL:
    case OP_RULE:
        for (size_t i = 0; i < instruction_read_count(at); i++)
            flow(a, operand(a, at, i), &a->registers[a->program->functions.items[at->index].parameters + i],
                 0);
        flow(a, a->results[at->index], result, 0);
        break;
    case OP_YIELD:
        need_whole(operand(a, at, 0));
        flow(a, operand(a, at, 0), function_result, 0);
        break;
    case OP_RETURN_VALUE:
        flow(a, operand(a, at, 0), function_result, 0);
        break;
    default:
        need_operands_whole(a, at);
    }
}

void find_reads(const rego_program *draft, rego_arena *scratch, rego_program *program)
{
    analysis a = {
        .program = draft,
        .arena = scratch,
        .registers = ARENA_ZEROED(scratch, origins, draft->register_count),
        .results = ARENA_ZEROED(scratch, origins, draft->functions.count),
        .changed = true,
    };
    for (int round = 0; a.changed && round < MOST_ROUNDS; round++) {
        a.changed = false;
        for (size_t i = 0; i < draft->functions.count; i++) {
            const program_function *function = &draft->functions.items[i];
            if (function->serves_join)
                continue; /* A join's functions only repeat steps of the body that they were cut from. */
            for (uint32_t at = function->start; at < function->end; at++)
                follow_instruction(&a, &draft->code.items[at], &a.results[i]);
            if (function->is_root)
                need_whole(a.results[i]);
        }
    }
    if (a.changed && a.input)
        a.input->whole = true;
    if (a.changed && a.data)
        a.data->whole = true;
    program->input_paths = paths_merge(&program->arena, NULL, a.input);
    program->data_paths = paths_merge(&program->arena, NULL, a.data);
}
