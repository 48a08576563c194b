/* webhook/server/admission.h: the admission routes, from the bytes of a request to those of its reply.
 *
 * It knows nothing of connections. Any number of threads may handle requests at once. */
#ifndef WEBHOOK_SERVER_ADMISSION_H
#define WEBHOOK_SERVER_ADMISSION_H
#include "webhook/server/mutating.h"
#include "webhook/server/request_metrics.h"
#include "webhook/server/settings.h"
#include "webhook/server/shadow.h"
#include "webhook/server/snapshot.h"

/* The most that an API server waits for a webhook. */
#define ADMISSION_LONGEST_TIMEOUT_NS INT64_C(30000000000)

typedef struct {
    const server_settings *settings;
    server_hooks hooks;
    published_slot snapshot;       /* Of a policy_snapshot. */
    const policy_set *no_policies; /* For decoding requests that no policy sees. */
    request_pool pool;
    request_metrics metrics;
    mutation_metrics mutation_metrics;
    shadow_metrics shadow_metrics;
} admission_service;

/* It borrows the settings and the registry. */
void admission_service_init(admission_service *service, const server_settings *settings,
                            metrics_registry *registry);
void admission_service_free(admission_service *service);

/* An http_handler whose context is an admission_service. */
http_reply admission_handle(void *service, rego_arena *arena, const http_request *request);
#endif
