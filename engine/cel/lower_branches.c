/* From a tree of &&, || and ! to the branches that come before its operations. */
#include "engine/cel/lower_private.h"

static bool is_logic(const cel_node *node)
{
    return node->kind == NODE_AND || node->kind == NODE_OR || node->kind == NODE_NOT;
}

static size_t count_tests(const cel_node *node)
{
    size_t count = !is_logic(node);
    for (size_t i = 0; is_logic(node) && i < node->operands.count; i++)
        count += count_tests(node_operand(node, i));
    return count;
}

/* The most that its branches may pack. */
static size_t count_tested_bytes(const cel_node *node)
{
    if (only_selects_fields(node))
        return count_packed_bytes(node, node->steps.count);
    size_t bytes = 0;
    for (size_t i = 0; i < node->operands.count; i++)
        if (is_logic(node) || (!i && only_selects_fields(node_operand(node, i))))
            bytes += count_tested_bytes(node_operand(node, i));
    return bytes;
}

size_t room_for_branches(const cel_node *node, const cel_node *parent)
{
    size_t count = is_logic(node) && !(parent && is_logic(parent)) ? count_tests(node) : 0;
    return count < 2 || count >= BRANCH_TO_FALSE
               ? 0
               : 2 + (count * sizeof(cel_branch) + count_tested_bytes(node) - 1) / sizeof(cel_operation);
}

typedef struct {
    cel_operation *first; /* The branches follow it. */
    size_t count;
    size_t fields_offset; /* Of the next that are packed. */
    const cel_node *last_test;
    int32_t cost; /* Of the operators that have started since that. */
} brancher;

static cel_test_kind classify_test(const cel_operation *test)
{
    if (test->handler == test_fields || test->handler == select_fields)
        return test->handler == test_fields ? TEST_HAS : TEST_FIELD;
    if (test->handler == compare_field)
        return TEST_EQUAL;
    return test->handler == evaluate_in && test[1].handler == select_fields &&
                   operation_after(test + 1)->handler == evaluate_variable
               ? TEST_IN
               : TEST_OTHER;
}

/* `follows_last` says that only the last test leads to it. */
static void describe_test(brancher *state, cel_branch *branch, const cel_operation *test, bool follows_last)
{
    bool has_operands = branch->kind == TEST_EQUAL || branch->kind == TEST_IN;
    const cel_operation *path = test + has_operands;
    int32_t cost = state->cost + path->cost + path->count;
    if (has_operands)
        cost += test->cost + operation_after(path)->cost +
                (branch->kind == TEST_IN && !test->is_priced && !test->is_free);
    size_t done = follows_last ? count_tested_steps(state->last_test, path->node) : 0;
    branch->goes_on = done > 0;
    branch->field_count = (uint8_t)(path->count - done);
    branch->whole_cost = (uint16_t)cost;
    branch->root = path->root;
    branch->slot = path->slot;
    branch->root_uses = path->root_uses;
    branch->fields_offset = (uint32_t)state->fields_offset;
    size_t start = count_packed_bytes(path->node, done),
           length = count_packed_bytes(path->node, path->count) - start;
    memcpy((char *)(state->first + 1) + state->fields_offset, (const char *)(path + 1) + start, length);
    state->fields_offset += length;
}

/* Whether only its last test can give it that result. */
static bool has_one_exit(const cel_node *node, bool result)
{
    while (is_logic(node)) {
        if (node->kind != NODE_NOT && (node->kind == NODE_AND) != result)
            return false;
        result ^= node->kind == NODE_NOT;
        node = node_operand(node, node->operands.count - 1);
    }
    return true;
}

static void add_branches(brancher *state, const cel_node *node, const cel_operation *operation,
                         size_t if_false, size_t if_true, bool follows_last)
{
    if (!is_logic(node)) {
        cel_branch *branch = (cel_branch *)(state->first + 1) + state->count++;
        *branch = (cel_branch){.offset = (uint32_t)(operation - state->first),
                               .next = {(uint16_t)if_false, (uint16_t)if_true},
                               .cost = (uint16_t)state->cost,
                               .kind = (uint8_t)classify_test(operation)};
        if (branch->kind != TEST_OTHER)
            describe_test(state, branch, operation, follows_last);
        state->last_test = node;
        state->cost = 0;
        return;
    }
    state->cost += node->cost;
    const cel_operation *operand = operation + 1;
    for (size_t i = 0; i < node->operands.count; i++, operand = operation_after(operand)) {
        const cel_node *part = node_operand(node, i);
        size_t after = state->count + count_tests(part);
        if (node->kind == NODE_NOT)
            add_branches(state, part, operand, if_true, if_false, follows_last);
        else if (i + 1 == node->operands.count)
            add_branches(state, part, operand, if_false, if_true, follows_last);
        else
            add_branches(state, part, operand, node->kind == NODE_AND ? if_false : after,
                         node->kind == NODE_AND ? after : if_true, follows_last);
        follows_last = has_one_exit(part, node->kind == NODE_AND);
    }
}

void lower_branches(const cel_node *node, cel_operation *first, size_t room)
{
    *first =
        (cel_operation){evaluate_branches, .size = (uint32_t)room + first[room].size, .slot = (uint32_t)room};
    add_branches(&(brancher){.first = first, .fields_offset = count_tests(node) * sizeof(cel_branch)}, node,
                 first + room, BRANCH_TO_FALSE, BRANCH_TO_TRUE, false);
}
