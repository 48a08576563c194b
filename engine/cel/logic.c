/* &&, || and !. */
#include "engine/cel/fields_private.h"

/* An operand that settles the result does so whatever errors the others have. */
rego_value evaluate_and_or(cel_run *run, const cel_operation *operation)
{
    bool settling = operation->kind == NODE_OR;
    rego_value result = value_boolean(!settling);
    for (const cel_operation *operand = operation + 1, *end = operation_after(operation); operand < end;
         operand = operation_after(operand)) {
        rego_value value = evaluate(run, operand);
        if (value.kind != CEL_BOOL)
            result = cel_is_error(result) ? result : evaluate_not_bool(value);
        else if (value.integer == settling)
            return value;
    }
    return result;
}

rego_value evaluate_not(cel_run *run, const cel_operation *operation)
{
    rego_value value = evaluate(run, operation + 1);
    return value.kind == CEL_BOOL ? value_boolean(!value.integer) : evaluate_not_bool(value);
}

/* Jumps from test to test while each gives a bool. If one does not, it starts again by the operators, which
 * are then used for the rest of the run, or starting again at each level of nesting would take exponential
 * time. */
rego_value evaluate_branches(cel_run *run, const cel_operation *operation)
{
    if (UNLIKELY(run->avoids_branches))
        return evaluate(run, operation + operation->slot);
    const cel_branch *branches = (const cel_branch *)(operation + 1);
    uint64_t cost_before = run->cost;
    const rego_value *found = NULL; /* By the last test, if that was a has(). */
    for (const cel_branch *branch = branches;;) {
        const cel_operation *test = operation + branch->offset;
        if (!branch->field_count)
            found = NULL;
        else if (branch->bytes_done && found)
            found = follow_fields(found, (const char *)(test + 1) + branch->bytes_done, branch->field_count);
        else
            found = follow_path(run, test);
        size_t next;
        if (found) {
            run->cost += branch->cost + branch->test_cost;
            next = found == &absent_field ? branch->if_false : branch->if_true;
        } else {
            run->cost += branch->cost;
            rego_value value = evaluate_operand(run, test);
            if (UNLIKELY(value.kind != CEL_BOOL))
                break;
            next = value.integer ? branch->if_true : branch->if_false;
        }
        if (next >= BRANCH_TO_FALSE)
            return value_boolean(next == BRANCH_TO_TRUE);
        found = &branches[next] == branch + 1 ? found : NULL;
        branch = &branches[next];
    }
    run->avoids_branches = true;
    run->cost = cost_before;
    return evaluate(run, operation + operation->slot);
}
