/* webhook/server/snapshot.h: the policies in force as reviews hold them, with each constraint's metrics. */
#ifndef WEBHOOK_SERVER_SNAPSHOT_H
#define WEBHOOK_SERVER_SNAPSHOT_H
#include "rego/runtime.h"
#include "webhook/server/hooks.h"
#include "webhook/telemetry/metrics.h"

typedef struct metered_set metered_set;

typedef struct {
    published_version version;
    server_policies policies;
    metered_set *meters; /* Shared by successive snapshots of one set. */
} policy_snapshot;

/* Replaces the slot's snapshot, and updates the gauges. The registry must outlive the snapshot. A
 * constraint's series last for as long as some snapshot has a constraint of that kind and name. */
void snapshot_publish(published_slot *slot, metrics_registry *metrics, const server_policies *policies);

/* Adds a review to the metrics of each constraint that matched. */
void snapshot_count_review(const policy_snapshot *snapshot, const review_verdict *verdict);

/* Likewise for each mutator that wrote or failed. The arena is for scratch space. */
void snapshot_count_mutation(const policy_snapshot *snapshot, rego_arena *arena,
                             const mutation_result *result, bool is_admitted);
#endif
