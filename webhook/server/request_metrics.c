#include "webhook/server/request_metrics.h"

/* Gatekeeper's buckets, after three more for the times that it never reaches. */
const double request_duration_bounds[] = {
    0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007, 0.008, 0.009, 0.01,
    0.02,   0.03,    0.04,   0.05,  0.06,  0.07,  0.08,  0.09,  0.1,   0.2,   0.3,   0.4,   0.5,
    0.6,    0.7,     0.8,    0.9,   1,     1.5,   2,     2.5,   3,     3.5,   4,     4.5,   5,
    5.5,    6,       6.5,    7,     7.5,   8,     8.5,   9,     9.5,   10,
};

static const metric_family count_family = {"gatekeeper_validation_request_count_total",
                                           "Admission requests that were reviewed.", METRIC_COUNTER,
                                           .labels = {"admission_dryrun", "admission_status"}};
static const metric_family duration_family = {"gatekeeper_validation_request_duration_seconds",
                                              "Time from a request's headers to its verdict.",
                                              METRIC_HISTOGRAM,
                                              .labels = {"admission_status"},
                                              .bounds = request_duration_bounds,
                                              .bound_count = REQUEST_DURATION_BOUND_COUNT};
static const metric_family refusal_family = {"portcullis_requests_refused_total",
                                             "Admission requests that were refused without a review.",
                                             METRIC_COUNTER, .labels = {"reason"}};
static const metric_family ignore_family = {
    "portcullis_requests_admitted_by_ignore_total",
    "Requests admitted only because a deny constraint in error had failure policy Ignore.",
    .type = METRIC_COUNTER};

request_metrics request_metrics_register(metrics_registry *registry)
{
    static const char *const statuses[ADMISSION_STATUS_COUNT] = {
        [ADMISSION_ALLOW] = "allow", [ADMISSION_DENY] = "deny", [ADMISSION_ERROR] = "error"};
    static const char *const reasons[REFUSAL_COUNT] = {[REFUSAL_NOT_READY] = "not_ready",
                                                       [REFUSAL_MALFORMED] = "malformed",
                                                       [REFUSAL_TOO_LARGE] = "too_large",
                                                       [REFUSAL_NO_MEMORY] = "no_memory",
                                                       [REFUSAL_INVALID_POLICY] = "invalid_policy"};
    request_metrics metrics = {.admitted_by_ignore = metrics_series(registry, &ignore_family, NULL)};
    for (size_t i = 0; i < ADMISSION_STATUS_COUNT; i++) {
        metrics.counts[i][false] =
            metrics_series(registry, &count_family, METRIC_VALUES("false", statuses[i]));
        metrics.counts[i][true] = metrics_series(registry, &count_family, METRIC_VALUES("true", statuses[i]));
        metrics.durations[i] = metrics_series(registry, &duration_family, METRIC_VALUES(statuses[i]));
    }
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        metrics.refusals[i] = metrics_series(registry, &refusal_family, METRIC_VALUES(reasons[i]));
    return metrics;
}

void request_metrics_count(const request_metrics *metrics, const admission_response *response, bool dry_run,
                           int64_t duration_ns)
{
    admission_status status = ADMISSION_ALLOW;
    if (!response->allowed)
        status = response->code == HTTP_FORBIDDEN ? ADMISSION_DENY : ADMISSION_ERROR;
    metric_add(metrics->counts[status][dry_run], 1);
    metric_observe(metrics->durations[status], duration_ns);
}
