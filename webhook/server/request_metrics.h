/* webhook/server/request_metrics.h: how admission requests ended. Threads share it. */
#ifndef WEBHOOK_SERVER_REQUEST_METRICS_H
#define WEBHOOK_SERVER_REQUEST_METRICS_H
#include "webhook/server/reply.h"
#include "webhook/telemetry/metrics.h"

/* Gatekeeper's `admission_status`. */
typedef enum { ADMISSION_ALLOW, ADMISSION_DENY, ADMISSION_ERROR, ADMISSION_STATUS_COUNT } admission_status;

/* Why a request was not reviewed. */
typedef enum {
    REFUSAL_NOT_READY,
    REFUSAL_MALFORMED,
    REFUSAL_TOO_LARGE,
    REFUSAL_NO_MEMORY,
    REFUSAL_INVALID_POLICY,
    REFUSAL_COUNT,
} admission_refusal;

enum { REQUEST_DURATION_BOUND_COUNT = 49 };
extern const double request_duration_bounds[REQUEST_DURATION_BOUND_COUNT];

typedef struct {
    metric_series *counts[ADMISSION_STATUS_COUNT][2]; /* Second by the request's dryRun. */
    metric_series *durations[ADMISSION_STATUS_COUNT];
    metric_series *refusals[REFUSAL_COUNT];
    metric_series *admitted_by_ignore;
} request_metrics;

request_metrics request_metrics_register(metrics_registry *registry);
void request_metrics_count(const request_metrics *metrics, const admission_response *response, bool dry_run,
                           int64_t duration_ns);
#endif
