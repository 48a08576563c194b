/* CEL that is only for operations which its policy is never sent. */
#include "engine/lint/cel.h"
#include "engine/lint/facts.h"

/* The operations for which an expression is sure to have each value. */
typedef struct {
    unsigned is_true;
    unsigned is_false;
} operation_verdict;

bool cel_is_operation(const cel_node *node)
{
    return node->kind == NODE_PATH && !node->is_test && node->steps.count == 1 &&
           node_operand(node, 0)->kind == NODE_INPUT && node_operand(node, 0)->slot == CEL_REQUEST &&
           text_is(node->steps.items[0].name, "operation");
}

cel_items cel_list_items(rego_arena *arena, const cel_node *node)
{
    cel_items items = {0};
    if (node->kind == NODE_LIST)
        return (cel_items){node->operands.items, node->operands.count, node->operands.count};
    for (size_t i = 0; node->kind == NODE_CONSTANT && node->value.kind == CEL_LIST && i < node->value.length;
         i++) {
        cel_node item = {NODE_CONSTANT, .value = node->value.items[i], .span = node->span};
        VECTOR_PUSH(arena, &items, arena_copy(arena, &item, 1, sizeof item));
    }
    return items;
}

static operation_verdict negate(operation_verdict verdict)
{
    return (operation_verdict){verdict.is_false, verdict.is_true};
}

/* Whether the operation is among the nodes. A name that is no operation's has a finding of its own. */
static operation_verdict judge_among(cel_node *const *nodes, size_t count)
{
    unsigned named = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned operation = nodes[i]->kind == NODE_CONSTANT && nodes[i]->value.kind == CEL_STRING
                                 ? operation_parse(value_text(nodes[i]->value))
                                 : 0;
        if (!operation)
            return (operation_verdict){0};
        named |= operation;
    }
    return (operation_verdict){named, EVERY_OPERATION & ~named};
}

static operation_verdict judge(const operation_verdict *variables, const cel_node *node)
{
    cel_node *const *operands = node->operands.items;
    operation_verdict verdict = {0};
    if (node->kind == NODE_VARIABLE)
        return variables[node->slot];
    if (node->kind == NODE_NOT)
        return negate(judge(variables, operands[0]));
    if (node->kind == NODE_CONSTANT && node->value.kind == CEL_BOOL)
        return value_is_true(node->value) ? (operation_verdict){EVERY_OPERATION, 0}
                                          : (operation_verdict){0, EVERY_OPERATION};
    if (node->kind == NODE_EQUAL || node->kind == NODE_NOT_EQUAL) {
        if (cel_is_operation(operands[0]) || cel_is_operation(operands[1]))
            verdict = judge_among(operands + cel_is_operation(operands[0]), 1);
        return node->kind == NODE_EQUAL ? verdict : negate(verdict);
    }
    if (node->kind == NODE_CALL && text_is(node->name, "@in") && cel_is_operation(operands[0])) {
        SCRATCH_ARENA(arena);
        cel_items items = cel_list_items(arena, operands[1]);
        return items.count ? judge_among(items.items, items.count) : verdict;
    }
    if (node->kind == NODE_CHOICE) {
        operation_verdict test = judge(variables, operands[0]), yes = judge(variables, operands[1]),
                          no = judge(variables, operands[2]);
        return (operation_verdict){(test.is_true & yes.is_true) | (test.is_false & no.is_true),
                                   (test.is_true & yes.is_false) | (test.is_false & no.is_false)};
    }
    if (node->kind != NODE_AND && node->kind != NODE_OR)
        return verdict;
    verdict.is_true = EVERY_OPERATION;
    VECTOR_EACH(operand, &node->operands) {
        operation_verdict own = judge(variables, *operand);
        own = node->kind == NODE_AND ? own : negate(own);
        verdict = (operation_verdict){verdict.is_true & own.is_true, verdict.is_false | own.is_false};
    }
    return node->kind == NODE_AND ? verdict : negate(verdict);
}

/* `idle` has the operations for which the expression lets everything pass. */
static void check_idle(policy_linter *linter, const linted_cel *linted, placed_expression placed,
                       unsigned idle)
{
    unsigned needed = EVERY_OPERATION & ~idle;
    if (!needed || (needed & linted->object.operations))
        return;
    if (linted->template)
        report_unsent_operation(linter, linted->template, placed_span(placed), needed);
    else
        linter_add(linter, LINT_WARNING(NEVER_SENT, .span = placed_span(placed), .is_urgent = true),
                   "this is only for %s, which none of the policy's %s lists",
                   name_operations(linter->arena, needed, " or "),
                   linted->has_filters ? "filters" : "resourceRules");
}

void lint_cel_operations(policy_linter *linter, const linted_cel *linted)
{
    const cel_policy *policy = linted->policy;
    const cel_program *program = &policy->program;
    if (!linted->object.operations)
        return;
    operation_verdict *variables = ARENA_ZEROED(linter->scratch, operation_verdict, program->variables.count);
    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i].tree)
            variables[i] = judge(variables, program->variables.items[i].tree);
    VECTOR_EACH(condition, &policy->conditions)
        if (condition->expression.source)
            check_idle(
                linter, linted, condition->expression,
                judge(variables, program->expressions.items[condition->expression.index].tree).is_false);
    VECTOR_EACH(validation, &policy->validations)
        if (validation->test.source)
            check_idle(linter, linted, validation->test,
                       judge(variables, program->expressions.items[validation->test.index].tree).is_true);
}
