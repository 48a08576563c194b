/* The last pass: the constants that Kubernetes makes before it runs an expression, and what it charges for
 * each node. Both show: a constant is free, and an error in making one refuses the policy. */
#include "engine/cel/compile_private.h"
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"

static _Noreturn void refuse(cel_compiler *compiler, const cel_node *node, rego_text cause)
{
    compile_fail(compiler, node->place, "program instantiation failed: %.*s", TEXT_ARGUMENTS(cause));
}

static bool has_constant_operands(const cel_node *node)
{
    VECTOR_EACH(operand, &node->operands)
        if ((*operand)->kind != NODE_CONSTANT || (*operand)->is_optional)
            return false;
    return true;
}

static void become_constant(cel_node *node, rego_value value)
{
    node->kind = NODE_CONSTANT;
    node->value = value;
    node->cost = 0;
    node->operands.count = 0;
}

static void evaluate_now(cel_compiler *compiler, cel_node *node)
{
    rego_value value = evaluate(&(cel_run){.arena = compiler->arena}, cel_lower(compiler->scratch, node));
    if (cel_is_error(value))
        refuse(compiler, node, cel_text(value));
    become_constant(node, value);
}

/* Kubernetes charges 1 for starting at a name or a path, and 1 for each step. Where one of these is itself
 * the start of a path, an index, or a branch of a choice, it is not started separately. */
static bool is_reference(const cel_node *node)
{
    return node->kind >= NODE_INPUT && node->kind <= NODE_PATH;
}

static bool starts_at_choice(const cel_node *node)
{
    return node->kind == NODE_CHOICE ||
           (node->kind == NODE_PATH && node_operand(node, 0)->kind == NODE_CHOICE);
}

static void waive_start(cel_node *node)
{
    node->cost -= is_reference(node) && !node->is_test && !starts_at_choice(node);
}

static void prepare_path(cel_compiler *compiler, cel_node *path)
{
    cel_node *root = node_operand(path, 0);
    waive_start(root);
    path->cost = !starts_at_choice(path) - path->is_test;
    VECTOR_EACH(step, &path->steps) {
        if (!step->index)
            continue;
        waive_start(step->index);
        if (step->index->kind != NODE_CONSTANT)
            continue;
        rego_value refusal = evaluate_check_index(compiler->scratch, step->index->value);
        if (cel_is_error(refusal))
            refuse(compiler, step->index, cel_text(refusal));
        if (step->index->value.kind == CEL_STRING)
            step->name = cel_text(step->index->value);
    }
    if (path->steps.count || path->is_test || path->starts_optional)
        return;
    /* Its steps were all parts of a name. */
    root->cost += root->kind != NODE_CONSTANT;
    root->is_optional = path->is_optional;
    root->span = path->span;
    *path = *root;
}

static bool holds_only_primitives(rego_value list)
{
    for (size_t i = 0; i < list.length; i++)
        if (!cel_is_number(list.items[i]) && list.items[i].kind != CEL_BOOL &&
            list.items[i].kind != CEL_STRING)
            return false;
    return true;
}

static void prepare_call(cel_compiler *compiler, cel_node *call)
{
    unsigned flags = call->overload->flags;
    const cel_node *second = call->operands.count > 1 ? node_operand(call, 1) : NULL;
    rego_value constant = second && second->kind == NODE_CONSTANT ? second->value : value_undefined();
    if ((flags & CALL_CONVERTS) && has_constant_operands(call)) {
        evaluate_now(compiler, call);
    } else if ((flags & CALL_PATTERN) && constant.kind == CEL_STRING) {
        const char *error;
        if (!(call->patterns = patterns_new(compiler->arena, constant, &error)))
            refuse(compiler, second, text_of(error));
    } else if (constant.kind == CEL_LIST && call->is_resolved && text_is(call->name, "@in")) {
        call->is_free = holds_only_primitives(constant);
        if (!constant.length)
            become_constant(call, value_boolean(false));
    }
}

void compile_prepare(cel_compiler *compiler, cel_node *node)
{
    for (size_t i = 0; i < node_child_count(node); i++)
        if (*node_child(node, i))
            compile_prepare(compiler, *node_child(node, i));
    switch (node->kind) {
    case NODE_INPUT:
    case NODE_LOCAL:
    case NODE_UNWRAPPED:
    case NODE_BOUND:
    case NODE_NOT:
        node->cost = 1;
        break;
    case NODE_VARIABLE:
        node->cost = 2;
        break;
    case NODE_PATH:
        prepare_path(compiler, node);
        break;
    case NODE_LIST:
    case NODE_MAP:
        node->cost = node->kind == NODE_LIST ? PRICE_NEW_LIST : PRICE_NEW_MAP;
        if (has_constant_operands(node))
            evaluate_now(compiler, node);
        break;
    case NODE_CALL:
        prepare_call(compiler, node);
        break;
    case NODE_CHOICE:
        waive_start(node_operand(node, 1));
        waive_start(node_operand(node, 2));
        break;
    case NODE_MAP_TO_LIST:
    case NODE_SORT_BY:
        node->is_free = node_last_operand(node)->kind == NODE_CONSTANT;
        break;
    default:
        break;
    }
}
