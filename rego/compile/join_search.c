/* Follows an object from its scan to the tests that it must pass before it can matter. This is the magic-sets
 * transformation of Datalog: what the program will ask of a collection decides what goes into it.
 *
 * Every step of a body must hold, so any one test in it gives a plan. But an object may matter through any
 * definition of a function, and through any use of a collection that it went into. So each of those needs a
 * plan, and their union is the plan for the whole. */
#include "rego/compile/join_private.h"

enum { MOST_DEFINITIONS = 32 };

/* What one solution of a body adds to a collection. Both terms are copies. */
typedef struct {
    value_kind kind;
    core_term *key;
    core_term *value;
} member;

static bool is_finished(const trail *t, const join_plans *found)
{
    return t->is_lost || found->count == MOST_JOINS;
}

static bool calls_builtin(const core_step *step, const char *name)
{
    return step && step->callee.builtin && strcmp(step->callee.builtin->name, name) == 0;
}

static bool calls_function(const core_step *step)
{
    return step->callee.function && step->callee.function->kind == NODE_FUNCTION;
}

/* Combining plans. */

static void add_plans(join_plans *to, join_plans more)
{
    for (size_t i = 0; i < more.count && to->count < MOST_JOINS; i++)
        to->items[to->count++] = more.items[i];
}

/* The plans for a choice that has no cases yet. */
static join_plans no_cases(const trail *t)
{
    return t->is_lost ? (join_plans){0} : (join_plans){{trail_plan(t)}, 1};
}

static join_definitions unite(rego_arena *arena, const join_definitions *left, const join_definitions *right)
{
    join_definitions all = {0};
    VECTOR_EACH(definition, left)
        VECTOR_PUSH(arena, &all, *definition);
    VECTOR_EACH(definition, right) {
        bool is_new = true;
        VECTOR_EACH(known, left)
            is_new &= *known != *definition;
        if (is_new)
            VECTOR_PUSH(arena, &all, *definition);
    }
    return all;
}

/* Cases tend to make their tests in the same order, so the plans are paired off in theirs. */
static void add_case(const trail *t, join_plans *cases, join_plans added)
{
    rego_arena *arena = t->search->c->arena;
    join_plans all = {0};
    for (size_t i = 0; cases->count && added.count && i < size_max(cases->count, added.count); i++) {
        const join_plan *left = &cases->items[size_min(i, cases->count - 1)];
        const join_plan *right = &added.items[size_min(i, added.count - 1)];
        join_plan both = {unite(arena, &left->keys, &right->keys),
                          unite(arena, &left->probes, &right->probes), left->has_test || right->has_test,
                          left->has_claims || right->has_claims};
        if (both.keys.count + both.probes.count <= MOST_DEFINITIONS)
            all.items[all.count++] = both;
    }
    *cases = all;
}

/* Tests. */

static void plan_equality(const trail *t, const core_step *test, core_term *left, core_term *right,
                          join_plans *found)
{
    join_plan plan;
    if (!is_finished(t, found) &&
        (trail_plan_test(t, test, left, right, &plan) || trail_plan_test(t, test, right, left, &plan)))
        found->items[found->count++] = plan;
}

static core_term *any_item(trail *t, const core_term *collection)
{
    return trail_add_lookup(t, collection, trail_variable(t));
}

static bool is_known_at(const core_step *step, const core_term *term)
{
    bool is_known = trail_binder(term) != step;
    VECTOR_EACH(item, &term->items)
        is_known = is_known && is_known_at(step, *item);
    return is_known;
}

/* The parts of a pattern that are known, such as `host` in `{"host": host, "name": name} = claim`. */
static void plan_pattern(const trail *t, const core_step *test, const core_term *pattern, core_term *whole,
                         join_plans *found)
{
    for (size_t i = 0; i < pattern->items.count && is_known_at(test, whole); i++) {
        core_term *part = pattern->items.items[i];
        if (!term_item_is_pattern(pattern, i) || part->kind == TERM_CONSTANT || !is_known_at(test, part))
            continue;
        core_term *key = pattern->value.kind == VALUE_OBJECT
                             ? pattern->items.items[i - 1]
                             : term_constant(t->search->c, value_integer((int64_t)i), part->span);
        trail fork = *t;
        plan_equality(&fork, test, trail_add_lookup(&fork, whole, key), part, found);
    }
}

static void plan_equation(const trail *t, const core_step *test, join_plans *found)
{
    plan_equality(t, test, test->left, test->right, found);
    if (test->left->kind == TERM_COLLECTION && !is_known_at(test, test->left))
        plan_pattern(t, test, test->left, test->right, found);
    if (test->right->kind == TERM_COLLECTION && !is_known_at(test, test->right))
        plan_pattern(t, test, test->right, test->left, found);
}

/* The set has a member, which shows something if the set is an intersection. */
static void plan_some_member(const trail *t, const core_term *set, join_plans *found)
{
    const core_step *binder = trail_binder(set);
    if (binder && binder->kind == STEP_UNIFY && binder->left->variable == set->variable &&
        binder->right->kind == TERM_VARIABLE && is_known_at(binder, binder->right))
        plan_some_member(t, binder->right, found);
    if (!binder || !calls_builtin(binder, "and") || binder->left->variable != set->variable)
        return;
    trail fork = *t;
    core_term *left = any_item(&fork, binder->operands.items[0]);
    core_term *right = any_item(&fork, binder->operands.items[1]);
    plan_equality(&fork, NULL, left, right, found);
}

/* `hosts[host]` holds only if some key of `hosts` equals `host`. */
static void plan_lookups(const trail *t, const core_step *step, const core_term *reference, join_plans *found)
{
    if (!reference || !term_is_reference(reference) || term_reads_base(t->search->c, reference))
        return;
    core_term *collection = arena_copy(t->search->c->arena, reference, 1, sizeof *reference);
    if (reference->kind == TERM_REFERENCE)
        plan_some_member(t, term_variable(t->search->c, reference->variable, reference->span), found);
    for (size_t i = 0; i < reference->items.count && is_known_at(step, reference->items.items[i]); i++) {
        core_term *key = reference->items.items[i];
        collection->items.count = i;
        /* Unless it is the whole test, a key from elsewhere mostly picks a field that all objects have. */
        bool is_membership = step->kind == STEP_TEST && reference->items.count == 1;
        if (key->kind == TERM_CONSTANT || !(is_membership || trail_follows_scan(key)))
            continue;
        trail fork = *t;
        core_term *any_key = trail_variable(&fork);
        (void)trail_add_lookup(&fork, collection, any_key);
        plan_equality(&fork, step, any_key, key, found);
    }
}

/* The collection in `count(collection) > 0` and its like, or NULL. */
static const core_term *shown_not_empty(const core_step *test)
{
    bool is_comparison =
        calls_builtin(test, "gt") || calls_builtin(test, "neq") || calls_builtin(test, "gte");
    if (!is_comparison || test->left || test->operands.items[1]->kind != TERM_CONSTANT)
        return NULL;
    int order = value_compare(test->operands.items[1]->value, value_integer(0));
    bool excludes_zero = calls_builtin(test, "gt")    ? order >= 0
                         : calls_builtin(test, "neq") ? !order
                                                      : order > 0;
    const core_term *count = test->operands.items[0];
    const core_step *binder = trail_binder(count);
    return excludes_zero && calls_builtin(binder, "count") && binder->left->variable == count->variable
               ? binder->operands.items[0]
               : NULL;
}

static void plan_step(const trail *t, const core_step *step, join_plans *found)
{
    if (step->kind == STEP_UNIFY && step->left->kind != TERM_CONSTANT && step->right->kind != TERM_CONSTANT)
        plan_equation(t, step, found);
    plan_lookups(t, step, step->left, found);
    plan_lookups(t, step, step->right, found);
    if (calls_builtin(step, "internal.member_2") && !step->left &&
        step->operands.items[0]->kind != TERM_CONSTANT && step->operands.items[1]->kind != TERM_CONSTANT) {
        trail fork = *t;
        plan_equality(&fork, NULL, any_item(&fork, step->operands.items[1]), step->operands.items[0], found);
    }
    const core_term *not_empty = shown_not_empty(step);
    if (not_empty)
        plan_some_member(t, not_empty, found);
}

/* Following an object through steps. */

static void follow_body(trail t, step_place at, join_plans *found);

static step_place start_of(const rule_node *node, const core_definition *definition)
{
    return (step_place){.node = node, .definition = definition, .body = &definition->body};
}

static trail enter_call(const trail *t, const core_step *call, const core_definition *branch)
{
    trail inner = *t;
    trail_enter(&inner, branch, &call->operands);
    inner.is_inlined = true;
    return inner;
}

/* A branch that gives false fails a test, so it needs no plan, and only its conflicts matter. */
static join_plans follow_false_branch(trail t, const core_definition *branch)
{
    for (size_t i = 0; i < branch->body.count && !t.is_lost; i++) {
        trail_add(&t, trail_copy_step(&t, branch->body.items[i]));
        trail_watch(&t);
    }
    return no_cases(&t);
}

static join_plans follow_call(const trail *t, const core_step *call)
{
    join_plans cases = no_cases(t);
    const rule_node *node = call->callee.function;
    VECTOR_EACH(rule, &tree_facts(t->search->c, node)->rules) {
        for (const core_definition *branch = rule->definition; branch && cases.count;
             branch = branch->otherwise) {
            const core_term *value = branch->head.items[0];
            join_plans found = {0};
            if (!call->left && value->kind == TERM_CONSTANT && value_is_false(value->value))
                found = follow_false_branch(enter_call(t, call, branch), branch);
            else
                follow_body(enter_call(t, call, branch), start_of(node, branch), &found);
            add_case(t, &cases, found);
        }
    }
    return cases;
}

static void follow_step(trail *t, core_step *copy, join_plans *found)
{
    bool passes_object = false;
    VECTOR_EACH(operand, &copy->operands)
        passes_object |= trail_follows_scan(*operand);
    trail_add(t, copy);
    if (passes_object && calls_function(copy) && !copy->negated)
        add_plans(found, follow_call(t, copy));
    trail_watch(t);
    if (!copy->negated)
        plan_step(t, copy, found);
}

/* Following a member through the uses of its collection. */

static join_plans follow_variable(trail t, step_place at, const core_variable *variable, member m);
static join_plans follow_node(const trail *t, const rule_node *node, member m);

static step_place place_after(const step_place *place)
{
    step_place next = *place;
    next.index++;
    return next;
}

/* The step at `place` does nothing but give the collection to `name`, if that is a new variable. */
static join_plans follow_naming(trail t, const step_place *place, const core_term *name, member m)
{
    const core_step *step = place_step(place);
    if (!name || name->kind != TERM_VARIABLE || step->negated || !step_binds(step, name->variable))
        return (join_plans){0};
    trail_rename(&t, name->variable, trail_unknown(&t));
    return follow_variable(t, place_after(place), name->variable, m);
}

/* The side `use` of the step at `place` looks into the collection, by its keys from `first` on. */
static join_plans follow_lookup(trail t, const step_place *place, const core_term *use, size_t first,
                                member m)
{
    const core_step *step = place_step(place);
    const core_term *key = use->items.items[first];
    join_plans found = {0};
    /* Leaving out members changes the positions of an array's others. */
    bool is_any_position = key->kind == TERM_VARIABLE && step_binds(step, key->variable) &&
                           definition_mentions(place->definition, key->variable) == 1;
    /* The member is matched first, so that must not need what a left side would have bound. */
    bool may_go_first =
        use == step->left || (step->left->kind != TERM_COMPREHENSION &&
                              (key->kind != TERM_COLLECTION || !term_is_reference(step->left)));
    if ((m.kind == VALUE_ARRAY && !is_any_position) || step->searches || !may_go_first)
        return found;

    core_step *copy = trail_copy_step(&t, step);
    core_term *side = use == step->left ? copy->left : copy->right;
    if (m.kind != VALUE_ARRAY)
        plan_equation(&t, trail_add_equation(&t, side->items.items[first], m.key), &found);
    side->variable = trail_add_equation(&t, trail_variable(&t), m.value)->left->variable;
    side->items.items += first + 1;
    side->items.count = side->items.capacity = side->items.count - first - 1;
    side->kind = side->items.count ? TERM_REFERENCE : TERM_VARIABLE;
    copy->negated = false;
    follow_step(&t, copy, &found);
    if (!step->negated)
        follow_body(t, place_after(place), &found);
    return found;
}

/* Each definition of the function has the collection as a parameter. */
static join_plans follow_argument(trail t, const core_step *step, size_t position, member m)
{
    core_step *call = trail_copy_step(&t, step);
    call->operands.items[position] = trail_unknown(&t);
    join_plans cases = no_cases(&t);
    const rule_node *node = step->callee.function;
    VECTOR_EACH(rule, &tree_facts(t.search->c, node)->rules)
        for (const core_definition *branch = rule->definition; branch && cases.count;
             branch = branch->otherwise)
            add_case(&t, &cases,
                     follow_variable(enter_call(&t, call, branch), start_of(node, branch),
                                     branch->parameters.items[position]->variable, m));
    return cases;
}

static join_plans follow_operand(trail t, const step_place *place, size_t position, member m)
{
    const core_step *step = place_step(place);
    if (calls_function(step))
        return follow_argument(t, step, position, m);
    if (calls_builtin(step, "or") || calls_builtin(step, "array.concat"))
        return follow_naming(t, place, step->left, m);

    join_plans found = {0};
    core_term *other = trail_copy_term(&t, step->operands.items[position ? 0 : step->operands.count > 1]);
    if (calls_builtin(step, "internal.member_2") && position == 1) {
        plan_equality(&t, NULL, m.value, other, &found);
    } else if (m.kind == VALUE_SET &&
               (calls_builtin(step, "and") || (calls_builtin(step, "minus") && position))) {
        plan_equality(&t, NULL, m.key, any_item(&t, other), &found);
    } else if (m.kind == VALUE_OBJECT && calls_builtin(step, "object.get") && !position) {
        /* The key may be a path. An empty one gives the whole object. */
        join_plans by_path = {0};
        trail_watch_case(&t, other, term_constant(t.search->c, value_empty(VALUE_ARRAY), other->span));
        plan_equality(&t, NULL, m.key, other, &found);
        plan_equality(&t, NULL, m.key, any_item(&t, other), &by_path);
        add_case(&t, &found, by_path);
    }
    return found;
}

/* `use` is a term of the step at `place` whose first `length` keys lead to the collection. */
static join_plans follow_use(const trail *t, const step_place *place, const core_term *use, size_t length,
                             member m)
{
    const core_step *step = place_step(place);
    bool is_side = use == step->left || use == step->right;
    if (is_side && use->items.count > length)
        return follow_lookup(*t, place, use, length, m);
    if (is_side && step->kind == STEP_UNIFY)
        return follow_naming(*t, place, use == step->left ? step->right : step->left, m);
    for (size_t i = 0; step->kind == STEP_CALL && i < step->operands.count; i++)
        if (step->operands.items[i] == use)
            return follow_operand(*t, place, i, m);
    return (join_plans){0};
}

/* The terms of a step that may stand for a collection, but for those in nested bodies. */
typedef struct {
    const compiler *c;
    const core_variable *variable; /* One or the other. */
    const rule_node *node;
    const core_term *last;
    size_t count;
} use_search;

static bool note_use(core_term *term, void *context)
{
    use_search *search = context;
    if (search->node ? term_reaches(search->c, term, search->node) : term->variable == search->variable) {
        search->last = term;
        search->count++;
    }
    return true;
}

static use_search find_uses(core_step *step, use_search search)
{
    walk_step(step, &(core_visitor){.term = note_use, .context = &search});
    return search;
}

static bool has_variable(const core_terms *terms, const core_variable *variable)
{
    VECTOR_EACH(term, terms)
        if ((*term)->variable == variable)
            return true;
    return false;
}

/* The uses of the collection from `at` to the end of its body. */
static join_plans follow_variable(trail t, step_place at, const core_variable *variable, member m)
{
    join_plans cases = no_cases(&t);
    for (; at.index < at.body->count && cases.count; at.index++) {
        core_step *step = place_step(&at);
        use_search uses = find_uses(step, (use_search){.variable = variable});
        if (uses.count > 1 || t.is_lost)
            return (join_plans){0};
        if (uses.count)
            add_case(&t, &cases, follow_use(&t, &at, uses.last, 0, m));
        for (size_t which = 0; which < NESTED_BODIES && step_mentions(step, variable) > uses.count; which++) {
            step_place inner = place_within(&at, which);
            trail fork = t;
            if (!inner.body)
                continue;
            trail_descend(&fork, &inner);
            add_case(&t, &cases, follow_variable(fork, inner, variable, m));
        }
        trail_add(&t, trail_copy_step(&t, step));
    }
    if (at.comprehension ? has_variable(&at.comprehension->items, variable)
                         : !at.outer && has_variable(&at.definition->head, variable)) {
        const rule_node *node = at.node;
        bool is_sole_value = !at.outer && !t.is_inlined && node && !node->object && node->kind != NODE_SET &&
                             !node_may_conflict(t.search->c, node);
        add_case(&t, &cases, is_sole_value ? follow_node(&t, node, m) : (join_plans){0});
    }
    return cases;
}

typedef VECTOR(trail) trails;

/* A trail for each chain of calls that leads to the step. */
static void reach_from_callers(const trail *t, const step_place *place, trails *reached)
{
    rego_arena *arena = t->search->c->arena;
    size_t first = reached->count;
    if (!place->definition->parameters.count || !t->search->copies_left) {
        VECTOR_PUSH(arena, reached, *t);
        trail_enter(&reached->items[first], place->definition, NULL);
    } else {
        t->search->copies_left--;
        step_places calls = outline_users(t->search->outline, place->node);
        VECTOR_EACH(call, &calls) {
            size_t next = reached->count;
            reach_from_callers(t, *call, reached);
            for (; next < reached->count; next++) {
                trail *each = &reached->items[next];
                trail_enter(each, place->definition, &trail_copy_step(each, place_step(*call))->operands);
            }
        }
    }
    for (size_t i = first; i < reached->count; i++)
        trail_reach(&reached->items[i], place);
}

static join_plans follow_user(const trail *t, const step_place *place, const rule_node *node, member m)
{
    core_step *step = place_step(place);
    use_search uses = find_uses(step, (use_search){.c = t->search->c, .node = node});
    if (step->callee.function == node)
        return follow_naming(*t, place, step->left, m);
    bool is_exact = uses.count == 1 && uses.last->items.count >= node->depth;
    for (size_t i = 0; is_exact && i < node->depth; i++)
        is_exact = uses.last->items.items[i]->kind == TERM_CONSTANT;
    return is_exact ? follow_use(t, place, uses.last, node->depth, m) : (join_plans){0};
}

/* A rule is evaluated once for all of its uses, so its probe gives the values of them all. */
static join_plans follow_node(const trail *t, const rule_node *node, member m)
{
    trail far = *t;
    far.is_far = true;
    join_plans cases = no_cases(t);
    step_places users = outline_users(t->search->outline, node);
    for (size_t i = 0; i < users.count && cases.count; i++) {
        trails reached = {0};
        reach_from_callers(&far, users.items[i], &reached);
        for (size_t j = 0; j < reached.count && cases.count; j++)
            add_case(t, &cases, follow_user(&reached.items[j], users.items[i], node, m));
    }
    return cases;
}

/* Following the solutions of a body into the collection that it builds. */

static member member_of(trail *t, value_kind kind, const core_terms *head)
{
    core_term *value = trail_copy_term(t, head->items[head->count - 1]);
    return (member){kind, trail_copy_term(t, head->items[0]), value};
}

static join_plans follow_comprehension(trail t, const step_place *end)
{
    static const value_kind kinds[] = {
        [COLLECT_ARRAY] = VALUE_ARRAY, [COLLECT_SET] = VALUE_SET, [COLLECT_OBJECT] = VALUE_OBJECT};
    const core_term *comprehension = end->comprehension;
    const core_step *step = place_step(end->outer);
    if (comprehension->mode == COLLECT_TEMPLATE_PART || step->kind != STEP_UNIFY)
        return (join_plans){0};
    member m = member_of(&t, kinds[comprehension->mode], &comprehension->items);
    if (m.kind == VALUE_OBJECT && m.value->kind != TERM_CONSTANT)
        trail_watch_claim(&t, m.key, m.value);
    trail_ascend(&t, end);
    return follow_naming(t, end->outer, step->left == comprehension ? step->right : step->left, m);
}

static join_plans follow_partial_rule(trail t, const step_place *end)
{
    const rule_node *node = end->node;
    const core_terms *head = &end->definition->head;
    if (node->kind == NODE_SET && !node->object)
        return follow_node(&t, node, member_of(&t, VALUE_SET, head));
    if (node->object != node || node->children.count)
        return (join_plans){0};
    member m = member_of(&t, VALUE_OBJECT, head);
    if (node_may_conflict(t.search->c, node)) {
        t.is_lost |= head->count != 2 || tree_facts(t.search->c, node)->rules.count != 1;
        trail_watch_claim(&t, m.key, m.value);
    }
    if (node->holds_members || head->count != 2)
        m.value = trail_unknown(&t); /* Many solutions make it. */
    return follow_node(&t, node, m);
}

/* Adds the plans of the steps from `at` on, and of what becomes of the body's solutions. */
static void follow_body(trail t, step_place at, join_plans *found)
{
    for (; at.index < at.body->count && !is_finished(&t, found); at.index++)
        follow_step(&t, trail_copy_step(&t, place_step(&at)), found);
    if (is_finished(&t, found))
        return;
    if (at.comprehension)
        add_plans(found, follow_comprehension(t, &at));
    else if (!at.outer && at.node && !t.is_inlined)
        add_plans(found, follow_partial_rule(t, &at));
}

/* The scan. */

/* `namespace[_].v1.Service[name]` looks for a name, in as many places as there are namespaces. */
static void plan_last_key(const trail *t, const core_step *step, const core_term *reference,
                          const core_terms *known, join_plans *found)
{
    const core_term *first_variable = NULL;
    bool ends_known = false;
    VECTOR_EACH(key, &reference->items) {
        if ((*key)->kind == TERM_CONSTANT)
            continue;
        first_variable = first_variable ? first_variable : *key;
        ends_known = !key_loops(step, *key);
    }
    if (ends_known && key_loops(step, first_variable))
        plan_equality(t, NULL, known->items[known->count - 1], known->items[known->count - 1], found);
}

static void follow_stage(trail *t, const core_step *step, const core_term *reference, join_plans *found,
                         join_plans *by_name)
{
    core_terms known = {0};
    core_term *scanned = trail_add_scan(t, step, reference, &known);
    if (reference->kind == TERM_DATA) {
        t->search->fixed_keys = known;
        plan_last_key(t, step, reference, &known, by_name);
    }
    core_step *rest = trail_copy_step(t, step);
    *(reference == step->left ? &rest->left : &rest->right) = scanned;
    follow_step(t, rest, found);
}

join_plans search_joins(join_search *search, const step_place *place, const scan_stages *stages)
{
    trail t = {.search = search};
    trail_enter(&t, place->definition, NULL);
    trail_reach(&t, place);
    trail_take_bound_variables(&t);
    search->fixes_keys_once = !body_loops(&(core_body){place->body->items, place->index, place->index});

    join_plans found = {0};
    join_plans by_name = {0};
    step_place at = *place;
    VECTOR_EACH(stage, stages) {
        for (; at.index < stage->index; at.index++)
            follow_step(&t, trail_copy_step(&t, place_step(&at)), &found);
        follow_stage(&t, place_step(&at), stage->reference, &found, &by_name);
        at.index++;
    }
    follow_body(t, at, &found);
    return found.count ? found : by_name; /* Any other plan has the name among its fixed keys. */
}
