/* webhook/controller/policies/loading.h: loading one stored policy. Nearly all load at once. One that is slow
 * is left to a worker, so that it holds up no other change of policy. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_LOADING_H
#define WEBHOOK_CONTROLLER_POLICIES_LOADING_H
#include "engine/dialects/catalog.h"
#include "webhook/controller/replica/worker.h"

#include <sys/queue.h>

typedef struct policy_loading {
    /* The outcome, for the owner once `is_done`. */
    atomic_bool is_done;
    const policy_resource *loaded; /* NULL after an error. Retain it to keep it. */
    unsigned idle_operations;      /* Of a template: see lint_idle_operations(). */
    char *defect; /* Why it cannot work, though it loads: see lint_first_error(). May be NULL. */
    rego_diagnostics diagnostics;
    int64_t duration_ns;

    catalog_job job;
    kube_object *document;
    atomic_bool is_dropped;
    reference_count references;
    STAILQ_ENTRY(policy_loading) in_queue;
} policy_loading;

typedef struct {
    controller_worker worker;
    controller_worker *listener; /* Woken when a loading is done. */
    atomic_uint_fast64_t done_count;
    pthread_mutex_t lock;
    STAILQ_HEAD(, policy_loading) queue;
} background_loader;

/* Start its worker afterwards. Free it before the listener. */
void background_loader_prepare(background_loader *loader, kube_client *client, controller_worker *listener);
void background_loader_free(background_loader *loader);

/* Holds all that the job borrows; `document` is the object that has its value. The result may be done
 * already. */
policy_loading *loading_start(background_loader *loader, catalog_job job, kube_object *document);

/* The owner's release. Accepts NULL. One that has not begun never will. */
void loading_drop(policy_loading *loading);
#endif
