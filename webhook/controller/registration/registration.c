#include "webhook/controller/registration/registration.h"

#include "webhook/controller/registration/direct.h"
#include "webhook/controller/registration/webhooks.h"
#include "webhook/controller/registration/widening.h"
#include "webhook/server/decision.h"

/* Routes are written out three times at least, and the Config's exclusions more often. */
enum { ROUTING_BYTES = REGISTRATION_BYTES / 3, LAST_EXCLUSIONS_BYTES = 16 << 10 };

typedef struct {
    rego_arena *arena;
    const registration_input *input;
    served_kinds served;
    route_vector open[TYPES_STEP_COUNT];
    route_vector closed[TYPES_STEP_COUNT][MATCHES_STEP_COUNT]; /* Each once it has been tried. */
    admission_routing routing;
    webhook_registration made;
} registration_search;

static route_vector routes_of_mutators(rego_arena *arena, const registration_input *input)
{
    route_vector all = {0};
    VECTOR_EACH(mutator, &input->set->parts.mutators)
        routes_add_for_mutator(arena, &all, input->set, *mutator, input->defaults);
    return all;
}

static route_vector routes_of_rules(rego_arena *arena, const registration_input *input)
{
    route_vector all = {0};
    /* Policies are checked as they are applied. */
    for (const resource_kind *const *kind = resource_kinds; *kind; kind++) {
        request_route route = {.group = text_of((*kind)->group),
                               .operations = OPERATION_CREATE | OPERATION_UPDATE};
        bool is_kyvernos = group_is_kyvernos(route.group);
        if (is_kyvernos) /* Its groups also hold what Kyverno writes for itself. */
            VECTOR_PUSH(arena, &route.kinds, text_of((*kind)->name));
        if (is_kyvernos ? input->settings->runs_kyverno
                        : (*kind)->standing == STANDING_LOADED && !(*kind)->is_native)
            VECTOR_PUSH(arena, &all, route);
    }
    VECTOR_EACH(rule, &input->set->parts.rules) {
        if ((*rule)->actions[POINT_WEBHOOK])
            routes_add(arena, &all, input->set, *rule, input->defaults);
        routes_add_for_warnings(arena, &all, input->set, *rule);
    }
    return all;
}

static void find_routes(registration_search *search)
{
    rego_arena *arena = search->arena;
    const registration_input *input = search->input;
    route_vector all = input->is_mutating ? routes_of_mutators(arena, input) : routes_of_rules(arena, input);
    route_vector closed = {0};
    VECTOR_EACH(route, &all) {
        if (route->fails_closed)
            VECTOR_PUSH(arena, &closed, *route);
        route->fails_closed = false;
        route->match = (rule_scope){0};
    }
    search->closed[TYPES_EXACT][MATCHES_EXACT] = widen_types(arena, &closed, TYPES_EXACT, input->discovery);
    for (types_step step = TYPES_EXACT; step < TYPES_STEP_COUNT; step++)
        all = search->open[step] = widen_types(arena, &all, step, input->discovery);
}

/* Returns whether it fits. With `insists` the registration is made all the same. */
static bool try_routing(registration_search *search, bool insists)
{
    rego_arena *arena = search->arena;
    arena_mark start = arena_save(arena);
    size_t limit = insists ? SIZE_MAX : ROUTING_BYTES;
    rego_text written = routing_write(arena, &search->routing, limit);
    size_t taken = size_min(json_encode(arena, value_string(written)).length, REGISTRATION_BYTES);
    webhooks_order order = {search->input, &search->served, &search->routing, REGISTRATION_BYTES - taken,
                            .insists = insists};
    rego_value webhooks = written.length <= limit ? webhooks_make(arena, &order) : value_undefined();
    if (value_is_defined(webhooks)) {
        order.is_direct = true;
        order.insists = false;
        rego_value faster = webhooks_make(arena, &order);
        search->made.webhooks = value_is_defined(faster) ? faster : webhooks;
        search->made.routing = written;
        search->made.wants_namespaces = direct_wants_namespaces(&search->routing);
        return true;
    }
    arena_rewind(arena, start);
    search->made.is_widened = true;
    return false;
}

/* A wider open lane costs only calls, so it is tried first. */
static bool try_steps(registration_search *search, types_step types, matches_step matches)
{
    route_vector *closed = &search->closed[types][matches];
    if (matches != MATCHES_EXACT)
        *closed = widen_matches(search->arena, &search->closed[types][matches - 1], matches);
    else if (types != TYPES_EXACT)
        *closed =
            widen_types(search->arena, &search->closed[types - 1][matches], types, search->input->discovery);
    search->routing.closed = *closed;
    for (types_step open = TYPES_EXACT; open < TYPES_STEP_COUNT; open++) {
        search->routing.open = search->open[open];
        if (try_routing(search, false))
            return true;
    }
    return false;
}

/* Patterns go first, since each stands for many. */
static text_vector first_exclusions(rego_arena *arena, const text_vector *globs)
{
    text_vector kept = {0};
    size_t bytes = 0;
    for (int wants_patterns = 1; wants_patterns >= 0; wants_patterns--)
        VECTOR_EACH(glob, globs) {
            if (text_contains(*glob, "*") != wants_patterns)
                continue;
            bytes +=
                glob->length + (wants_patterns ? strlen("ns.startsWith() || ") : 0) + strlen("\\\"\\\",");
            if (bytes <= LAST_EXCLUSIONS_BYTES)
                VECTOR_PUSH(arena, &kept, *glob);
        }
    return kept;
}

static bool try_all_steps(registration_search *search)
{
    for (unsigned sum = 0; sum < TYPES_STEP_COUNT + MATCHES_STEP_COUNT; sum++)
        for (unsigned types = 0; types <= sum && types < TYPES_STEP_COUNT; types++)
            if (sum - types < MATCHES_STEP_COUNT && try_steps(search, types, sum - types))
                return true;
    return false;
}

webhook_registration registration_make(rego_arena *arena, const registration_input *input)
{
    registration_search search = {.arena = arena,
                                  .input = input,
                                  .served = resource_rules_index(arena, input->discovery),
                                  .routing.unsent = filter_excluded_names(arena, &input->filter),
                                  .routing.defaults = input->defaults};
    const policy_config *config = input->set->parts.config;
    if (config)
        search.routing.excluded = texts_sorted(
            arena, &config->excluded_namespaces[input->is_mutating ? PROCESS_MUTATION : PROCESS_WEBHOOK]);
    find_routes(&search);
    if (!search.open[TYPES_EXACT].count)
        return (webhook_registration){value_empty(VALUE_ARRAY),
                                      .routing = routing_write(arena, &search.routing, SIZE_MAX)};
    if (try_all_steps(&search))
        return search.made;
    search.routing.excluded = first_exclusions(arena, &search.routing.excluded);
    if (!try_all_steps(&search))
        (void)try_routing(&search, true);
    return search.made;
}
