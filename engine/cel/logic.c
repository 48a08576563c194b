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

enum { UNDECIDED = 2 };

/* The test's result from the value at its path, or UNDECIDED if that is not one of the usual. */
INLINED size_t decide_by_field(cel_run *run, const cel_branch *branch, const cel_operation *test,
                               const rego_value *found)
{
    if (LIKELY(branch->kind == TEST_HAS))
        return found != &absent_field;
    if (branch->kind == TEST_FIELD)
        return found->kind == CEL_BOOL ? (size_t)found->integer : UNDECIDED;
    const cel_operation *other = operation_after(test + 1);
    if (branch->kind == TEST_EQUAL)
        return are_quick_to_compare(*found, other->value)
                   ? compare_quickly(run, *found, other->value) == (test->kind == NODE_EQUAL)
                   : UNDECIDED;
    if (found->kind != CEL_STRING || !is_empty_list(run->variables[other->slot]))
        return UNDECIDED;
    run->variables_used |= other->root_uses;
    return false;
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
    const rego_value *found = NULL; /* By the last test. */
    size_t next = 0;
    do {
        const cel_branch *branch = &branches[next];
        const cel_operation *test = operation + branch->offset;
        run->variables_used |= branch->root_uses;
        if (branch->kind == TEST_OTHER)
            found = NULL;
        else if (found || !branch->goes_on)
            found = follow_fields(branch->goes_on ? found : &run->roots[branch->root][branch->slot],
                                  (const char *)branches + branch->fields_offset, branch->field_count);
        size_t result = found ? decide_by_field(run, branch, test, found) : UNDECIDED;
        if (result != UNDECIDED) {
            run->cost += branch->whole_cost;
        } else {
            run->cost += branch->cost;
            rego_value value = evaluate_operand(run, test);
            if (UNLIKELY(value.kind != CEL_BOOL)) {
                run->avoids_branches = true;
                run->cost = cost_before;
                return evaluate(run, operation + operation->slot);
            }
            result = (size_t)value.integer;
        }
        /* A real branch, so that the processor can start on the next test before this one has its result. */
        if (result) {
            KEEP_BRANCH();
            next = branch->next[true];
        } else {
            next = branch->next[false];
        }
    } while (next < BRANCH_TO_FALSE);
    return value_boolean(next == BRANCH_TO_TRUE);
}
