/* Selecting fields and items. */
#include "engine/cel/fields_private.h"

#include <math.h>

static rego_value find_field(rego_value map, rego_text name)
{
    if (!fields_are_few(&map))
        return cel_find(map, value_string(name));
    const rego_value *found = field_find(&map, field_named(value_string(name)));
    return found ? cel_read(*found) : value_undefined();
}

rego_value evaluate_check_index(rego_arena *arena, rego_value index)
{
    if (cel_is_error(index) || cel_is_number(index) || index.kind == CEL_STRING || index.kind == CEL_BOOL)
        return index;
    return cel_error(arena, "invalid qualifier type: %s", evaluate_go_type(index));
}

static rego_value find_item(const cel_run *run, rego_value list, rego_value index)
{
    if (!cel_is_number(index))
        return cel_error(run->arena, "unsupported index type '%s' in list", cel_kind_name(index.kind));
    double position = index.kind == CEL_DOUBLE ? cel_as_double(index) : (double)index.integer;
    if ((index.kind == CEL_UINT && index.integer < 0) ||
        (index.kind == CEL_DOUBLE && (position != trunc(position) || fabs(position) >= 0x1p63)))
        return cel_error(run->arena, "unsupported index value %s in list", evaluate_show(run, index));
    return position >= 0 && position < list.length ? cel_item(list, (size_t)position) : value_undefined();
}

/* Undefined if there is nothing under the key, and that is no error to the caller. */
static rego_value take_step(const cel_run *run, rego_value holder, rego_value key, bool may_be_absent)
{
    if (cel_is_error(key))
        return key;
    rego_value found = holder.kind == CEL_MAP    ? cel_find(holder, key)
                       : holder.kind == CEL_LIST ? find_item(run, holder, key)
                                                 : value_undefined();
    if (value_is_defined(found) || may_be_absent)
        return found;
    return cel_error(run->arena, "%s: %s", holder.kind == CEL_LIST ? "index out of bounds" : "no such key",
                     evaluate_show(run, key));
}

/* From the first optional step on, all are optional. */
rego_value evaluate_path(cel_run *run, const cel_operation *operation)
{
    const cel_node *path = operation->node;
    const cel_operation *operand = operation->count ? operation_after(operation) - 1 : operation + 1;
    rego_value value = evaluate(run, operand);
    bool is_optional = path->starts_optional;
    if (UNLIKELY(value.kind >= CEL_OPTIONAL)) {
        if (cel_is_error(value))
            return value;
        if (value.kind == CEL_OPTIONAL && !path->starts_at_variable) {
            if (!value.length)
                return path->is_test ? value_boolean(false) : value;
            value = evaluate_reread(run, value).items[0];
            is_optional = true;
        }
    }
    for (size_t i = 0; i < path->steps.count; i++) {
        const cel_step *step = &path->steps.items[i];
        is_optional |= step->is_optional;
        rego_value holder = value;
        bool is_plain = holder.kind == CEL_MAP && step->name.bytes;
        run->cost++;
        if (LIKELY(is_plain) && value_is_defined(value = find_field(holder, step->name)))
            continue;
        bool is_tested = path->is_test && i + 1 == path->steps.count;
        if (!step->name.bytes)
            operand = operation_after(operand);
        rego_value key = step->name.bytes ? value_string(step->name)
                                          : evaluate_check_index(run->arena, evaluate(run, operand));
        if (!is_plain || !(is_optional || is_tested))
            value = take_step(run, holder, key, is_optional || is_tested);
        if (value_is_defined(value) && !cel_is_error(value))
            continue;
        run->cost -= is_optional;
        return cel_is_error(value) ? value : path->is_test ? value_boolean(false) : cel_none();
    }
    return path->is_test ? value_boolean(true) : is_optional ? cel_some(run->arena, value) : value;
}

/* Paths that only select fields. */

const rego_value absent_field;

rego_value select_fields(cel_run *run, const cel_operation *operation)
{
    const rego_value *found = follow_path(run, operation);
    if (UNLIKELY(!found || found == &absent_field))
        return evaluate_path(run, operation);
    run->cost += operation->count;
    return cel_read(*found);
}

rego_value test_fields(cel_run *run, const cel_operation *operation)
{
    const rego_value *found = follow_path(run, operation);
    if (UNLIKELY(!found))
        return evaluate_path(run, operation);
    run->cost += operation->count;
    return value_boolean(found != &absent_field);
}

/* has(a.b) ? a.b : c */
rego_value select_fields_or_default(cel_run *run, const cel_operation *operation)
{
    const cel_operation *test = operation + 1, *selection = operation_after(test);
    const rego_value *found = follow_path(run, test);
    if (UNLIKELY(!found))
        return evaluate_choice(run, operation);
    run->cost += (uint64_t)(int64_t)(test->cost + test->count);
    if (found == &absent_field)
        return evaluate_as_reference(run, evaluate(run, operation_after(selection)));
    run->cost += (uint64_t)(int64_t)(selection->cost + test->count);
    return evaluate_as_reference(run, cel_read(*found));
}

/* a.b == constant, or != */
rego_value compare_field(cel_run *run, const cel_operation *operation)
{
    const cel_operation *path = operation + 1, *constant = operation_after(path);
    const rego_value *found = follow_path(run, path);
    if (UNLIKELY(!found || !are_quick_to_compare(*found, constant->value)))
        return evaluate_equality(run, operation);
    run->cost += (uint64_t)(int64_t)(path->cost + path->count + constant->cost);
    return value_boolean(compare_quickly(run, *found, constant->value) == (operation->kind == NODE_EQUAL));
}
