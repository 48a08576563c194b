/* webhook/server/policy_counts.h: Gatekeeper's metrics of how many policies there are, and of loading them.
 * Any thread may call these. */
#ifndef WEBHOOK_SERVER_POLICY_COUNTS_H
#define WEBHOOK_SERVER_POLICY_COUNTS_H
#include "webhook/server/hooks.h"
#include "webhook/telemetry/metrics.h"

void policy_counts_update(metrics_registry *metrics, const server_policies *policies);

/* One resource was loaded, or failed to be. Only some kinds are counted. */
void policy_counts_note_load(metrics_registry *metrics, const resource_kind *kind, bool loaded,
                             int64_t duration_ns);
#endif
