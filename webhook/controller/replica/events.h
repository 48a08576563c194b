/* webhook/controller/replica/events.h: Kubernetes Events, sent from a bounded queue so that nobody waits for
 * one. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_EVENTS_H
#define WEBHOOK_CONTROLLER_REPLICA_EVENTS_H
#include "webhook/controller/replica/replica.h"

enum { EVENT_QUEUE_LIMIT = 1000 };

typedef struct {
    char *path;
    rego_buffer body;
} queued_event;

typedef struct {
    controller_worker worker;
    const controller_replica *replica;
    metric_series *dropped;
    int64_t next_ms;
    bool failing;

    pthread_mutex_t lock;
    queued_event queue[EVENT_QUEUE_LIMIT];
    size_t first;
    size_t count;
} event_sender;

/* `sender` is zeroed. Start and stop its worker yourself. */
void events_prepare(event_sender *sender, const controller_replica *replica);
void events_free(event_sender *sender);

/* A Warning about one violation, in Gatekeeper's words. All of it is borrowed. */
typedef struct {
    const char *component; /* "gatekeeper-webhook" or "gatekeeper-audit". */
    const char *process;   /* "admission" or "audit". */
    const char *event_type;
    const char *reason;
    const char *lead; /* What the message starts with, or NULL. */
    bool in_involved_namespace;

    const review_subject *subject;
    const review_finding *result;
    rego_text username; /* May be empty. */
} violation_event;

/* From any thread, outside any budget. What does not fit in the queue is dropped, and counted. */
void events_send(event_sender *sender, const violation_event *event);

/* One for each action of each violation. */
void events_report_admission(event_sender *sender, const admission_request *request,
                             const review_verdict *verdict);
#endif
