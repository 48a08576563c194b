#include "webhook/controller/registration/coverage.h"

#include "engine/rollout/bypass.h"
#include "engine/rollout/drift.h"
#include "webhook/controller/registration/keeper.h"
#include "webhook/controller/registration/resource_rules.h"
#include "webhook/controller/registration/routing.h"

typedef struct coverage_basis {
    rego_arena *arena;
    const controller_replica *replica;
    const policy_set *set;
    served_kinds served;
    text_vector unreviewed; /* Our own namespace, and those that the Config or the options exclude. */

    const char *title;
    const char *fault; /* Why the registration sends nothing that can be relied on, or NULL. */
    admission_routing routing;
    route_defaults defaults;
    bool has_stale_exclusions; /* Its closed lane leaves out a namespace that the Config no longer does. */
    rego_table closed_rules, open_rules;
    bypass_windows bypasses;
    bool is_shadow;
} coverage_basis;

static kube_informer *watch_others(kube_watcher *watcher)
{
    SCRATCH_ARENA(scratch);
    kube_informer_options options = {
        .selection = {.resource = kube_registrations, .keep = paths_add(scratch, NULL, "webhooks.*.name")}};
    return kube_informer_start(watcher, &options);
}

/* The one for its policies has webhooks even while there is no policy. */
static bool has_kyvernos_webhooks(const kube_informer *others)
{
    TABLE_EACH(item, &kube_informer_store(others)->objects) {
        rego_value webhooks = value_field(((const kube_object *)item->value)->value, "webhooks");
        bool is_named = words_include(
            WORDS("kyverno-resource-validating-webhook-cfg", "kyverno-policy-validating-webhook-cfg"),
            item->key);
        for (size_t i = 0; i < value_count(webhooks); i++)
            if (is_named ||
                text_contains(value_text_at(value_item_at(webhooks, i), "name"), "validate.kyverno.svc"))
                return true;
    }
    return false;
}

admission_coverage coverage_watch(const controller_replica *replica, kube_watcher *watcher)
{
    const controller_settings *settings = replica->settings;
    return (admission_coverage){
        .replica = replica,
        .validating = watch_named(watcher, &kube_registrations, "", settings->registration_name, "webhooks"),
        .others = settings->runs_kyverno ? watch_others(watcher) : NULL,
        .mutating = settings_has_duty(settings, DUTY_MUTATORS)
                        ? watch_named(watcher, &kube_mutating_registrations, "",
                                      settings->mutating_registration_name, "webhooks")
                        : NULL};
}

void coverage_free(admission_coverage *coverage)
{
    arena_free(&coverage->arena);
}

bool coverage_has_changed(admission_coverage *coverage)
{
    uint64_t before = coverage->generation;
    coverage->generation = kube_informer_store(coverage->validating)->generation +
                           (coverage->mutating ? kube_informer_store(coverage->mutating)->generation : 0) +
                           (coverage->others ? kube_informer_store(coverage->others)->generation : 0);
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
    basis->is_shadow = registration_is_shadow(stored->value);
    basis->bypasses = bypass_read(arena, stored->value);
    return routing_read(arena, stored->value, &basis->routing) ? NULL : "is not as Portcullis wrote it";
}

static void make_basis(admission_coverage *coverage, const cluster_view *view, served_kinds served,
                       bool is_mutating)
{
    rego_arena *arena = &coverage->arena;
    const controller_replica *replica = coverage->replica;
    coverage_basis *basis = &coverage->basis[is_mutating];
    *basis = (coverage_basis){.arena = arena, .replica = replica, .set = view->set, .served = served};
    basis->title = is_mutating ? arena_format(arena, "the %s %s", kube_mutating_registrations.kind,
                                              replica->settings->mutating_registration_name)
                               : arena_format(arena, "the %s %s", kube_registrations.kind,
                                              replica->settings->registration_name);
    const policy_config *config = view->set->parts.config;
    if (config)
        basis->unreviewed = texts_sorted(
            arena, &config->excluded_namespaces[is_mutating ? PROCESS_MUTATION : PROCESS_WEBHOOK]);
    VECTOR_PUSH(arena, &basis->unreviewed, text_of(replica->namespace));
    basis->fault = read_registration(basis, is_mutating ? coverage->mutating : coverage->validating);
    /* A replica that only audits does not have the others' flags. */
    basis->defaults = settings_has_duty(replica->settings, DUTY_WEBHOOK)
                          ? replica_route_defaults(replica, is_mutating)
                          : basis->routing.defaults;
    VECTOR_EACH(name, &basis->routing.unsent)
        VECTOR_PUSH(arena, &basis->unreviewed, *name);
    VECTOR_EACH(glob, &basis->routing.excluded)
        if (!basis->fault && !match_any_glob(&basis->unreviewed, *glob))
            basis->has_stale_exclusions = true;
}

/* One rule or mutator. */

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
               "or those that the Config or the registration excludes";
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

/* The audit then does all that is asked of them. */
static bool only_reports(rule_span rules)
{
    VECTOR_EACH(rule, &rules)
        if (rule->actions[POINT_AUDIT] != ACTION_DRYRUN)
            return false;
    return true;
}

static policy_lapse find_lapse(const coverage_basis *basis, const policy_record *record)
{
    rego_arena *arena = basis->arena;
    const policy_mutator *mutator = record_mutator(record);
    route_vector all = {0}, live = {0};
    if (mutator)
        routes_add_for_mutator(arena, &all, basis->set, mutator, basis->defaults);
    rule_span rules = record_rules(record);
    VECTOR_EACH(rule, &rules)
        routes_add(arena, &all, basis->set, rule, basis->defaults);
    const char *idleness = mutator
                               ? "no kind that is ever mutated fits both its applyTo and its match"
                               : "it matches only what workloads expand to, and nothing expands to its kinds";
    VECTOR_EACH(route, &all) {
        const char *cause = why_idle(basis, *route, record->idle_operations);
        if (cause)
            idleness = cause;
        else
            VECTOR_PUSH(arena, &live, *route);
    }
    if (!live.count && record->kind->is_kyvernos)
        return only_reports(rules)
                   ? (policy_lapse){0}
                   : (policy_lapse){LAPSE_VOID, "nothing that it matches is ever sent to the webhook"};
    if (!live.count)
        return (policy_lapse){LAPSE_VOID, idleness};
    if (basis->fault)
        return (policy_lapse){LAPSE_UNREGISTERED, arena_format(arena, "%s %s", basis->title, basis->fault)};
    VECTOR_EACH(route, &live) {
        VECTOR_EACH(window, &basis->bypasses)
            if (text_is(window->namespace, BYPASS_ALL) || !route_avoids(route, window->namespace))
                return (policy_lapse){LAPSE_BYPASSED, bypass_describe(arena, *window)};
        if (!is_registered(basis, *route))
            return (policy_lapse){LAPSE_UNREGISTERED,
                                  arena_format(arena,
                                               "%s does not send all that it matches; see the leader's log",
                                               basis->title)};
    }
    return (policy_lapse){0};
}

static policy_lapse remembered_lapse(admission_coverage *coverage, const policy_record *record)
{
    void **slot =
        table_slot(&coverage->lapses, (rego_text){(const char *)&record->loaded, sizeof record->loaded});
    if (!*slot) {
        arena_mark start = arena_save(&coverage->arena);
        policy_lapse lapse = find_lapse(&coverage->basis[record->kind->is_mutator], record);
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

static bool needs_registering(const policy_record *record)
{
    const policy_mutator *mutator = record_mutator(record);
    rule_span rules = record_rules(record);
    return mutator ? mutator->scope.source != SOURCE_GENERATED
                   : rules.count && rules.items->actions[POINT_WEBHOOK];
}

static void describe_lapse(admission_coverage *coverage, cluster_view *view, policy_record *record)
{
    record->lapse = remembered_lapse(coverage, record);
    if (record->lapse.kind)
        record->lapse.cause = text_to_string(&view->arena, text_of(record->lapse.cause));
    else if (!view->gatekeeper_writes && !record->kind->is_kyvernos)
        record->lapse = await_replicas(coverage->replica, view, record);
}

void coverage_describe(admission_coverage *coverage, cluster_view *view)
{
    if (!coverage->basis || coverage->serial != view->serial) {
        arena_reset(&coverage->arena);
        coverage->serial = view->serial;
        coverage->lapses = (rego_table){.arena = &coverage->arena};
        coverage->basis = ARENA_ZEROED(&coverage->arena, coverage_basis, 2);
        served_kinds served = resource_rules_index(&coverage->arena, &view->survey->discovery);
        make_basis(coverage, view, served, false);
        if (coverage->mutating)
            make_basis(coverage, view, served, true);
    }
    view->kyverno_writes = coverage->others && has_kyvernos_webhooks(coverage->others);
    VECTOR_EACH(window, &coverage->basis->bypasses)
        VECTOR_PUSH(&view->arena, &view->bypassed, text_copy(&view->arena, window->namespace));
    view->is_shadow =
        replica_is_shadow(coverage->replica) || view->pods.has_shadow || coverage->basis->is_shadow;
    VECTOR_EACH(record, &view->records) {
        if (needs_registering(record))
            describe_lapse(coverage, view, record);
        /* One that can never work is worth knowing of before shadow mode ends. */
        if (view->is_shadow && record->lapse.kind != LAPSE_VOID &&
            (record_reports_enforcement(record) || record_is_kyverno_policy(record)))
            record->lapse = (policy_lapse){LAPSE_SHADOW, SHADOW_REASON};
    }
}
