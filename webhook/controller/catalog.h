/* webhook/controller/catalog.h: watches the policies that a cluster stores, and keeps them compiled.
 *
 * Only what changed is compiled again, and a version that does not load leaves the last good one in force,
 * as does one that is still loading.
 * A catalog belongs to the thread that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_CATALOG_H
#define WEBHOOK_CONTROLLER_CATALOG_H
#include "engine/kube/needs.h"
#include "webhook/controller/loading.h"
#include "webhook/controller/replica.h"
#include "webhook/controller/surveyor.h"

typedef struct policy_catalog policy_catalog;

/* Borrows all four. It tells the surveyor when CRDs change. */
policy_catalog *catalog_new(const controller_replica *replica, kube_watcher *watcher,
                            cluster_surveyor *surveyor, background_loader *loader);
void catalog_free(policy_catalog *catalog); /* Before its watcher. */

/* Catches up with the informers. Returns true if anything has changed since the last call, if only a status.
 */
bool catalog_update(policy_catalog *catalog, rego_arena *scratch);

typedef struct {
    const policy_set *set; /* NULL until all that was stored at the start has been read. */
    type_vector synced;    /* The kinds that the Config and the SyncSets name. */
    uint64_t serial;       /* Changes when either does. */
    size_t broken_template_count;
} catalog_state;

/* Lives as long as the catalog, and changes with each update. */
const catalog_state *catalog_get_state(const policy_catalog *catalog);

/* Adds a record for each stored policy, but for those that are still loading. */
void catalog_describe(const policy_catalog *catalog, cluster_view *view);
#endif
