/* Which values a rule needs, and which of them its conditions have made sure of.
 *
 * Expressions may come in any order, so a branch gathers its reads and weighs them at its end. Any read
 * that may be meant as a test guards its place: as elsewhere, doubt hides a finding. */
#include "engine/lint/flow_private.h"

/* Of the reads that only guard a place, a branch hands so many to its callers, and then one that guards all.
 * Otherwise each function of a chain would copy those of all the rest. */
enum { MOST_GUARDS = 32 };

/* No finding about a missing value is grave. */
static bool wants_reads(const rego_follower *follower)
{
    return !follower->flow.places.linter->wants_only_grave;
}

/* Outputs. */

static bool note_name(const ast_term *term, void *names)
{
    if (term->kind == AST_NAME)
        *table_slot(names, term->name) = names;
    return true;
}

static bool is_assignment(const ast_expression *expression)
{
    return (expression->kind == AST_ASSIGN || expression->kind == AST_UNIFY) && !expression->negated &&
           expression->left->kind == AST_NAME;
}

/* The `x` of `not x.y` or `not x.y == 1`, which hold when `y` is missing. Otherwise NULL. */
static const ast_term *negated_holder(const ast_expression *expression)
{
    const ast_term *term = expression->negated && expression->kind == AST_TERM ? expression->left : NULL;
    if (term && term->kind == AST_OPERATOR && text_is(term->name, "equal"))
        term = term->items.items[0];
    return term && term->kind == AST_REFERENCE && term->head->kind == AST_NAME ? term->head : NULL;
}

typedef struct {
    rego_table *names;
    const ast_term *except;
} name_search;

static bool note_other_name(const ast_term *term, void *context)
{
    const name_search *search = context;
    return term == search->except || note_name(term, search->names);
}

/* Finds the references that are assigned to a variable into which only negations look. */
static void find_negated_holders(rego_follower *follower, const ast_rule *rule)
{
    rego_table holders = {.arena = follower->arena}, used = {.arena = follower->arena};
    VECTOR_EACH(each, &rule->body) {
        const ast_term *holder = negated_holder(*each);
        if (holder)
            (void)note_name(holder, &holders);
        ast_walk_body(&(ast_body){each, 1, 1}, note_other_name,
                      &(name_search){&used, is_assignment(*each) ? (*each)->left : holder});
    }
    VECTOR_EACH(each, &rule->body) {
        const ast_term *value = (*each)->right;
        if (is_assignment(*each) && value->kind == AST_REFERENCE &&
            table_get(&holders, (*each)->left->name) && !table_get(&used, (*each)->left->name))
            *table_slot(&follower->negated_holders, term_key(&value)) = follower;
    }
}

void reads_start(rego_follower *follower, const ast_rule *rule)
{
    if (!wants_reads(follower))
        return;
    void **seen = table_slot(&follower->outputs, (rego_text){(const char *)&rule, sizeof(const ast_rule *)});
    if (*seen)
        return;
    *seen = follower;
    find_negated_holders(follower, rule);
    rego_table shown = {.arena = follower->arena}, tested = {.arena = follower->arena};
    ast_walk_term(rule->value, note_name, &shown);
    VECTOR_EACH(expression, &rule->body)
        if (!is_assignment(*expression) && (*expression)->kind != AST_SOME)
            ast_walk_body(&(ast_body){expression, 1, 1}, note_name, &tested);
    for (size_t i = rule->body.count; i-- > 0;) {
        const ast_expression *expression = rule->body.items[i];
        if (!is_assignment(expression))
            continue;
        const ast_term *variable = expression->left;
        bool is_output = table_get(&shown, variable->name) && !table_get(&tested, variable->name);
        if (is_output)
            *table_slot(&follower->outputs, term_key(&variable)) = follower;
        ast_walk_term(expression->right, note_name, is_output ? &shown : &tested);
    }
}

bool reads_is_output(const rego_follower *follower, const ast_term *variable)
{
    return table_get(&follower->outputs, term_key(&variable)) != NULL;
}

/* Gathering. */

read_role role_within(read_role role)
{
    if (role == ROLE_NEGATED)
        return ROLE_HOISTED;
    return role == ROLE_TEST ? ROLE_OPERAND : role;
}

bool reads_are_essential(const rego_follower *follower)
{
    const rule_frame *frame = &follower->frame;
    return frame->is_essential && !frame->is_enclosed && !frame->is_inside_not &&
           frame->role != ROLE_NEGATED && frame->role != ROLE_HOISTED;
}

static void push(rego_follower *follower, value_read **reads, value_read read)
{
    read.previous = *reads;
    *reads = arena_copy(follower->arena, &read, 1, sizeof read);
}

/* The steps before the last `depth` were taken elsewhere, where their absence may still stop a rule. */
static void note_handled(input_place *place, size_t depth)
{
    for (; place && depth; place = place->parent, depth--)
        place->is_absence_handled = true;
}

static value_read loosened(value_read read, read_role role)
{
    read.role = role;
    read.is_partial = read.is_conditional = true;
    return read;
}

static void add(rego_follower *follower, value_read read)
{
    read.filler_of = read.is_partial ? NULL : follower->frame.comprehension;
    if (follower->frame.is_enclosed)
        read = loosened(read, read.role == ROLE_OUTPUT && !read.is_message ? ROLE_OPERAND : read.role);
    if (follower->frame.is_inside_not)
        read.role = ROLE_NEGATED;
    if (read.role == ROLE_NEGATED)
        note_handled(read.place, read.depth);
    push(follower, &follower->frame.reads, read);
}

void reads_note(rego_follower *follower, const ast_term *term, origin_list value, size_t depth,
                read_role role)
{
    /* A variable has its value already, so only a test of it tells anything. */
    if (!wants_reads(follower) ||
        (!depth && role != ROLE_TEST && role != ROLE_ITERATION && role != ROLE_NEGATED))
        return;
    if (role == ROLE_OPERAND && table_get(&follower->negated_holders, term_key(&term)))
        role = ROLE_HOISTED;
    follower_spend(follower, value.count / 8);
    VECTOR_EACH(origin, &value)
        if ((*origin)->place)
            add(follower, (value_read){.term = term,
                                       .place = (*origin)->place,
                                       .depth = depth,
                                       .role = role,
                                       .is_partial = value.count > 1,
                                       .is_conditional = value.count > 1,
                                       .is_assigned = term == follower->frame.assigned,
                                       .is_operand = follower->frame.role == ROLE_OPERAND});
}

void reads_note_defaulted(rego_follower *follower, const ast_term *term, origin_list value, size_t depth)
{
    read_role role = follower->frame.role;
    for (size_t i = 0; wants_reads(follower) && role != ROLE_OUTPUT && i < value.count; i++) {
        input_place *place = value.items[i]->place;
        note_handled(place, depth);
        if (place)
            add(follower, loosened((value_read){.term = term, .place = place, .is_defaulted = true},
                                   role == ROLE_TEST ? ROLE_TEST : ROLE_OPERAND));
    }
}

const value_read *reads_find_filler(const rego_follower *follower, const ast_term *comprehension,
                                    const value_read *start)
{
    for (const value_read *read = follower->frame.reads; read != start; read = read->previous)
        if (read->filler_of == comprehension && read->role == ROLE_ITERATION && read->depth &&
            read->place->realm == REALM_PARAMETERS)
            return read;
    return NULL;
}

void reads_need_filled(rego_follower *follower, origin_list value)
{
    read_role role = follower->frame.role;
    if (value.count != 1 || !value.items[0]->filler || role == ROLE_NEGATED)
        return;
    value_read read = *value.items[0]->filler;
    read.is_partial = false;
    add(follower, read);
}

void reads_inherit(rego_follower *follower, const value_read *reads)
{
    read_role role = follower->frame.role;
    size_t count = 0;
    for (; reads; reads = reads->previous, count++) {
        value_read read = *reads;
        if (role == ROLE_NEGATED)
            read =
                loosened(read, read.role == ROLE_NEGATED || read.is_defaulted ? ROLE_OPERAND : ROLE_NEGATED);
        else if (read.role == ROLE_OUTPUT && !read.is_message)
            read.role = role;
        add(follower, read);
    }
    follower_spend(follower, count / 4);
}

/* Weighing. */

typedef struct {
    bool has_switch;   /* It tests a parameter, so it may be meant for only some constraints. */
    bool tests_object; /* It has a condition on the object, beyond iterating. */
    bool guards_all;
} branch_traits;

static bool is_exposed(const value_read *read)
{
    return read->role == ROLE_OUTPUT || read->role == ROLE_HOISTED;
}

static void guard(input_place *place, size_t branch)
{
    for (; place && place->guarded_in != branch; place = place->parent)
        place->guarded_in = branch;
}

static branch_traits mark_guards(const rego_follower *follower, size_t branch)
{
    branch_traits traits = {0};
    for (const value_read *read = follower->frame.reads; read; read = read->previous) {
        if (is_exposed(read) || read->role == ROLE_NEGATED)
            continue;
        bool is_parameter = read->place->realm == REALM_PARAMETERS;
        traits.has_switch |=
            is_parameter && read->role == ROLE_TEST && (!read->is_partial || read->is_defaulted);
        traits.tests_object |=
            read->place->realm == REALM_OBJECT && read->role != ROLE_ITERATION && !read->is_partial;
        guard(read->place, branch);
        traits.guards_all |= read->guards_all;
        if (read->place->is_each && (read->role == ROLE_ITERATION || read->is_defaulted))
            read->place->parent->listed_in = branch;
    }
    return traits;
}

/* A rule that goes through an object's keys may have made sure of any member. */
static bool is_guarded(const input_place *place, size_t branch)
{
    return place->guarded_in == branch || (place->parent && place->parent->listed_in == branch);
}

static input_place *find_weak_step(const rego_follower *follower, const value_read *read, size_t branch,
                                   branch_traits traits)
{
    if (traits.guards_all && read->place->realm != REALM_PARAMETERS)
        return NULL;
    input_place *weak = NULL;
    input_place *place = read->place;
    for (size_t i = 0; place && i < read->depth && !is_guarded(place, branch); i++, place = place->parent)
        if (place->realm == REALM_PARAMETERS || place_is_optional(&follower->flow.places, place))
            weak = place;
    return weak;
}

/* One read for each place and role, so that lists do not double at each level of calls. */
static bool is_first_of_its_kind(const value_read *read, size_t branch)
{
    input_place *place = read->place;
    unsigned bit = 1U << (2 * read->role + read->is_partial);
    if (place->kept_in != branch)
        place->kept_roles = 0;
    place->kept_in = branch;
    bool is_first = !(place->kept_roles & bit);
    place->kept_roles |= bit;
    return is_first;
}

bool rule_has_message(const ast_rule *rule)
{
    for (size_t i = 0; rule->value->kind == AST_OBJECT && i < rule->value->items.count; i += 2)
        if (value_is_text(rule->value->items.items[i]->value, "msg"))
            return true;
    return false;
}

void reads_settle(rego_follower *follower, const ast_rule *rule, bool is_root, bool is_alone,
                  value_read **reads)
{
    size_t branch = ++follower->settled_count, guard_count = 0;
    branch_traits traits = mark_guards(follower, branch);
    bool makes_violations = is_root || (rule->kind == AST_RULE_SET && rule_has_message(rule));

    /* What is hoisted must be there too, so it guards an output, and is reported in its place. */
    for (value_read *read = follower->frame.reads; read; read = read->previous)
        if (read->role == ROLE_HOISTED)
            read->weak_step = find_weak_step(follower, read, branch, traits);
    for (const value_read *read = follower->frame.reads; read; read = read->previous)
        if (read->role == ROLE_HOISTED)
            guard(read->place, branch);
    for (const value_read *each = follower->frame.reads; each; each = each->previous) {
        value_read read = *each;
        read.is_partial |= !is_alone;
        read.is_conditional |= traits.has_switch;
        if (read.role == ROLE_OUTPUT && !read.is_message) {
            bool may_be_test = read.is_assigned && !traits.tests_object && rule->body.count > 1;
            if (may_be_test || (!makes_violations && (!is_alone || rule->kind == AST_RULE_SET)))
                read = loosened(read, ROLE_OPERAND);
            read.is_message = makes_violations;
            read.is_assigned = false;
        }
        if (read.role == ROLE_OUTPUT)
            read.weak_step = find_weak_step(follower, &read, branch, traits);
        if ((is_exposed(&read) && !read.weak_step) ||
            (!is_first_of_its_kind(&read, branch) && !read.guards_all))
            continue;
        bool only_guards =
            !is_exposed(&read) && read.role != ROLE_NEGATED && read.place->realm != REALM_PARAMETERS;
        guard_count += only_guards;
        if (!only_guards || guard_count <= MOST_GUARDS) {
            read.guards_all |= only_guards && guard_count == MOST_GUARDS;
            push(follower, reads, read);
        }
    }
}
