/* webhook/telemetry/metrics.h: a registry of Prometheus metrics. Threads share all of it freely.
 *
 * A module describes a family in a static table, and asks the registry for a series of it by label
 * values. That takes a lock, so hot paths keep the series; updating one takes none. */
#ifndef WEBHOOK_TELEMETRY_METRICS_H
#define WEBHOOK_TELEMETRY_METRICS_H
#include "rego/runtime.h"

enum { METRIC_LABEL_LIMIT = 4 };

typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } metric_type;

/* Must outlive the registry. No two families share a name. */
typedef struct {
    const char *name; /* As scraped: a counter's ends in _total. */
    const char *help;
    metric_type type;
    const char *labels[METRIC_LABEL_LIMIT];
    bool in_nanoseconds;  /* Updated in nanoseconds and shown in seconds. Histograms always are. */
    const double *bounds; /* Of a histogram's buckets: seconds, ascending. */
    size_t bound_count;
} metric_family;

typedef struct metrics_registry metrics_registry;
typedef struct metric_series metric_series;

metrics_registry *metrics_new(void);
void metrics_free(metrics_registry *registry); /* Accepts NULL. */

/* Finds the series, or makes it with the value 0. `values` has one string for each of the family's
 * labels (NULL for no labels); they are copied, and may hold any bytes. The series is shown until it has
 * been released as often as it was asked for, so one that is never released lasts as long as the registry. */
metric_series *metrics_series(metrics_registry *registry, const metric_family *family,
                              const char *const *values);
void metrics_release(metrics_registry *registry, metric_series *series); /* Accepts NULL. */

#define METRIC_VALUES(...) ((const char *const[]){__VA_ARGS__})

void metric_add(metric_series *series, int64_t amount);
void metric_set(metric_series *series, int64_t value);
void metric_observe(metric_series *series, int64_t nanoseconds);

/* The text exposition format, sorted by name and labels. `out` must be a heap buffer. */
void metrics_write(metrics_registry *registry, rego_buffer *out);

/* The process's own figures, under the names that Prometheus clients use. */

/* Call it before each scrape. */
void process_metrics_update(metrics_registry *registry);
#endif
