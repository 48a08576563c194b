#include "webhook/controller/follower.h"

#include "webhook/controller/catalog.h"
#include "webhook/controller/sync.h"
#include "webhook/server/log.h"

#include <stdlib.h>

/* New policies wait this long for inventory that they read. Then they come into force, in error until it is
 * there: most lists are quicker, and no list may hold up other policies for long. */
enum { INVENTORY_PATIENCE_MS = 500 };

static const kube_resource pods = {.group = "", .version = "v1", .name = "pods", .kind = "Pod"};

static const metric_family policy_errors = {
    .name = "portcullis_stored_policy_errors",
    .help = "Stored policies whose newest version does not load, or that lack inventory.",
    .type = METRIC_GAUGE};
static const metric_family unenforced = {.name = "portcullis_constraints_not_enforced",
                                         .help = "Constraints whose status says `enforced: false`.",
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
    kube_informer *own_pods;
    kube_informer *gatekeeper_pods;
    metric_series *policy_errors, *unenforced, *failing_watches;

    uint64_t pod_generation;
    uint64_t planned_serial;
    int64_t hold_until_ms; /* 0 unless a plan is waiting to be published. */
    bool view_outdated;
    bool inventory_outdated;
    const cluster_view *view; /* The replica holds it. */
};

static void describe_pods(const cluster_follower *follower, cluster_view *view)
{
    const kube_store *own = kube_informer_store(follower->own_pods);
    const kube_store *gatekeeper = kube_informer_store(follower->gatekeeper_pods);
    view->pods_known = own->synced && !own->error;
    TABLE_EACH(item, &own->objects)
        *table_slot(&view->pods, ((const kube_object *)item->value)->name) = view;
    view->gatekeeper_runs = gatekeeper->objects.count > 0;
    if (view->gatekeeper_runs && !(follower->view && follower->view->gatekeeper_runs))
        log_message(LOG_LEVEL_WARNING, "controller",
                    "Gatekeeper has Pods in %s: leaving statuses and existing CRDs to it until they are gone",
                    follower->replica->settings->gatekeeper_namespace);
}

static void describe_gaps(cluster_follower *follower, cluster_view *view, const review_inventory *inventory)
{
    int64_t error_count = 0, unenforced_count = 0;
    VECTOR_EACH(record, &view->records) {
        if (record->type == RESOURCE_CONSTRAINT) {
            const policy_constraint *constraint = record->loaded;
            rego_text gap = inventory_gap(inventory, text_of(constraint->kind), record->object->name);
            record->gap = gap.length ? text_to_string(&view->arena, gap) : NULL;
            unenforced_count += !record_is_enforced(record);
        }
        error_count += record->error || record->gap;
    }
    metric_set(follower->policy_errors, error_count);
    metric_set(follower->unenforced, unenforced_count);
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
        describe_gaps(follower, view, inventory);
        describe_pods(follower, view);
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

static bool has_answered(const kube_informer *informer)
{
    const kube_store *store = kube_informer_store(informer);
    return store->synced || store->status == KUBE_FORBIDDEN;
}

static int64_t step(void *context, rego_arena *scratch)
{
    cluster_follower *follower = context;
    uint64_t pod_generation = kube_informer_store(follower->own_pods)->generation +
                              kube_informer_store(follower->gatekeeper_pods)->generation;
    follower->view_outdated |= catalog_update(follower->catalog, scratch);
    follower->view_outdated |= pod_generation != follower->pod_generation;
    follower->pod_generation = pod_generation;
    /* Narrowed permissions need not reach Gatekeeper's Pods. */
    bool is_excused = kube_informer_store(follower->gatekeeper_pods)->status == KUBE_FORBIDDEN;
    metric_set(follower->failing_watches,
               (int64_t)kube_watcher_failing_count(follower->worker.watcher) - is_excused);

    const catalog_state *state = catalog_get_state(follower->catalog);
    const cluster_survey *survey = (const cluster_survey *)version_hold(scratch, &follower->surveyor.latest);
    if (!state->set || !survey || !has_answered(follower->gatekeeper_pods))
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

static kube_informer *watch_pods(kube_watcher *watcher, const char *namespace, const char *label_selector)
{
    static const rego_paths nothing = {0};
    kube_informer_options options = {.selection = {.resource = pods,
                                                   .namespace = namespace,
                                                   .label_selector = label_selector,
                                                   .keep = &nothing},
                                     .names_only = true};
    return kube_informer_start(watcher, &options);
}

cluster_follower *follower_new(controller_replica *replica, follower_listener *listener, void *context)
{
    cluster_follower *follower = heap_allocate(1, sizeof *follower);
    follower->replica = replica;
    follower->listener = listener;
    follower->context = context;
    follower->policy_errors = replica_metric(replica, &policy_errors);
    follower->unenforced = replica_metric(replica, &unenforced);
    follower->failing_watches = replica_metric(replica, &failing_watches);
    worker_prepare(&follower->worker, replica->client, step, follower);
    surveyor_prepare(&follower->surveyor, replica->client, &follower->worker);
    background_loader_prepare(&follower->loader, replica->client, &follower->worker);

    kube_watcher *watcher = follower->worker.watcher;
    follower->catalog = catalog_new(replica, watcher, &follower->surveyor, &follower->loader);
    follower->sync = sync_new(watcher, server_get_metrics(replica->server));
    follower->own_pods = watch_pods(watcher, replica->namespace, NULL);
    follower->gatekeeper_pods =
        watch_pods(watcher, replica->settings->gatekeeper_namespace, "gatekeeper.sh/system=yes");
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
    sync_free(follower->sync);
    catalog_free(follower->catalog);
    worker_free(&follower->worker);
    free(follower);
}
