/* Joins: a scan of the base document, followed by a test that something of each object equals something else.
 *
 *     other := data.inventory.namespace[_][_].Ingress[_]
 *     other.spec.rules[_].host == host
 *
 * The body is lowered as it stands, but scans only the objects that could pass the test. Two more functions
 * are cut from its steps to find those: `keys`, which an index runs on each object, and `probe`, which gives
 * the other side's values before the scan starts. Each leaves out filters, so it can only find too much. */
#include "rego/compile/lower_private.h"

enum { MOST_JOINS = 4, LONGEST_BODY = 256 };

#define NO_STEP SIZE_MAX

typedef struct {
    lowerer *l;
    const core_body *body;
    size_t scan;
    const core_term *reference; /* Of the scan. */
    size_t test;
    bool is_probe;
    bool *included;         /* By step. */
    size_t user;            /* The step whose variables are being followed. */
    core_terms *parameters; /* The variables that probes take from before the scan. */
    bool uses_scan;
    bool impossible;
} slice;

static size_t binder_of(const core_body *body, const core_variable *variable)
{
    budget_tick(body->count);
    for (size_t i = 0; i < body->count; i++)
        VECTOR_EACH(output, &body->items[i]->outputs)
            if (*output == variable)
                return i;
    return NO_STEP;
}

static bool has_variable(const core_terms *terms, const core_variable *variable)
{
    VECTOR_EACH(term, terms)
        if ((*term)->kind == TERM_VARIABLE && (*term)->variable == variable)
            return true;
    return false;
}

static bool follow_variable(core_term *term, void *context);

static void include_step(slice *s, size_t index)
{
    s->uses_scan |= index == s->scan;
    if (s->included[index])
        return;
    s->included[index] = true;
    size_t user = s->user;
    s->user = index;
    walk_step(s->body->items[index],
              &(core_visitor){.term = follow_variable, .into_bodies = true, .context = s});
    s->user = user;
}

static bool follow_variable(core_term *term, void *context)
{
    slice *s = context;
    if (term == s->reference) {
        s->uses_scan = true;
        return false;
    }
    core_variable *variable = term->variable;
    if (!variable)
        return true;
    size_t binder = binder_of(s->body, variable);
    if (s->is_probe && variable->bound) {
        if (!has_variable(s->parameters, variable))
            VECTOR_PUSH(s->l->c->arena, s->parameters, term_variable(s->l->c, variable, term->span));
    } else if (!s->is_probe && s->user > s->scan && has_variable(&s->reference->items, variable)) {
        /* In `keys` the scan ranges over this key, even where the body fixes it beforehand. */
        include_step(s, s->scan);
    } else if (binder == NO_STEP) {
        s->impossible |= variable->bound;
    } else if (binder != s->test) {
        include_step(s, binder);
    }
    return true;
}

/* Whether the side has a value of its own, and is no pattern that the test fills in. */
static bool stands_alone(const core_term *side, const core_step *test)
{
    VECTOR_EACH(output, &test->outputs)
        if (side->variable == *output)
            return false;
    for (size_t i = 0; side->kind == TERM_COLLECTION && i < side->items.count; i++)
        if (!stands_alone(side->items.items[i], test))
            return false;
    return true;
}

/* The steps that give `side` its values, or NULL if they are not those of a `keys` or a `probe` as asked. */
static core_definition *cut_slice(slice s, core_term *side, bool is_probe)
{
    rego_arena *arena = s.l->c->arena;
    s.is_probe = is_probe;
    s.included = ARENA_ZEROED(arena, bool, s.body->count);
    s.user = s.test;
    if (!stands_alone(side, s.body->items[s.test]))
        return NULL;
    walk_term(side, &(core_visitor){.term = follow_variable, .into_bodies = true, .context = &s});
    if (s.impossible || s.uses_scan == is_probe || s.included[s.test])
        return NULL;
    core_definition *definition = ARENA_NEW(arena, core_definition);
    definition->span = side->span;
    for (size_t i = 0; i < s.test; i++)
        if (s.included[i])
            VECTOR_PUSH(arena, &definition->body, s.body->items[i]);
    VECTOR_PUSH(arena, &definition->head, side);
    return definition;
}

static bool is_scan(const lowerer *l, const core_term *term)
{
    if (term->kind != TERM_DATA || !term->items.count || term->items.items[0]->kind != TERM_CONSTANT ||
        node_child(l->c->root, term->items.items[0]->value, NULL))
        return false;
    VECTOR_EACH(key, &term->items)
        if ((*key)->kind == TERM_COLLECTION)
            return false;
    return !term_is_ground(term);
}

static rego_value path_of(rego_arena *arena, const core_term *reference)
{
    rego_value *keys = ARENA_ARRAY(arena, rego_value, reference->items.count);
    for (size_t i = 0; i < reference->items.count; i++) {
        const core_term *key = reference->items.items[i];
        keys[i] = key->kind == TERM_CONSTANT && key->value.kind == VALUE_STRING
                      ? value_copy(arena, key->value)
                      : value_null();
    }
    return value_array(keys, reference->items.count);
}

static bool is_equation(const core_step *step)
{
    return step->kind == STEP_UNIFY && !step->negated;
}

static uint32_t add_join_function(lowerer *l, core_definition *definition)
{
    program_function function = {
        .arity = (uint32_t)definition->parameters.count, .is_root = true, .serves_join = true};
    return add_function(l, function, (function_plan){.definition = definition});
}

void lower_join(lowerer *l, const core_body *body, size_t index)
{
    const core_step *step = body->items[index];
    if (!l->plans_joins || !is_equation(step) || body->count > LONGEST_BODY)
        return;
    const core_term *reference = is_scan(l, step->left) ? step->left : step->right;
    if (!is_scan(l, reference))
        return;

    core_terms parameters = {0};
    slice s = {.l = l, .body = body, .scan = index, .reference = reference, .parameters = &parameters};
    core_definition *keys[MOST_JOINS];
    core_definition *probes[MOST_JOINS];
    size_t count = 0;
    for (s.test = index; s.test < body->count && count < MOST_JOINS; s.test++) {
        const core_step *test = body->items[s.test];
        core_term *sides[] = {test->left, test->right};
        for (size_t side = 0; is_equation(test) && side < 2 && count < MOST_JOINS; side++) {
            keys[count] = sides[1 - side]->kind == TERM_CONSTANT ? NULL : cut_slice(s, sides[side], false);
            probes[count] = keys[count] ? cut_slice(s, sides[1 - side], true) : NULL;
            count += probes[count] != NULL;
        }
    }
    if (!count)
        return;

    join_site *site = ARENA_NEW(l->c->lasting, join_site);
    site->path = path_of(l->c->lasting, reference);
    for (size_t i = 0; i < count; i++) {
        probes[i]->parameters = parameters;
        uint32_t keys_function = add_join_function(l, keys[i]);
        VECTOR_PUSH(l->c->lasting, &site->joins, {keys_function, add_join_function(l, probes[i])});
    }
    register_list arguments = lower_terms(l, &parameters);
    l->narrowed_base =
        emit_with_list(l, (instruction){.op = OP_NARROW, .joins = site}, arguments.items, arguments.count);
    l->narrowed_scan = reference;
}
