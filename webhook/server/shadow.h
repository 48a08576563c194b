/* webhook/server/shadow.h: --shadow, under which each request is decided as usual, and then admitted as it
 * came. Threads share it. */
#ifndef WEBHOOK_SERVER_SHADOW_H
#define WEBHOOK_SERVER_SHADOW_H
#include "engine/engine.h"
#include "webhook/server/reply.h"
#include "webhook/telemetry/metrics.h"

typedef struct {
    metric_series *denials, *mutations;
} shadow_metrics;

shadow_metrics shadow_metrics_register(metrics_registry *registry, bool is_shadow);

/* Counts and logs what `decided` would have done. Call it outside any budget. */
void shadow_record(const shadow_metrics *metrics, const admission_request *request,
                   const admission_response *decided);

/* With no warning, annotation or patch: the old engine has already given its own. */
static inline admission_response shadow_response(void)
{
    return (admission_response){.allowed = true, .code = HTTP_OK};
}
#endif
