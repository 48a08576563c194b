/* webhook/controller/policies/discovery_worker.h: keeps discovery current, on a worker of its own because it
 * blocks. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_DISCOVERY_WORKER_H
#define WEBHOOK_CONTROLLER_POLICIES_DISCOVERY_WORKER_H
#include "webhook/controller/replica/view.h"
#include "webhook/controller/replica/worker.h"

typedef struct {
    controller_worker worker;
    published_slot latest; /* A cluster_survey. It is replaced only when something in it has changed. */

    kube_client *client;
    controller_worker *listener;
    atomic_bool asked;
    int64_t due_ms;
    int64_t interval_ms;
    bool failing;
} discovery_worker;

/* `self` is zeroed. It wakes the listener after each new survey. Start and stop its worker yourself. */
void discovery_worker_prepare(discovery_worker *self, kube_client *client, controller_worker *listener);
void discovery_worker_free(discovery_worker *self);

/* Says, from any thread, that what is served is about to change. */
void discovery_worker_ask(discovery_worker *self);
#endif
