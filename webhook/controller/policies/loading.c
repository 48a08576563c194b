#include "webhook/controller/policies/loading.h"

#include "engine/lint/lint.h"

#include <stdlib.h>

/* A real policy loads in a few milliseconds. */
enum { QUICK_NS = 200000000 };

rego_value loading_policy_part(rego_arena *arena, const kube_object *object)
{
    rego_value metadata = value_field(object->value, "metadata");
    metadata = value_with(arena, metadata, VALUE_TEXT("resourceVersion"), value_undefined());
    rego_value part = value_with(arena, object->value, VALUE_TEXT("metadata"), metadata);
    return value_with(arena, part, VALUE_TEXT("status"), value_undefined());
}

typedef struct {
    policy_loading *loading;
    rego_document document;
} load_attempt;

static void load(void *context)
{
    const load_attempt *attempt = context;
    policy_loading *loading = attempt->loading;
    if (loading->type == RESOURCE_EXPANSION)
        loading->loaded = expansion_load(&attempt->document, &loading->diagnostics);
    else if (loading->type == RESOURCE_CONFIG)
        loading->loaded = config_load(&attempt->document, &loading->diagnostics);
    else if (loading->type == RESOURCE_TEMPLATE)
        loading->loaded = template_load(&attempt->document, NULL, &loading->diagnostics);
    else
        loading->loaded = constraint_load(&attempt->document, loading->template, &loading->diagnostics);
    if (loading->type == RESOURCE_TEMPLATE && loading->loaded)
        loading->idle_operations = lint_idle_operations(loading->loaded);
}

/* With a `duration_ns` of 0, loading has only its own limits. */
static void attempt_load(policy_loading *loading, int64_t duration_ns)
{
    rego_arena arena = {0};
    load_attempt attempt = {loading, {.value = loading_policy_part(&arena, loading->object)}};
    int64_t start_ns = budget_now();
    budget_status status = budget_run((budget_limits){.duration_ns = duration_ns}, load, &attempt);
    loading->duration_ns = budget_now() - start_ns;
    if (status != BUDGET_OK)
        diagnostics_add(&loading->diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot load it: %s",
                        budget_describe(status));
    arena_free(&arena);
}

static void forget_outcome(policy_loading *loading)
{
    policy_release(loading->loaded);
    loading->loaded = NULL;
    diagnostics_free(&loading->diagnostics);
}

policy_loading *loading_start(background_loader *loader, resource_type type, kube_object *object,
                              const policy_template *template)
{
    policy_loading *loading = heap_allocate(1, sizeof *loading);
    loading->type = type;
    loading->object = kube_object_retain(object);
    policy_retain(template);
    loading->template = template;
    loading->holders = 1;
    attempt_load(loading, QUICK_NS);

    /* Compiling a pattern gives up at half of the time that is left, so no quicker attempt was cut short. */
    loading->is_done = loading->duration_ns < QUICK_NS / 2;
    if (loading->is_done)
        return loading;
    forget_outcome(loading);
    loading->holders++;
    pthread_mutex_lock(&loader->lock);
    STAILQ_INSERT_TAIL(&loader->queue, loading, in_queue);
    pthread_mutex_unlock(&loader->lock);
    worker_wake(&loader->worker);
    return loading;
}

void loading_release(policy_loading *loading)
{
    if (!loading || --loading->holders)
        return;
    forget_outcome(loading);
    policy_release(loading->template);
    kube_object_release(loading->object);
    free(loading);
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
    if (loading->holders > 1) {
        attempt_load(loading, 0);
        loading->is_done = true;
        loader->done_count++;
        worker_wake(loader->listener);
    }
    loading_release(loading);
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
        loading_release(loading);
    pthread_mutex_destroy(&loader->lock);
}
