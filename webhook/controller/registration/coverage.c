#include "webhook/controller/registration/coverage.h"

#include "engine/rollout/bypass.h"
#include "webhook/controller/registration/keeper.h"
#include "webhook/controller/registration/resource_rules.h"
#include "webhook/controller/registration/routing.h"

#define REGISTRATION "the ValidatingWebhookConfiguration"

typedef struct coverage_basis {
    rego_arena *arena;
    const controller_replica *replica;
    const policy_set *set;
    served_kinds served;
    text_vector unreviewed; /* Our own namespace, and those that the Config excludes. */

    const char *fault; /* Why the registration sends nothing that can be relied on, or NULL. */
    admission_routing routing;
    route_defaults defaults;
    bool has_stale_exclusions; /* Its closed lane leaves out a namespace that the Config no longer does. */
    rego_table closed_rules, open_rules;
    bypass_windows bypasses;
} coverage_basis;

admission_coverage coverage_watch(const controller_replica *replica, kube_watcher *watcher)
{
    return (admission_coverage){
        .replica = replica,
        .registration =
            watch_named(watcher, &kube_registrations, "", replica->settings->registration_name, "webhooks")};
}

void coverage_free(admission_coverage *coverage)
{
    arena_free(&coverage->arena);
}

bool coverage_has_changed(admission_coverage *coverage)
{
    uint64_t before = coverage->generation;
    coverage->generation = kube_informer_store(coverage->registration)->generation;
    if (coverage->generation != before)
        coverage->basis = NULL;
    return coverage->generation != before;
}

/* The registration. */

static const char *read_registration(coverage_basis *basis, const kube_informer *informer)
{
    rego_arena *arena = basis->arena;
    const kube_object *stored = kube_object_hold(arena, (kube_object *)watched_object(informer));
    if (!kube_informer_store(informer)->synced)
        return "cannot be read";
    if (!stored)
        return "does not exist";
    rego_value webhooks = value_field(stored->value, "webhooks");
    if (!value_count(webhooks))
        return "has no webhooks";
    basis->closed_rules = resource_rules_read(arena, webhooks, "Fail");
    basis->open_rules = resource_rules_read(arena, webhooks, "Ignore");
    basis->bypasses = bypass_read(arena, stored->value);
    return routing_read(arena, stored->value, &basis->routing) ? NULL : "is not as Portcullis wrote it";
}

static coverage_basis *make_basis(admission_coverage *coverage, const cluster_view *view)
{
    rego_arena *arena = &coverage->arena;
    const controller_replica *replica = coverage->replica;
    coverage_basis *basis = ARENA_NEW(arena, coverage_basis);
    *basis = (coverage_basis){.arena = arena,
                              .replica = replica,
                              .set = view->set,
                              .served = resource_rules_index(arena, &view->survey->discovery)};
    const policy_config *config = view->set->parts.config;
    if (config)
        basis->unreviewed = texts_sorted(arena, &config->excluded_namespaces[PROCESS_WEBHOOK]);
    VECTOR_PUSH(arena, &basis->unreviewed, text_of(replica->namespace));
    basis->fault = read_registration(basis, coverage->registration);
    /* A replica that only audits does not have the others' flags. */
    basis->defaults = settings_has_duty(replica->settings, DUTY_WEBHOOK) ? replica_route_defaults(replica)
                                                                         : basis->routing.defaults;
    VECTOR_EACH(glob, &basis->routing.excluded)
        if (!basis->fault && !match_any_glob(&basis->unreviewed, *glob))
            basis->has_stale_exclusions = true;
    return basis;
}

/* One rule. */

static bool is_only_in_unreviewed_namespaces(const coverage_basis *basis, const request_route *route)
{
    VECTOR_EACH(glob, &route->match.namespaces)
        if (!match_any_glob(&basis->unreviewed, *glob))
            return false;
    return route->match.namespaces.count &&
           resource_rules_are_namespaced(basis->arena, route, &basis->served);
}

/* NULL if a request can come that the route's rule could deny. */
static const char *why_idle(const coverage_basis *basis, request_route route, unsigned idle_operations)
{
    if (is_only_in_unreviewed_namespaces(basis, &route))
        return "it matches only namespaces that are never reviewed: Portcullis's own, "
               "or those that the Config excludes";
    route.operations &= ~idle_operations;
    if (!route.operations)
        return "its Rego fires only for operations that are not sent; "
               "list DELETE or CONNECT in the template's `operations`";
    if (resource_rules_can_send(basis->arena, &route, &basis->served))
        return NULL;
    route.operations = OPERATION_CONNECT;
    if (resource_rules_can_send(basis->arena, &route, &basis->served))
        return "its kinds come only with CONNECT; list that in the template's `operations`";
    return "the API server never sends its kinds to a webhook; if it is only for audit, scope it to "
           "audit.gatekeeper.sh";
}

static bool is_registered(const coverage_basis *basis, request_route route)
{
    if (!route.fails_closed)
        route.match = (rule_scope){0};
    const route_vector *routes = route.fails_closed ? &basis->routing.closed : &basis->routing.open;
    const rego_table *rules = route.fails_closed ? &basis->closed_rules : &basis->open_rules;
    return !(route.fails_closed && basis->has_stale_exclusions) &&
           routes_cover(basis->arena, routes, &route) &&
           resource_rules_cover(basis->arena, rules, &route, &basis->served);
}

static policy_lapse find_lapse(const coverage_basis *basis, const policy_record *record)
{
    rego_arena *arena = basis->arena;
    const policy_rule *rule = record_rule(record);
    route_vector all = {0}, live = {0};
    routes_add(arena, &all, basis->set, rule, basis->defaults);
    const char *idleness = "it matches only what workloads expand to, and nothing expands to its kinds";
    VECTOR_EACH(route, &all) {
        const char *cause = why_idle(basis, *route, record->idle_operations);
        if (cause)
            idleness = cause;
        else
            VECTOR_PUSH(arena, &live, *route);
    }
    const char *name = basis->replica->settings->registration_name;
    if (!live.count)
        return (policy_lapse){LAPSE_VOID, idleness};
    if (basis->fault)
        return (policy_lapse){LAPSE_UNREGISTERED,
                              arena_format(arena, REGISTRATION " %s %s", name, basis->fault)};
    VECTOR_EACH(route, &live) {
        VECTOR_EACH(window, &basis->bypasses)
            if (text_is(window->namespace, BYPASS_ALL) || !route_avoids(route, window->namespace))
                return (policy_lapse){LAPSE_BYPASSED, bypass_describe(arena, *window)};
        if (!is_registered(basis, *route))
            return (policy_lapse){
                LAPSE_UNREGISTERED,
                arena_format(
                    arena, REGISTRATION " %s does not send all that it matches; see the leader's log", name)};
    }
    return (policy_lapse){0};
}

static policy_lapse remembered_lapse(admission_coverage *coverage, const policy_record *record)
{
    void **slot =
        table_slot(&coverage->lapses, (rego_text){(const char *)&record->loaded, sizeof record->loaded});
    if (!*slot) {
        arena_mark start = arena_save(&coverage->arena);
        policy_lapse lapse = find_lapse(coverage->basis, record);
        if (!lapse.kind)
            arena_rewind(&coverage->arena, start);
        *slot = arena_copy(&coverage->arena, &lapse, 1, sizeof lapse);
    }
    return *(const policy_lapse *)*slot;
}

/* Once some status entry says `enforced`, every replica had loaded that version; a replica that starts later
 * lists it before it is ready. */
static policy_lapse await_replicas(const controller_replica *replica, cluster_view *view,
                                   const policy_record *record)
{
    if (record_is_vouched_for(record))
        return (policy_lapse){0};
    VECTOR_EACH(name, &view->pods.admitting)
        if (!text_is(*name, replica->name) && !record_is_described_by(record, record_entry_of(record, *name)))
            return (policy_lapse){
                LAPSE_PENDING,
                arena_format(&view->arena, "%.*s has not loaded this version", TEXT_ARGUMENTS(*name))};
    return (policy_lapse){0};
}

void coverage_describe(admission_coverage *coverage, cluster_view *view)
{
    if (!coverage->basis || coverage->serial != view->serial) {
        arena_reset(&coverage->arena);
        coverage->serial = view->serial;
        coverage->lapses = (rego_table){.arena = &coverage->arena};
        coverage->basis = make_basis(coverage, view);
    }
    VECTOR_EACH(window, &coverage->basis->bypasses)
        VECTOR_PUSH(&view->arena, &view->bypassed, text_copy(&view->arena, window->namespace));
    VECTOR_EACH(record, &view->records) {
        if (!record_rule(record) || !record_rule(record)->actions[POINT_WEBHOOK])
            continue;
        record->lapse = remembered_lapse(coverage, record);
        if (record->lapse.kind)
            record->lapse.cause = text_to_string(&view->arena, text_of(record->lapse.cause));
        else if (!view->gatekeeper_writes)
            record->lapse = await_replicas(coverage->replica, view, record);
    }
}
