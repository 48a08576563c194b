/* webhook/server/mutating.h: /v1/mutate, from a decoded request to its response, its log lines and its
 * metrics. */
#ifndef WEBHOOK_SERVER_MUTATING_H
#define WEBHOOK_SERVER_MUTATING_H
#include "webhook/server/reply.h"
#include "webhook/server/settings.h"
#include "webhook/server/snapshot.h"

/* Threads share it. */
typedef struct {
    metric_series *counts[2], *durations[2]; /* By whether the Config excluded the request. */
    metric_series *passes[2];                /* By whether the mutators settled. */
} mutation_metrics;

mutation_metrics mutation_metrics_register(metrics_registry *registry);

typedef struct {
    const server_settings *settings;
    const server_hooks *hooks;
    const policy_snapshot *snapshot;
    const admission_request *request;
    rego_arena *arena;
    int64_t deadline_ns;

    /* From mutating_decide(). */
    mutation_result result;
    const char *id; /* NULL unless it is to be shown. */
    admission_response response;
} mutating_call;

/* NULL, or why no such request is ever mutated, in Gatekeeper's words. */
const char *mutating_why_not(const admission_request *request);

/* Takes a mutating_call, under a budget. */
void mutating_decide(void *call);

/* After that, and outside any budget. */
void mutating_record(const mutating_call *call, const mutation_metrics *metrics, int64_t duration_ns);
#endif
