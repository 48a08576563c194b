#include "webhook/controller/replica/worker.h"

#include "webhook/telemetry/health.h"
#include "webhook/telemetry/log.h"

static void log_watch_error(const kube_selection *selection, long status, const char *error)
{
    bool is_routine = status == KUBE_NOT_FOUND || status == KUBE_TOO_MANY_REQUESTS; /* Of a new CRD. */
    log_line line = log_begin(is_routine ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "controller",
                              TEXT("cannot list or watch; trying again"));
    log_string(&line, "group", selection->resource.group);
    log_string(&line, "resource", selection->resource.name);
    log_string(&line, "error", error);
    log_end(&line);
}

void worker_prepare(controller_worker *worker, kube_client *client, worker_step *step, void *context)
{
    worker->watcher = kube_watcher_new(client);
    worker->step = step;
    worker->context = context;
    kube_watcher_on_error(worker->watcher, log_watch_error);
}

static void *run(void *context)
{
    controller_worker *worker = context;
    rego_arena scratch = {0};
    watched_thread watched;
    health_enlist(&watched, worker->name);
    while (!worker->stopping) {
        int64_t wait_ms = worker->step(worker->context, &scratch);
        arena_reset(&scratch);
        pulse_rest(sooner(wait_ms, WORKER_IDLE_MS) * NANOSECONDS_PER_MILLISECOND);
        kube_watcher_poll(worker->watcher, sooner(wait_ms, WORKER_IDLE_MS));
        pulse_beat();
    }
    health_leave(&watched);
    arena_free(&scratch);
    return NULL;
}

bool worker_start(controller_worker *worker, const char *name)
{
    worker->name = name;
    worker->running = thread_start(&worker->thread, run, worker) == 0;
    return worker->running;
}

void worker_wake(controller_worker *worker)
{
    kube_watcher_wake(worker->watcher);
}

void worker_stop(controller_worker *worker)
{
    if (!worker->running)
        return;
    worker->stopping = true;
    worker_wake(worker);
    pthread_join(worker->thread, NULL);
    worker->running = false;
}

void worker_free(controller_worker *worker)
{
    worker_stop(worker);
    kube_watcher_free(worker->watcher);
    worker->watcher = NULL;
}
