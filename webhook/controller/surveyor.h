/* webhook/controller/surveyor.h: keeps discovery current, on a worker of its own because it blocks. */
#ifndef WEBHOOK_CONTROLLER_SURVEYOR_H
#define WEBHOOK_CONTROLLER_SURVEYOR_H
#include "webhook/controller/view.h"
#include "webhook/controller/worker.h"

typedef struct {
    controller_worker worker;
    published_slot latest; /* A cluster_survey. It is replaced only when something in it has changed. */

    kube_client *client;
    controller_worker *listener;
    atomic_bool asked;
    int64_t due_ms;
    int64_t interval_ms;
    bool failing;
} cluster_surveyor;

/* `surveyor` is zeroed. It wakes the listener after each new survey. Start and stop its worker yourself. */
void surveyor_prepare(cluster_surveyor *surveyor, kube_client *client, controller_worker *listener);
void surveyor_free(cluster_surveyor *surveyor);

/* Says, from any thread, that what is served is about to change. */
void surveyor_ask(cluster_surveyor *surveyor);
#endif
