/* webhook/server/process_metrics.h: the process's own figures, under the names that Prometheus clients use.
 */
#ifndef WEBHOOK_SERVER_PROCESS_METRICS_H
#define WEBHOOK_SERVER_PROCESS_METRICS_H
#include "webhook/server/metrics.h"

/* Call it before each scrape. */
void process_metrics_update(metrics_registry *registry);
#endif
