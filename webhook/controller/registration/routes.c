#include "webhook/controller/registration/routes.h"

#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/resource_rules.h"

#include <stdlib.h>

/* Lists. */

static bool sorted_has_all(const text_vector *sorted, const text_vector *texts)
{
    VECTOR_EACH(text, texts)
        if (!texts_sorted_include(sorted, *text))
            return false;
    return true;
}

void texts_write(rego_buffer *out, const text_vector *texts)
{
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < texts->count; i++) {
        buffer_append_string(out, i ? "," : "");
        json_write_string(out, texts->items[i], false);
    }
    buffer_append_byte(out, ']');
}

text_vector routes_operation_names(rego_arena *arena, unsigned operations)
{
    text_vector names = {0};
    for (size_t i = 0; operation_names[i]; i++)
        if (operations & operation_parse(text_of(operation_names[i])))
            VECTOR_PUSH(arena, &names, text_of(operation_names[i]));
    return names;
}

/* Finding them. */

/* For each expansion, the actions that the rule can take on what it generates, directly or in turn. */
static unsigned *implied_actions(rego_arena *arena, const policy_set *set, const policy_rule *rule)
{
    const policy_expansion **expansions = set->parts.expansions.items;
    size_t count = set->parts.expansions.count;
    unsigned *actions = ARENA_ZEROED(arena, unsigned, count);
    for (size_t i = 0; i < count; i++)
        if (scope_has_kind(&rule->scope, expansions[i]->generated.group, expansions[i]->generated.kind))
            actions[i] = expansions[i]->action ? expansions[i]->action : rule->actions[POINT_WEBHOOK];
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t inner = 0; inner < count; inner++) {
            for (size_t outer = 0; actions[inner] && outer < count; outer++) {
                unsigned passed_on = actions[inner] | expansions[outer]->action;
                if ((passed_on & ~actions[outer]) &&
                    expansion_applies(expansions[inner], expansions[outer]->generated)) {
                    actions[outer] |= passed_on;
                    grew = true;
                }
            }
        }
    }
    return actions;
}

static int compare_terms(const void *left_item, const void *right_item)
{
    const selector_term *left = left_item, *right = right_item;
    int order = text_compare(left->key, right->key);
    return order ? order : (int)left->test - (int)right->test;
}

static label_selector sorted_selector(rego_arena *arena, const label_selector *selector)
{
    label_selector sorted = {0};
    VECTOR_EACH(term, &selector->terms)
        VECTOR_PUSH(arena, &sorted.terms, {term->key, term->test, texts_sorted(arena, &term->values)});
    if (sorted.terms.count)
        qsort(sorted.terms.items, sorted.terms.count, sizeof *sorted.terms.items, compare_terms);
    return sorted;
}

static void add_for_types(rego_arena *arena, route_vector *routes, request_route route, match_kinds types)
{
    route.kinds = texts_sorted(arena, &types.kinds);
    route.group = TEXT(ANY_GROUP);
    if (!types.groups.count)
        VECTOR_PUSH(arena, routes, route);
    VECTOR_EACH(group, &types.groups) {
        route.group = *group;
        VECTOR_PUSH(arena, routes, route);
    }
}

static rule_scope sorted_match(rego_arena *arena, const rule_scope *match)
{
    return (rule_scope){.level = match->level,
                        .namespaces = texts_sorted(arena, &match->namespaces),
                        .excluded_namespaces = texts_sorted(arena, &match->excluded_namespaces),
                        .labels = sorted_selector(arena, &match->labels),
                        .namespace_labels = sorted_selector(arena, &match->namespace_labels)};
}

static void add_for_scope(rego_arena *arena, route_vector *routes, request_route route,
                          const rule_scope *match)
{
    if (!match->kinds.count)
        add_for_types(arena, routes, route, (match_kinds){0});
    VECTOR_EACH(types, &match->kinds)
        add_for_types(arena, routes, route, *types);
}

static bool fails_under(failure_policy own, route_defaults defaults)
{
    return own ? own == FAILURE_POLICY_FAIL : defaults.fails;
}

void routes_add(rego_arena *arena, route_vector *routes, const policy_set *set, const policy_rule *rule,
                route_defaults defaults)
{
    const rule_scope *match = &rule->scope;
    bool fails = fails_under(rule->on_failure, defaults);
    request_route route = {.fails_closed = fails && (rule->actions[POINT_WEBHOOK] & ACTION_DENY),
                           .match = sorted_match(arena, match)};
    for (unsigned operation = OPERATION_CREATE; operation <= OPERATION_CONNECT; operation <<= 1)
        if (scope_has_operation(match, operation, defaults.extra_operations))
            route.operations |= operation;

    route.subresources = resource_rules_unusual(arena, &match->subresources);
    if (match->source != SOURCE_GENERATED)
        add_for_scope(arena, routes, route, match);
    route.subresources = (text_vector){0};
    /* What a workload implies has labels of its own, and is created even when the workload is only
     * changed. */
    route.match.level = SCOPE_ANY;
    route.match.labels = (label_selector){0};
    if (route.operations & OPERATION_CREATE)
        route.operations |= OPERATION_UPDATE;
    if (match->source == SOURCE_ORIGINAL)
        return;
    const unsigned *actions = implied_actions(arena, set, rule);
    for (size_t i = 0; i < set->parts.expansions.count; i++) {
        route.fails_closed = fails && (actions[i] & ACTION_DENY);
        VECTOR_EACH(target, &set->parts.expansions.items[i]->apply_to)
            if (actions[i] && target->groups.count && target->kinds.count)
                add_for_types(arena, routes, route, (match_kinds){target->groups, target->kinds});
    }
}

void routes_add_for_warnings(rego_arena *arena, route_vector *routes, const policy_set *set,
                             const policy_rule *rule)
{
    const rule_scope *match = &rule->scope;
    if (!rule_is_about_pods(rule) || match->level == SCOPE_CLUSTER ||
        !scope_has_operation(match, OPERATION_CREATE, 0) ||
        !(rule->actions[POINT_WEBHOOK] & (ACTION_DENY | ACTION_WARN)))
        return;
    VECTOR_EACH(workload, &set->workloads) {
        const expansion_target *target = (*workload)->apply_to.items;
        add_for_types(arena, routes, (request_route){.operations = OPERATION_CREATE | OPERATION_UPDATE},
                      (match_kinds){target->groups, target->kinds});
    }
}

/* A mutator's selector is tried on the labels that other mutators have added, which the API server has not
 * seen. */
static bool may_gain_labels(const policy_set *set, const label_selector *selector)
{
    VECTOR_EACH(term, &selector->terms)
        VECTOR_EACH(other, &set->parts.mutators)
            if (text_equal(mutator_added_label(*other), term->key))
                return true;
    return false;
}

void routes_add_for_mutator(rego_arena *arena, route_vector *routes, const policy_set *set,
                            const policy_mutator *mutator, route_defaults defaults)
{
    const rule_scope *match = &mutator->scope;
    if (match->source == SOURCE_GENERATED)
        return;
    request_route route = {.operations = OPERATION_CREATE | OPERATION_UPDATE,
                           .fails_closed = fails_under(mutator->on_failure, defaults),
                           .match = sorted_match(arena, match)};
    if (route.fails_closed && may_gain_labels(set, &match->labels))
        route.match.labels = (label_selector){0};
    if (!mutator->apply_to.count)
        add_for_scope(arena, routes, route, match);
    VECTOR_EACH(target, &mutator->apply_to) {
        route.operations = target->operations;
        VECTOR_EACH(group, &target->types.groups) {
            text_vector kinds = {0};
            VECTOR_EACH(kind, &target->types.kinds)
                if (!text_is(*kind, "*") && scope_has_kind(match, *group, *kind))
                    VECTOR_PUSH(arena, &kinds, *kind);
            if (kinds.count && !text_contains(*group, "*") && !group_is_gatekeepers(*group))
                add_for_types(arena, routes, route, (match_kinds){{group, 1, 1}, kinds});
        }
    }
}

/* Comparing them. A glob that fits another's text, stars and all, fits every name that the other does. */

static bool globs_cover(const text_vector *globs, rego_text glob)
{
    return texts_sorted_include(globs, glob) || match_any_glob(globs, glob);
}

static bool globs_may_meet(rego_text left, rego_text right)
{
    if (!text_contains(left, "*") || !text_contains(right, "*"))
        return match_glob(left, right) || match_glob(right, left);
    return text_starts_with(left, TEXT("*")) || text_starts_with(right, TEXT("*")) ||
           match_glob(left, right) || match_glob(right, left);
}

bool route_avoids(const request_route *route, rego_text glob)
{
    if (globs_cover(&route->match.excluded_namespaces, glob))
        return true;
    VECTOR_EACH(own, &route->match.namespaces)
        if (globs_may_meet(*own, glob))
            return false;
    return route->match.namespaces.count > 0;
}

static bool term_implies(const selector_term *known, const selector_term *term)
{
    switch (term->test) {
    case SELECT_IN:
        return known->test == SELECT_IN && sorted_has_all(&term->values, &known->values);
    case SELECT_EXISTS:
        return known->test == SELECT_IN || known->test == SELECT_EXISTS;
    case SELECT_NOT_IN:
        return known->test == SELECT_DOES_NOT_EXIST ||
               (known->test == SELECT_NOT_IN && sorted_has_all(&known->values, &term->values));
    default:
        return known->test == SELECT_DOES_NOT_EXIST;
    }
}

bool selector_implies(const label_selector *selector, const selector_term *term)
{
    VECTOR_EACH(known, &selector->terms)
        if (text_equal(known->key, term->key) && term_implies(known, term))
            return true;
    return false;
}

bool selector_covers(const label_selector *wide, const label_selector *narrow)
{
    VECTOR_EACH(term, &wide->terms)
        if (!selector_implies(narrow, term))
            return false;
    return true;
}

static bool match_covers(const rule_scope *wide, const request_route *route)
{
    const rule_scope *narrow = &route->match;
    if ((wide->level != SCOPE_ANY && wide->level != narrow->level) ||
        (wide->namespaces.count && !narrow->namespaces.count) ||
        !selector_covers(&wide->labels, &narrow->labels) ||
        !selector_covers(&wide->namespace_labels, &narrow->namespace_labels))
        return false;
    VECTOR_EACH(glob, &narrow->namespaces)
        if (wide->namespaces.count && !globs_cover(&wide->namespaces, *glob))
            return false;
    VECTOR_EACH(glob, &wide->excluded_namespaces)
        if (!route_avoids(route, *glob))
            return false;
    return true;
}

bool route_reaches_group(const request_route *route, rego_text group)
{
    if (text_is(route->group, POLICY_GROUPS))
        return group_is_gatekeepers(group);
    if (text_is(route->group, CUSTOM_GROUPS))
        return text_contains(group, ".") && !text_ends_with(group, TEXT(".k8s.io")) &&
               !group_is_gatekeepers(group);
    return text_is(route->group, ANY_GROUP) || text_equal(route->group, group);
}

/* An empty `kind` is all of the group's. */
static bool some_has_kind(const route_vector *routes, rego_text group, rego_text kind)
{
    VECTOR_EACH(route, routes) {
        bool is_spared = recovery_is_vital(group, kind) ||
                         (text_is(route->group, ANY_GROUP) && group_is_gatekeepers(group));
        if (route->kinds.count ? texts_sorted_include(&route->kinds, kind)
                               : !(route->fails_closed && is_spared))
            return true;
    }
    return false;
}

bool routes_cover(rego_arena *arena, const route_vector *routes, const request_route *route)
{
    route_vector wider = {0};
    VECTOR_EACH(each, routes)
        if (!(route->operations & ~each->operations) && route_reaches_group(each, route->group) &&
            sorted_has_all(&each->subresources, &route->subresources) && match_covers(&each->match, route))
            VECTOR_PUSH(arena, &wider, *each);
    VECTOR_EACH(kind, &route->kinds)
        if (!some_has_kind(&wider, route->group, *kind))
            return false;
    return route->kinds.count || some_has_kind(&wider, route->group, TEXT(""));
}

/* Writing and reading them. A term is [key, test, values]. */

static void write_selector(rego_buffer *out, const char *name, const label_selector *selector)
{
    VECTOR_EACH(term, &selector->terms) {
        if (term == selector->terms.items)
            buffer_format(out, ",\"%s\":[", name);
        buffer_append_byte(out, '[');
        json_write_string(out, term->key, false);
        buffer_format(out, ",%d,", (int)term->test);
        texts_write(out, &term->values);
        buffer_append_string(out, term + 1 == selector->terms.items + selector->terms.count ? "]]" : "],");
    }
}

static void write_list(rego_buffer *out, const char *name, const text_vector *texts)
{
    if (!texts->count)
        return;
    buffer_format(out, ",\"%s\":", name);
    texts_write(out, texts);
}

void route_write(rego_buffer *out, const request_route *route)
{
    buffer_append_string(out, "{\"group\":");
    json_write_string(out, route->group, false);
    buffer_format(out, ",\"operations\":%u", route->operations);
    if (route->match.level != SCOPE_ANY)
        buffer_format(out, ",\"scope\":%d", (int)route->match.level);
    write_list(out, "kinds", &route->kinds);
    write_list(out, "subresources", &route->subresources);
    write_list(out, "namespaces", &route->match.namespaces);
    write_list(out, "excluded", &route->match.excluded_namespaces);
    write_selector(out, "labels", &route->match.labels);
    write_selector(out, "namespaceLabels", &route->match.namespace_labels);
    buffer_append_byte(out, '}');
}

static unsigned read_number(rego_value value)
{
    return value.kind == VALUE_NUMBER && !value.is_literal ? (unsigned)value.integer : 0;
}

static label_selector read_selector(rego_arena *arena, rego_value terms)
{
    label_selector selector = {0};
    for (size_t i = 0; i < value_count(terms); i++) {
        rego_value term = value_item_at(terms, i);
        VECTOR_PUSH(arena, &selector.terms,
                    {value_text(value_get(term, value_integer(0))),
                     (selector_operator)read_number(value_get(term, value_integer(1))),
                     texts_read(arena, value_get(term, value_integer(2)))});
    }
    return selector;
}

request_route route_read(rego_arena *arena, rego_value value, bool fails_closed)
{
    return (request_route){
        .group = value_text(value_field(value, "group")),
        .kinds = texts_read(arena, value_field(value, "kinds")),
        .operations = read_number(value_field(value, "operations")),
        .fails_closed = fails_closed,
        .subresources = texts_read(arena, value_field(value, "subresources")),
        .match = {.level = (scope_level)read_number(value_field(value, "scope")),
                  .namespaces = texts_read(arena, value_field(value, "namespaces")),
                  .excluded_namespaces = texts_read(arena, value_field(value, "excluded")),
                  .labels = read_selector(arena, value_field(value, "labels")),
                  .namespace_labels = read_selector(arena, value_field(value, "namespaceLabels"))}};
}
