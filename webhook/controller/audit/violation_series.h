/* webhook/controller/audit/violation_series.h: the audit's violations by policy and namespace, as metrics.
 * It belongs to one thread. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_VIOLATION_SERIES_H
#define WEBHOOK_CONTROLLER_AUDIT_VIOLATION_SERIES_H
#include "engine/audit/findings.h"
#include "webhook/telemetry/metrics.h"

/* Zeroed but for the first two. */
typedef struct {
    metrics_registry *registry;
    size_t limit; /* Of the series that name a namespace. Each rule and action may have one more. */
    metric_series **shown;
    size_t shown_count;
} violation_series;

/* Replaces the series. After an empty report there are none, and nothing is left to free. */
void violation_series_update(violation_series *series, const review_report *report);
#endif
