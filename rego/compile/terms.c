/* Making, walking and unifying core terms. */
#include "rego/compile/core.h"

core_term *term_new(compiler *c, term_kind kind, rego_span span)
{
    core_term *term = ARENA_NEW(c->arena, core_term);
    term->kind = kind;
    term->span = span;
    return term;
}

core_term *term_constant(compiler *c, rego_value value, rego_span span)
{
    core_term *term = term_new(c, TERM_CONSTANT, span);
    term->value = value;
    return term;
}

core_term *term_variable(compiler *c, core_variable *variable, rego_span span)
{
    core_term *term = term_new(c, TERM_VARIABLE, span);
    term->variable = variable;
    return term;
}

core_term *term_temporary(compiler *c, rego_span span)
{
    return term_variable(c, ARENA_NEW(c->arena, core_variable), span);
}

static void walk_terms(const core_terms *terms, const core_visitor *visitor)
{
    VECTOR_EACH(term, terms)
        walk_term(*term, visitor);
}

void walk_term(core_term *term, const core_visitor *visitor)
{
    budget_tick(1);
    if (!term || (visitor->term && !visitor->term(term, visitor->context)))
        return;
    if (term->kind == TERM_COMPREHENSION && !visitor->into_bodies)
        return;
    walk_body(&term->body, visitor);
    walk_terms(&term->items, visitor);
}

void walk_step(core_step *step, const core_visitor *visitor)
{
    if (visitor->step)
        visitor->step(step, visitor->context);
    if (step->withs)
        walk_terms(&step->withs->values, visitor);
    if (step->kind != STEP_EVERY)
        walk_terms(&step->operands, visitor);
    walk_term(step->left, visitor);
    walk_term(step->right, visitor);
    if (visitor->into_bodies)
        walk_body(&step->body, visitor);
}

void walk_body(const core_body *body, const core_visitor *visitor)
{
    VECTOR_EACH(step, body)
        walk_step(*step, visitor);
}

void bind_variable(compiler *c, core_variable *variable)
{
    if (variable->bound)
        return;
    variable->bound = true;
    VECTOR_PUSH(c->arena, &c->bound, variable);
}

void unbind_since(compiler *c, size_t bound_count)
{
    while (c->bound.count > bound_count)
        c->bound.items[--c->bound.count]->bound = false;
}

bool term_is_ground(const core_term *term)
{
    budget_tick(1);
    if (term->kind == TERM_COMPREHENSION)
        return true;
    if (term->variable && !term->variable->bound)
        return false;
    VECTOR_EACH(item, &term->items)
        if (!term_is_ground(*item))
            return false;
    return true;
}

typedef struct {
    core_term *left;
    core_term *right;
} term_pair;

typedef VECTOR(term_pair) term_pairs;

static bool same_key(const core_term *left, const core_term *right)
{
    if (left->kind == TERM_CONSTANT && right->kind == TERM_CONSTANT)
        return value_equal(left->value, right->value);
    return left->kind == TERM_VARIABLE && right->kind == TERM_VARIABLE && left->variable == right->variable;
}

static core_term *value_for_key(const core_term *object, const core_term *key)
{
    budget_tick(object->items.count);
    for (size_t i = 0; i < object->items.count; i += 2)
        if (same_key(object->items.items[i], key))
            return object->items.items[i + 1];
    return NULL;
}

/* Adds the pairs of parts of two literals of one shape, or else adds nothing and returns false. */
static bool split_pair(compiler *c, term_pair pair, term_pairs *pairs)
{
    const core_terms *items = &pair.left->items;
    if (pair.left->kind != TERM_COLLECTION || pair.right->kind != TERM_COLLECTION ||
        pair.left->value.kind != pair.right->value.kind || pair.left->value.kind == VALUE_SET ||
        items->count != pair.right->items.count)
        return false;
    size_t before = pairs->count;
    for (size_t i = 0; i < items->count; i++) {
        if (!term_item_is_pattern(pair.left, i))
            continue;
        core_term *other = pair.left->value.kind == VALUE_ARRAY
                               ? pair.right->items.items[i]
                               : value_for_key(pair.right, items->items[i - 1]);
        if (!other) {
            pairs->count = before;
            return false;
        }
        VECTOR_PUSH(c->arena, pairs, {items->items[i], other});
    }
    return true;
}

static bool match_pair(term_pair pair, term_matcher *match, void *context)
{
    if (term_is_ground(pair.right))
        match(pair.left, pair.right, context);
    else if (term_is_ground(pair.left))
        match(pair.right, pair.left, context);
    else
        return false;
    return true;
}

bool term_unify(compiler *c, core_term *left, core_term *right, term_matcher *match, void *context)
{
    term_pairs pairs = {0};
    term_pair whole = {left, right};
    if (match_pair(whole, match, context))
        return true;
    if (!split_pair(c, whole, &pairs))
        return false;
    for (bool progress = true; progress && pairs.count;) {
        progress = false;
        size_t waiting = 0;
        for (size_t i = 0; i < pairs.count; i++) {
            term_pair pair = pairs.items[i];
            if (match_pair(pair, match, context) || split_pair(c, pair, &pairs))
                progress = true;
            else
                pairs.items[waiting++] = pair;
        }
        pairs.count = waiting;
    }
    return !pairs.count;
}
