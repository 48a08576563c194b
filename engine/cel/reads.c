/* Which parts of its inputs a program can read. It may keep too much, never too little. */
#include "engine/cel/cel.h"
#include "engine/cel/library.h"

/* Where a value may come from: it is at one of these places, or it is a collection or an optional that an
 * expression has made. NULL is a value that owes nothing to an input's structure. */
typedef struct origin {
    VECTOR(rego_paths *) places;
    const struct origin *parts;
} origin;

typedef struct {
    rego_arena *arena;
    const cel_program *program;
    rego_paths *inputs[CEL_INPUT_COUNT];
    const origin **locals;
    const origin **variables;
    bool *variable_is_followed;
} tracker;

static const origin *follow(tracker *state, const cel_node *node);

static void add_place(const tracker *state, origin *into, rego_paths *place)
{
    budget_tick(into->places.count);
    VECTOR_EACH(known, &into->places)
        if (*known == place)
            return;
    VECTOR_PUSH(state->arena, &into->places, place);
}

static const origin *either(const tracker *state, const origin *left, const origin *right)
{
    if (!left || !right || left == right)
        return left ? left : right;
    origin *both = ARENA_NEW(state->arena, origin);
    VECTOR_EACH(place, &left->places)
        VECTOR_PUSH(state->arena, &both->places, *place);
    VECTOR_EACH(place, &right->places)
        add_place(state, both, *place);
    both->parts = either(state, left->parts, right->parts);
    return both;
}

static const origin *holding(const tracker *state, const origin *parts)
{
    return parts ? arena_copy(state->arena, &(origin){.parts = parts}, 1, sizeof(origin)) : NULL;
}

static rego_paths *place_below(const tracker *state, rego_paths *place, rego_text name)
{
    if (!name.bytes)
        return place->each = place->each ? place->each : ARENA_NEW(state->arena, rego_paths);
    budget_tick(place->fields.count);
    VECTOR_EACH(field, &place->fields)
        if (text_equal(field->name, name))
            return field->paths;
    rego_paths *added = ARENA_NEW(state->arena, rego_paths);
    VECTOR_PUSH(state->arena, &place->fields, {name, added});
    return added;
}

/* The member of that name; with NULL bytes, any member or item. */
static const origin *member(const tracker *state, const origin *holder, rego_text name)
{
    if (!holder)
        return NULL;
    origin *found = ARENA_NEW(state->arena, origin);
    VECTOR_EACH(place, &holder->places)
        VECTOR_PUSH(state->arena, &found->places, place_below(state, *place, name));
    return either(state, found, holder->parts);
}

static const origin *any_member(const tracker *state, const origin *holder)
{
    return member(state, holder, (rego_text){0});
}

static void use_whole(const origin *value)
{
    for (; value; value = value->parts)
        VECTOR_EACH(place, &value->places)
            (*place)->whole = true;
}

static const origin *follow_variable(tracker *state, size_t index)
{
    if (!state->variable_is_followed[index]) {
        state->variable_is_followed[index] = true;
        state->variables[index] = follow(state, state->program->variables.items[index].tree);
    }
    return state->variables[index];
}

static const origin *follow_input(tracker *state, const cel_node *node)
{
    if (node->slot == CEL_VARIABLES) {
        for (size_t i = 0; i < (size_t)node->value.integer; i++)
            use_whole(follow_variable(state, i));
        return NULL;
    }
    rego_paths **root = &state->inputs[node->slot];
    *root = *root ? *root : ARENA_NEW(state->arena, rego_paths);
    origin *input = ARENA_NEW(state->arena, origin);
    VECTOR_PUSH(state->arena, &input->places, *root);
    return input;
}

static const origin *follow_path(tracker *state, const cel_node *path)
{
    const origin *value = follow(state, node_operand(path, 0));
    VECTOR_EACH(step, &path->steps) {
        if (step->index)
            use_whole(follow(state, step->index));
        value = member(state, value, step->name);
    }
    return path->is_test ? NULL : value;
}

static const origin *follow_literal(tracker *state, const cel_node *literal)
{
    const origin *parts = NULL;
    for (size_t i = 0; i < literal->operands.count; i++) {
        if (literal->kind == NODE_MAP)
            use_whole(follow(state, node_operand(literal, i++)));
        parts = either(state, parts, follow(state, node_operand(literal, i)));
    }
    return holding(state, parts);
}

static bool is_scalar_constant(const cel_node *node)
{
    return (node->kind == NODE_CONSTANT || node->kind == NODE_FOLDED) && node->value.kind <= CEL_STRING;
}

/* A place keeps a scalar whole and a collection's kind, which is all that many calls look at. An optional is
 * taken for its value. */
static const origin *follow_call(tracker *state, const cel_node *call)
{
    const origin *operands[CEL_ARITY_LIMIT] = {0};
    for (size_t i = 0; i < call->operands.count; i++)
        operands[i] = follow(state, node_operand(call, i));
    if (words_include(WORDS("dyn", "optional.of", "value", "_+_", "or", "orValue"), call->name))
        return either(state, operands[0], operands[1]);
    if (call->kind == NODE_CHOICE)
        return either(state, operands[1], operands[2]);
    if (words_include(WORDS("!_", "hasValue", "type"), call->name))
        return NULL;
    /* Of a collection these need only the size, if just for their cost. */
    bool is_equality = call->kind == NODE_EQUAL || call->kind == NODE_NOT_EQUAL;
    bool needs_size =
        words_include(WORDS("size", "string", "startsWith", "endsWith", "contains"), call->name) ||
        (is_equality &&
         (is_scalar_constant(node_operand(call, 0)) || is_scalar_constant(node_operand(call, 1))));
    for (size_t i = 0; i < call->operands.count; i++)
        if (needs_size)
            (void)any_member(state, operands[i]);
        else
            use_whole(operands[i]);
    return NULL;
}

static const origin *follow_macro(tracker *state, const cel_node *macro)
{
    const origin *range = follow(state, node_operand(macro, 0));
    const origin *item = macro->kind >= NODE_MAP_OPTIONAL ? range : any_member(state, range);
    state->locals[macro->slot] = macro->bound[1].length ? NULL : item;
    if (macro->bound[1].length)
        state->locals[macro->slot + 1] = item;
    const origin *body = NULL;
    for (size_t i = 1; i < macro->operands.count; i++)
        body = follow(state, node_operand(macro, i));
    switch (macro->kind) {
    case NODE_FILTER:
    case NODE_SORT_BY:
        return holding(state, item);
    case NODE_MAP_TO_LIST:
    case NODE_MAP_VALUES:
        return holding(state, body);
    case NODE_MAP_ENTRIES:
        return holding(state, any_member(state, body));
    default:
        return macro->kind >= NODE_MAP_OPTIONAL ? body : NULL;
    }
}

static const origin *follow(tracker *state, const cel_node *node)
{
    budget_tick(4);
    switch (node->kind) {
    case NODE_CONSTANT:
    case NODE_FOLDED:
        return NULL;
    case NODE_INPUT:
        return follow_input(state, node);
    case NODE_LOCAL:
    case NODE_UNWRAPPED:
    case NODE_BOUND:
        return state->locals[node->slot];
    case NODE_VARIABLE:
        return follow_variable(state, node->slot);
    case NODE_PATH:
        return follow_path(state, node);
    case NODE_LIST:
    case NODE_MAP:
        return follow_literal(state, node);
    case NODE_AND:
    case NODE_OR:
        VECTOR_EACH(operand, &node->operands)
            (void)follow(state, *operand);
        return NULL;
    default:
        return node_is_macro(node) ? follow_macro(state, node) : follow_call(state, node);
    }
}

void cel_find_reads(rego_arena *arena, const cel_program *program, const rego_paths *reads[CEL_INPUT_COUNT])
{
    SCRATCH_ARENA(scratch);
    tracker state = {.arena = scratch,
                     .program = program,
                     .locals = ARENA_ZEROED(scratch, const origin *, program->local_count),
                     .variables = ARENA_ZEROED(scratch, const origin *, program->variables.count),
                     .variable_is_followed = ARENA_ZEROED(scratch, bool, program->variables.count)};
    VECTOR_EACH(expression, &program->expressions)
        use_whole(follow(&state, expression->tree));
    for (cel_input input = 0; input < CEL_INPUT_COUNT; input++)
        reads[input] = paths_merge(arena, NULL, state.inputs[input]);
}
