/* Lowering terms: building values, following references, and taking values apart to bind variables. */
#include "rego/compile/lower_private.h"

typedef struct {
    core_term *pattern;
    register_id value;
} pending_match;

typedef VECTOR(pending_match) pending_matches;

static register_id emit_get(lowerer *l, opcode op, register_id collection, register_id key)
{
    emit_trace(l, (trace_site){.kind = REGO_EVENT_MISSING_KEY}, l->span, (register_id[]){collection, key}, 2);
    return emit(l, (instruction){.op = (uint8_t)op, .left = collection, .right = key});
}

static bool can_take_apart(const core_term *pattern)
{
    if (pattern->kind != TERM_COLLECTION || pattern->value.kind == VALUE_SET)
        return false;
    for (size_t i = 0; i < pattern->items.count; i++)
        if (!term_item_is_pattern(pattern, i) && !term_is_ground(pattern->items.items[i]))
            return false;
    return true;
}

/* A set or a key that needs a variable from further on in the pattern has to wait in `later`. */
static void match_now(lowerer *l, core_term *pattern, register_id value, pending_matches *later)
{
    if (pattern->kind == TERM_VARIABLE && !pattern->variable->bound) {
        bind_variable(l->c, pattern->variable);
        pattern->variable->home = value;
    } else if (term_is_ground(pattern)) {
        (void)emit(l, (instruction){.op = OP_EQUAL, .left = value, .right = lower_term(l, pattern)});
    } else if (can_take_apart(pattern)) {
        const core_terms *items = &pattern->items;
        bool is_object = pattern->value.kind == VALUE_OBJECT;
        uint32_t length = (uint32_t)(is_object ? items->count / 2 : items->count);
        (void)emit(
            l, (instruction){.op = OP_SHAPE, .mode = pattern->value.kind, .left = value, .index = length});
        for (size_t i = 0; i < length; i++) {
            register_id key = is_object ? lower_term(l, items->items[2 * i])
                                        : constant_register(l, value_integer((int64_t)i));
            register_id item = emit(l, (instruction){.op = OP_GET, .left = value, .right = key});
            match_now(l, items->items[is_object ? 2 * i + 1 : i], item, later);
        }
    } else {
        VECTOR_PUSH(l->c->arena, later, {pattern, value});
    }
}

void lower_match(lowerer *l, core_term *pattern, register_id value)
{
    pending_matches later = {0};
    match_now(l, pattern, value, &later);
    while (later.count) {
        pending_matches waiting = later;
        size_t emitted = l->draft->code.count;
        later = (pending_matches){0};
        VECTOR_EACH(match, &waiting)
            match_now(l, match->pattern, match->value, &later);
        if (l->draft->code.count == emitted) {
            compiler_error(l->c, REGO_UNSAFE_VAR_ERROR, pattern->span, "expression is unsafe");
            return;
        }
    }
}

register_id lower_loop(lowerer *l, register_id collection, register_id *key)
{
    register_id counter = emit(l, (instruction){.op = OP_LOOP});
    label turn = new_label(l);
    place_label(l, turn);
    *key = new_register(l);
    register_id item =
        emit(l, (instruction){.op = OP_NEXT, .left = collection, .right = counter, .index = *key});
    l->fail = turn;
    return item;
}

static register_id follow_keys_by(lowerer *l, opcode lookup, register_id value, const core_terms *keys,
                                  size_t from)
{
    for (size_t i = from; i < keys->count; i++) {
        if (term_is_ground(keys->items[i])) {
            value = emit_get(l, lookup, value, lower_term(l, keys->items[i]));
            continue;
        }
        register_id key;
        value = lower_loop(l, value, &key);
        lower_match(l, keys->items[i], key);
    }
    return value;
}

static register_id follow_keys(lowerer *l, register_id value, const core_terms *keys, size_t from)
{
    return follow_keys_by(l, OP_GET, value, keys, from);
}

static register_id emit_cursor(lowerer *l, const rule_node *node)
{
    return emit(l, (instruction){.op = OP_CURSOR, .node = node});
}

static register_id emit_document(lowerer *l, register_id cursor)
{
    return emit(l, (instruction){.op = OP_DOCUMENT, .left = cursor});
}

register_id lower_rule_value(lowerer *l, const rule_node *node)
{
    if (!l->c->replaces_data || node->object)
        return emit(l, (instruction){.op = OP_RULE, .index = require_function(l, node)});
    require_root(node, l);
    return emit_document(l, emit_cursor(l, node));
}

/* The keys that are known go in together, since a conflict beside them is no error. */
static register_id follow_into_object(lowerer *l, register_id cursor, const core_terms *keys, size_t from)
{
    register_list known = {0};
    for (; from < keys->count && term_is_ground(keys->items[from]); from++)
        VECTOR_PUSH(l->c->arena, &known, lower_term(l, keys->items[from]));
    if (!known.count)
        return follow_keys(l, emit_document(l, cursor), keys, from);
    if (known.count == 1)
        return follow_keys(l, emit_get(l, OP_STEP, cursor, known.items[0]), keys, from);
    register_id path =
        emit_with_list(l, (instruction){.op = OP_MAKE, .mode = VALUE_ARRAY}, known.items, known.count);
    return follow_keys(l, emit_get(l, OP_STEPS, cursor, path), keys, from);
}

static register_id follow_with_cursor(lowerer *l, const rule_node *node, const core_terms *keys, size_t from)
{
    register_id cursor = emit_cursor(l, node);
    if (node->object && !node->children.count)
        return follow_into_object(l, cursor, keys, from);
    for (size_t i = from; i < keys->count; i++) {
        register_id key;
        if (term_is_ground(keys->items[i])) {
            key = lower_term(l, keys->items[i]);
        } else {
            register_id position;
            key = lower_loop(l, emit(l, (instruction){.op = OP_KEYS, .left = cursor}), &position);
            lower_match(l, keys->items[i], key);
        }
        cursor = emit_get(l, OP_STEP, cursor, key);
    }
    return emit_document(l, cursor);
}

static register_id lower_data(lowerer *l, const core_term *reference)
{
    const core_terms *keys = &reference->items;
    const rule_node *node = l->c->root;
    size_t followed = 0;
    if (reference == l->narrowed_scan) {
        l->narrowed_scan = NULL;
        return follow_keys_by(l, OP_STORED, l->narrowed_base, keys, 0);
    }
    for (; followed < keys->count && keys->items[followed]->kind == TERM_CONSTANT; followed++) {
        const rule_node *child = node_child(node, keys->items[followed]->value, NULL);
        if (!child && node->kind == NODE_PACKAGE && !node->object)
            return follow_keys_by(l, OP_STORED, emit(l, (instruction){.op = OP_BASE}), keys, 0);
        if (!child)
            break;
        node = child;
    }
    if (!node->object && node->kind == NODE_SET && followed < keys->count)
        return follow_keys(l, lower_set_for_pattern(l, node, keys->items[followed]), keys, followed);
    if (!node->object && (node->kind == NODE_VALUE || node->kind == NODE_SET))
        return follow_keys(l, lower_rule_value(l, node), keys, followed);
    register_id value;
    size_t used = followed < keys->count
                      ? lower_object_for_keys(l, node, &keys->items[followed], keys->count - followed, &value)
                      : 0;
    if (used)
        return follow_keys(l, value, keys, followed + used);
    tree_each_reached(l->c, reference, require_root, l);
    return follow_with_cursor(l, node, keys, followed);
}

static register_id lower_comprehension(lowerer *l, const core_term *comprehension)
{
    uint8_t mode = (uint8_t)comprehension->mode;
    size_t bound_count = l->c->bound.count;
    label outside = l->fail;
    label exhausted = new_label(l);
    register_id collector = emit(l, (instruction){.op = OP_OPEN});
    l->fail = exhausted;
    l->nesting++;
    lower_body(l, &comprehension->body);
    l->nesting--;
    l->span = comprehension->span;
    VECTOR_EACH(item, &comprehension->items)
        (void)emit(l, (instruction){
                          .op = OP_COLLECT, .mode = mode, .left = collector, .right = lower_term(l, *item)});
    emit_jump(l, l->fail);
    place_label(l, exhausted);
    l->fail = outside;
    unbind_since(l->c, bound_count);
    return emit(l, (instruction){.op = OP_CLOSE, .mode = mode, .left = collector});
}

static register_id variable_home(lowerer *l, const core_term *term)
{
    if (!term->variable->bound)
        compiler_error(l->c, REGO_UNSAFE_VAR_ERROR, term->span,
                       "var %.*s is unsafe: bind it on an earlier line",
                       TEXT_ARGUMENTS(term->variable->name));
    return term->variable->home;
}

static register_id lower_reference(lowerer *l, const core_term *reference)
{
    rego_span outer = l->span;
    l->span = reference->span;
    register_id value;
    if (reference->kind == TERM_DATA)
        value = lower_data(l, reference);
    else if (reference->kind == TERM_INPUT)
        value = follow_keys(l, emit(l, (instruction){.op = OP_INPUT}), &reference->items, 0);
    else
        value = follow_keys(l, variable_home(l, reference), &reference->items, 0);
    l->span = outer;
    return value;
}

register_id lower_term(lowerer *l, core_term *term)
{
    if (term->kind == TERM_CONSTANT)
        return constant_register(l, term->value);
    if (term->kind == TERM_VARIABLE)
        return variable_home(l, term);
    if (term->kind == TERM_COMPREHENSION)
        return lower_comprehension(l, term);
    if (term_is_reference(term))
        return lower_reference(l, term);
    register_list items = lower_terms(l, &term->items);
    return emit_with_list(l, (instruction){.op = OP_MAKE, .mode = term->value.kind}, items.items,
                          items.count);
}

register_list lower_terms(lowerer *l, const core_terms *terms)
{
    register_list registers = {0};
    VECTOR_EACH(term, terms)
        VECTOR_PUSH(l->c->arena, &registers, lower_term(l, *term));
    return registers;
}
