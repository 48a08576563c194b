/* The evaluator: a run, its variables, and the operations that are neither paths, logic, calls nor macros. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"
#include "engine/cel/secrets.h"
#include "engine/cel/share.h"
#include "engine/cel/write.h"

const char *evaluate_show(const cel_run *run, rego_value value)
{
    return cel_show(run->arena, cel_mask(run->secrets, value));
}

const char *evaluate_go_type(rego_value value)
{
    static const char *const names[CEL_ERROR] = {
        [CEL_NULL] = "types.Null",
        [CEL_BOOL] = "types.Bool",
        [CEL_INT] = "types.Int",
        [CEL_STRING] = "types.String",
        [CEL_LIST] = "*types.baseList",
        [CEL_MAP] = "*types.baseMap",
        [CEL_UINT] = "types.Uint",
        [CEL_DOUBLE] = "types.Double",
        [CEL_BYTES] = "types.Bytes",
        [CEL_DURATION] = "types.Duration",
        [CEL_TIMESTAMP] = "types.Timestamp",
        [CEL_TYPE] = "*types.Type",
        [CEL_OPTIONAL] = "*types.Optional",
        [CEL_QUANTITY] = "cel.Quantity",
        [CEL_URL] = "cel.URL",
        [CEL_IP] = "cel.IP",
        [CEL_CIDR] = "cel.CIDR",
        [CEL_SEMVER] = "cel.Semver",
        [CEL_FORMAT] = "cel.Format",
    };
    return names[value.kind];
}

rego_value evaluate_reread(const cel_run *run, rego_value optional)
{
    if (!optional.length || optional.items[0].kind < CEL_TYPE || optional.items[0].kind >= CEL_FORMAT)
        return optional;
    rego_value inner = optional.items[0];
    while (inner.kind == CEL_OPTIONAL)
        inner = inner.length ? inner.items[0] : value_null();
    if (inner.kind == CEL_TYPE)
        inner = value_string(text_of(cel_kind_name((cel_kind)inner.integer)));
    else if (cel_is_opaque(inner) && inner.kind != CEL_FORMAT)
        inner = cel_error(run->arena, "unsupported conversion to ref.Val: (%s)", evaluate_go_type(inner));
    return cel_some(run->arena, inner);
}

/* Variables. */

/* Other rules have had the cache since an expression last ran, so its start is fetched all at once. */
enum { CACHE_LINE = 64, PREFETCHED_LINES = 8 };

/* `cost` and `used` get the expression's own. */
INLINED rego_value run_expression(cel_run *run, const cel_operation *operations, uint64_t *cost,
                                  uint64_t *used)
{
#pragma GCC unroll PREFETCHED_LINES
    for (size_t i = 1; i <= PREFETCHED_LINES; i++)
        __builtin_prefetch((const char *)operations + i * CACHE_LINE);
    uint64_t outer_cost = run->cost, outer_used = run->variables_used;
    run->cost = run->variables_used = 0;
    rego_value value = evaluate(run, operations);
    run->spent += *cost = run->cost;
    run->variables_owed |= *used = run->variables_used;
    run->cost = outer_cost;
    run->variables_used = outer_used;
    return UNLIKELY(*cost > CEL_COST_LIMIT) ? COST_LIMIT_ERROR : value;
}

/* Each is an expression of its own, with its own limit. */
__attribute__((noinline)) rego_value run_variable(cel_run *run, size_t index)
{
    const cel_variable_code *variable = &run->program->variable_code.items[index];
    uint64_t cost, used;
    rego_value *value = &run->variables[index];
    *value = run_expression(run, variable->operations, &cost, &used);
    if (UNLIKELY(cel_is_error(*value)) && run->program->environment != CEL_OF_KYVERNO_POLICY)
        *value = cel_error(run->arena, "composited variable \"%.*s\" fails to evaluate: %.*s",
                           TEXT_ARGUMENTS(run->program->variables.items[index].name),
                           TEXT_ARGUMENTS(cel_text(*value)));
    if (variable->sharing && run->shared)
        share_offer(run, index, cost, used);
    return *value;
}

rego_value compute_variable(cel_run *run, size_t index)
{
    const cel_variable_code *variable = &run->program->variable_code.items[index];
    run->variables_charged |= variable_bit(index);
    return variable->sharing && run->shared ? share_recall(run, index, variable) : run_variable(run, index);
}

rego_value evaluate_variable(cel_run *run, const cel_operation *operation)
{
    return read_variable(run, operation->slot, operation->root_uses);
}

/* For dyn(variables). */
static rego_value gather_variables(cel_run *run, size_t count)
{
    rego_member *members = ARENA_ARRAY(run->arena, rego_member, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = (rego_member){value_string(run->program->variables.items[i].name),
                                   read_variable(run, i, variable_bit(i))};
        if (cel_is_error(members[i].value))
            return members[i].value;
    }
    return cel_map(run->arena, members, count);
}

rego_value evaluate_input(cel_run *run, const cel_operation *operation)
{
    run->variables_used |= operation->node->variables_used;
    return UNLIKELY(operation->slot == CEL_VARIABLES)
               ? gather_variables(run, (size_t)operation->node->value.integer)
               : run->inputs[operation->slot];
}

rego_value evaluate_local(cel_run *run, const cel_operation *operation)
{
    return run->locals[operation->slot];
}

rego_value evaluate_unwrapped(cel_run *run, const cel_operation *operation)
{
    run->cost += (uint64_t)run->locals[operation->slot + 1].integer;
    run->locals[operation->slot + 1].integer = 0;
    return run->locals[operation->slot];
}

/* Lists and maps. */

/* What an element that has a "?" adds: its value, undefined for nothing, or an error. */
static rego_value unwrap_element(const cel_run *run, rego_value element, const rego_value *key)
{
    if (element.kind == CEL_OPTIONAL)
        return element.length ? element.items[0] : value_undefined();
    if (cel_is_error(element))
        return element;
    const char *what =
        key ? arena_format(run->arena, "entry '%s'", evaluate_show(run, *key)) : "list element";
    return cel_error(run->arena, "cannot initialize optional %s from non-optional value %s", what,
                     element.kind == CEL_NULL ? "0" : evaluate_show(run, element));
}

rego_value evaluate_literal(cel_run *run, const cel_operation *operation)
{
    const cel_node *literal = operation->node;
    bool is_map = literal->kind == NODE_MAP;
    rego_value *parts = ARENA_ARRAY(run->arena, rego_value, literal->operands.count);
    size_t count = 0;
    const cel_operation *operand = operation + 1;
    for (size_t i = 0; i < literal->operands.count; i += 1U + is_map, operand = operation_after(operand)) {
        rego_value key = is_map ? evaluate(run, operand) : value_undefined();
        if (cel_is_error(key))
            return key;
        operand = is_map ? operation_after(operand) : operand;
        rego_value element = evaluate(run, operand);
        if (node_operand(literal, i)->is_optional)
            element = unwrap_element(run, element, is_map ? &key : NULL);
        if (cel_is_error(element))
            return element;
        if (!value_is_defined(element))
            continue;
        if (is_map)
            parts[count++] = key;
        parts[count++] = element;
    }
    return is_map ? cel_map(run->arena, (rego_member *)parts, count / 2) : value_array(parts, count);
}

/* A map whose keys were sorted when it was lowered. */
rego_value evaluate_record(cel_run *run, const cel_operation *operation)
{
    size_t count = operation->count / 2;
    rego_member *members = ARENA_ARRAY(run->arena, rego_member, count);
    const cel_operation *key = operation + 1;
    for (size_t i = 0; i < count; i++, key = operation_after(key + 1)) {
        run->cost += (uint64_t)(int64_t)key->cost;
        rego_value value = evaluate_operand(run, key + 1);
        if (UNLIKELY(cel_is_error(value)))
            return value;
        members[key->position] = (rego_member){key->value, value};
    }
    return value_object_to_write(members, count);
}

/* Operators. */

__attribute__((noinline)) rego_value evaluate_compare(cel_run *run, rego_value left, rego_value right,
                                                      bool wants_equal)
{
    const rego_value operands[] = {left, right};
    bool has_network = left.kind == CEL_CIDR || right.kind == CEL_CIDR || left.kind == CEL_IP;
    run->cost +=
        has_network && !wants_equal ? price_unequal_networks(operands) : price_read_shorter(operands, left);
    if (cel_is_error(left) || cel_is_error(right))
        return cel_is_error(left) ? left : right;
    if (wants_equal && !cel_can_equal(left, right))
        return CEL_NO_OVERLOAD;
    return value_boolean(cel_equal(left, right) == wants_equal);
}

__attribute__((noinline)) rego_value evaluate_equality(cel_run *run, const cel_operation *operation)
{
    rego_value left = evaluate_operand(run, operation + 1),
               right = evaluate(run, operation_after(operation + 1));
    bool wants_equal = operation->kind == NODE_EQUAL;
    return are_quick_to_compare(left, right) ? value_boolean(compare_quickly(run, left, right) == wants_equal)
                                             : evaluate_compare(run, left, right, wants_equal);
}

rego_value evaluate_choice(cel_run *run, const cel_operation *operation)
{
    rego_value test = evaluate(run, operation + 1);
    if (UNLIKELY(test.kind != CEL_BOOL))
        return evaluate_not_bool(test);
    const cel_operation *branch = operation_after(operation + 1);
    return evaluate_as_reference(run, evaluate(run, test.integer ? branch : operation_after(branch)));
}

rego_value evaluate_fallback(cel_run *run, const cel_operation *operation)
{
    rego_value first = evaluate(run, operation + 1);
    if (first.kind != CEL_OPTIONAL)
        return operation->kind == NODE_CHECKED_FALLBACK && !cel_is_error(first) ? CEL_NO_OVERLOAD : first;
    if (!first.length)
        return evaluate(run, operation_after(operation + 1));
    return operation->kind == NODE_FALLBACK_VALUE ? first.items[0] : first;
}

/* Runs. */

rego_value cel_evaluate(cel_run *run, const cel_operation *operations)
{
    uint64_t cost, used;
    return run_expression(run, operations, &cost, &used);
}

rego_value cel_evaluate_part(cel_run *run, const cel_node *part)
{
    return cel_evaluate(run, cel_lower(run->arena, part));
}

uint64_t cel_spent(const cel_run *run)
{
    uint64_t spent = run->spent;
    for (uint64_t owed = run->variables_owed & ~run->variables_charged; owed; owed &= owed - 1)
        spent += (uint64_t)run->program->variables.items[__builtin_ctzll(owed)].own_cost;
    return spent;
}

void cel_clear_spending(cel_run *run)
{
    cel_forget_variables(run);
    run->spent = 0;
}

void cel_forget_variables(cel_run *run)
{
    run->spent = cel_spent(run);
    for (size_t i = 0; i < run->program->variables.count; i++)
        run->variables[i].kind = VALUE_UNDEFINED;
    run->variables_charged = run->variables_owed = 0;
}

void cel_start(cel_run *run, const cel_program *program, rego_arena *arena)
{
    run->program = program;
    run->arena = arena;
    run->secrets = NULL;
    run->shared = NULL;
    run->avoids_branches = false;
    run->variables_used = 0;
    run->spent = run->cost = run->variables_charged = run->variables_owed = 0;
    run->inputs =
        ARENA_ARRAY(arena, rego_value, CEL_INPUT_COUNT + program->variables.count + program->local_count);
    run->variables = run->inputs + CEL_INPUT_COUNT;
    run->locals = run->variables + program->variables.count;
    for (cel_input input = 0; input < CEL_AUTHORIZER; input++)
        run->inputs[input] = value_null();
    run->inputs[CEL_AUTHORIZER] = CEL_FAULT(CEL_NO_AUTHORIZER);
    memset(run->variables, 0, program->variables.count * sizeof *run->variables);
}
