#include "webhook/controller/registration/namespaces.h"

#include "webhook/controller/replica/attempts.h"

enum { REFRESH_MS = 10000 };

void namespaces_watch(known_namespaces *known, kube_watcher *watcher)
{
    SCRATCH_ARENA(scratch);
    kube_informer_options options = {
        .selection = {.resource = kube_namespaces, .keep = paths_add(scratch, NULL, "metadata.name")}};
    if (!known->informer)
        known->informer = kube_informer_start(watcher, &options);
}

static bool has_same_names(const known_namespaces *known, const kube_store *store)
{
    size_t count = 0;
    TABLE_EACH(item, &store->objects) {
        if (!texts_sorted_include(&known->names, ((const kube_object *)item->value)->name))
            return false;
        count++;
    }
    return count == known->names.count;
}

void namespaces_refresh(known_namespaces *known, int64_t *wait_ms)
{
    const kube_store *store = known->informer ? kube_informer_store(known->informer) : NULL;
    if (!store || !store->synced || store->generation == known->generation ||
        !moment_has_come(known->next_ms, wait_ms))
        return;
    known->generation = store->generation;
    if (has_same_names(known, store))
        return;
    known->names = (text_vector){0};
    arena_reset(&known->arena);
    text_vector names = {0};
    TABLE_EACH(item, &store->objects)
        VECTOR_PUSH(&known->arena, &names,
                    text_copy(&known->arena, ((const kube_object *)item->value)->name));
    known->names = texts_sorted(&known->arena, &names);
    known->serial++;
    known->next_ms = kube_now_ms() + REFRESH_MS;
}

void namespaces_free(known_namespaces *known)
{
    arena_free(&known->arena);
}
