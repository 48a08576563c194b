/* webhook/controller/reporter.h: writes back what became of each stored policy. Every replica keeps its own
 * entry of status.byPod; the leader also writes the templates' CRDs, and drops the entries of Pods that have
 * gone. Any replica drops those once the constraint is no longer sent, so that no stale `enforced: true`
 * waits for a leader. When nothing changes it writes nothing. */
#ifndef WEBHOOK_CONTROLLER_REPORTER_H
#define WEBHOOK_CONTROLLER_REPORTER_H
#include "webhook/controller/replica.h"

typedef struct {
    controller_worker worker; /* Wake it when the view or the leadership changes. */
    controller_replica *replica;
    rego_table memos;   /* By the policy's UID. */
    rego_table podless; /* The ids of replicas that have no Pod, and yet run. */
    uint64_t pass;
    metric_series *failing_crds, *failing_statuses;
} status_reporter;

/* `reporter` is zeroed. Start and stop its worker yourself. */
void reporter_prepare(status_reporter *reporter, controller_replica *replica);
void reporter_free(status_reporter *reporter);
#endif
