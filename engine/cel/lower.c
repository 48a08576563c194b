/* From a tree to operations: see evaluate_private.h. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"

static bool only_selects_fields(const cel_node *node)
{
    if (node->kind != NODE_PATH || node->starts_optional || !node->steps.count ||
        node->steps.count > UINT8_MAX)
        return false;
    const cel_node *root = node_operand(node, 0);
    if (root->kind != NODE_LOCAL && root->kind != NODE_VARIABLE &&
        (root->kind != NODE_INPUT || root->slot == CEL_VARIABLES))
        return false;
    VECTOR_EACH(step, &node->steps)
        if (!step->name.bytes || step->is_optional ||
            step->name.length > sizeof(packed_field) - sizeof(uint32_t))
            return false;
    return true;
}

/* NULL for a step that has its name. */
static const cel_node *evaluated_child(const cel_node *node, size_t index)
{
    bool is_named =
        index >= node->operands.count && node->steps.items[index - node->operands.count].name.bytes;
    return is_named ? NULL : *node_child(node, index);
}

static size_t count_operations(const cel_node *node)
{
    size_t count = 1 + (only_selects_fields(node) ? node->steps.count : 0);
    for (size_t i = 0; i < node_child_count(node); i++)
        count += evaluated_child(node, i) ? count_operations(evaluated_child(node, i)) : 0;
    return count;
}

/* What an object's fields hold is mostly strings. */
static cel_handler *choose_for_call(const cel_node *call, cel_operation *operation)
{
    const cel_overload *first = call->overload;
    const rego_value strings[] = {VALUE_TEXT(""), VALUE_TEXT("")};
    if (call->operands.count < 1 || call->operands.count > COUNT_OF(strings) ||
        (first->flags & (CALL_PRICED_FIRST | CALL_ALWAYS_PRICED)))
        return evaluate_call;
    operation->overload = first->flags & CALL_UNGUARDED ? first : library_choose(call, strings);
    operation->is_priced = first->price && call->is_resolved && !call->is_free;
    operation->is_free = first->price && call->is_resolved && call->is_free;
    if (!operation->overload)
        return evaluate_call;
    if (call->operands.count == 1)
        return text_is(call->name, "size") ? evaluate_size : evaluate_unary_call;
    return text_is(call->name, "@in")   ? evaluate_in
           : text_is(call->name, "_+_") ? evaluate_sum
                                        : evaluate_binary_call;
}

static cel_handler *choose_for_path(const cel_node *path, cel_operation *operation)
{
    if (!only_selects_fields(path))
        return evaluate_path;
    operation->slot = node_operand(path, 0)->slot;
    operation->count = (uint8_t)path->steps.count;
    operation->kind = (uint8_t)node_operand(path, 0)->kind;
    return path->is_test ? test_fields : select_fields;
}

static bool selects_what_it_tests(const cel_node *choice)
{
    const cel_node *test = node_operand(choice, 0), *branch = node_operand(choice, 1);
    if (!only_selects_fields(test) || !test->is_test || !only_selects_fields(branch) || branch->is_test ||
        test->steps.count != branch->steps.count)
        return false;
    for (size_t i = 0; i < test->steps.count; i++)
        if (!text_equal(test->steps.items[i].name, branch->steps.items[i].name))
            return false;
    return node_operand(test, 0)->kind == node_operand(branch, 0)->kind &&
           node_operand(test, 0)->slot == node_operand(branch, 0)->slot;
}

static cel_handler *choose_handler(const cel_node *node, cel_operation *operation)
{
    static cel_handler *const handlers[NODE_FOLDED] = {
        [NODE_INPUT] = evaluate_input,
        [NODE_LOCAL] = evaluate_local,
        [NODE_UNWRAPPED] = evaluate_unwrapped,
        [NODE_VARIABLE] = evaluate_variable,
        [NODE_LIST] = evaluate_literal,
        [NODE_MAP] = evaluate_literal,
        [NODE_AND] = evaluate_and,
        [NODE_OR] = evaluate_or,
        [NODE_CHOICE] = evaluate_choice,
        [NODE_NOT] = evaluate_not,
        [NODE_EQUAL] = evaluate_equality,
        [NODE_NOT_EQUAL] = evaluate_equality,
        [NODE_FALLBACK] = evaluate_fallback,
        [NODE_FALLBACK_VALUE] = evaluate_fallback,
        [NODE_ALL] = evaluate_all,
        [NODE_EXISTS] = evaluate_exists,
        [NODE_FILTER] = evaluate_filter,
    };
    if (node->kind == NODE_CALL)
        return choose_for_call(node, operation);
    if (node->kind == NODE_PATH)
        return choose_for_path(node, operation);
    if (node->kind == NODE_CHOICE && selects_what_it_tests(node))
        return select_fields_or_default;
    return handlers[node->kind] ? handlers[node->kind] : evaluate_macro;
}

/* Returns the place after it. */
static cel_operation *lower(const cel_node *node, cel_operation *operation)
{
    budget_tick(2);
    if (node->kind == NODE_CONSTANT || node->kind == NODE_FOLDED) {
        *operation = (cel_operation){NULL, node->cost, 1, .value = node->value,
                                     .variables_used = node->variables_used};
        return operation + 1;
    }
    *operation = (cel_operation){.cost = node->cost,
                                 .slot = node->slot,
                                 .kind = (uint8_t)node->kind,
                                 .count = (uint8_t)node->operands.count,
                                 .has_two_variables = node->bound[1].length > 0,
                                 .is_free = node->is_free,
                                 .node = node};
    operation->handler = choose_handler(node, operation);
    cel_operation *next = operation + 1;
    for (size_t i = 0; i < node_child_count(node); i++)
        next = evaluated_child(node, i) ? lower(evaluated_child(node, i), next) : next;
    if (only_selects_fields(node)) {
        VECTOR_EACH(step, &node->steps) {
            packed_field field = {.length = (uint32_t)step->name.length};
            memcpy(field.bytes, step->name.bytes, field.length);
            memcpy(next++, &field, sizeof field);
        }
        /* Its handlers do not evaluate the root as an operation. */
        operation->cost += operation[1].cost;
        operation[1].cost = 0;
    }
    operation->size = (uint32_t)(next - operation);
    return next;
}

const cel_operation *cel_lower(rego_arena *arena, const cel_node *tree)
{
    cel_operation *operations = ARENA_ARRAY(arena, cel_operation, count_operations(tree));
    (void)lower(tree, operations);
    return operations;
}

void cel_lower_together(cel_program *program)
{
    size_t variable_count = program->variables.count, count = variable_count + program->expressions.count,
           total = 0;
    for (size_t i = 0; i < count; i++)
        total += count_operations((i < variable_count ? &program->variables.items[i]
                                                      : &program->expressions.items[i - variable_count])
                                      ->tree);
    cel_operation *next = ARENA_ARRAY(program->arena, cel_operation, total);
    for (size_t i = 0; i < count; i++) {
        cel_expression *each = i < variable_count ? &program->variables.items[i]
                                                  : &program->expressions.items[i - variable_count];
        each->operations = next;
        next = lower(each->tree, next);
    }
}
