#include "webhook/controller/follower.h"

#include "webhook/controller/catalog.h"
#include "webhook/controller/coverage.h"
#include "webhook/controller/pods.h"
#include "webhook/controller/sync.h"
#include "webhook/server/log.h"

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
static const metric_family void_configs = {.name = "portcullis_configs_shadowed",
                                           .help =
                                               "Stored Configs that have no effect, since only one counts.",
                                           .type = METRIC_GAUGE};
static const metric_family standing_aside = {
    .name = "portcullis_standing_aside",
    .help = "1 while statuses and existing CRDs are left to a Gatekeeper that is running.",
    .type = METRIC_GAUGE};
static const metric_family failing_watches = {
    .name = "portcullis_watches_failing",
    .help = "Watches of policies and inventory that are failing, so that what they hold may be stale.",
    .type = METRIC_GAUGE};

struct cluster_follower {
    controller_replica *replica;
    follower_listener *listener;
    void *context;
    controller_worker worker;
    cluster_surveyor surveyor;
    background_loader loader;
    policy_catalog *catalog;
    inventory_sync *sync;
    pod_watches pods;
    admission_coverage coverage;
    metric_series *policy_errors, *failing_watches, *void_configs, *standing_aside;
    metric_series *unenforced; /* NULL until there is a view, since 0 would say that all is well. */

    uint64_t planned_serial;
    int64_t hold_until_ms; /* 0 unless a plan is waiting to be published. */
    bool view_outdated;
    bool inventory_outdated;
    const cluster_view *view; /* The replica holds it. */
};

static void describe_gaps(cluster_view *view, const review_inventory *inventory)
{
    VECTOR_EACH(record, &view->records) {
        if (record->type != RESOURCE_CONSTRAINT)
            continue;
        const policy_constraint *constraint = record->loaded;
        rego_text gap = inventory_gap(inventory, text_of(constraint->kind), record->object->name);
        record->gap = gap.length ? text_to_string(&view->arena, gap) : NULL;
    }
}

static int64_t count_void_configs(const cluster_view *view)
{
    int64_t count = 0;
    for (size_t i = 0; view && i < view->records.count; i++)
        count += view->records.items[i].type == RESOURCE_CONFIG && view->records.items[i].lapse.kind;
    return count;
}

static void announce(cluster_follower *follower, const cluster_view *view)
{
    int64_t error_count = 0, unenforced_count = 0, void_count = count_void_configs(view);
    bool has_more_void = void_count > count_void_configs(follower->view);
    VECTOR_EACH(record, &view->records) {
        unenforced_count += record->type == RESOURCE_CONSTRAINT && !record_is_enforced(record);
        error_count += record->error || record->gap;
        if (has_more_void && record->type == RESOURCE_CONFIG && record->lapse.kind)
            log_message(LOG_LEVEL_WARNING, "controller", "%.*s/config: %s",
                        TEXT_ARGUMENTS(record->object->namespace), record->lapse.cause);
    }
    if (!follower->unenforced)
        follower->unenforced = replica_metric(follower->replica, &unenforced);
    metric_set(follower->unenforced, unenforced_count);
    metric_set(follower->policy_errors, error_count);
    metric_set(follower->void_configs, void_count);
    metric_set(follower->standing_aside, view->gatekeeper_writes);
    if (view->gatekeeper_writes && !(follower->view && follower->view->gatekeeper_writes))
        log_message(LOG_LEVEL_WARNING, "controller",
                    "Gatekeeper has Pods in %s: leaving statuses and existing CRDs to it until they are gone",
                    follower->replica->settings->gatekeeper_namespace);
}

static void publish(cluster_follower *follower)
{
    controller_replica *replica = follower->replica;
    const catalog_state *state = catalog_get_state(follower->catalog);
    const review_inventory *inventory = sync_snapshot(follower->sync);
    cluster_view *view = follower->view_outdated ? view_new() : NULL;
    if (view) {
        view->set = policy_set_hold(&view->arena, state->set);
        view->survey = (const cluster_survey *)version_hold(&view->arena, &follower->surveyor.latest);
        view->serial = state->serial + view->survey->serial;
        catalog_describe(follower->catalog, view);
        describe_gaps(view, inventory);
        pods_describe(&follower->pods, view);
        coverage_describe(&follower->coverage, view);
        announce(follower, view);
    }
    /* The server first: no status or registration may speak of a policy that is not yet in force. */
    server_publish_policies(replica->server,
                            &(server_policies){.set = state->set,
                                               .inventory = inventory,
                                               .own_user = replica->own_user,
                                               .broken_template_count = state->broken_template_count});
    if (view) {
        published_replace(&replica->view, &view->version);
        follower->view = view;
        replica->has_view = true;
    }
    follower->listener(follower->context, follower->view, inventory, view != NULL);
    inventory_release(inventory);
    follower->view_outdated = follower->inventory_outdated = false;
    follower->hold_until_ms = 0;
}

/* None of these is worth staying unready for, once it has failed. */
static bool has_answered(const kube_informer *informer)
{
    const kube_store *store = kube_informer_store(informer);
    return store->synced || store->error;
}

static int64_t step(void *context, rego_arena *scratch)
{
    cluster_follower *follower = context;
    follower->view_outdated |= catalog_update(follower->catalog, scratch);
    follower->view_outdated |= pods_have_changed(&follower->pods);
    follower->view_outdated |= coverage_has_changed(&follower->coverage);
    metric_set(follower->failing_watches, (int64_t)kube_watcher_failing_count(follower->worker.watcher) -
                                              pods_are_hidden(&follower->pods));

    const catalog_state *state = catalog_get_state(follower->catalog);
    const cluster_survey *survey = (const cluster_survey *)version_hold(scratch, &follower->surveyor.latest);
    if (!state->set || !survey || !has_answered(follower->pods.gatekeepers) ||
        !has_answered(follower->pods.own) || !has_answered(follower->coverage.registration))
        return WORKER_IDLE_MS;
    if (state->serial + survey->serial != follower->planned_serial) {
        follower->planned_serial = state->serial + survey->serial;
        sync_plan(follower->sync, state->set, &state->synced, &survey->discovery);
        follower->view_outdated = true;
        if (!follower->hold_until_ms)
            follower->hold_until_ms = kube_now_ms() + INVENTORY_PATIENCE_MS;
    }
    sync_progress progress = sync_update(follower->sync, scratch);
    follower->view_outdated |= progress.gaps_changed;
    follower->inventory_outdated |= progress.objects_changed;
    if (progress.loading && !follower->view)
        return progress.wait_ms;
    if (progress.loading && kube_now_ms() < follower->hold_until_ms)
        return follower->hold_until_ms - kube_now_ms();
    if (follower->view_outdated || follower->inventory_outdated)
        publish(follower);
    return progress.wait_ms;
}

cluster_follower *follower_new(controller_replica *replica, follower_listener *listener, void *context)
{
    cluster_follower *follower = heap_allocate(1, sizeof *follower);
    follower->replica = replica;
    follower->listener = listener;
    follower->context = context;
    follower->policy_errors = replica_metric(replica, &policy_errors);
    follower->void_configs = replica_metric(replica, &void_configs);
    follower->standing_aside = replica_metric(replica, &standing_aside);
    follower->failing_watches = replica_metric(replica, &failing_watches);
    worker_prepare(&follower->worker, replica->client, step, follower);
    surveyor_prepare(&follower->surveyor, replica->client, &follower->worker);
    background_loader_prepare(&follower->loader, replica->client, &follower->worker);

    kube_watcher *watcher = follower->worker.watcher;
    follower->catalog = catalog_new(replica, watcher, &follower->surveyor, &follower->loader);
    follower->sync = sync_new(watcher, server_get_metrics(replica->server));
    follower->pods = pods_watch(replica, watcher);
    follower->coverage = coverage_watch(replica, watcher);
    return follower;
}

bool follower_start(cluster_follower *follower)
{
    return worker_start(&follower->surveyor.worker, "the discovery worker") &&
           worker_start(&follower->loader.worker, "the loader of slow policies") &&
           worker_start(&follower->worker, "the policies' worker");
}

void follower_free(cluster_follower *follower)
{
    if (!follower)
        return;
    worker_stop(&follower->worker);
    surveyor_free(&follower->surveyor);
    background_loader_free(&follower->loader);
    coverage_free(&follower->coverage);
    sync_free(follower->sync);
    catalog_free(follower->catalog);
    worker_free(&follower->worker);
    free(follower);
}
