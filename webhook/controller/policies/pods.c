#include "webhook/controller/policies/pods.h"

static const kube_resource pods = {.group = "", .version = "v1", .name = "pods", .kind = "Pod"};

static kube_selection select_pods(rego_arena *arena, const char *namespace, const char *labels)
{
    static const char *const fields[] = {"metadata.deletionTimestamp", "spec.containers.*.args",
                                         "spec.volumes.*.secret.secretName",
                                         "status.containerStatuses.*.state.running"};
    rego_paths *keep = NULL;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        keep = paths_add(arena, keep, fields[i]);
    return (kube_selection){.resource = pods, .namespace = namespace, .label_selector = labels, .keep = keep};
}

static kube_selection select_own(rego_arena *arena, const controller_replica *replica)
{
    return select_pods(arena, replica->namespace, "!gatekeeper.sh/system");
}

pod_watches pods_watch(const controller_replica *replica, kube_watcher *watcher)
{
    rego_arena arena = {0};
    kube_informer_options own = {.selection = select_own(&arena, replica)};
    kube_informer_options gatekeepers = {
        .selection =
            select_pods(&arena, replica->settings->gatekeeper_namespace, "gatekeeper.sh/system=yes")};
    pod_watches watches = {.own = kube_informer_start(watcher, &own),
                           .gatekeepers = kube_informer_start(watcher, &gatekeepers)};
    arena_free(&arena);
    return watches;
}

bool pods_have_changed(pod_watches *watches)
{
    uint64_t before = watches->generation;
    watches->generation =
        kube_informer_store(watches->own)->generation + kube_informer_store(watches->gatekeepers)->generation;
    return watches->generation != before;
}

bool pods_are_hidden(const pod_watches *watches)
{
    return kube_informer_store(watches->gatekeepers)->status == KUBE_FORBIDDEN;
}

static text_vector arguments_of(rego_arena *arena, rego_value pod)
{
    text_vector arguments = {0};
    rego_value containers = value_at(pod, "spec.containers");
    for (size_t i = 0; i < value_count(containers); i++) {
        text_vector words = texts_read(arena, value_field(value_item_at(containers, i), "args"));
        VECTOR_EACH(word, &words)
            VECTOR_PUSH(arena, &arguments, *word);
    }
    return arguments;
}

/* The values of --operation, which means the same in both programs. */
static text_vector operations_of(rego_arena *arena, rego_value pod)
{
    text_vector operations = {0}, words = arguments_of(arena, pod);
    for (size_t i = 0; i < words.count; i++) {
        rego_text word = words.items[i];
        if (text_take_prefix(&word, TEXT("--operation=")) ||
            (i && text_is(words.items[i - 1], "--operation")))
            VECTOR_PUSH(arena, &operations, word);
    }
    return operations;
}

static bool is_shadow(rego_arena *arena, rego_value pod)
{
    text_vector words = arguments_of(arena, pod);
    return texts_include(&words, TEXT("--shadow")) || texts_include(&words, TEXT("--shadow=true"));
}

static bool serves_admission(rego_arena *arena, rego_value pod)
{
    text_vector operations = operations_of(arena, pod);
    return texts_include(&operations, TEXT("webhook"));
}

/* Its readiness would come too late: a Pod can be in the Service before we hear that it is. */
static bool may_answer(rego_value pod)
{
    rego_value statuses = value_at(pod, "status.containerStatuses");
    for (size_t i = 0; i < value_count(statuses); i++)
        if (!value_is_defined(value_at(value_item_at(statuses, i), "state.running")))
            return false;
    return value_count(statuses) && !value_is_defined(value_at(pod, "metadata.deletionTimestamp"));
}

static uint64_t hash_mounted_secrets(rego_value pod)
{
    uint64_t hash = 0;
    rego_value volumes = value_at(pod, "spec.volumes");
    for (size_t i = 0; i < value_count(volumes); i++) {
        rego_text name = value_text_at(value_item_at(volumes, i), "secret.secretName");
        hash += name.length ? text_hash(name) : 0;
    }
    return hash;
}

static void describe_own(const kube_store *store, cluster_view *view)
{
    own_pods *own = &view->pods;
    const kube_object *sample = NULL;
    own->known = store->synced && !store->error;
    TABLE_EACH(item, &store->objects) {
        const kube_object *pod = item->value;
        *table_slot(&own->names, pod->name) = view;
        if (!serves_admission(&view->arena, pod->value))
            continue;
        if (may_answer(pod->value)) {
            VECTOR_PUSH(&view->arena, &own->admitting, text_copy(&view->arena, pod->name));
            own->has_shadow |= is_shadow(&view->arena, pod->value);
        }
        own->mounts_differ |=
            sample && hash_mounted_secrets(sample->value) != hash_mounted_secrets(pod->value);
        sample = pod;
    }
    own->admitting = texts_sorted(&view->arena, &own->admitting);
}

static bool has_status_entry(const cluster_view *view, rego_text name)
{
    VECTOR_EACH(record, &view->records)
        if (value_is_defined(record_entry_of(record, name)))
            return true;
    return false;
}

/* A Gatekeeper Pod that only mutates writes none of our statuses. A Pod whose arguments name no operation
 * counts once it has written one. */
static bool writes_statuses(cluster_view *view, const kube_object *pod)
{
    text_vector operations = operations_of(&view->arena, pod->value);
    return operations.count
               ? texts_include(&operations, TEXT("audit")) || texts_include(&operations, TEXT("status")) ||
                     texts_include(&operations, TEXT("generate"))
               : has_status_entry(view, pod->name);
}

void pods_describe(const pod_watches *watches, cluster_view *view)
{
    describe_own(kube_informer_store(watches->own), view);
    const kube_store *gatekeepers = kube_informer_store(watches->gatekeepers);
    view->gatekeeper_may_run = !gatekeepers->synced || gatekeepers->objects.count;
    TABLE_EACH(item, &gatekeepers->objects)
        view->gatekeeper_writes |= writes_statuses(view, item->value);
}

bool pods_are_current(const controller_replica *replica, rego_arena *arena, const cluster_view *view)
{
    kube_list list = {.client = replica->client, .selection = select_own(arena, replica)};
    bool has_stranger = false;
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++)
            has_stranger |= serves_admission(arena, items.items[i]) && may_answer(items.items[i]) &&
                            !texts_include(&view->pods.admitting, object_metadata(items.items[i], "name"));
    bool is_known = !list.error || list.status == KUBE_FORBIDDEN;
    kube_list_free(&list);
    return is_known && !has_stranger;
}
