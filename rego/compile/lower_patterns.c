/* A set that is asked for a pattern, as in `findings[{"field": "containers", "msg": msg}]`, and an object
 * that is asked for constant keys.
 *
 * As in OPA, what is known is bound in the rules' heads before their bodies run, so that they make only what
 * could match. Each such question gets a function of its own. */
#include "rego/compile/lower_private.h"

enum { MOST_PATTERNS = 16 };

typedef struct {
    lowerer *l;
    bool binds;    /* Otherwise it only finds out what it would do. */
    bool narrows;  /* Some variable of the head is fixed. */
    bool excludes; /* The head can never match. */
} head_match;

/* What a pattern is known to be: a constant, an object of what is known of some members, or undefined. Only
 * strings are then bound, since equal numbers can be spelt differently. */
static rego_value known_part(rego_arena *arena, const core_term *pattern)
{
    if (pattern->kind == TERM_CONSTANT)
        return pattern->value;
    member_vector members = {0};
    for (size_t i = 0;
         pattern->kind == TERM_COLLECTION && pattern->value.kind == VALUE_OBJECT && i < pattern->items.count;
         i += 2) {
        const core_term *key = pattern->items.items[i];
        rego_value value = known_part(arena, pattern->items.items[i + 1]);
        if (key->kind != TERM_CONSTANT)
            return value_undefined();
        if (value_is_defined(value))
            VECTOR_PUSH(arena, &members, {key->value, value});
    }
    return members.count ? value_object(arena, members.items, members.count) : value_undefined();
}

static bool has_distinct_constant_keys(rego_arena *arena, const core_term *object)
{
    value_vector keys = {0};
    for (size_t i = 0; i < object->items.count; i += 2)
        if (object->items.items[i]->kind == TERM_CONSTANT)
            VECTOR_PUSH(arena, &keys, object->items.items[i]->value);
    return value_set(arena, keys.items, keys.count).length == object->items.count / 2;
}

static void match_head(head_match *match, core_term *head, rego_value known)
{
    if (!head)
        return;
    if (known.kind == VALUE_STRING && head->kind == TERM_CONSTANT) {
        match->excludes |= !value_equal(head->value, known);
    } else if (known.kind == VALUE_STRING && head->kind == TERM_VARIABLE && head->variable->name.length) {
        match->narrows = true;
        if (match->binds)
            lower_match(match->l, head, constant_register(match->l, known));
    } else if (known.kind == VALUE_OBJECT && head->kind == TERM_COLLECTION &&
               head->value.kind == VALUE_OBJECT && has_distinct_constant_keys(match->l->c->arena, head)) {
        for (size_t i = 0; i < head->items.count; i += 2)
            match_head(match, head->items.items[i + 1], value_get(known, head->items.items[i]->value));
    }
}

void lower_known_head(lowerer *l, const rule_node *node, const core_definition *definition, rego_value known)
{
    if (node->kind == NODE_OBJECT) {
        for (size_t i = 0; i < known.length; i++)
            lower_match(l, definition->head.items[i], constant_register(l, known.items[i]));
        return;
    }
    head_match match = {.l = l, .binds = true};
    match_head(&match, definition->pattern, known);
    if (match.excludes)
        emit_jump(l, l->fail);
}

/* Returns false if the node has too many such functions already. */
static bool call_with_known(lowerer *l, const rule_node *node, rego_value known, register_id *result)
{
    node_facts *facts = tree_facts(l->c, node);
    uint32_t function = NO_FUNCTION;
    VECTOR_EACH(earlier, &facts->patterns)
        if (value_equal(l->plans.items[*earlier].known, known))
            function = *earlier;
    if (function == NO_FUNCTION) {
        if (facts->patterns.count == MOST_PATTERNS)
            return false;
        function = add_function(l, (program_function){.node = node}, (function_plan){.known = known});
        VECTOR_PUSH(l->c->arena, &facts->patterns, function);
    }
    *result = emit(l, (instruction){.op = OP_RULE, .index = function});
    return true;
}

register_id lower_set_for_pattern(lowerer *l, const rule_node *node, const core_term *pattern)
{
    rego_value known = l->c->replaces_data ? value_undefined() : known_part(l->c->arena, pattern);
    head_match match = {.l = l};
    VECTOR_EACH(rule, &tree_facts(l->c, node)->rules)
        match_head(&match, rule->definition->pattern, known);
    register_id members;
    if ((match.narrows || match.excludes) && call_with_known(l, node, known, &members))
        return members;
    return lower_rule_value(l, node);
}

size_t lower_object_for_keys(lowerer *l, const rule_node *node, core_term *const *keys, size_t count,
                             register_id *value)
{
    if (l->c->replaces_data || node->object != node || node->children.count)
        return 0;
    const node_facts *facts = tree_facts(l->c, node);
    size_t depth = facts->rules.items[0].definition->head.count - 1;
    VECTOR_EACH(rule, &facts->rules)
        if (rule->definition->head.count != depth + 1)
            return 0;
    rego_value *known = ARENA_ARRAY(l->c->arena, rego_value, depth);
    for (size_t i = 0; i < depth; i++) {
        if (i == count || keys[i]->kind != TERM_CONSTANT)
            return 0;
        known[i] = keys[i]->value;
    }
    return call_with_known(l, node, value_array(known, depth), value) ? depth : 0;
}
