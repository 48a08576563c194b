#include "webhook/controller/registration/keeper.h"

#include "webhook/telemetry/log.h"

enum { LONGEST_PAUSE_STEPS = 4 };

kube_informer *watch_named(kube_watcher *watcher, const kube_resource *resource, const char *namespace,
                           const char *name, const char *field)
{
    rego_arena arena = {0};
    rego_paths *keep = paths_add(&arena, NULL, field);
    keep = paths_add(&arena, paths_add(&arena, keep, "metadata.annotations"), "metadata.ownerReferences");
    kube_informer_options options = {
        .selection = {.resource = *resource,
                      .namespace = namespace,
                      .field_selector = arena_format(&arena, "metadata.name=%s", name),
                      .keep = keep}};
    kube_informer *informer = kube_informer_start(watcher, &options);
    arena_free(&arena);
    return informer;
}

const kube_object *watched_object(const kube_informer *informer)
{
    const table_entry *entry = table_next(&kube_informer_store(informer)->objects, NULL);
    return entry ? entry->value : NULL;
}

object_keeper keeper_new(const controller_replica *replica, kube_informer *informer, const char *name,
                         const char *subject)
{
    return (object_keeper){.client = replica->client,
                           .informer = informer,
                           .name = name,
                           .failing = replica_failing_writes(replica, subject)};
}

bool keeper_may_write(object_keeper *keeper, uint64_t write, int64_t *wait_ms)
{
    if (write != keeper->last_write) {
        keeper->last_write = write;
        keeper->again_ms = keeper->repeats = 0;
    }
    bool is_due = kube_now_ms() >= keeper->again_ms;
    if (is_due)
        keeper->again_ms =
            kube_now_ms() + (WORKER_RETRY_MS << sooner(keeper->repeats++, LONGEST_PAUSE_STEPS));
    *wait_ms = sooner(*wait_ms, keeper->again_ms - kube_now_ms());
    return is_due;
}

cJSON *keeper_begin(const object_keeper *keeper, rego_arena *arena, cJSON **metadata)
{
    const kube_object *stored = watched_object(keeper->informer);
    if (stored)
        return compose_patch(arena, stored->resource_version, metadata);
    const kube_resource *resource = &kube_informer_selection(keeper->informer)->resource;
    cJSON *document = compose_manifest(arena, kube_api_version(arena, resource), resource->kind);
    *metadata = compose_object(document, "metadata");
    compose_string(*metadata, "name", keeper->name);
    return document;
}

kube_response keeper_finish(object_keeper *keeper, rego_arena *arena, const cJSON *document)
{
    const kube_object *stored = watched_object(keeper->informer);
    const kube_selection *selection = kube_informer_selection(keeper->informer);
    kube_request request = {
        .method = stored ? "PATCH" : "POST",
        .path = kube_path(arena, &selection->resource, text_of(selection->namespace),
                          stored ? stored->name : TEXT("")),
        .body = compose_to_text(arena, document),
        .content_type = stored ? KUBE_MERGE_PATCH : NULL,
        .patience_ms = -1,
    };
    kube_response response = kube_call(keeper->client, arena, &request);
    bool lost_race = response.status == KUBE_CONFLICT && !kube_informer_store(keeper->informer)->error;
    if (!response.error)
        log_message(LOG_LEVEL_INFO, "controller", "wrote the %s", selection->resource.kind);
    else if (!lost_race)
        log_message(LOG_LEVEL_ERROR, "controller", "cannot write the %s: %s", selection->resource.kind,
                    response.error);
    metric_set(keeper->failing, response.error && !lost_race);
    if (lost_race && stored)
        keeper->again_ms = 0; /* The watch is about to bring the newer version. */
    else
        keeper->again_ms = later(keeper->again_ms, kube_now_ms() + response.retry_after_ms);
    return response;
}

void keeper_rest(object_keeper *keeper)
{
    metric_set(keeper->failing, 0);
}
