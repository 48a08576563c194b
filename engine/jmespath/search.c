/* The evaluator, which walks the tree.
 *
 * Kyverno treats a failed operand in three ways, and policies rely on each:
 *   evaluate()        passes on any failure: the steps of a.b[0], and the last operand of &&;
 *   evaluate_or_null() gives null for any failure: what is on the left of [], [?...] and .*;
 *   jmespath_apply()  gives null for an unknown key, and passes on the rest: everywhere else. */
#include "engine/jmespath/numbers_private.h"
#include "engine/jmespath/search_private.h"

static rego_value evaluate(jmespath_run *run, const jmespath_node *node, rego_value current);

rego_value jmespath_apply(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    rego_value value = evaluate(run, node, current);
    return value_is_defined(value) || run->error ? value : value_null();
}

static rego_value evaluate_or_null(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    rego_value value = evaluate(run, node, current);
    return value_is_defined(value) ? value : value_null();
}

static bool is_truthy(rego_value value)
{
    if (value.kind == VALUE_BOOLEAN)
        return value.integer;
    return value.kind == VALUE_NUMBER || (value.kind > VALUE_NUMBER && value.length);
}

static inline rego_value select_field(jmespath_run *run, rego_value name, rego_value object)
{
    if (object.kind != VALUE_OBJECT)
        return value_null();
    rego_value value = value_get(object, name);
    if (!value_is_defined(value)) {
        run->error = NULL;
        run->unknown_key = value_text(name);
    }
    return value;
}

static rego_value select_item(int64_t index, rego_value array)
{
    if (index < 0)
        index += array.length;
    return array.kind == VALUE_ARRAY && index >= 0 && index < array.length ? array.items[index]
                                                                           : value_null();
}

/* Going backwards, the bounds run from the last item to just before the first. */
static int64_t place_bound(int64_t bound, int64_t length, bool is_backwards)
{
    return sooner(later(bound < 0 ? bound + length : bound, -is_backwards), length - is_backwards);
}

static rego_value select_slice(jmespath_run *run, const jmespath_slice *slice, rego_value array)
{
    if (array.kind != VALUE_ARRAY)
        return value_null();
    if (!slice->step) {
        run->error = "a slice's step cannot be 0";
        return value_undefined();
    }
    bool is_backwards = slice->step < 0;
    int64_t start = place_bound(slice->start, array.length, is_backwards);
    int64_t span = place_bound(slice->stop, array.length, is_backwards) - start;
    if (!span || (span < 0) != is_backwards)
        return value_empty(VALUE_ARRAY);
    size_t count = (size_t)(1 + (is_backwards ? span + 1 : span - 1) / slice->step);
    budget_tick(count);
    rego_value *items = ARENA_ARRAY(run->arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = array.items[start + (int64_t)i * slice->step];
    return value_array(items, count);
}

static rego_value follow_chain(jmespath_run *run, const jmespath_node *chain, rego_value value)
{
    budget_tick(chain->operands.count);
    for (size_t i = 0; i < chain->operands.count && value_is_defined(value); i++) {
        const jmespath_node *step = jmespath_operand(chain, i);
        value =
            step->kind == JMESPATH_FIELD ? select_field(run, step->value, value) : evaluate(run, step, value);
    }
    return value;
}

static rego_value follow_pipe(jmespath_run *run, const jmespath_node *pipe, rego_value value)
{
    for (size_t i = 0; i < pipe->operands.count && value_is_defined(value); i++)
        value = jmespath_apply(run, jmespath_operand(pipe, i), value);
    return value;
}

static rego_value flatten(rego_arena *arena, rego_value array)
{
    if (array.kind != VALUE_ARRAY)
        return value_null();
    size_t count = 0;
    bool is_nested = false;
    for (size_t i = 0; i < array.length; i++) {
        is_nested |= array.items[i].kind == VALUE_ARRAY;
        count += array.items[i].kind == VALUE_ARRAY ? array.items[i].length : 1;
    }
    budget_tick(array.length + count);
    if (!is_nested)
        return array;
    rego_value *items = ARENA_ARRAY(arena, rego_value, count), *end = items;
    for (size_t i = 0; i < array.length; i++) {
        rego_value item = array.items[i];
        if (item.kind != VALUE_ARRAY)
            *end++ = item;
        else if (item.length)
            end = mempcpy(end, item.items, item.length * sizeof *items);
    }
    return value_array(items, count);
}

static rego_value project(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    const jmespath_node *source = jmespath_operand(node, 0);
    rego_value collection = node->kind == JMESPATH_EACH_ITEM ? jmespath_apply(run, source, current)
                                                             : evaluate_or_null(run, source, current);
    if (collection.kind != (node->kind == JMESPATH_EACH_VALUE ? VALUE_OBJECT : VALUE_ARRAY))
        return value_is_defined(collection) ? value_null() : collection;
    rego_value *items = ARENA_ARRAY(run->arena, rego_value, collection.length);
    size_t count = 0;
    for (size_t i = 0; i < collection.length; i++) {
        rego_value item = value_item_at(collection, i);
        if (node->kind == JMESPATH_FILTER) {
            rego_value verdict = jmespath_apply(run, jmespath_operand(node, 1), item);
            if (!value_is_defined(verdict))
                return verdict;
            if (!is_truthy(verdict))
                continue;
        }
        item = jmespath_apply(run, jmespath_last_operand(node), item);
        if (!value_is_defined(item))
            return item;
        if (item.kind != VALUE_NULL)
            items[count++] = item;
    }
    return value_array(items, count);
}

/* || and &&. */
static rego_value short_circuit(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    bool is_or = node->kind == JMESPATH_OR;
    for (size_t i = 0; i + 1 < node->operands.count; i++) {
        rego_value value = jmespath_apply(run, jmespath_operand(node, i), current);
        if (!value_is_defined(value) || is_truthy(value) == is_or)
            return value;
    }
    return (is_or ? jmespath_apply : evaluate)(run, jmespath_last_operand(node), current);
}

static rego_value negate(rego_value value)
{
    return value_is_defined(value) ? value_boolean(!is_truthy(value)) : value;
}

static rego_value compare(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    rego_value left = jmespath_apply(run, jmespath_operand(node, 0), current);
    rego_value right =
        value_is_defined(left) ? jmespath_apply(run, jmespath_operand(node, 1), current) : left;
    if (!value_is_defined(right))
        return right;
    if (node->kind == JMESPATH_EQUAL || node->kind == JMESPATH_NOT_EQUAL)
        return value_boolean(value_equal(left, right) == (node->kind == JMESPATH_EQUAL));
    if (left.kind != VALUE_NUMBER || right.kind != VALUE_NUMBER)
        return value_null();
    int order = value_compare(left, right);
    if (!order)
        return value_boolean(node->kind == JMESPATH_LESS_OR_EQUAL || node->kind == JMESPATH_GREATER_OR_EQUAL);
    return value_boolean((order < 0) ==
                         (node->kind == JMESPATH_LESS || node->kind == JMESPATH_LESS_OR_EQUAL));
}

static rego_value select_list(jmespath_run *run, const jmespath_node *list, rego_value current)
{
    rego_value *items = ARENA_ARRAY(run->arena, rego_value, list->operands.count);
    for (size_t i = 0; i < list->operands.count; i++) {
        items[i] = jmespath_apply(run, jmespath_operand(list, i), current);
        if (!value_is_defined(items[i]))
            return items[i];
    }
    return value_array(items, list->operands.count);
}

static rego_value select_hash(jmespath_run *run, const jmespath_node *hash, rego_value current)
{
    size_t count = hash->operands.count / 2;
    rego_member *members = ARENA_ARRAY(run->arena, rego_member, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = (rego_member){jmespath_operand(hash, 2 * i)->value,
                                   jmespath_apply(run, jmespath_operand(hash, 2 * i + 1), current)};
        if (!value_is_defined(members[i].value))
            return members[i].value;
    }
    return value_object(run->arena, members, count);
}

static rego_value evaluate(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    budget_tick(1);
    switch (node->kind) {
    case JMESPATH_CURRENT:
        return current;
    case JMESPATH_LITERAL:
        return node->value;
    case JMESPATH_FIELD:
        return select_field(run, node->value, current);
    case JMESPATH_INDEX:
        return select_item(node->value.integer, current);
    case JMESPATH_SLICE:
        return select_slice(run, node->slice, current);
    case JMESPATH_CHAIN:
        return follow_chain(run, node, current);
    case JMESPATH_PIPE:
        return follow_pipe(run, node, current);
    case JMESPATH_FLATTEN:
        return flatten(run->arena, evaluate_or_null(run, jmespath_operand(node, 0), current));
    case JMESPATH_EACH_ITEM:
    case JMESPATH_EACH_VALUE:
    case JMESPATH_FILTER:
        return project(run, node, current);
    case JMESPATH_OR:
    case JMESPATH_AND:
        return short_circuit(run, node, current);
    case JMESPATH_NOT:
        return negate(jmespath_apply(run, jmespath_operand(node, 0), current));
    case JMESPATH_EQUAL:
    case JMESPATH_NOT_EQUAL:
    case JMESPATH_LESS:
    case JMESPATH_LESS_OR_EQUAL:
    case JMESPATH_GREATER:
    case JMESPATH_GREATER_OR_EQUAL:
        return compare(run, node, current);
    case JMESPATH_LIST:
        return current.kind == VALUE_NULL ? current : select_list(run, node, current);
    case JMESPATH_HASH:
        return current.kind == VALUE_NULL ? current : select_hash(run, node, current);
    case JMESPATH_CALL:
        return jmespath_call_function(run, node, current);
    case JMESPATH_REFERENCE: /* The function takes it from the tree. */
        break;
    }
    return value_null();
}

jmespath_result jmespath_search(const jmespath *expression, rego_value root, const jmespath_context *context)
{
    jmespath_run run = {.arena = context->arena, .secrets = context->secrets};
    rego_value value = evaluate(&run, expression->tree, value_is_defined(root) ? root : value_null());
    if (LIKELY(value_is_defined(value)))
        return (jmespath_result){.value =
                                     value.is_literal ? jmespath_respell_numbers(run.arena, value) : value};
    if (run.error)
        return (jmespath_result){.error = run.error};
    /* The key may be a secret that was substituted into the expression. */
    rego_text key = value_text(secrets_mask(run.secrets, value_string(run.unknown_key)));
    return (jmespath_result){.error =
                                 arena_format(run.arena, "Unknown key \"%.*s\" in path", TEXT_ARGUMENTS(key)),
                             .is_unknown_key = true};
}
