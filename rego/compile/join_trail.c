/* Trails: copies of the steps that an object passes through, and the slices that are cut from them.
 *
 * Every variable of a trail is new, and knows the one step that binds it. So a function can be on a trail
 * twice, and a slice is just the binders of a term's variables, and theirs in turn. */
#include "rego/compile/join_private.h"

typedef struct trail_step {
    const struct trail_step *previous;
    core_step *step;
    unsigned effects;
    bool is_scan;
    bool follows_scan;
    const void *slice; /* The last one that included it. */
} trail_step;

typedef struct {
    core_variable variable;
    trail_step *binder;
    trail_step *probe_binder; /* Takes the place of `binder` in a probe: see trail_add_scan(). */
    core_variable *bound_as;  /* The original, if that is bound at the scan. */
    bool is_unknown;
    bool is_parameter;
} copied_variable;

typedef struct renaming {
    const struct renaming *previous;
    const core_body *scope;
    const core_variable *original;
    core_variable *copy;
} renaming;

typedef struct sentinel {
    const struct sentinel *previous;
    core_definition *definition;
    enum { SENTINEL_IN_PROBE, SENTINEL_IN_KEYS, SENTINEL_CLAIM } kind;
} sentinel;

static copied_variable *facts_of(core_variable *variable)
{
    return (copied_variable *)variable;
}

/* Copying. */

core_term *trail_variable(const trail *t)
{
    compiler *c = t->search->c;
    return term_variable(c, &ARENA_NEW(c->arena, copied_variable)->variable, (rego_span){0});
}

core_term *trail_unknown(const trail *t)
{
    core_term *term = trail_variable(t);
    facts_of(term->variable)->is_unknown = true;
    return term;
}

void trail_rename(trail *t, const core_variable *original, const core_term *copy)
{
    renaming added = {t->names, t->scope, original, copy->variable};
    t->names = arena_copy(t->search->c->arena, &added, 1, sizeof added);
}

static core_variable *copy_variable(trail *t, const core_variable *original)
{
    for (const renaming *name = t->names; name; name = name->previous) {
        budget_tick(1);
        if (name->original == original)
            return name->copy;
    }
    trail_rename(t, original, trail_variable(t));
    return t->names->copy;
}

static core_terms copy_terms(trail *t, const core_terms *terms)
{
    core_terms copies = {0};
    VECTOR_EACH(term, terms)
        VECTOR_PUSH(t->search->c->arena, &copies, trail_copy_term(t, *term));
    return copies;
}

static core_body copy_body(trail *t, const core_body *body)
{
    core_body copies = {0};
    VECTOR_EACH(step, body)
        VECTOR_PUSH(t->search->c->arena, &copies, trail_copy_step(t, *step));
    return copies;
}

core_term *trail_copy_term(trail *t, const core_term *term)
{
    if (!term || term->kind == TERM_CONSTANT)
        return (core_term *)term;
    const renaming *outside = t->names;
    core_term *copy = arena_copy(t->search->c->arena, term, 1, sizeof *term);
    copy->variable = term->variable ? copy_variable(t, term->variable) : NULL;
    copy->body = copy_body(t, &term->body);
    copy->items = copy_terms(t, &term->items);
    if (term->kind == TERM_COMPREHENSION)
        t->names = outside;
    return copy;
}

core_step *trail_copy_step(trail *t, const core_step *step)
{
    join_search *search = t->search;
    t->is_lost |= !search->copies_left;
    search->copies_left -= search->copies_left > 0;
    core_step *copy = arena_copy(search->c->arena, step, 1, sizeof *step);
    copy->outputs = (core_variables){0};
    VECTOR_EACH(output, &step->outputs)
        VECTOR_PUSH(search->c->arena, &copy->outputs, copy_variable(t, *output));
    const renaming *outside = t->names;
    copy->left = trail_copy_term(t, step->left);
    copy->right = trail_copy_term(t, step->right);
    copy->operands = copy_terms(t, &step->operands);
    copy->body = copy_body(t, &step->body);
    t->names = outside;
    return copy;
}

/* Adding steps. */

static bool find_scanned_variable(core_term *term, void *found)
{
    const trail_step *binder = term->variable ? facts_of(term->variable)->binder : NULL;
    *(bool *)found |= binder && binder->follows_scan;
    return true;
}

bool trail_follows_scan(core_term *term)
{
    bool found = false;
    walk_term(term, &(core_visitor){.term = find_scanned_variable, .into_bodies = true, .context = &found});
    return found;
}

const core_step *trail_binder(const core_term *term)
{
    const trail_step *binder = term->kind == TERM_VARIABLE ? facts_of(term->variable)->binder : NULL;
    return binder ? binder->step : NULL;
}

static bool bind_if_free(core_term *term, void *binder)
{
    copied_variable *variable = facts_of(term->variable);
    if (variable && !variable->binder && !variable->is_unknown)
        variable->binder = binder;
    return true;
}

static trail_step *add_step(trail *t, core_step *step)
{
    trail_step *added = ARENA_NEW(t->search->c->arena, trail_step);
    *added =
        (trail_step){.previous = t->last, .step = step, .effects = step_effects(t->search->outline, step)};
    walk_step(step, &(core_visitor){
                        .term = find_scanned_variable, .into_bodies = true, .context = &added->follows_scan});
    if (!step->negated)
        walk_step(step, &(core_visitor){.term = bind_if_free, .context = added});
    t->last = added;
    return added;
}

void trail_add(trail *t, core_step *step)
{
    (void)add_step(t, step);
}

static core_step *new_equation(const trail *t, core_term *left, core_term *right)
{
    core_step step = {.kind = STEP_UNIFY, .span = right->span, .left = left, .right = right};
    return arena_copy(t->search->c->arena, &step, 1, sizeof step);
}

core_step *trail_add_equation(trail *t, core_term *left, core_term *right)
{
    return add_step(t, new_equation(t, left, right))->step;
}

core_term *trail_add_lookup(trail *t, const core_term *collection, core_term *key)
{
    compiler *c = t->search->c;
    if (collection->kind != TERM_VARIABLE && !term_is_reference(collection))
        collection = trail_add_equation(t, trail_variable(t), (core_term *)collection)->left;
    core_term *reference =
        term_new(c, collection->kind == TERM_VARIABLE ? TERM_REFERENCE : collection->kind, collection->span);
    reference->variable = collection->variable;
    VECTOR_EACH(item, &collection->items)
        VECTOR_PUSH(c->arena, &reference->items, *item);
    VECTOR_PUSH(c->arena, &reference->items, key);
    return trail_add_equation(t, trail_variable(t), reference)->left;
}

core_term *trail_add_scan(trail *t, const core_step *step, const core_term *reference, core_terms *known)
{
    VECTOR_EACH(key, &reference->items) {
        if ((*key)->kind != TERM_VARIABLE || step_binds(step, (*key)->variable))
            continue;
        core_term *value = trail_copy_term(t, *key);
        core_term *ranged = trail_variable(t);
        copied_variable *facts = facts_of(ranged->variable);
        facts->probe_binder = add_step(t, new_equation(t, ranged, value));
        facts->binder = NULL;
        trail_rename(t, (*key)->variable, ranged);
    }
    core_term *copy = trail_copy_term(t, reference);
    VECTOR_EACH(key, &copy->items)
        if ((*key)->variable && facts_of((*key)->variable)->probe_binder)
            VECTOR_PUSH(t->search->c->arena, known, *key);
    trail_step *scan = add_step(t, new_equation(t, trail_variable(t), copy));
    scan->is_scan = scan->follows_scan = true;
    return scan->step->left;
}

/* Moving between bodies. */

void trail_enter(trail *t, const core_definition *definition, const core_terms *arguments)
{
    t->names = NULL;
    t->scope = &definition->body;
    for (size_t i = 0; i < definition->parameters.count; i++) {
        core_term *argument = arguments ? arguments->items[i] : trail_unknown(t);
        if (argument->kind != TERM_VARIABLE)
            argument = trail_add_equation(t, trail_variable(t), argument)->left;
        trail_rename(t, definition->parameters.items[i]->variable, argument);
    }
}

void trail_descend(trail *t, const step_place *inner)
{
    const core_step *around = place_step(inner->outer);
    t->scope = inner->body;
    /* A comprehension that stands to the right of a loop sees the variables of that loop. */
    VECTOR_EACH(output, &around->outputs)
        trail_rename(t, *output, trail_unknown(t));
    if (around->searches)
        t->is_lost = true;
    if (around->kind != STEP_EVERY)
        return;
    core_term *key = trail_variable(t);
    core_term *item = trail_add_lookup(t, trail_copy_term(t, around->left), key);
    (void)trail_add_equation(t, trail_copy_term(t, around->operands.items[0]), key);
    (void)trail_add_equation(t, trail_copy_term(t, around->operands.items[1]), item);
}

void trail_ascend(trail *t, const step_place *inner)
{
    while (t->names && t->names->scope == inner->body)
        t->names = t->names->previous;
    t->scope = inner->outer->body;
    t->has_ascended = true;
}

void trail_reach(trail *t, const step_place *place)
{
    if (place->outer) {
        trail_reach(t, place->outer);
        trail_descend(t, place);
    }
    for (size_t i = 0; i < place->index && !t->is_lost; i++)
        trail_add(t, trail_copy_step(t, place->body->items[i]));
}

void trail_take_bound_variables(const trail *t)
{
    for (const renaming *name = t->names; name; name = name->previous)
        if (name->original->bound)
            facts_of(name->copy)->bound_as = (core_variable *)name->original;
}

/* Slicing. */

typedef struct {
    const trail *trail;
    core_definition *definition; /* Also tells it from other slices. */
    bool is_probe;
    const core_step *test;
    bool uses_scan;
    bool impossible;
} slice;

static bool include_binder(core_term *term, void *context);

/* A probe that has gone far must start no other probe, which might call a function that is running. */
static void check_effects(slice *s, unsigned effects)
{
    unsigned forbidden = s->is_probe ? ASKS_OUTSIDE | (s->trail->is_far ? SCANS_BASE : 0) : READS_BASE;
    s->impossible |= (effects & forbidden) != 0;
}

static void include_step(slice *s, trail_step *included)
{
    if (included->slice == s->definition)
        return;
    included->slice = s->definition;
    s->uses_scan |= included->is_scan;
    s->impossible |= included->step == s->test;
    if (!included->is_scan)
        check_effects(s, included->effects);
    walk_step(included->step, &(core_visitor){.term = include_binder, .into_bodies = true, .context = s});
}

static bool include_binder(core_term *term, void *context)
{
    slice *s = context;
    join_search *search = s->trail->search;
    copied_variable *variable = facts_of(term->variable);
    if (!variable)
        return true;
    if (s->is_probe && variable->bound_as) {
        if (variable->is_parameter)
            return true;
        variable->is_parameter = true;
        VECTOR_PUSH(search->c->arena, &search->parameters,
                    term_variable(search->c, term->variable, term->span));
        VECTOR_PUSH(search->c->arena, &search->arguments,
                    term_variable(search->c, variable->bound_as, term->span));
    } else if (s->is_probe && variable->probe_binder) {
        include_step(s, variable->probe_binder);
    } else if (variable->binder) {
        include_step(s, variable->binder);
    }
    s->impossible |= variable->is_unknown && !(s->is_probe && variable->bound_as);
    return true;
}

static void include_term(slice *s, core_term *term)
{
    walk_term(term, &(core_visitor){.term = include_binder, .into_bodies = true, .context = s});
}

/* A side of the test may loop over keys that the test binds, as it will alone. It needs all else. */
static void include_side(slice *s, core_term *side)
{
    core_step alone = {.kind = STEP_TEST, .left = side};
    check_effects(s, step_effects(s->trail->search->outline, &alone));
    if (!term_is_reference(side)) {
        include_term(s, side);
        return;
    }
    (void)include_binder(side, s);
    VECTOR_EACH(key, &side->items)
        if (!s->test || trail_binder(*key) != s->test)
            include_term(s, *key);
}

static slice start_slice(const trail *t, bool is_probe, const core_step *test)
{
    return (slice){t, ARENA_NEW(t->search->c->arena, core_definition), is_probe, test, false, t->is_lost};
}

/* NULL if the slice cannot serve as the kind of function that it was started for. */
static core_definition *finish_slice(const slice *s, core_term *head)
{
    if (s->impossible || s->uses_scan == s->is_probe)
        return NULL;
    rego_arena *arena = s->trail->search->c->arena;
    core_body backwards = {0};
    for (const trail_step *each = s->trail->last; each; each = each->previous) {
        budget_tick(1);
        if (each->slice == s->definition)
            VECTOR_PUSH(arena, &backwards, each->step);
    }
    while (backwards.count)
        VECTOR_PUSH(arena, &s->definition->body, backwards.items[--backwards.count]);
    VECTOR_PUSH(arena, &s->definition->head, head);
    s->definition->span = head->span;
    return s->definition;
}

/* An array of the scan's fixed keys and then `term`, so that a search finds nothing of other namespaces. */
static core_term *within_fixed_keys(slice *s, core_term *term)
{
    compiler *c = s->trail->search->c;
    core_term *array = term_new(c, TERM_COLLECTION, term->span);
    array->value = value_empty(VALUE_ARRAY);
    include_side(s, term);
    s->impossible |= s->uses_scan == s->is_probe;
    VECTOR_EACH(key, &s->trail->search->fixed_keys) {
        include_term(s, *key);
        VECTOR_PUSH(c->arena, &array->items, *key);
    }
    VECTOR_PUSH(c->arena, &array->items, term);
    return array;
}

/* Sentinels. */

static void add_sentinel(trail *t, sentinel added)
{
    added.previous = t->sentinels;
    t->sentinels = arena_copy(t->search->c->arena, &added, 1, sizeof added);
    t->is_lost |= !added.definition;
}

/* The slice that gives null if the last step holds. */
static core_definition *cut_last_step(const trail *t, bool is_probe)
{
    slice s = start_slice(t, is_probe, NULL);
    include_step(&s, (trail_step *)t->last);
    return finish_slice(&s, term_constant(t->search->c, value_null(), t->last->step->span));
}

/* The slice that runs the last step and gives nothing. */
static core_definition *cut_sentinel(const trail *t, bool is_probe)
{
    compiler *c = t->search->c;
    core_definition *definition = cut_last_step(t, is_probe);
    core_step never = {.kind = STEP_TEST, .left = term_constant(c, value_boolean(false), (rego_span){0})};
    if (definition)
        VECTOR_PUSH(c->arena, &definition->body, arena_copy(c->arena, &never, 1, sizeof never));
    return definition;
}

/* The steps inside a function often depend on the object or on the input, where the call depends on both. */
static void watch_inside(trail *t, const core_step *call)
{
    VECTOR_EACH(rule, &tree_facts(t->search->c, call->callee.function)->rules) {
        for (const core_definition *branch = rule->definition; branch; branch = branch->otherwise) {
            trail inner = *t;
            trail_enter(&inner, branch, &call->operands);
            for (size_t i = 0; i < branch->body.count && !inner.is_lost; i++) {
                trail_add(&inner, trail_copy_step(&inner, branch->body.items[i]));
                trail_watch(&inner);
            }
            t->sentinels = inner.sentinels;
            t->is_lost |= inner.is_lost;
        }
    }
}

void trail_watch(trail *t)
{
    if (!(t->last->effects & MAY_CONFLICT) || t->is_lost)
        return;
    const rule_node *function = t->last->step->callee.function;
    core_definition *in_probe = cut_sentinel(t, true);
    if (in_probe)
        add_sentinel(t, (sentinel){.definition = in_probe, .kind = SENTINEL_IN_PROBE});
    else if (function && !node_may_conflict(t->search->c, function))
        watch_inside(t, t->last->step);
    else
        add_sentinel(t, (sentinel){.definition = cut_sentinel(t, false), .kind = SENTINEL_IN_KEYS});
}

void trail_watch_claim(trail *t, core_term *key, core_term *value)
{
    compiler *c = t->search->c;
    slice s = start_slice(t, false, NULL);
    core_term *claim = term_new(c, TERM_COLLECTION, key->span);
    claim->value = value_empty(VALUE_OBJECT);
    VECTOR_PUSH(c->arena, &claim->items, within_fixed_keys(&s, key));
    VECTOR_PUSH(c->arena, &claim->items, value);
    include_term(&s, value);
    /* Claims meet only those of the same scan and the same fixed keys, so nothing else may add members. */
    s.impossible |=
        t->has_ascended || t->is_far || (t->search->fixed_keys.count && !t->search->fixes_keys_once);
    add_sentinel(t, (sentinel){.definition = finish_slice(&s, claim), .kind = SENTINEL_CLAIM});
}

void trail_watch_case(trail *t, core_term *left, core_term *right)
{
    (void)trail_add_equation(t, left, right);
    add_sentinel(t, (sentinel){.definition = cut_last_step(t, true), .kind = SENTINEL_IN_PROBE});
}

/* Plans. */

join_plan trail_plan(const trail *t)
{
    join_plan plan = {0};
    for (const sentinel *each = t->sentinels; each; each = each->previous) {
        join_definitions *function = each->kind == SENTINEL_IN_PROBE ? &plan.probes : &plan.keys;
        VECTOR_PUSH(t->search->c->arena, function, each->definition);
        plan.has_claims |= each->kind == SENTINEL_CLAIM;
    }
    return plan;
}

static core_definition *cut_side(const trail *t, const core_step *test, core_term *side, bool is_probe)
{
    slice s = start_slice(t, is_probe, test);
    return finish_slice(&s, within_fixed_keys(&s, side));
}

bool trail_plan_test(const trail *t, const core_step *test, core_term *own, core_term *other, join_plan *plan)
{
    core_definition *keys = cut_side(t, test, own, false);
    core_definition *probe = keys ? cut_side(t, test, other, true) : NULL;
    if (!probe)
        return false;
    *plan = trail_plan(t);
    plan->has_test = true;
    VECTOR_PUSH(t->search->c->arena, &plan->keys, keys);
    VECTOR_PUSH(t->search->c->arena, &plan->probes, probe);
    return true;
}
