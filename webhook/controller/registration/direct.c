#include "webhook/controller/registration/direct.h"

#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/regions.h"

#include <stdlib.h>

/* Each known name is written up to four times, and tried against each route. */
enum { MOST_KNOWN_NAMESPACES = 1500, MOST_ROUTES_WITH_PATTERNS = 32 };

/* Where a route fails closed. Unless it is exact, that is somewhere in those namespaces. */
typedef struct {
    label_selector namespaces;
    bool is_exact;
    bool is_nowhere;
} route_reach;

/* One kind's operations: those that are sent, and in each region those that fail closed. */
typedef struct {
    request_route route;
    unsigned surely_closed[REGION_LIMIT], maybe_closed[REGION_LIMIT];
    bool needs_conditions;
} kind_lanes;

typedef struct {
    rego_arena *arena;
    const admission_routing *routing;
    const served_kinds *served;
    text_vector known;    /* If there are any, nothing need hold in other namespaces. */
    route_reach unspared; /* All but the namespaces in which nothing fails closed. */
    region_vector regions;
    VECTOR(kind_lanes *) kinds;
    rego_table by_type;
} direct_search;

/* Routes as selectors. */

static bool is_name(rego_text glob)
{
    return glob.length && is_label_value(glob);
}

static bool has_pattern(const text_vector *globs)
{
    VECTOR_EACH(glob, globs)
        if (!is_name(*glob))
            return true;
    return false;
}

static void narrow_by_names(const direct_search *search, route_reach *reach, selector_operator test,
                            const text_vector *globs)
{
    bool are_all_names = !has_pattern(globs), is_expanded = !are_all_names && search->known.count;
    const text_vector *candidates = is_expanded ? &search->known : globs;
    text_vector names = {0};
    VECTOR_EACH(name, candidates)
        if (is_name(*name) && (!is_expanded || match_any_glob(globs, *name)))
            VECTOR_PUSH(search->arena, &names, *name);
    bool is_exact = are_all_names || is_expanded;
    reach->is_exact &= is_exact;
    reach->is_nowhere |= is_expanded && test == SELECT_IN && !names.count;
    if (names.count && (is_exact || test == SELECT_NOT_IN))
        VECTOR_PUSH(search->arena, &reach->namespaces.terms, {TEXT(NAMESPACE_NAME_LABEL), test, names});
}

/* Of a Namespace, an API server tries the new labels only, where a rule tries the old ones too. */
static route_reach reach_of(const direct_search *search, const rule_scope *match, bool is_namespace)
{
    const label_selector none = {0}, *labels = is_namespace ? &none : &match->namespace_labels;
    route_reach reach = {region_narrow(search->arena, &search->unspared.namespaces, labels),
                         .is_exact = search->unspared.is_exact && !match->labels.terms.count &&
                                     labels->terms.count == match->namespace_labels.terms.count &&
                                     match->level != (is_namespace ? SCOPE_NAMESPACED : SCOPE_CLUSTER)};
    narrow_by_names(search, &reach, SELECT_IN, &match->namespaces);
    narrow_by_names(search, &reach, SELECT_NOT_IN, &match->excluded_namespaces);
    return reach;
}

static bool is_core_kind(rego_text group, rego_text kind, const char *name)
{
    return !group.length && text_is(kind, name);
}

/* Regions. */

static size_t narrowness(const request_route *route)
{
    const rule_scope *match = &route->match;
    bool selects = match->namespaces.count || match->namespace_labels.terms.count;
    return selects ? SIZE_MAX : match->excluded_namespaces.count;
}

static int widest_first(const void *left_item, const void *right_item)
{
    size_t left = narrowness(left_item), right = narrowness(right_item);
    return (left > right) - (left < right);
}

/* By the routes on Pods, but for those that add nothing to wider ones. Returns false for too many regions. */
static bool divide_namespaces(direct_search *search)
{
    static rego_text pod = {"Pod", 3};
    route_vector on_pods = {0}, dividers = {0};
    VECTOR_EACH(route, &search->routing->closed)
        if (!route->group.length && texts_sorted_include(&route->kinds, pod))
            VECTOR_PUSH(search->arena, &on_pods, *route);
    if (on_pods.count)
        qsort(on_pods.items, on_pods.count, sizeof *on_pods.items, widest_first);
    VECTOR_EACH(route, &on_pods) {
        route->kinds = (text_vector){&pod, 1, 1};
        route_reach reach = reach_of(search, &route->match, false);
        if (!reach.is_exact || reach.is_nowhere || routes_cover(search->arena, &dividers, route))
            continue;
        if (!regions_split(search->arena, &search->regions, &reach.namespaces))
            return false;
        VECTOR_PUSH(search->arena, &dividers, *route);
    }
    return true;
}

/* Kinds. */

/* Any other object at cluster scope passes every region's selector. */
static bool could_be_direct(const direct_search *search, const request_route *route)
{
    rego_text kind = route->kinds.items[0];
    return recovery_does_without(route->group, kind) &&
           (is_core_kind(route->group, kind, "Namespace") ||
            resource_rules_are_namespaced(search->arena, route, search->served));
}

static kind_lanes *lanes_of(direct_search *search, rego_text group, rego_text *kind)
{
    void **slot = table_slot(
        &search->by_type,
        text_of(arena_format(search->arena, "%.*s/%.*s", TEXT_ARGUMENTS(group), TEXT_ARGUMENTS(*kind))));
    if (!*slot) {
        kind_lanes *lanes = *slot = ARENA_NEW(search->arena, kind_lanes);
        lanes->route = (request_route){group, .kinds = {kind, 1, 1}};
        lanes->needs_conditions = !could_be_direct(search, &lanes->route);
        VECTOR_PUSH(search->arena, &search->kinds, lanes);
    }
    return *slot;
}

static void note_closed(const direct_search *search, kind_lanes *lanes, const request_route *route)
{
    route_reach reach =
        reach_of(search, &route->match, is_core_kind(route->group, lanes->route.kinds.items[0], "Namespace"));
    for (size_t i = 0; i < search->regions.count && !reach.is_nowhere; i++) {
        const label_selector *region = &search->regions.items[i];
        if (!(route->operations & ~lanes->surely_closed[i]) ||
            !region_meets(search->arena, region, &reach.namespaces))
            continue;
        lanes->maybe_closed[i] |= route->operations;
        if (reach.is_exact && region_is_within(region, &reach.namespaces))
            lanes->surely_closed[i] |= route->operations;
    }
}

static void note_routes(direct_search *search, const route_vector *routes)
{
    VECTOR_EACH(route, routes)
        VECTOR_EACH(kind, &route->kinds) {
            kind_lanes *lanes = lanes_of(search, route->group, kind);
            lanes->route.operations |= route->operations;
            if (route->fails_closed && !lanes->needs_conditions)
                note_closed(search, lanes, route);
        }
}

static bool has_whole_group(const route_vector *routes, rego_text group)
{
    VECTOR_EACH(route, routes)
        if (!route->kinds.count && text_equal(route->group, group))
            return true;
    return false;
}

static void settle(const direct_search *search, kind_lanes *lanes)
{
    lanes->needs_conditions =
        lanes->needs_conditions || has_whole_group(&search->routing->closed, lanes->route.group) ||
        has_whole_group(&search->routing->open, lanes->route.group) ||
        memcmp(lanes->surely_closed, lanes->maybe_closed, sizeof lanes->surely_closed) != 0;
}

/* The result. */

/* Such a route's rule may take Pods too, and then they would meet its conditions all the same. */
static bool has_broad_route(const route_vector *routes)
{
    VECTOR_EACH(route, routes)
        if (text_contains(route->group, "*") || route->subresources.count)
            return true;
    return false;
}

static void add_operations(rego_arena *arena, route_vector *routes, request_route route, unsigned operations)
{
    route.operations = operations;
    if (operations)
        VECTOR_PUSH(arena, routes, route);
}

/* Puts one list of known namespaces in place of the region's own terms on names, which come after the first
 * `kept`. Returns whether it has any. */
static bool list_known(const direct_search *search, label_selector *region, size_t kept)
{
    label_selector on_names = {0}, listing = {0};
    VECTOR_EACH(term, &region->terms) {
        bool is_on_name = text_is(term->key, NAMESPACE_NAME_LABEL);
        if (is_on_name)
            VECTOR_PUSH(search->arena, &on_names.terms, *term);
        if (!is_on_name || term < region->terms.items + kept)
            VECTOR_PUSH(search->arena, &listing.terms, *term);
    }
    text_vector names = {0};
    VECTOR_EACH(name, &search->known)
        if (selector_selects(&on_names, selector_name_label(search->arena, *name)))
            VECTOR_PUSH(search->arena, &names, *name);
    VECTOR_PUSH(search->arena, &listing.terms, {TEXT(NAMESPACE_NAME_LABEL), SELECT_IN, names});
    *region = listing;
    return names.count > 0;
}

static direct_region describe_region(const direct_search *search, size_t index)
{
    direct_region region = {.namespaces = search->regions.items[index]};
    VECTOR_EACH(each, &search->kinds) {
        const kind_lanes *lanes = *each;
        unsigned closed = lanes->surely_closed[index];
        if (lanes->needs_conditions)
            continue;
        add_operations(search->arena, &region.closed, lanes->route, closed);
        add_operations(search->arena, &region.open, lanes->route, lanes->route.operations & ~closed);
    }
    return region;
}

/* The routes' direct kinds, or all but those. */
static route_vector part_of_routes(direct_search *search, const route_vector *routes, bool wants_direct)
{
    route_vector part = {0};
    VECTOR_EACH(route, routes) {
        request_route left = *route;
        left.kinds = (text_vector){0};
        VECTOR_EACH(kind, &route->kinds)
            if (lanes_of(search, route->group, kind)->needs_conditions != wants_direct)
                VECTOR_PUSH(search->arena, &left.kinds, *kind);
        if (left.kinds.count || (!route->kinds.count && !wants_direct))
            VECTOR_PUSH(search->arena, &part, left);
    }
    return part;
}

static admission_routing part_of_routing(direct_search *search, bool wants_direct)
{
    admission_routing part = *search->routing;
    part.closed = part_of_routes(search, &part.closed, wants_direct);
    part.open = part_of_routes(search, &part.open, wants_direct);
    return part;
}

/* Returns whether Pods can be direct. */
static bool sort_kinds(direct_search *search, const label_selector *everywhere)
{
    text_vector spared = recovery_namespace_names(search->arena);
    VECTOR_EACH(glob, &search->routing->excluded)
        VECTOR_PUSH(search->arena, &spared, *glob);
    spared = texts_sorted(search->arena, &spared);
    search->unspared.is_exact = true;
    narrow_by_names(search, &search->unspared, SELECT_NOT_IN, &spared);
    VECTOR_PUSH(search->arena, &search->regions, *everywhere);
    if (!divide_namespaces(search))
        return false;
    note_routes(search, &search->routing->open);
    note_routes(search, &search->routing->closed);
    VECTOR_EACH(lanes, &search->kinds)
        settle(search, *lanes);
    const kind_lanes *pods = table_get(&search->by_type, TEXT("/Pod"));
    return pods && !pods->needs_conditions;
}

static direct_lanes describe_lanes(direct_search *search, const label_selector *everywhere)
{
    direct_lanes found = {.rest = part_of_routing(search, false)};
    for (size_t i = 0; i < search->regions.count; i++) {
        direct_region region = describe_region(search, i);
        if (!search->known.count || list_known(search, &region.namespaces, everywhere->terms.count))
            VECTOR_PUSH(search->arena, &found.regions, region);
    }
    if (search->known.count) {
        selector_term unknown = {TEXT(NAMESPACE_NAME_LABEL), SELECT_NOT_IN, search->known};
        found.elsewhere = part_of_routing(search, true);
        found.unknown_namespaces =
            region_narrow(search->arena, everywhere, &(label_selector){.terms = {&unknown, 1, 1}});
    }
    return found;
}

static bool could_be_split(const admission_routing *routing)
{
    return !has_broad_route(&routing->open) && !has_broad_route(&routing->closed);
}

bool direct_wants_namespaces(const admission_routing *routing)
{
    bool has_patterns = false;
    VECTOR_EACH(route, &routing->closed)
        has_patterns |=
            has_pattern(&route->match.namespaces) || has_pattern(&route->match.excluded_namespaces);
    return routing->closed.count && routing->closed.count <= MOST_ROUTES_WITH_PATTERNS &&
           (has_patterns || has_pattern(&routing->excluded)) && could_be_split(routing);
}

direct_lanes direct_lanes_find(rego_arena *arena, const direct_order *order)
{
    const direct_search fresh = {arena, order->routing, order->served, .by_type.arena = arena};
    direct_search search = fresh;
    if (could_be_split(order->routing) && sort_kinds(&search, order->everywhere))
        return describe_lanes(&search, order->everywhere);
    search = fresh;
    search.known = order->known_namespaces;
    if (search.known.count && search.known.count <= MOST_KNOWN_NAMESPACES &&
        direct_wants_namespaces(order->routing) && sort_kinds(&search, order->everywhere))
        return describe_lanes(&search, order->everywhere);
    return (direct_lanes){.rest = *order->routing};
}
