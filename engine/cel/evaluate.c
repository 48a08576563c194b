/* The evaluator, which walks the tree. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"
#include "engine/cel/secrets.h"
#include "engine/cel/write.h"

#include <math.h>

/* Up to this many members, a scan that compares lengths first beats a binary search. */
enum { LINEAR_LOOKUP_LIMIT = 24 };

#define COST_LIMIT_ERROR CEL_FAULT("operation cancelled: actual cost limit exceeded")

/* Most operands are leaves, which are not worth a call. */
static inline rego_value evaluate(cel_run *run, const cel_node *node)
{
    if (node->kind == NODE_CONSTANT)
        return node->value;
    if (node->kind != NODE_LOCAL)
        return evaluate_node(run, node);
    run->cost += (uint64_t)node->cost;
    return run->locals[node->slot];
}

const char *evaluate_show(const cel_run *run, rego_value value)
{
    return cel_show(run->arena, cel_mask(run->secrets, value));
}

const char *evaluate_go_type(rego_value value)
{
    static const char *const names[CEL_ERROR] = {
        [CEL_NULL] = "types.Null",          [CEL_BOOL] = "types.Bool",
        [CEL_INT] = "types.Int",            [CEL_STRING] = "types.String",
        [CEL_LIST] = "*types.baseList",     [CEL_MAP] = "*types.baseMap",
        [CEL_UINT] = "types.Uint",          [CEL_DOUBLE] = "types.Double",
        [CEL_BYTES] = "types.Bytes",        [CEL_DURATION] = "types.Duration",
        [CEL_TIMESTAMP] = "types.Timestamp", [CEL_TYPE] = "*types.Type",
        [CEL_OPTIONAL] = "*types.Optional", [CEL_QUANTITY] = "cel.Quantity",
        [CEL_URL] = "cel.URL",              [CEL_IP] = "cel.IP",
        [CEL_CIDR] = "cel.CIDR",            [CEL_SEMVER] = "cel.Semver",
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

/* Each is an expression of its own, with its own limit. */
static rego_value evaluate_variable(cel_run *run, size_t index)
{
    const cel_expression *variable = &run->program->variables.items[index];
    run->variables_charged |= index < 64 ? UINT64_C(1) << index : 0;
    rego_value value = cel_evaluate(run, variable->tree);
    if (UNLIKELY(cel_is_error(value)))
        value = cel_error(run->arena, "composited variable \"%.*s\" fails to evaluate: %.*s",
                          TEXT_ARGUMENTS(variable->name), TEXT_ARGUMENTS(cel_text(value)));
    return run->variables[index] = value;
}

static inline rego_value read_variable(cel_run *run, size_t index)
{
    return value_is_defined(run->variables[index]) ? run->variables[index] : evaluate_variable(run, index);
}

/* Work that was folded away would have been the first to use these. */
static void charge_variables(cel_run *run, uint64_t used)
{
    for (uint64_t owed; (owed = used & ~run->variables_charged);)
        (void)evaluate_variable(run, (size_t)__builtin_ctzll(owed));
}

/* For dyn(variables). */
static rego_value gather_variables(cel_run *run, size_t count)
{
    rego_member *members = ARENA_ARRAY(run->arena, rego_member, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = (rego_member){value_string(run->program->variables.items[i].name), read_variable(run, i)};
        if (cel_is_error(members[i].value))
            return members[i].value;
    }
    return cel_map(run->arena, members, count);
}

/* Paths. */

static inline rego_value find_field(rego_value map, rego_text name)
{
    if (UNLIKELY(map.length > LINEAR_LOOKUP_LIMIT))
        return cel_find(map, value_string(name));
    for (size_t i = 0; i < map.length; i++) {
        const rego_member *member = &map.members[i];
        if (member->key.length == name.length && member->key.kind == CEL_STRING &&
            bytes_equal(member->key.bytes, name.bytes, name.length))
            return cel_read(member->value);
    }
    return value_undefined();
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
static rego_value take_step(cel_run *run, rego_value holder, const cel_step *step, bool may_be_absent)
{
    rego_value key =
        step->name.bytes ? value_string(step->name) : evaluate_check_index(run->arena, evaluate(run, step->index));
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
static rego_value evaluate_path(cel_run *run, const cel_node *path)
{
    rego_value value = evaluate(run, node_operand(path, 0));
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
        if (!is_plain || !(is_optional || is_tested))
            value = take_step(run, holder, step, is_optional || is_tested);
        if (value_is_defined(value) && !cel_is_error(value))
            continue;
        run->cost -= is_optional;
        return cel_is_error(value) ? value : path->is_test ? value_boolean(false) : cel_none();
    }
    return path->is_test ? value_boolean(true) : is_optional ? cel_some(run->arena, value) : value;
}

/* Lists and maps. */

/* What an element that has a "?" adds: its value, undefined for nothing, or an error. */
static rego_value unwrap_element(const cel_run *run, rego_value element, const rego_value *key)
{
    if (element.kind == CEL_OPTIONAL)
        return element.length ? element.items[0] : value_undefined();
    if (cel_is_error(element))
        return element;
    const char *what = key ? arena_format(run->arena, "entry '%s'", evaluate_show(run, *key)) : "list element";
    return cel_error(run->arena, "cannot initialize optional %s from non-optional value %s", what,
                     element.kind == CEL_NULL ? "0" : evaluate_show(run, element));
}

static rego_value evaluate_literal(cel_run *run, const cel_node *literal)
{
    bool is_map = literal->kind == NODE_MAP;
    rego_value *parts = ARENA_ARRAY(run->arena, rego_value, literal->operands.count);
    size_t count = 0;
    for (size_t i = 0; i < literal->operands.count; i++) {
        bool is_optional = node_operand(literal, i)->is_optional;
        rego_value key = is_map ? evaluate(run, node_operand(literal, i++)) : value_undefined();
        if (cel_is_error(key))
            return key;
        rego_value element = evaluate(run, node_operand(literal, i));
        if (is_optional)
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

/* Calls. */

/* Taint tracking: see rego/value/secrets.h. */
static rego_value carry_secrets(const cel_run *run, const cel_call *call, const cel_overload *overload,
                                const rego_value *operands, rego_value result)
{
    size_t count = call->node->operands.count;
    bool keeps_marks = (overload->flags & CALL_STRUCTURAL) || ((overload->flags & CALL_FORMATS) && result.kind == CEL_LIST);
    if (result.kind == CEL_BOOL || (keeps_marks && !cel_is_error(result)))
        return result;
    bool has_secret = false;
    for (size_t i = 0; i < count; i++)
        has_secret |= cel_holds_secret(run->secrets, operands[i]);
    if (!has_secret)
        return result;
    if (cel_is_error(result))
        return cel_error(run->arena, "%s failed on a secret value, so the cause is " SECRET_MASK, overload->name);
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
    return call->patterns && node_operand(call, 1)->kind == NODE_CONSTANT;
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
        return has_literal_pattern(node) ? CEL_NO_OVERLOAD
                                                                             : library_refuse(&call, operands);
    rego_value result = overload->function(&call, operands);
    return UNLIKELY(run->secrets) ? carry_secrets(run, &call, overload, operands, result) : result;
}

static rego_value evaluate_call(cel_run *run, const cel_node *node)
{
    rego_value operands[CEL_ARITY_LIMIT];
    rego_value result = value_undefined();
    size_t count = node->operands.count;
    for (size_t i = 0; i < count; i++) {
        operands[i] = evaluate(run, node_operand(node, i));
        if (LIKELY(!cel_is_error(operands[i])) || cel_is_error(result))
            continue;
        result = operands[i];
        if (i + 1 < count && !is_plain_binary(node))
            return result;
    }
    const cel_overload *overload = node->overload;
    bool is_too_dear = run_is_cancelled(run) || (UNLIKELY(overload->flags & CALL_PRICED_FIRST) &&
                                                 overload->price(operands, result) > CEL_COST_LIMIT);
    if (LIKELY(!cel_is_error(result)))
        result = UNLIKELY(is_too_dear) ? COST_LIMIT_ERROR : apply(run, node, operands);
    if (overload->price && (node->is_resolved || (overload->flags & CALL_ALWAYS_PRICED)))
        run->cost += node->is_free ? 0 : overload->price(operands, result);
    else
        run->cost++;
    return result;
}

static rego_value evaluate_equality(cel_run *run, const cel_node *node)
{
    rego_value operands[2];
    rego_value left = operands[0] = evaluate(run, node_operand(node, 0));
    rego_value right = operands[1] = evaluate(run, node_operand(node, 1));
    bool wants_equal = node->kind == NODE_EQUAL;
    if (left.kind == CEL_STRING && right.kind == CEL_STRING && size_min(left.length, right.length) <= 10) {
        run->cost += left.length && right.length;
        return value_boolean(text_equal(cel_text(left), cel_text(right)) == wants_equal);
    }
    bool has_network = left.kind == CEL_CIDR || right.kind == CEL_CIDR || left.kind == CEL_IP;
    run->cost += UNLIKELY(has_network) && !wants_equal ? price_unequal_networks(operands) : price_read_shorter(operands, left);
    if (cel_is_error(left) || cel_is_error(right))
        return cel_is_error(left) ? left : right;
    if (wants_equal && !cel_can_equal(left, right))
        return CEL_NO_OVERLOAD;
    return value_boolean(cel_equal(left, right) == wants_equal);
}

/* An operand that settles the result does so whatever errors the others have. */
static rego_value evaluate_logic(cel_run *run, const cel_node *node)
{
    bool settling = node->kind == NODE_OR;
    rego_value result = value_boolean(!settling);
    for (size_t i = 0; i < node->operands.count; i++) {
        rego_value value = evaluate(run, node_operand(node, i));
        if (UNLIKELY(value.kind != CEL_BOOL))
            result = cel_is_error(result) ? result : evaluate_not_bool(value);
        else if (value.integer == settling)
            return value;
    }
    return result;
}

static rego_value evaluate_fallback(cel_run *run, const cel_node *node)
{
    rego_value first = evaluate(run, node_operand(node, 0));
    if (first.kind != CEL_OPTIONAL)
        return first;
    if (!first.length)
        return evaluate(run, node_operand(node, 1));
    return node->kind == NODE_FALLBACK ? first : first.items[0];
}

rego_value evaluate_node(cel_run *run, const cel_node *node)
{
    run->cost += (uint64_t)(int64_t)node->cost;
    rego_value value;
    switch (node->kind) {
    case NODE_FOLDED:
        if (node->variables_used & ~run->variables_charged)
            charge_variables(run, node->variables_used);
        return node->value;
    case NODE_CONSTANT:
        return node->value;
    case NODE_INPUT:
        return UNLIKELY(node->slot == CEL_VARIABLES) ? gather_variables(run, (size_t)node->value.integer)
                                                     : run->inputs[node->slot];
    case NODE_LOCAL:
        return run->locals[node->slot];
    case NODE_UNWRAPPED:
        run->cost += (uint64_t)run->locals[node->slot + 1].integer;
        run->locals[node->slot + 1].integer = 0;
        return run->locals[node->slot];
    case NODE_VARIABLE:
        return read_variable(run, node->slot);
    case NODE_PATH:
        return evaluate_path(run, node);
    case NODE_LIST:
    case NODE_MAP:
        return evaluate_literal(run, node);
    case NODE_CALL:
        return evaluate_call(run, node);
    case NODE_AND:
    case NODE_OR:
        return evaluate_logic(run, node);
    case NODE_CHOICE:
        value = evaluate(run, node_operand(node, 0));
        return value.kind == CEL_BOOL ? evaluate_as_reference(run, evaluate(run, node_operand(node, value.integer ? 1 : 2)))
                                      : evaluate_not_bool(value);
    case NODE_NOT:
        value = evaluate(run, node_operand(node, 0));
        return value.kind == CEL_BOOL ? value_boolean(!value.integer) : evaluate_not_bool(value);
    case NODE_EQUAL:
    case NODE_NOT_EQUAL:
        return evaluate_equality(run, node);
    case NODE_FALLBACK:
    case NODE_FALLBACK_VALUE:
        return evaluate_fallback(run, node);
    default:
        return evaluate_macro(run, node);
    }
}

rego_value cel_evaluate(cel_run *run, const cel_node *tree)
{
    uint64_t outer_cost = run->cost;
    run->cost = 0;
    rego_value value = evaluate_node(run, tree);
    if (UNLIKELY(run_is_cancelled(run)))
        value = COST_LIMIT_ERROR;
    run->spent += run->cost;
    run->cost = outer_cost;
    return value;
}

void cel_forget_variables(cel_run *run)
{
    for (size_t i = 0; i < run->program->variables.count; i++)
        run->variables[i].kind = VALUE_UNDEFINED;
    run->variables_charged = 0;
}

void cel_start(cel_run *run, const cel_program *program, rego_arena *arena)
{
    *run = (cel_run){.program = program, .arena = arena};
    for (cel_input input = 0; input < CEL_AUTHORIZER; input++)
        run->inputs[input] = value_null();
    run->inputs[CEL_AUTHORIZER] = CEL_FAULT(CEL_NO_AUTHORIZER);
    run->variables = ARENA_ARRAY(arena, rego_value, program->variables.count + program->local_count);
    run->locals = run->variables + program->variables.count;
    cel_forget_variables(run);
}
