/* The one part of an expression that settled it. As in explain.c, each part is simply evaluated again. */
#include "engine/cel/explain.h"

static bool is_empty(rego_value value)
{
    return (value.kind == CEL_LIST || value.kind == CEL_MAP) && !value.length;
}

/* The first field of the path that is absent, or none. A key that was computed is left out. */
static rego_text absent_field(cel_run *run, const cel_node *path)
{
    cel_node start = *path;
    start.is_test = true;
    for (start.steps.count = 1; start.steps.count <= path->steps.count; start.steps.count++) {
        const cel_step *step = &path->steps.items[start.steps.count - 1];
        if (!step->index && value_is_false(cel_evaluate_part(run, &start)))
            return step->name;
    }
    return TEXT("");
}

/* The empty list that a call such as `size(variables.bad) == 0` looks at, or NULL. */
static const cel_node *empty_operand(cel_run *run, const cel_node *call)
{
    if (call->kind != NODE_CALL && call->kind != NODE_EQUAL && call->kind != NODE_NOT_EQUAL)
        return NULL;
    VECTOR_EACH(operand, &call->operands) {
        const cel_node *found = *operand;
        if (found->kind != NODE_VARIABLE && !node_is_macro(found))
            found = empty_operand(run, found);
        if (found && is_empty(cel_evaluate_part(run, found)))
            return found;
    }
    return NULL;
}

static const cel_node *settling_operand(cel_run *run, const cel_node *logic)
{
    VECTOR_EACH(operand, &logic->operands) {
        rego_value value = cel_evaluate_part(run, *operand);
        if (value.kind == CEL_BOOL && value.integer == (logic->kind == NODE_OR))
            return *operand;
    }
    return NULL;
}

/* Where no item decides, the first stands for all. */
static const cel_node *inside_macro(cel_run *run, const cel_node *macro)
{
    const cel_node *source = node_operand(macro, 0);
    rego_value range = cel_evaluate_part(run, source);
    if (is_empty(range))
        return source;
    if (macro->kind > NODE_FILTER || !value_count(range))
        return NULL;
    rego_value whole = cel_evaluate_part(run, macro);
    if (macro->kind == NODE_ALL ? !value_is_true(whole) : !value_is_false(whole) && !is_empty(whole))
        return NULL;
    cel_bind(run, macro, range, 0);
    return node_operand(macro, 1);
}

/* NULL if the node is as far as it goes. */
static const cel_node *next_part(cel_run *run, const cel_node *node)
{
    if (node->kind == NODE_AND || node->kind == NODE_OR)
        return settling_operand(run, node);
    if (node->kind == NODE_NOT)
        return node_operand(node, 0);
    if (node->kind == NODE_CHOICE) {
        const cel_node *test = node_operand(node, 0),
                       *taken = node_operand(node, value_is_true(cel_evaluate_part(run, test)) ? 1 : 2);
        return taken->kind == NODE_CONSTANT || is_empty(taken->value) ||
                       (taken->kind == NODE_LIST && !taken->operands.count)
                   ? test
                   : taken;
    }
    return node_is_macro(node) ? inside_macro(run, node) : empty_operand(run, node);
}

cel_decider cel_find_decider(cel_run *run, const cel_expression *expression, const rego_source *source,
                             const rego_source *const *variable_sources)
{
    const cel_node *node = expression->tree;
    for (;;) {
        if (node->kind == NODE_VARIABLE && variable_sources[node->slot]) {
            source = variable_sources[node->slot];
            node = run->program->variables.items[node->slot].tree;
            continue;
        }
        const cel_node *next = next_part(run, node);
        if (!next)
            break;
        node = next;
    }
    return (cel_decider){{source, node->span.start, node->span.end},
                         node->kind == NODE_PATH ? absent_field(run, node) : TEXT("")};
}
