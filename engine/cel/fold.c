/* Constant folding, by running the evaluator on each part that depends on nothing but the parameters.
 *
 * Kubernetes does that work for every request, and its limits are part of a verdict. So a folded node keeps
 * the cost of what it stands for, and notes the variables that it would have been the first to use. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"
#include "engine/cel/share.h"

/* What a node's value can depend on. */
typedef struct {
    unsigned inputs;       /* Through variables and locals too. */
    uint32_t lowest_local; /* The outermost macro's variable that it names, or UINT32_MAX. */
} dependence;

typedef struct {
    rego_arena *arena;
    rego_arena *scratch;
    cel_run run;
    unsigned known_inputs;
    unsigned *variable_inputs;
    unsigned *local_inputs;
} folder;

static bool is_settled(const folder *state, dependence needs)
{
    return !(needs.inputs & ~state->known_inputs) && needs.lowest_local == UINT32_MAX;
}

static bool is_constant(const cel_node *node)
{
    return node->kind == NODE_CONSTANT || node->kind == NODE_FOLDED;
}

/* Past the limit the result depends on what else the expression spends, so that is left to each run. Returns
 * its cost. */
static uint64_t settle(folder *state, cel_node *node)
{
    if (is_constant(node))
        return (uint64_t)node->cost;
    cel_run *run = &state->run;
    cel_forget_variables(run);
    run->cost = run->variables_used = 0;
    rego_value value = evaluate(run, cel_lower(state->scratch, node));
    if (!run_is_cancelled(run))
        *node = (cel_node){.kind = NODE_FOLDED,
                           .cost = (int32_t)run->cost,
                           .value = value,
                           .is_optional = node->is_optional,
                           .variables_used = run->variables_used | run->variables_owed,
                           .type = node->type,
                           .span = node->span};
    return run->cost;
}

static void compile_patterns(const folder *state, cel_node *call, dependence pattern_needs)
{
    const cel_node *pattern = node_operand(call, 1);
    unsigned policy_inputs = CEL_INPUT_BIT(CEL_PARAMS);
    const char *error;
    if (is_constant(pattern) && pattern->value.kind == CEL_STRING)
        call->patterns = patterns_new(state->arena, pattern->value, &error);
    else if (!(pattern_needs.inputs & ~policy_inputs)) /* A request must not be able to fill the cache. */
        call->patterns = patterns_new(state->arena, value_undefined(), &error);
}

static dependence own_dependence(const folder *state, const cel_node *node)
{
    switch (node->kind) {
    case NODE_INPUT:
        return (dependence){CEL_INPUT_BIT(node->slot), UINT32_MAX};
    case NODE_VARIABLE:
        return (dependence){state->variable_inputs[node->slot], UINT32_MAX};
    case NODE_LOCAL:
    case NODE_UNWRAPPED:
    case NODE_BOUND:
        return (dependence){state->local_inputs[node->slot], node->slot};
    default:
        return (dependence){0, UINT32_MAX};
    }
}

static bool only_names_input(const cel_node *tree)
{
    return tree->kind == NODE_INPUT && tree->slot < CEL_AUTHORIZER;
}

/* A path from a variable that only names an input can start at the input. */
static void skip_alias(const folder *state, cel_node *root)
{
    if (root->kind != NODE_VARIABLE || root->slot >= CEL_TRACKED_VARIABLES)
        return;
    const cel_node *named = state->run.program->variables.items[root->slot].tree;
    if (!only_names_input(named))
        return;
    root->variables_used = UINT64_C(1) << root->slot;
    root->kind = NODE_INPUT;
    root->slot = named->slot;
}

/* Replaces the node by a copy. Its parts that are settled are folded, unless all of it is settled. */
static dependence fold(folder *state, cel_node **place)
{
    budget_tick(8);
    cel_node *node = *place = arena_copy(state->arena, *place, 1, sizeof **place);
    node->operands.items = (cel_node **)arena_copy(state->arena, (const void *)node->operands.items,
                                                   node->operands.count, sizeof(cel_node *));
    node->steps.items = arena_copy(state->arena, node->steps.items, node->steps.count, sizeof(cel_step));

    size_t count = node_child_count(node);
    dependence needs = own_dependence(state, node), *parts = ARENA_ARRAY(state->scratch, dependence, count);
    for (size_t i = 0; i < count; i++) {
        if (!*node_child(node, i))
            continue;
        parts[i] = fold(state, node_child(node, i));
        needs.inputs |= parts[i].inputs;
        if (parts[i].lowest_local < needs.lowest_local)
            needs.lowest_local = parts[i].lowest_local;
        for (size_t j = 0; !i && node_is_macro(node) && j < 2 && node->bound[j].length; j++)
            state->local_inputs[node->slot + j] = needs.inputs;
    }
    if (node_is_macro(node) && needs.lowest_local >= node->slot)
        needs.lowest_local = UINT32_MAX;
    if (is_settled(state, needs))
        return needs;
    for (size_t i = 0; i < count; i++)
        if (*node_child(node, i) && is_settled(state, parts[i]))
            (void)settle(state, *node_child(node, i));
    if (node->kind == NODE_PATH)
        skip_alias(state, node_operand(node, 0));
    if (node->kind == NODE_CALL && (node->overload->flags & (CALL_PATTERN | CALL_LATE_PATTERN)) &&
        !node->patterns)
        compile_patterns(state, node, parts[1]);
    return needs;
}

/* Returns the inputs that it depends on. */
static unsigned fold_expression(folder *state, cel_expression *expression)
{
    cel_node *tree = (cel_node *)expression->tree;
    dependence needs = fold(state, &tree);
    expression->own_cost = is_settled(state, needs) ? settle(state, tree)
                           : only_names_input(tree) ? (uint64_t)tree->cost
                                                    : 0;
    expression->tree = tree;
    expression->operations = cel_lower(state->scratch, tree);
    return needs.inputs;
}

const cel_program *cel_fold(rego_arena *arena, const cel_program *program, rego_value params)
{
    SCRATCH_ARENA(scratch);
    cel_program *folded = arena_copy(arena, program, 1, sizeof *program);
    folded->arena = arena;
    folded->variables.items =
        arena_copy(arena, program->variables.items, program->variables.count, sizeof(cel_expression));
    folded->expressions.items =
        arena_copy(arena, program->expressions.items, program->expressions.count, sizeof(cel_expression));
    folded->variable_code.items = ARENA_ZEROED(scratch, cel_variable_code, program->variables.count);
    folder state = {.arena = arena,
                    .scratch = scratch,
                    .known_inputs = value_is_defined(params) ? CEL_INPUT_BIT(CEL_PARAMS) : 0,
                    .variable_inputs = ARENA_ARRAY(scratch, unsigned, program->variables.count),
                    .local_inputs = ARENA_ARRAY(scratch, unsigned, program->local_count)};
    cel_start(&state.run, folded, arena);
    state.run.inputs[CEL_PARAMS] = params;
    for (size_t i = 0; i < folded->variables.count; i++) {
        state.variable_inputs[i] = fold_expression(&state, &folded->variables.items[i]) |
                                   (i < CEL_TRACKED_VARIABLES ? 0 : CEL_INPUT_BIT(CEL_VARIABLES));
        folded->variable_code.items[i].operations = folded->variables.items[i].operations;
        const cel_node *tree = folded->variables.items[i].tree;
        if (i < CEL_TRACKED_VARIABLES && !is_constant(tree) && !only_names_input(tree))
            folded->running_variables |= UINT64_C(1) << i;
        folded->folded_cost += folded->variables.items[i].own_cost;
    }
    VECTOR_EACH(expression, &folded->expressions)
        (void)fold_expression(&state, expression);
    cel_lower_together(folded);
    share_variables(folded);
    return folded;
}
