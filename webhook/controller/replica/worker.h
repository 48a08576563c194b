/* webhook/controller/replica/worker.h: a thread that takes a step whenever one of its informers hears
 * something, another thread wakes it, or the time that it asked for has come. Steps may come more often than
 * that. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_WORKER_H
#define WEBHOOK_CONTROLLER_REPLICA_WORKER_H
#include "engine/kube/kube.h"

#include <pthread.h>
#include <stdatomic.h>

enum { WORKER_IDLE_MS = 60000, WORKER_RETRY_MS = 1000 };

/* Returns the most milliseconds until the next step. `scratch` is reset after each. */
typedef int64_t worker_step(void *context, rego_arena *scratch);

typedef struct {
    kube_watcher *watcher; /* For the worker's informers, whose failures it logs. */
    const char *name;
    worker_step *step;
    void *context;
    pthread_t thread;
    bool running;
    atomic_bool stopping;
} controller_worker;

/* After this it can be woken, and be given informers. */
void worker_prepare(controller_worker *worker, kube_client *client, worker_step *step, void *context);

/* `name` is what /healthz calls it if it stalls, and lives for ever. */
MUST_USE bool worker_start(controller_worker *worker, const char *name);

/* From any thread. */
void worker_wake(controller_worker *worker);

/* Waits for the step under way, which cancelling the client cuts short. It can still be woken, to no effect.
 * Both accept a worker that never started. */
void worker_stop(controller_worker *worker);
void worker_free(controller_worker *worker); /* Stops it, and its informers. */
#endif
