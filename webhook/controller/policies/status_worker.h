/* webhook/controller/policies/status_worker.h: writes back what became of each stored policy. Every replica
 * keeps its own entry of status.byPod; the leader also writes the CRDs and what is generated from
 * templates, and drops the entries of Pods that have gone. Any replica drops those once the constraint is no
 * longer sent, so that no stale `enforced: true` waits for a leader. When nothing changes it writes
 * nothing. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_STATUS_WORKER_H
#define WEBHOOK_CONTROLLER_POLICIES_STATUS_WORKER_H
#include "webhook/controller/generation/writer.h"
#include "webhook/controller/replica/attempts.h"

typedef struct {
    controller_worker worker; /* Wake it when the view or the leadership changes. */
    controller_replica *replica;
    rego_table memos;   /* By the policy's UID. */
    rego_table podless; /* The ids of replicas that have no Pod, and yet run. */
    uint64_t pass;
    generation_writer generator;
    write_memo chart_crds, kyverno_crds;
    metric_series *failing_crds, *failing_vaps, *failing_statuses;
} status_worker;

/* `self` is zeroed. Start and stop its worker yourself. */
void status_worker_prepare(status_worker *self, controller_replica *replica);
void status_worker_free(status_worker *self);
#endif
