/* Graphs, given as an object from each node to its neighbours; and walk(), over any value. */
#include "rego/builtins/builtin.h"

/* The nodes are sorted, so a node's place among them can index its marks. */
typedef struct {
    rego_arena *arena;
    rego_value graph;
    bool *marks; /* For each node: whether it has been reached, or is on the path. */
    value_vector path;
    value_vector results;
} traversal;

static traversal start_traversal(rego_arena *arena, rego_value graph)
{
    return (traversal){.arena = arena, .graph = graph, .marks = ARENA_ZEROED(arena, bool, graph.length)};
}

/* NULL if the graph has no such node. */
static const rego_member *find_node(const traversal *state, rego_value name)
{
    budget_tick(1);
    for (size_t low = 0, high = state->graph.length; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = value_compare(state->graph.members[middle].key, name);
        if (!order)
            return &state->graph.members[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool *mark_of(const traversal *state, const rego_member *node)
{
    return &state->marks[node - state->graph.members];
}

static size_t count_neighbours(rego_value neighbours)
{
    return neighbours.kind == VALUE_ARRAY || neighbours.kind == VALUE_SET ? neighbours.length : 0;
}

static void reach_all(traversal *state, rego_value names)
{
    for (size_t i = 0; i < count_neighbours(names); i++) {
        const rego_member *node = find_node(state, names.items[i]);
        if (node && !*mark_of(state, node)) {
            *mark_of(state, node) = true;
            VECTOR_PUSH(state->arena, &state->results, names.items[i]);
        }
    }
}

static rego_value builtin_reachable(builtin_call *call, const rego_value *operands)
{
    traversal state = start_traversal(call->arena, operands[0]);
    reach_all(&state, operands[1]);
    for (size_t i = 0; i < state.results.count; i++)
        reach_all(&state, value_get(state.graph, state.results.items[i]));
    return value_set(call->arena, state.results.items, state.results.count);
}

static rego_value copy_path(const traversal *state)
{
    budget_tick(state->path.count);
    return value_array(arena_copy(state->arena, state->path.items, state->path.count, sizeof(rego_value)),
                       state->path.count);
}

/* A path ends at a node with no neighbours, and before one that is missing or already on it. As in OPA, the
 * first edge is taken even if it leads straight back. */
static void follow_paths(traversal *state, const rego_member *node)
{
    if (state->path.count >= VALUE_DEPTH_LIMIT)
        budget_fail(BUDGET_DEPTH);
    VECTOR_PUSH(state->arena, &state->path, node->key);
    bool was_on_path = *mark_of(state, node);
    *mark_of(state, node) = true;
    size_t count = count_neighbours(node->value);
    bool ends_here = !count;
    for (size_t i = 0; i < count; i++) {
        const rego_member *neighbour = find_node(state, node->value.items[i]);
        if (neighbour && (state->path.count == 1 || !*mark_of(state, neighbour)))
            follow_paths(state, neighbour);
        else
            ends_here = true;
    }
    if (ends_here)
        VECTOR_PUSH(state->arena, &state->results, copy_path(state));
    *mark_of(state, node) = was_on_path;
    state->path.count--;
}

static rego_value builtin_reachable_paths(builtin_call *call, const rego_value *operands)
{
    traversal state = start_traversal(call->arena, operands[0]);
    for (size_t i = 0; i < operands[1].length; i++) {
        const rego_member *node = find_node(&state, operands[1].items[i]);
        if (node)
            follow_paths(&state, node);
    }
    return value_set(call->arena, state.results.items, state.results.count);
}

/* Returns where the value's path is kept. A collection borrows the start of its last item's, so that deep
 * nesting does not take quadratic memory. */
static const rego_value *walk(traversal *state, rego_value value)
{
    size_t place = state->results.count;
    VECTOR_PUSH(state->arena, &state->results, value_undefined());
    const rego_value *keys = value_count(value) ? NULL : copy_path(state).items;
    for (size_t i = 0; i < value_count(value); i++) {
        VECTOR_PUSH(state->arena, &state->path, value_key_at(value, i));
        keys = walk(state, value_item_at(value, i));
        state->path.count--;
    }
    budget_tick(1 + state->path.count);
    rego_value *pair = ARENA_ARRAY(state->arena, rego_value, 2);
    pair[0] = value_array(keys, state->path.count);
    pair[1] = value;
    state->results.items[place] = value_array(pair, 2);
    return keys;
}

static rego_value builtin_walk(builtin_call *call, const rego_value *operands)
{
    traversal state = {.arena = call->arena};
    (void)walk(&state, operands[0]);
    return value_array(state.results.items, state.results.count);
}

static const rego_builtin rows[] = {
    {"graph.reachable", 2, {T_OBJECT, T_ARRAY | T_SET}, T_SET, BUILTIN_STRUCTURAL, builtin_reachable, NULL},
    {"graph.reachable_paths",
     2,
     {T_OBJECT, T_ARRAY | T_SET},
     T_SET,
     BUILTIN_STRUCTURAL,
     builtin_reachable_paths,
     NULL},
    {"walk", 1, {T_ANY}, T_ARRAY, BUILTIN_RELATION | BUILTIN_STRUCTURAL, builtin_walk, NULL},
};

const builtin_family graphs_builtins = BUILTIN_FAMILY("Graphs", rows);
