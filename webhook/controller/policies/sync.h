/* webhook/controller/policies/sync.h: keeps an inventory of the Namespaces and of what the policies read, and
 * knows which rules lack something. It belongs to the thread that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_SYNC_H
#define WEBHOOK_CONTROLLER_POLICIES_SYNC_H
#include "engine/inventory/needs.h"
#include "webhook/controller/replica/replica.h"

typedef struct inventory_sync inventory_sync;

inventory_sync *sync_new(kube_watcher *watcher, metrics_registry *metrics); /* Borrows both. */
void sync_free(inventory_sync *sync);                                       /* Before its watcher. */

/* Starts, widens and stops watches to suit. It borrows nothing. */
void sync_plan(inventory_sync *sync, const policy_set *set, const type_vector *synced,
               const kube_discovery *discovery);

typedef struct {
    bool objects_changed;
    bool gaps_changed;
    bool loading;    /* Some list is under way that has not been refused. */
    int64_t wait_ms; /* When to update again, even if nothing arrives. */
} sync_progress;

/* What has happened since the last update. */
sync_progress sync_update(inventory_sync *sync, rego_arena *scratch);

/* With the gaps of the last update. The caller releases it. */
const review_inventory *sync_snapshot(inventory_sync *sync);
#endif
