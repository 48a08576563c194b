#include "webhook/controller/registration/widening.h"

#include "webhook/controller/registration/recovery.h"

#include <stdlib.h>

enum {
    LONG_LIST = 64,
    TERMS_MERGED = 3,      /* Of each selector. */
    EXCLUSIONS_TRIED = 64, /* Of those that only some of the joined routes have. */
};

typedef VECTOR(route_vector) route_groups;

/* Groups that are in the order of their first members, as the table's order must not show. */
typedef struct {
    rego_arena *arena;
    rego_table positions;
    rego_buffer key;
    route_groups groups;
} route_sorter;

static route_sorter start_sorting(rego_arena *arena)
{
    return (route_sorter){.arena = arena, .positions.arena = arena, .key.arena = arena};
}

/* Puts the route with the others that have this likeness. */
static void sort_route(route_sorter *sorter, const request_route *route, const request_route *likeness)
{
    sorter->key.length = 0;
    route_write(&sorter->key, likeness);
    void **slot = table_slot(&sorter->positions, buffer_text(&sorter->key));
    if (!*slot) {
        *slot = arena_copy(sorter->arena, &sorter->groups.count, 1, sizeof(size_t));
        VECTOR_PUSH(sorter->arena, &sorter->groups, {0});
    }
    VECTOR_PUSH(sorter->arena, &sorter->groups.items[*(size_t *)*slot], *route);
}

/* Merging, which loses nothing: routes that differ in one list become one, with all the texts of those. */

enum { LIST_KINDS, LIST_NAMESPACES, LIST_FIRST_TERM, LIST_COUNT = LIST_FIRST_TERM + 2 * TERMS_MERGED };

/* A private copy of the route's list of that number, so that it can be replaced. NULL if the list allows
 * anything. */
static text_vector *own_list(rego_arena *arena, request_route *route, size_t number)
{
    if (number < LIST_FIRST_TERM) {
        text_vector *list = number == LIST_KINDS ? &route->kinds : &route->match.namespaces;
        return list->count ? list : NULL;
    }
    size_t position = (number - LIST_FIRST_TERM) / 2;
    label_selector *selector = number % 2 ? &route->match.labels : &route->match.namespace_labels;
    if (position >= selector->terms.count || selector->terms.items[position].test != SELECT_IN)
        return NULL;
    selector->terms.items =
        arena_copy(arena, selector->terms.items, selector->terms.count, sizeof *selector->terms.items);
    return &selector->terms.items[position].values;
}

static route_vector merge_lists(rego_arena *arena, const route_vector *routes, size_t number)
{
    rego_text blank = TEXT("");
    route_sorter sorter = start_sorting(arena);
    VECTOR_EACH(route, routes) {
        request_route likeness = *route;
        text_vector *list = own_list(arena, &likeness, number);
        if (list)
            *list = (text_vector){&blank, 1, 1};
        if (list || number == LIST_KINDS)
            sort_route(&sorter, route, &likeness);
        else /* The first pass has dropped its duplicates. */
            VECTOR_PUSH(arena, &sorter.groups, {route, 1, 1});
    }
    route_vector merged = {0};
    VECTOR_EACH(group, &sorter.groups) {
        request_route first = group->items[0];
        text_vector *list = group->count > 1 ? own_list(arena, &first, number) : NULL;
        text_vector all = {0};
        for (size_t i = 0; list && i < group->count; i++) {
            const text_vector *own = own_list(arena, &group->items[i], number);
            VECTOR_EACH(text, own)
                VECTOR_PUSH(arena, &all, *text);
        }
        if (list)
            *list = texts_sorted(arena, &all);
        VECTOR_PUSH(arena, &merged, first);
    }
    return merged;
}

static route_vector merge(rego_arena *arena, route_vector routes)
{
    for (size_t number = 0; number < LIST_COUNT; number++)
        routes = merge_lists(arena, &routes, number);
    return routes;
}

/* Types. */

static bool names_a_policy_kind(const request_route *route, const kube_discovery *discovery)
{
    VECTOR_EACH(resource, &discovery->resources)
        if (group_is_gatekeepers(text_of(resource->group)) &&
            texts_include(&route->kinds, text_of(resource->kind)))
            return true;
    return false;
}

static void add_with_types(rego_arena *arena, route_vector *routes, request_route route, rego_text group,
                           const char *kind)
{
    route.group = group;
    route.kinds = (text_vector){0};
    if (kind)
        VECTOR_PUSH(arena, &route.kinds, text_of(kind));
    VECTOR_PUSH(arena, routes, route);
}

/* A wildcard that fails closed spares the kinds that recovery needs, so the route's own kinds stay beside
 * it. */
static void add_as_wildcard(rego_arena *arena, route_vector *routes, const request_route *route,
                            const kube_discovery *discovery)
{
    bool is_for_policies = route->fails_closed && group_is_gatekeepers(route->group);
    add_with_types(arena, routes, *route, is_for_policies ? TEXT(POLICY_GROUPS) : TEXT(ANY_GROUP), NULL);
    if (!route->fails_closed)
        return;
    if (text_is(route->group, ANY_GROUP) && names_a_policy_kind(route, discovery))
        add_with_types(arena, routes, *route, TEXT(POLICY_GROUPS), NULL);
    for (const recovery_object *vital = recovery_vital_kinds; vital->group; vital++)
        if (route_reaches_group(route, text_of(vital->group)) &&
            texts_include(&route->kinds, text_of(vital->kind)))
            add_with_types(arena, routes, *route, route->group, vital->kind);
}

route_vector widen_types(rego_arena *arena, const route_vector *routes, types_step step,
                         const kube_discovery *discovery)
{
    route_vector wider = {0};
    VECTOR_EACH(route, routes) {
        if (step == TYPES_ANY)
            add_as_wildcard(arena, &wider, route, discovery);
        else if (step != TYPES_EXACT &&
                 route_reaches_group(&(request_route){.group = TEXT(CUSTOM_GROUPS)}, route->group))
            add_with_types(arena, &wider, *route, step == TYPES_CUSTOM ? TEXT(CUSTOM_GROUPS) : route->group,
                           NULL);
        else
            VECTOR_PUSH(arena, &wider, *route);
    }
    return merge(arena, wider);
}

/* Joining, which keeps only what holds for every member. */

static text_vector join_namespaces(rego_arena *arena, const route_vector *members)
{
    text_vector all = {0};
    VECTOR_EACH(member, members) {
        if (!member->match.namespaces.count)
            return (text_vector){0};
        VECTOR_EACH(glob, &member->match.namespaces)
            VECTOR_PUSH(arena, &all, *glob);
    }
    all = texts_sorted(arena, &all);
    if (all.count <= LONG_LIST)
        return all;
    rego_text prefix = all.items[0];
    while (!text_starts_with(all.items[all.count - 1], prefix) || text_contains(prefix, "*"))
        prefix.length--;
    all.items[0] = text_of(arena_format(arena, "%.*s*", TEXT_ARGUMENTS(prefix)));
    all.count = prefix.length ? 1 : 0;
    return all;
}

typedef struct {
    rego_text glob;
    size_t count;
} exclusion_tally;

static int commonest_first(const void *left_item, const void *right_item)
{
    const exclusion_tally *left = left_item, *right = right_item;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return text_compare(left->glob, right->glob);
}

static bool all_avoid(const route_vector *members, rego_text glob)
{
    VECTOR_EACH(member, members)
        if (!route_avoids(member, glob))
            return false;
    return true;
}

static text_vector join_exclusions(rego_arena *arena, const route_vector *members)
{
    rego_table tallies = {.arena = arena};
    VECTOR_EACH(member, members)
        VECTOR_EACH(glob, &member->match.excluded_namespaces) {
            void **slot = table_slot(&tallies, *glob);
            if (!*slot)
                *slot = arena_copy(arena, &(exclusion_tally){*glob, 0}, 1, sizeof(exclusion_tally));
            ((exclusion_tally *)*slot)->count++;
        }
    VECTOR(exclusion_tally) ranked = {0};
    TABLE_EACH(item, &tallies)
        VECTOR_PUSH(arena, &ranked, *(const exclusion_tally *)item->value);
    if (ranked.count)
        qsort(ranked.items, ranked.count, sizeof *ranked.items, commonest_first);
    text_vector kept = {0};
    size_t tried = 0;
    VECTOR_EACH(tally, &ranked)
        if (tally->count == members->count || (tried++ < EXCLUSIONS_TRIED && all_avoid(members, tally->glob)))
            VECTOR_PUSH(arena, &kept, tally->glob);
    return texts_sorted(arena, &kept);
}

static const label_selector *selector_of(const request_route *route, bool of_namespaces)
{
    return of_namespaces ? &route->match.namespace_labels : &route->match.labels;
}

static bool all_imply(const route_vector *members, bool of_namespaces, const selector_term *term)
{
    VECTOR_EACH(member, members)
        if (!selector_implies(selector_of(member, of_namespaces), term))
            return false;
    return true;
}

static label_selector join_selectors(rego_arena *arena, const route_vector *members, bool of_namespaces)
{
    label_selector joined = {0};
    VECTOR_EACH(term, &selector_of(members->items, of_namespaces)->terms) {
        selector_term presence = {.key = term->key, .test = SELECT_EXISTS};
        bool is_long = term->test == SELECT_IN && term->values.count > LONG_LIST;
        if (!is_long && all_imply(members, of_namespaces, term))
            VECTOR_PUSH(arena, &joined.terms, *term);
        else if (all_imply(members, of_namespaces, &presence))
            VECTOR_PUSH(arena, &joined.terms, presence);
    }
    return joined;
}

static request_route join(rego_arena *arena, const route_vector *members)
{
    request_route joined = members->items[0];
    VECTOR_EACH(member, members)
        if (member->match.level != joined.match.level)
            joined.match.level = SCOPE_ANY;
    joined.match.namespaces = join_namespaces(arena, members);
    joined.match.excluded_namespaces = join_exclusions(arena, members);
    joined.match.labels = join_selectors(arena, members, false);
    joined.match.namespace_labels = join_selectors(arena, members, true);
    return joined;
}

static label_selector shape_of(rego_arena *arena, const label_selector *selector)
{
    label_selector shape = {0};
    VECTOR_EACH(term, &selector->terms)
        VECTOR_PUSH(arena, &shape.terms,
                    term->test == SELECT_IN ? (selector_term){.key = term->key, .test = SELECT_EXISTS}
                                            : *term);
    return shape;
}

static request_route likeness_at(rego_arena *arena, request_route route, matches_step step)
{
    rule_scope *match = &route.match;
    rego_text *some = arena_copy(arena, &TEXT(""), 1, sizeof *some);
    if (step == MATCHES_BY_SHAPE) {
        match->namespaces = (text_vector){some, size_min(match->namespaces.count, 1), 1};
        match->labels = shape_of(arena, &match->labels);
        match->namespace_labels = shape_of(arena, &match->namespace_labels);
    } else if (step == MATCHES_BY_EXCLUSIONS) {
        *match = (rule_scope){.excluded_namespaces = match->excluded_namespaces};
    } else if (step > MATCHES_BY_EXCLUSIONS) {
        *match = (rule_scope){0};
    }
    return route;
}

route_vector widen_matches(rego_arena *arena, const route_vector *routes, matches_step step)
{
    if (step == MATCHES_EXACT)
        return *routes;
    route_sorter sorter = start_sorting(arena);
    VECTOR_EACH(route, routes) {
        request_route likeness = likeness_at(arena, *route, step);
        sort_route(&sorter, step == MATCHES_ANY ? &likeness : route, &likeness);
    }
    route_vector wider = {0};
    VECTOR_EACH(group, &sorter.groups)
        VECTOR_PUSH(arena, &wider, join(arena, group));
    return merge(arena, wider);
}
