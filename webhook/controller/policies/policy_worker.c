#include "webhook/controller/policies/policy_worker.h"

#include "webhook/controller/generation/wishes.h"
#include "webhook/controller/policies/pods.h"
#include "webhook/controller/policies/stored.h"
#include "webhook/controller/policies/sync.h"
#include "webhook/controller/registration/coverage.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

/* New policies wait this long for inventory that they read. Then they come into force, in error until it is
 * there: most lists are quicker, and no list may hold up other policies for long. */
enum { INVENTORY_PATIENCE_MS = 500 };

static const metric_family policy_errors = {
    .name = "portcullis_stored_policy_errors",
    .help = "Stored policies whose newest version does not load, or that lack inventory.",
    .type = METRIC_GAUGE};
static const metric_family unenforced = {.name = "portcullis_constraints_not_enforced",
                                         .help = "Constraints whose status says `enforced: false`.",
                                         .type = METRIC_GAUGE};
static const metric_family unenforced_mutators = {.name = "portcullis_mutators_not_enforced",
                                                  .help = "Mutators whose status says `enforced: false`.",
                                                  .type = METRIC_GAUGE};
static const metric_family void_configs = {.name = "portcullis_configs_shadowed",
                                           .help =
                                               "Stored Configs that have no effect, since only one counts.",
                                           .type = METRIC_GAUGE};
static const metric_family standing_aside = {
    .name = "portcullis_standing_aside",
    .help = "1 while statuses and existing CRDs are left to a Gatekeeper that is running.",
    .type = METRIC_GAUGE};
static const metric_family unready_policies = {
    .name = "portcullis_kyverno_policies_not_ready",
    .help = "Kyverno policies whose stored version is not in force at admission.",
    .type = METRIC_GAUGE};
static const metric_family kyverno_registered = {
    .name = "portcullis_kyverno_still_registered",
    .help = "1 while Kyverno's own webhooks are registered, so that statuses and reports are left to it.",
    .type = METRIC_GAUGE};
static const metric_family failing_watches = {
    .name = "portcullis_watches_failing",
    .help = "Watches of policies and inventory that are failing, so that what they hold may be stale.",
    .type = METRIC_GAUGE};

struct policy_worker {
    controller_replica *replica;
    policy_worker_listener *listener;
    void *context;
    controller_worker worker;
    discovery_worker discovery;
    background_loader loader;
    stored_policies *stored;
    inventory_sync *sync;
    pod_watches pods;
    admission_coverage coverage;
    metric_series *policy_errors, *failing_watches, *void_configs, *standing_aside;
    metric_series *unenforced,
        *unenforced_mutators; /* NULL until there is a view, since 0 would say that all is well. */

    uint64_t planned_serial;
    int64_t hold_until_ms; /* 0 unless a plan is waiting to be published. */
    bool view_outdated;
    bool inventory_outdated;
    const cluster_view *view; /* The replica holds it. */
};

static void describe_gaps(cluster_view *view, const review_inventory *inventory)
{
    VECTOR_EACH(record, &view->records) {
        rule_span rules = record_rules(record);
        for (size_t i = 0; i < rules.count && !record->gap; i++) {
            rego_text gap = inventory_gap(inventory, &rules.items[i]);
            record->gap = gap.length ? text_to_string(&view->arena, gap) : NULL;
        }
    }
}

static int64_t count_void_configs(const cluster_view *view)
{
    int64_t count = 0;
    for (size_t i = 0; view && i < view->records.count; i++)
        count += view->records.items[i].kind == &config_kind && view->records.items[i].lapse.kind;
    return count;
}

static void announce(policy_worker *self, const cluster_view *view)
{
    int64_t error_count = 0, unenforced_count = 0, idle_count = 0, void_count = count_void_configs(view);
    bool has_more_void = void_count > count_void_configs(self->view);
    VECTOR_EACH(record, &view->records) {
        unenforced_count += record->kind == &constraint_kind && !record_is_enforced(record);
        idle_count += record->kind->is_mutator && !record_is_enforced(record);
        error_count += record->error || record->defect || record->gap;
        if (has_more_void && record->kind == &config_kind && record->lapse.kind)
            log_message(LOG_LEVEL_WARNING, "controller", "%.*s/config: %s",
                        TEXT_ARGUMENTS(record->object->namespace), record->lapse.cause);
    }
    if (!self->unenforced) {
        self->unenforced = replica_metric(self->replica, &unenforced);
        self->unenforced_mutators = replica_metric(self->replica, &unenforced_mutators);
    }
    metric_set(self->unenforced_mutators, idle_count);
    metric_set(self->unenforced, unenforced_count);
    metric_set(self->policy_errors,
               error_count + (int64_t)stored_get_state(self->stored)->broken_native_count);
    metric_set(self->void_configs, void_count);
    metric_set(self->standing_aside, view->gatekeeper_writes);
    if (view->gatekeeper_writes && !(self->view && self->view->gatekeeper_writes))
        log_message(LOG_LEVEL_WARNING, "controller",
                    "Gatekeeper has Pods in %s: leaving statuses and existing CRDs to it until they are gone",
                    self->replica->settings->gatekeeper_namespace);
}

static void announce_kyverno(const policy_worker *self, const cluster_view *view)
{
    int64_t unready_count = 0;
    VECTOR_EACH(record, &view->records)
        unready_count += record_is_kyverno_policy(record) && (record->error || !record_is_enforced(record));
    metric_set(replica_metric(self->replica, &unready_policies), unready_count);
    metric_set(replica_metric(self->replica, &kyverno_registered), view->kyverno_writes);
    if (view->kyverno_writes && !(self->view && self->view->kyverno_writes))
        log_message(
            LOG_LEVEL_WARNING, "controller",
            "Kyverno's own webhooks are still registered, so both enforce its policies: leaving their "
            "statuses and reports to it until those are gone");
}

static void publish(policy_worker *self)
{
    controller_replica *replica = self->replica;
    const stored_state *state = stored_get_state(self->stored);
    const review_inventory *inventory = sync_snapshot(self->sync);
    cluster_view *view = self->view_outdated ? view_new() : NULL;
    if (view) {
        view->set = policy_set_hold(&view->arena, state->set);
        view->survey = (const cluster_survey *)version_hold(&view->arena, &self->discovery.latest);
        view->serial = state->serial + view->survey->serial;
        stored_describe(self->stored, view);
        describe_gaps(view, inventory);
        pods_describe(&self->pods, view);
        coverage_describe(&self->coverage, view);
        wishes_describe(replica->settings, view);
        announce(self, view);
        if (replica->settings->runs_kyverno)
            announce_kyverno(self, view);
    }
    /* The server first: no status or registration may speak of a policy that is not yet in force. */
    server_publish_policies(replica->server, &(server_policies){.set = state->set,
                                                                .inventory = inventory,
                                                                .own_user = replica->own_user,
                                                                .broken = state->broken});
    if (view) {
        published_replace(&replica->view, &view->version);
        self->view = view;
        replica->has_view = true;
    }
    self->listener(self->context, self->view, inventory, view != NULL);
    inventory_release(inventory);
    self->view_outdated = self->inventory_outdated = false;
    self->hold_until_ms = 0;
}

/* None of these is worth staying unready for, once it has failed. */
static bool has_answered(const kube_informer *informer)
{
    const kube_store *store = kube_informer_store(informer);
    return store->synced || store->error;
}

static int64_t step(void *context, rego_arena *scratch)
{
    policy_worker *self = context;
    self->view_outdated |= stored_update(self->stored, scratch);
    self->view_outdated |= pods_have_changed(&self->pods);
    self->view_outdated |= coverage_has_changed(&self->coverage);
    metric_set(self->failing_watches,
               (int64_t)kube_watcher_failing_count(self->worker.watcher) - pods_are_hidden(&self->pods));

    const stored_state *state = stored_get_state(self->stored);
    const cluster_survey *survey = (const cluster_survey *)version_hold(scratch, &self->discovery.latest);
    if (!state->set || !survey || !has_answered(self->pods.gatekeepers) || !has_answered(self->pods.own) ||
        !has_answered(self->coverage.validating) ||
        (self->coverage.others && !has_answered(self->coverage.others)) ||
        (self->coverage.mutating && !has_answered(self->coverage.mutating)))
        return WORKER_IDLE_MS;
    if (state->serial + survey->serial != self->planned_serial) {
        self->planned_serial = state->serial + survey->serial;
        sync_plan(self->sync, state->set, &state->synced, &survey->discovery);
        self->view_outdated = true;
        if (!self->hold_until_ms)
            self->hold_until_ms = kube_now_ms() + INVENTORY_PATIENCE_MS;
    }
    sync_progress progress = sync_update(self->sync, scratch);
    self->view_outdated |= progress.gaps_changed;
    self->inventory_outdated |= progress.objects_changed;
    if (progress.loading && !self->view)
        return progress.wait_ms;
    if (progress.loading && kube_now_ms() < self->hold_until_ms)
        return self->hold_until_ms - kube_now_ms();
    if (self->view_outdated || self->inventory_outdated)
        publish(self);
    return progress.wait_ms;
}

policy_worker *policy_worker_new(controller_replica *replica, policy_worker_listener *listener, void *context)
{
    policy_worker *self = heap_allocate(1, sizeof *self);
    self->replica = replica;
    self->listener = listener;
    self->context = context;
    self->policy_errors = replica_metric(replica, &policy_errors);
    self->void_configs = replica_metric(replica, &void_configs);
    self->standing_aside = replica_metric(replica, &standing_aside);
    self->failing_watches = replica_metric(replica, &failing_watches);
    worker_prepare(&self->worker, replica->client, step, self);
    discovery_worker_prepare(&self->discovery, replica->client, &self->worker);
    background_loader_prepare(&self->loader, replica->client, &self->worker);

    kube_watcher *watcher = self->worker.watcher;
    self->stored = stored_new(replica, watcher, &self->discovery, &self->loader);
    self->sync = sync_new(watcher, server_get_metrics(replica->server));
    self->pods = pods_watch(replica, watcher);
    self->coverage = coverage_watch(replica, watcher);
    return self;
}

bool policy_worker_start(policy_worker *self)
{
    return worker_start(&self->discovery.worker, "the discovery worker") &&
           worker_start(&self->loader.worker, "the loader of slow policies") &&
           worker_start(&self->worker, "the policies' worker");
}

void policy_worker_free(policy_worker *self)
{
    if (!self)
        return;
    worker_stop(&self->worker);
    discovery_worker_free(&self->discovery);
    background_loader_free(&self->loader);
    coverage_free(&self->coverage);
    sync_free(self->sync);
    stored_free(self->stored);
    worker_free(&self->worker);
    free(self);
}
