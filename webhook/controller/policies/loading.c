#include "webhook/controller/policies/loading.h"

#include "engine/lint/lint.h"

#include <stdlib.h>

/* A real policy loads in a few milliseconds. */
enum { QUICK_NS = 200000000 };

static void find_defect(void *context)
{
    policy_loading *loading = context;
    SCRATCH_ARENA(scratch);
    const char *defect = lint_first_error(scratch, loading->loaded, false);
    loading->defect = defect ? heap_string(defect) : NULL;
}

static void load(void *context)
{
    policy_loading *loading = context;
    loading->loaded = catalog_load(&loading->job, &loading->diagnostics);
    if (loading->loaded && loading->loaded->kind == &template_kind)
        loading->idle_operations = lint_idle_operations((const policy_template *)loading->loaded);
    /* A policy that is too costly to lint has still loaded. */
    if (loading->loaded && budget_run((budget_limits){0}, find_defect, loading) != BUDGET_OK)
        loading->defect = NULL;
}

/* With a `duration_ns` of 0, loading has only its own limits. */
static void attempt_load(policy_loading *loading, int64_t duration_ns)
{
    int64_t start_ns = budget_now();
    budget_status status = budget_run((budget_limits){.duration_ns = duration_ns}, load, loading);
    loading->duration_ns = budget_now() - start_ns;
    if (status != BUDGET_OK)
        diagnostics_add(&loading->diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot load it: %s",
                        budget_describe(status));
}

static void forget_outcome(policy_loading *loading)
{
    policy_release(loading->loaded);
    loading->loaded = NULL;
    free(loading->defect);
    loading->defect = NULL;
    diagnostics_free(&loading->diagnostics);
}

policy_loading *loading_start(background_loader *loader, catalog_job job, kube_object *document)
{
    policy_loading *loading = heap_allocate(1, sizeof *loading);
    loading->job = job;
    loading->document = kube_object_retain(document);
    policy_retain(job.order.parent);
    policy_retain(job.earlier);
    attempt_load(loading, QUICK_NS);

    /* Compiling a pattern gives up at half of the time that is left, so a load that ended sooner was not cut
     * short. */
    loading->is_done = loading->duration_ns < QUICK_NS / 2;
    if (loading->is_done)
        return loading;
    forget_outcome(loading);
    count_retain(&loading->references);
    pthread_mutex_lock(&loader->lock);
    STAILQ_INSERT_TAIL(&loader->queue, loading, in_queue);
    pthread_mutex_unlock(&loader->lock);
    worker_wake(&loader->worker);
    return loading;
}

static void release(policy_loading *loading)
{
    if (!count_release(&loading->references))
        return;
    forget_outcome(loading);
    policy_release(loading->job.order.parent);
    policy_release(loading->job.earlier);
    kube_object_release(loading->document);
    free(loading);
}

void loading_drop(policy_loading *loading)
{
    if (!loading)
        return;
    loading->is_dropped = true;
    release(loading);
}

static policy_loading *dequeue(background_loader *loader)
{
    pthread_mutex_lock(&loader->lock);
    policy_loading *loading = STAILQ_FIRST(&loader->queue);
    if (loading)
        STAILQ_REMOVE_HEAD(&loader->queue, in_queue);
    pthread_mutex_unlock(&loader->lock);
    return loading;
}

static int64_t step(void *context, rego_arena *scratch)
{
    (void)scratch;
    background_loader *loader = context;
    policy_loading *loading = dequeue(loader);
    if (!loading)
        return WORKER_IDLE_MS;
    if (!loading->is_dropped) {
        attempt_load(loading, 0);
        loading->is_done = true;
        loader->done_count++;
        worker_wake(loader->listener);
    }
    release(loading);
    return 0;
}

void background_loader_prepare(background_loader *loader, kube_client *client, controller_worker *listener)
{
    loader->listener = listener;
    pthread_mutex_init(&loader->lock, NULL);
    STAILQ_INIT(&loader->queue);
    worker_prepare(&loader->worker, client, step, loader);
}

void background_loader_free(background_loader *loader)
{
    worker_free(&loader->worker);
    for (policy_loading *loading; (loading = dequeue(loader));)
        release(loading);
    pthread_mutex_destroy(&loader->lock);
}
