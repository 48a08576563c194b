/* webhook/controller/policies/stored.h: watches the policies that a cluster stores, and feeds them to a
 * catalog (engine/dialects/catalog.h).
 *
 * A version that does not load leaves the last good one in force, as does one that is still loading. All of
 * this belongs to the thread that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_STORED_H
#define WEBHOOK_CONTROLLER_POLICIES_STORED_H
#include "webhook/controller/policies/discovery_worker.h"
#include "webhook/controller/policies/loading.h"
#include "webhook/controller/replica/replica.h"

typedef struct stored_policies stored_policies;

/* Borrows all four. It tells the discovery worker when CRDs change. */
stored_policies *stored_new(const controller_replica *replica, kube_watcher *watcher,
                            discovery_worker *discovery, background_loader *loader);
void stored_free(stored_policies *stored); /* Before its watcher. */

/* Catches up with the informers. Returns true if anything has changed since the last call, if only a
 * status. */
bool stored_update(stored_policies *stored, rego_arena *scratch);

typedef struct {
    const policy_set *set; /* NULL until all that was stored at the start has been read. */
    type_vector synced;    /* The kinds that the Config and the SyncSets name. */
    uint64_t serial;       /* Changes when either does. */
    broken_counts broken;
    size_t broken_native_count; /* ValidatingAdmissionPolicies and bindings, which have no status of ours. */
} stored_state;

/* Lives as long as the stored, and changes with each update. */
const stored_state *stored_get_state(const stored_policies *stored);

/* Adds a record for each stored policy, but for those that are still loading. */
void stored_describe(const stored_policies *stored, cluster_view *view);
#endif
