/* Graphs, given as an object from each node to its neighbours; and walk(), over any value. */
#include "rego/builtins/builtin.h"

/* The nodes are sorted, so a node's place among them can index its marks. */
typedef struct {
    rego_arena *arena;
    rego_value graph;
    size_t *marks; /* For each node, the last round that reached it. */
    size_t round;
    value_vector path;
    value_vector results;
} traversal;

static traversal start_traversal(rego_arena *arena, rego_value graph)
{
    return (traversal){
        .arena = arena, .graph = graph, .marks = ARENA_ZEROED(arena, size_t, graph.length), .round = 1};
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

static size_t *mark_of(const traversal *state, const rego_member *node)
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
            *mark_of(state, node) = state->round;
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

/* A path ends at a node with no neighbours, and before one that is missing or that this round has left. */
static void follow_paths(traversal *state, rego_value name)
{
    const rego_member *node = find_node(state, name);
    if (state->path.count >= VALUE_DEPTH_LIMIT)
        budget_fail(BUDGET_DEPTH);
    size_t length = state->path.count;
    if (node)
        VECTOR_PUSH(state->arena, &state->path, name);
    size_t count = node ? count_neighbours(node->value) : 0;
    bool ends_here = !count;
    for (size_t i = 0; i < count; i++) {
        const rego_member *neighbour = find_node(state, node->value.items[i]);
        if (!length)
            state->round++; /* Each edge from the first node starts afresh. */
        if (neighbour && *mark_of(state, neighbour) == state->round) {
            ends_here = true;
        } else {
            *mark_of(state, node) = state->round;
            follow_paths(state, node->value.items[i]);
        }
    }
    if (ends_here && state->path.count)
        VECTOR_PUSH(state->arena, &state->results, copy_path(state));
    state->path.count = length;
}

static rego_value builtin_reachable_paths(builtin_call *call, const rego_value *operands)
{
    traversal state = start_traversal(call->arena, operands[0]);
    for (size_t i = 0; i < operands[1].length; i++)
        follow_paths(&state, operands[1].items[i]);
    return value_set(call->arena, state.results.items, state.results.count);
}

static void walk(traversal *state, rego_value value)
{
    rego_value *pair = ARENA_ARRAY(state->arena, rego_value, 2);
    pair[0] = copy_path(state);
    pair[1] = value;
    VECTOR_PUSH(state->arena, &state->results, value_array(pair, 2));
    for (size_t i = 0; i < value_count(value); i++) {
        VECTOR_PUSH(state->arena, &state->path, value_key_at(value, i));
        walk(state, value_item_at(value, i));
        state->path.count--;
    }
}

static rego_value builtin_walk(builtin_call *call, const rego_value *operands)
{
    traversal state = {.arena = call->arena};
    walk(&state, operands[0]);
    return value_array(state.results.items, state.results.count);
}

static const rego_builtin rows[] = {
    {"graph.reachable", 2, {T_OBJECT, T_ARRAY | T_SET}, T_SET, BUILTIN_PURE, builtin_reachable, NULL},
    {"graph.reachable_paths",
     2,
     {T_OBJECT, T_ARRAY | T_SET},
     T_SET,
     BUILTIN_PURE,
     builtin_reachable_paths,
     NULL},
    {"walk", 1, {T_ANY}, T_ARRAY, BUILTIN_RELATION, builtin_walk, NULL},
};

const builtin_family graphs_builtins = BUILTIN_FAMILY("graphs", rows);
