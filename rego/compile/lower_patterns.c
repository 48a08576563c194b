/* A set that is asked for a pattern, as in `findings[{"field": "containers", "msg": msg}]`.
 *
 * As in OPA, the pattern's strings are bound in the rules' heads before their bodies run, so that they make
 * only the members that could match. Each such pattern gets a function of its own. */
#include "rego/compile/lower.h"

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

void lower_known_member(lowerer *l, const core_definition *definition, rego_value known)
{
    head_match match = {.l = l, .binds = true};
    match_head(&match, definition->written_value, known);
    if (match.excludes)
        emit_jump(l, l->fail);
}

register_id lower_set_for_pattern(lowerer *l, const rule_node *node, const core_term *pattern)
{
    node_facts *facts = tree_facts(l->c, node);
    rego_value known = l->c->replaces_data ? value_undefined() : known_part(l->c->arena, pattern);
    head_match match = {.l = l};
    VECTOR_EACH(rule, &facts->rules)
        match_head(&match, rule->definition->written_value, known);
    VECTOR_EACH(earlier, &facts->patterns)
        if (value_equal(l->plans.items[*earlier].known_member, known))
            return emit(l, (instruction){.op = OP_RULE, .index = *earlier});
    if ((!match.narrows && !match.excludes) || facts->patterns.count == MOST_PATTERNS)
        return lower_rule_value(l, node);
    uint32_t function =
        add_function(l, (program_function){.node = node}, (function_plan){.known_member = known});
    VECTOR_PUSH(l->c->arena, &facts->patterns, function);
    return emit(l, (instruction){.op = OP_RULE, .index = function});
}
