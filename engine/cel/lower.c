/* From a tree to operations: see evaluate_private.h. */
#include "engine/cel/library.h"
#include "engine/cel/lower_private.h"

bool only_selects_fields(const cel_node *node)
{
    if (node->kind != NODE_PATH || node->starts_optional || !node->steps.count ||
        node->steps.count > UINT8_MAX)
        return false;
    const cel_node *root = node_operand(node, 0);
    if (root->kind != NODE_LOCAL && root->kind != NODE_VARIABLE &&
        (root->kind != NODE_INPUT || root->slot == CEL_VARIABLES))
        return false;
    VECTOR_EACH(step, &node->steps)
        if (!step->name.bytes || step->is_optional || step->name.length > LONGEST_PACKED_FIELD)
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

size_t count_packed_bytes(const cel_node *path, size_t step_count)
{
    size_t bytes = step_count * PACKED_FIELD_OVERHEAD;
    for (size_t i = 0; i < step_count; i++)
        bytes += path->steps.items[i].name.length;
    return bytes;
}

static size_t room_for_fields(const cel_node *node)
{
    return only_selects_fields(node)
               ? 1 + (count_packed_bytes(node, node->steps.count) - 1) / sizeof(cel_operation)
               : 0;
}

static size_t count_operations(const cel_node *node, const cel_node *parent)
{
    size_t count = room_for_branches(node, parent) + 1 + room_for_fields(node);
    for (size_t i = 0; i < node_child_count(node); i++)
        count += evaluated_child(node, i) ? count_operations(evaluated_child(node, i), node) : 0;
    return count;
}

size_t count_tested_steps(const cel_node *test, const cel_node *path)
{
    if (!only_selects_fields(test) || !test->is_test || !only_selects_fields(path) ||
        test->steps.count > path->steps.count || node_operand(test, 0)->kind != node_operand(path, 0)->kind ||
        node_operand(test, 0)->slot != node_operand(path, 0)->slot ||
        node_operand(test, 0)->variables_used != node_operand(path, 0)->variables_used)
        return 0;
    for (size_t i = 0; i < test->steps.count; i++)
        if (!text_equal(test->steps.items[i].name, path->steps.items[i].name))
            return 0;
    return test->steps.count;
}

/* Handlers. */

static bool is_selection(const cel_node *node)
{
    return only_selects_fields(node) && !node->is_test;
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
    operation->count = 0;
    if (!only_selects_fields(path))
        return evaluate_path;
    const cel_node *root = node_operand(path, 0);
    operation->root_uses = root->kind == NODE_VARIABLE ? variable_bit(root->slot) : root->variables_used;
    operation->slot = root->slot;
    operation->count = (uint8_t)path->steps.count;
    operation->root = root->kind == NODE_INPUT   ? CEL_ROOT_INPUTS
                      : root->kind == NODE_LOCAL ? CEL_ROOT_LOCALS
                                                 : CEL_ROOT_VARIABLES;
    return path->is_test ? test_fields : select_fields;
}

static bool selects_what_it_tests(const cel_node *choice)
{
    const cel_node *branch = node_operand(choice, 1);
    return branch->steps.count && !branch->is_test &&
           count_tested_steps(node_operand(choice, 0), branch) == branch->steps.count;
}

static bool tests_emptiness(const cel_node *equality)
{
    const cel_node *size = node_operand(equality, 0), *zero = node_operand(equality, 1);
    return size->kind == NODE_CALL && text_is(size->name, "size") && zero->kind == NODE_CONSTANT &&
           zero->value.kind == CEL_INT && !zero->value.integer;
}

enum { MOST_RECORD_MEMBERS = 16 };

/* How many of a map's constant keys sort before the one at `index`. Equal keys have one position. */
static size_t find_position(const cel_node *map, size_t index)
{
    size_t position = 0;
    for (size_t i = 0; i < map->operands.count; i += 2)
        position += text_compare(cel_text(node_operand(map, i)->value),
                                 cel_text(node_operand(map, index)->value)) < 0;
    return position;
}

/* A small map whose keys are all there, and are distinct constant strings. */
static bool is_record(const cel_node *map)
{
    if (map->operands.count / 2 > MOST_RECORD_MEMBERS)
        return false;
    for (size_t i = 0; i < map->operands.count; i += 2) {
        const cel_node *key = node_operand(map, i);
        if (key->kind != NODE_CONSTANT || key->value.kind != CEL_STRING || key->is_optional)
            return false;
    }
    unsigned positions = 0;
    for (size_t i = 0; i < map->operands.count; i += 2)
        positions |= 1U << find_position(map, i);
    return positions + 1 == 1U << map->operands.count / 2;
}

static cel_handler *choose_handler(const cel_node *node, cel_operation *operation)
{
    static cel_handler *const handlers[NODE_FOLDED] = {
        [NODE_INPUT] = evaluate_input,
        [NODE_LOCAL] = evaluate_local,
        [NODE_UNWRAPPED] = evaluate_unwrapped,
        [NODE_BOUND] = evaluate_bound,
        [NODE_VARIABLE] = evaluate_variable,
        [NODE_LIST] = evaluate_literal,
        [NODE_MAP] = evaluate_literal,
        [NODE_AND] = evaluate_and_or,
        [NODE_OR] = evaluate_and_or,
        [NODE_CHOICE] = evaluate_choice,
        [NODE_NOT] = evaluate_not,
        [NODE_EQUAL] = evaluate_equality,
        [NODE_NOT_EQUAL] = evaluate_equality,
        [NODE_FALLBACK] = evaluate_fallback,
        [NODE_CHECKED_FALLBACK] = evaluate_fallback,
        [NODE_FALLBACK_VALUE] = evaluate_fallback,
        [NODE_ALL] = evaluate_all,
        [NODE_EXISTS] = evaluate_exists,
        [NODE_FILTER] = evaluate_filter_or_map,
        [NODE_MAP_TO_LIST] = evaluate_filter_or_map,
        [NODE_BIND] = evaluate_bind,
    };
    if (node->kind == NODE_VARIABLE)
        operation->root_uses = variable_bit(node->slot);
    if (node->kind == NODE_MAP && is_record(node))
        return evaluate_record;
    if (node->kind == NODE_CALL)
        return choose_for_call(node, operation);
    if (node->kind == NODE_PATH)
        return choose_for_path(node, operation);
    if (node->kind == NODE_EQUAL && tests_emptiness(node))
        return evaluate_emptiness;
    if ((node->kind == NODE_EQUAL || node->kind == NODE_NOT_EQUAL) && is_selection(node_operand(node, 0)) &&
        node_operand(node, 1)->kind == NODE_CONSTANT)
        return compare_field;
    if (node->kind == NODE_CHOICE && selects_what_it_tests(node))
        return select_fields_or_default;
    return handlers[node->kind] ? handlers[node->kind] : evaluate_macro;
}

/* Operations. Each function returns the place after those that it writes. */

static cel_operation *lower_node(const cel_node *node, cel_operation *operation);

static cel_operation *lower(const cel_node *node, const cel_node *parent, cel_operation *operation)
{
    size_t room = room_for_branches(node, parent);
    cel_operation *next = lower_node(node, operation + room);
    if (room)
        lower_branches(node, operation, room);
    return next;
}

static cel_operation *lower_node(const cel_node *node, cel_operation *operation)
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
    cel_operation *next = operation + 1 + room_for_fields(node);
    for (size_t i = 0; i < node_child_count(node); i++)
        next = evaluated_child(node, i) ? lower(evaluated_child(node, i), node, next) : next;
    if (only_selects_fields(node)) {
        unsigned char *field = (unsigned char *)(operation + 1);
        VECTOR_EACH(step, &node->steps) {
            *field++ = (unsigned char)step->name.length;
            *field++ = field_tag(step->name.bytes, step->name.length);
            field = (unsigned char *)memcpy(field, step->name.bytes, step->name.length) + step->name.length;
        }
        /* Its handlers do not evaluate the root as an operation. */
        operation->cost += next[-1].cost;
        next[-1].cost = 0;
    }
    cel_operation *key = operation + 1;
    for (size_t i = 0; operation->handler == evaluate_record && i < node->operands.count;
         i += 2, key += 1 + key[1].size)
        key->position = find_position(node, i);
    operation->size = (uint32_t)(next - operation);
    return next;
}

const cel_operation *cel_lower(rego_arena *arena, const cel_node *tree)
{
    cel_operation *operations = ARENA_ARRAY(arena, cel_operation, count_operations(tree, NULL));
    (void)lower(tree, NULL, operations);
    return operations;
}

static cel_expression *expression_at(const cel_program *program, size_t index)
{
    return index < program->variables.count ? &program->variables.items[index]
                                            : &program->expressions.items[index - program->variables.count];
}

void cel_lower_together(cel_program *program)
{
    size_t count = program->variables.count + program->expressions.count, total = 0;
    for (size_t i = 0; i < count; i++)
        total += count_operations(expression_at(program, i)->tree, NULL);
    program->variable_code.items = ARENA_ZEROED(program->arena, cel_variable_code, program->variables.count);
    cel_operation *next = ARENA_ARRAY(program->arena, cel_operation, total);
    for (size_t i = 0; i < count; i++) {
        expression_at(program, i)->operations = next;
        if (i < program->variables.count)
            program->variable_code.items[i].operations = next;
        next = lower(expression_at(program, i)->tree, NULL, next);
    }
}
