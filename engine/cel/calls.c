/* Calling the libraries' functions. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"
#include "engine/cel/secrets.h"

/* Taint tracking: see rego/value/secrets.h. */
static rego_value carry_secrets(const cel_run *run, const cel_call *call, const cel_overload *overload,
                                const rego_value *operands, rego_value result)
{
    size_t count = call->node->operands.count;
    bool keeps_marks =
        (overload->flags & CALL_STRUCTURAL) || ((overload->flags & CALL_FORMATS) && result.kind == CEL_LIST);
    if (result.kind == CEL_BOOL || (keeps_marks && !cel_is_error(result)))
        return result;
    bool has_secret = false;
    for (size_t i = 0; i < count; i++)
        has_secret |= cel_holds_secret(run->secrets, operands[i]);
    if (!has_secret)
        return result;
    if (cel_is_error(result))
        return cel_error(run->arena, "%s failed on a secret value, so the cause is " SECRET_MASK,
                         overload->name);
    if ((overload->flags & CALL_FORMATS) && result.kind == CEL_STRING) {
        rego_value masked[CEL_ARITY_LIMIT];
        for (size_t i = 0; i < count; i++)
            masked[i] = cel_mask(run->secrets, operands[i]);
        rego_value shown = overload->function(call, masked);
        if (shown.kind == CEL_STRING)
            return secrets_mark_partly(run->secrets, result, cel_text(shown));
    }
    return cel_mark_secret(run->arena, result);
}

static bool has_literal_pattern(const cel_node *call)
{
    return call->patterns && (call->overload->flags & CALL_PATTERN) &&
           node_operand(call, 1)->kind == NODE_CONSTANT;
}

/* Kubernetes evaluates, and charges for, all of such a call. Any other ends at its first error. */
static bool is_plain_binary(const cel_node *call)
{
    return call->operands.count == 2 && !has_literal_pattern(call) &&
           (call->is_resolved || (call->overload->flags & CALL_UNGUARDED));
}

static rego_value apply(const cel_run *run, const cel_node *node, const rego_value *operands)
{
    const cel_call call = {run->arena, node};
    const cel_overload *overload =
        node->overload->flags & CALL_UNGUARDED ? node->overload : library_choose(node, operands);
    if (UNLIKELY(!overload))
        return has_literal_pattern(node) ? CEL_NO_OVERLOAD : library_refuse(&call, operands);
    rego_value result = overload->function(&call, operands);
    return UNLIKELY(run->secrets) ? carry_secrets(run, &call, overload, operands, result) : result;
}

/* `result` is the first operand that is an error, or undefined. */
static rego_value conclude(cel_run *run, const cel_node *node, const rego_value *operands, rego_value result)
{
    const cel_overload *overload = node->overload;
    bool is_too_dear = run_is_cancelled(run) || ((overload->flags & CALL_PRICED_FIRST) &&
                                                 overload->price(operands, result) > CEL_COST_LIMIT);
    if (!cel_is_error(result))
        result = is_too_dear ? COST_LIMIT_ERROR : apply(run, node, operands);
    if (overload->price && (node->is_resolved || (overload->flags & CALL_ALWAYS_PRICED)))
        run->cost += node->is_free ? 0 : overload->price(operands, result);
    else
        run->cost++;
    return result;
}

rego_value evaluate_call(cel_run *run, const cel_operation *operation)
{
    rego_value operands[CEL_ARITY_LIMIT] = {0};
    rego_value result = value_undefined();
    const cel_operation *operand = operation + 1;
    for (size_t i = 0; i < operation->count; i++, operand = operation_after(operand)) {
        operands[i] = evaluate(run, operand);
        if (LIKELY(!cel_is_error(operands[i])) || cel_is_error(result))
            continue;
        result = operands[i];
        if (i + 1 < operation->count && !is_plain_binary(operation->node))
            return result;
    }
    return conclude(run, operation->node, operands, result);
}

/* The usual call, which goes straight to the overload that it is likely to take. A unary one has its operand
 * twice. */
KEPT_APART rego_value conclude_quickly(cel_run *run, const cel_operation *call, rego_value first,
                                       rego_value last)
{
    const cel_overload *overload = call->overload;
    const rego_value operands[] = {first, last};
    bool is_taken = overload->flags & CALL_UNGUARDED ? !cel_is_error(first) && !cel_is_error(last)
                                                     : first.kind == CEL_STRING && last.kind == CEL_STRING;
    if (UNLIKELY(!is_taken || run->secrets || run_is_cancelled(run)))
        return conclude(run, call->node, operands,
                        cel_is_error(first)  ? first
                        : cel_is_error(last) ? last
                                             : value_undefined());
    rego_value result = overload->function(&(cel_call){run->arena, call->node}, operands);
    run->cost += call->is_priced ? overload->price(operands, result) : !call->is_free;
    return result;
}

rego_value evaluate_unary_call(cel_run *run, const cel_operation *operation)
{
    rego_value operand = evaluate(run, operation + 1);
    return conclude_quickly(run, operation, operand, operand);
}

rego_value evaluate_binary_call(cel_run *run, const cel_operation *operation)
{
    rego_value left = evaluate(run, operation + 1);
    if (UNLIKELY(cel_is_error(left)) && !is_plain_binary(operation->node))
        return left;
    return conclude_quickly(run, operation, left, evaluate(run, operation_after(operation + 1)));
}

/* Policies are mostly about lists that are empty, so these look for one first. */

rego_value evaluate_in(cel_run *run, const cel_operation *operation)
{
    rego_value item = evaluate(run, operation + 1),
               list = evaluate_operand(run, operation_after(operation + 1));
    if (!is_empty_list(list) || cel_is_error(item))
        return conclude_quickly(run, operation, item, list);
    run->cost += !operation->is_priced && !operation->is_free;
    return value_boolean(false);
}

rego_value evaluate_sum(cel_run *run, const cel_operation *operation)
{
    rego_value left = evaluate_operand(run, operation + 1),
               right = evaluate_operand(run, operation_after(operation + 1));
    if (!is_empty_list(right) || left.kind != CEL_LIST || operation->is_priced)
        return conclude_quickly(run, operation, left, right);
    run->cost++;
    return left;
}

rego_value evaluate_size(cel_run *run, const cel_operation *operation)
{
    rego_value list = evaluate_operand(run, operation + 1);
    if (list.kind != CEL_LIST)
        return conclude_quickly(run, operation, list, list);
    run->cost++;
    return value_integer(list.length);
}

/* size(a) == 0 */
rego_value evaluate_emptiness(cel_run *run, const cel_operation *operation)
{
    const cel_operation *size = operation + 1;
    rego_value list = evaluate_operand(run, size + 1);
    if (UNLIKELY(list.kind != CEL_LIST))
        return evaluate_compare(run, conclude_quickly(run, size, list, list), value_integer(0), true);
    run->cost += 2;
    return value_boolean(!list.length);
}
