#include "webhook/controller/policies/sync.h"

#include <stdlib.h>

/* An API server that is starting refuses everyone for a moment, so data that we hold outlasts that. */
enum { REFUSAL_GRACE_MS = 30000 };

/* A kind that is throttled or unanswered for this long stops counting as loading, and is a gap like any. */
enum { DELAY_GRACE_MS = 5000 };

static const kube_resource namespaces = {
    .group = "", .version = "v1", .name = "namespaces", .kind = "Namespace"};

static const metric_family synced_objects = {.name = "gatekeeper_sync",
                                             .help = "Objects in the inventory, by kind.",
                                             .type = METRIC_GAUGE,
                                             .labels = {"kind", "status"}};
static const metric_family last_change = {.name = "gatekeeper_sync_last_run_time_seconds",
                                          .help = "When the inventory last changed, in Unix seconds.",
                                          .type = METRIC_GAUGE};
static const metric_family watched_kinds = {.name = "gatekeeper_watch_manager_watched_gvk",
                                            .help = "Kinds of the inventory that are loaded and watched.",
                                            .type = METRIC_GAUGE};
static const metric_family intended_kinds = {.name = "gatekeeper_watch_manager_intended_watch_gvk",
                                             .help = "Kinds that the inventory should hold.",
                                             .type = METRIC_GAUGE};

/* One watched kind. */
typedef struct {
    inventory_sync *sync;
    rego_arena arena;
    rego_text api_version;
    rego_text kind;
    kube_informer *informer;
    bool wanted; /* Only Namespaces are watched without that, for matching. */
    bool was_wanted;

    /* What the inventory kept when the latest list began, and when the last whole one did. */
    const rego_paths *listing_paths;
    const rego_paths *loaded_paths;
    bool loaded;
    int64_t refused_since_ms; /* 0 unless it is being refused. */
    int64_t failing_since_ms; /* 0 unless its list has failed, and none has ended since. */

    metric_series *count_metric;
    size_t counted;
} sync_source;

typedef struct {
    const policy_rule *rule;
    VECTOR(sync_source *) sources;
    const char *lasting_gap;
} dependant;

struct inventory_sync {
    kube_watcher *watcher;
    metrics_registry *metrics;
    metric_series *last_change, *watched_kinds, *intended_kinds;
    inventory_store *store;
    rego_arena store_arena;
    rego_arena scratch;

    /* It only ever widens, so that whatever a loaded kind had for a rule, it still has. */
    const rego_paths *kept;
    rego_arena kept_arena;

    VECTOR(sync_source *) sources; /* Namespaces first. */
    rego_arena plan_arena;
    const policy_config *config;
    VECTOR(dependant) dependants;

    bool objects_changed;
    uint64_t gaps_hash;
};

/* Objects. */

static rego_value shell_of(rego_arena *arena, const sync_source *source, const kube_object *object)
{
    rego_value metadata =
        value_with(arena, value_undefined(), VALUE_TEXT("name"), value_string(object->name));
    if (object->namespace.length)
        metadata = value_with(arena, metadata, VALUE_TEXT("namespace"), value_string(object->namespace));
    rego_value shell = value_with(arena, value_undefined(), VALUE_TEXT("metadata"), metadata);
    shell = value_with(arena, shell, VALUE_TEXT("apiVersion"), value_string(source->api_version));
    return value_with(arena, shell, VALUE_TEXT("kind"), value_string(source->kind));
}

static bool holds_namespaces(const sync_source *source)
{
    return source == source->sync->sources.items[0];
}

static void apply_change(void *context, const kube_change *change)
{
    sync_source *source = context;
    inventory_sync *sync = source->sync;
    const kube_object *object = change->after ? change->after : change->before;
    bool is_namespace = holds_namespaces(source);
    sync->objects_changed = true;
    if (change->after && source->wanted &&
        !config_excludes(sync->config, PROCESS_SYNC, is_namespace ? object->name : object->namespace)) {
        inventory_put(sync->store, change->value);
        return;
    }
    inventory_remove(sync->store, shell_of(&sync->scratch, source, object));
    arena_reset(&sync->scratch);
    if (change->after && is_namespace)
        inventory_put_namespace(sync->store, change->value);
}

/* Sources. */

static const rego_paths *paths_to_decode(const sync_source *source, rego_arena *arena)
{
    if (holds_namespaces(source))
        return NULL; /* Policies may read any of it, as input.review.namespaceObject. */
    return inventory_object_paths(arena, paths_add(arena, NULL, "metadata.name"), source->sync->kept,
                                  source->api_version, source->kind);
}

static sync_source *want_source(inventory_sync *sync, const kube_resource *resource)
{
    rego_text api_version = text_of(kube_api_version(&sync->scratch, resource));
    VECTOR_EACH(each, &sync->sources) {
        if (text_equal((*each)->api_version, api_version) && text_is((*each)->kind, resource->kind)) {
            (*each)->wanted = true;
            return *each;
        }
    }
    sync_source *source = heap_allocate(1, sizeof *source);
    *source = (sync_source){.sync = sync, .wanted = true, .was_wanted = true, .listing_paths = sync->kept};
    source->api_version = text_copy(&source->arena, api_version);
    source->kind = text_copy(&source->arena, text_of(resource->kind));
    source->count_metric =
        metrics_series(sync->metrics, &synced_objects, METRIC_VALUES(resource->kind, "active"));
    VECTOR_PUSH(NULL, &sync->sources, source);
    kube_informer_options options = {
        .selection = {.resource = *resource, .keep = paths_to_decode(source, &sync->scratch)},
        .names_only = true,
        .changed = apply_change,
        .context = source,
    };
    source->informer = kube_informer_start(sync->watcher, &options);
    return source;
}

/* Kinds of one name in several groups share a series. */
static void count_objects(sync_source *source, size_t count)
{
    metric_add(source->count_metric, (int64_t)count - (int64_t)source->counted);
    source->counted = count;
}

static void free_source(sync_source *source)
{
    count_objects(source, 0);
    metrics_release(source->sync->metrics, source->count_metric);
    kube_informer_stop(source->informer);
    arena_free(&source->arena);
    free(source);
}

static void reload_source(sync_source *source)
{
    source->listing_paths = source->sync->kept;
    kube_informer_reload(source->informer, paths_to_decode(source, &source->sync->scratch));
}

/* Planning. */

static bool has_same_exclusions(const policy_config *left, const policy_config *right)
{
    static const text_vector none = {0};
    const text_vector *these = left ? &left->excluded_namespaces[PROCESS_SYNC] : &none;
    const text_vector *those = right ? &right->excluded_namespaces[PROCESS_SYNC] : &none;
    for (size_t i = 0; i < these->count && i < those->count; i++)
        if (!text_equal(these->items[i], those->items[i]))
            return false;
    return these->count == those->count;
}

static void widen(inventory_sync *sync, const rego_paths *wanted)
{
    if (needs_are_all_kept(sync->kept, wanted))
        return;
    sync->kept = paths_merge(&sync->kept_arena, paths_merge(&sync->kept_arena, NULL, sync->kept), wanted);
    inventory_store_keep(sync->store, sync->kept);
}

static void add_dependant(inventory_sync *sync, const policy_rule *rule, inventory_sources needed)
{
    dependant added = {.rule = rule, .lasting_gap = needed.gap};
    VECTOR_EACH(resource, &needed.resources)
        VECTOR_PUSH(&sync->plan_arena, &added.sources, want_source(sync, *resource));
    VECTOR_PUSH(&sync->plan_arena, &sync->dependants, added);
}

static void settle_sources(inventory_sync *sync, bool exclusions_changed)
{
    size_t count = 0;
    VECTOR_EACH(each, &sync->sources) {
        sync_source *source = *each;
        if (!source->wanted && !holds_namespaces(source)) {
            inventory_remove_kind(sync->store, source->api_version, source->kind);
            sync->objects_changed = true;
            free_source(source);
            continue;
        }
        sync->sources.items[count++] = source;
        source->loaded &= source->was_wanted;
        if (source->wanted != source->was_wanted ||
            (source->wanted && (exclusions_changed || !needs_are_kept(source->listing_paths, sync->kept,
                                                                      source->api_version, source->kind))))
            reload_source(source);
    }
    sync->sources.count = count;
}

void sync_plan(inventory_sync *sync, const policy_set *set, const type_vector *synced,
               const kube_discovery *discovery)
{
    bool exclusions_changed = !has_same_exclusions(sync->config, set->parts.config);
    arena_reset(&sync->plan_arena);
    sync->config = policy_set_hold(&sync->plan_arena, set)->parts.config;
    sync->dependants = (__typeof__(sync->dependants)){0};
    widen(sync, set->inventory_paths);
    inventory_store_index(sync->store, set);

    VECTOR_EACH(source, &sync->sources) {
        (*source)->was_wanted = (*source)->wanted;
        (*source)->wanted = false;
    }
    VECTOR_EACH(type, synced) {
        const kube_resource *resource = kube_find_kind(discovery, type->group, type->version, type->kind);
        if (resource && type->version.length && (resource->verbs & KUBE_CAN_LIST))
            want_source(sync, resource);
    }
    VECTOR_EACH(rule, &set->parts.rules)
        if ((*rule)->reads.needs.count)
            add_dependant(sync, *rule, needs_resolve(&sync->plan_arena, *rule, synced, discovery));
    settle_sources(sync, exclusions_changed);
    arena_reset(&sync->scratch);
}

/* Gaps. */

static bool is_refused(const sync_source *source)
{
    const kube_store *store = kube_informer_store(source->informer);
    bool may_pass = store->status == KUBE_UNREACHABLE || store->status == KUBE_TOO_MANY_REQUESTS;
    return store->error && (!may_pass || (source->failing_since_ms &&
                                          kube_now_ms() - source->failing_since_ms > DELAY_GRACE_MS));
}

static void update_source(sync_source *source, sync_progress *progress)
{
    const kube_store *store = kube_informer_store(source->informer);
    if (store->synced) {
        source->loaded = true;
        source->loaded_paths = source->listing_paths;
    }
    if (store->synced)
        source->failing_since_ms = 0;
    else if (store->error && !source->failing_since_ms)
        source->failing_since_ms = kube_now_ms();
    progress->loading |= !store->synced && !is_refused(source);
    if (store->status != KUBE_FORBIDDEN)
        source->refused_since_ms = 0;
    else if (!source->refused_since_ms)
        source->refused_since_ms = kube_now_ms();
    if (source->refused_since_ms || source->failing_since_ms)
        progress->wait_ms = WORKER_RETRY_MS;
    count_objects(source, source->wanted ? store->objects.count : 0);
}

static const char *source_gap(rego_arena *arena, const sync_source *source, const policy_rule *rule)
{
    const kube_store *store = kube_informer_store(source->informer);
    bool is_stale = source->refused_since_ms && kube_now_ms() - source->refused_since_ms > REFUSAL_GRACE_MS;
    if (source->loaded && !is_stale &&
        needs_are_kept(source->loaded_paths, rule->reads.inventory, source->api_version, source->kind))
        return NULL;
    return arena_format(arena, "it reads %.*s %.*s, which %s%s", TEXT_ARGUMENTS(source->api_version),
                        TEXT_ARGUMENTS(source->kind),
                        is_refused(source) ? "cannot be listed: " : "is still loading",
                        is_refused(source) ? store->error : "");
}

static bool update_gaps(inventory_sync *sync, rego_arena *scratch)
{
    const char **gaps = ARENA_ZEROED(scratch, const char *, sync->dependants.count);
    rego_buffer all = {.arena = scratch};
    for (size_t i = 0; i < sync->dependants.count; i++) {
        const dependant *each = &sync->dependants.items[i];
        gaps[i] = each->lasting_gap;
        VECTOR_EACH(source, &each->sources)
            if (!gaps[i])
                gaps[i] = source_gap(scratch, *source, each->rule);
        if (gaps[i])
            buffer_format(&all, "%s/%s %s\n", each->rule->kind, each->rule->name, gaps[i]);
    }
    uint64_t hash = text_hash(buffer_text(&all));
    if (hash == sync->gaps_hash)
        return false;
    sync->gaps_hash = hash;
    inventory_clear_gaps(sync->store);
    for (size_t i = 0; i < sync->dependants.count; i++) {
        const policy_rule *rule = sync->dependants.items[i].rule;
        if (gaps[i])
            inventory_set_gap(sync->store, rule, gaps[i]);
    }
    return true;
}

sync_progress sync_update(inventory_sync *sync, rego_arena *scratch)
{
    sync_progress progress = {.objects_changed = sync->objects_changed, .wait_ms = WORKER_IDLE_MS};
    sync->objects_changed = false;
    int64_t intended = 0, watched = 0;
    VECTOR_EACH(source, &sync->sources) {
        update_source(*source, &progress);
        intended += (*source)->wanted;
        watched += (*source)->wanted && (*source)->loaded && !kube_informer_store((*source)->informer)->error;
    }
    progress.gaps_changed = update_gaps(sync, scratch);
    metric_set(sync->intended_kinds, intended);
    metric_set(sync->watched_kinds, watched);
    if (progress.objects_changed)
        metric_set(sync->last_change, calendar_now().seconds);
    return progress;
}

const review_inventory *sync_snapshot(inventory_sync *sync)
{
    return inventory_snapshot(sync->store);
}

inventory_sync *sync_new(kube_watcher *watcher, metrics_registry *metrics)
{
    inventory_sync *sync = heap_allocate(1, sizeof *sync);
    *sync = (inventory_sync){
        .watcher = watcher,
        .metrics = metrics,
        .last_change = metrics_series(metrics, &last_change, NULL),
        .watched_kinds = metrics_series(metrics, &watched_kinds, NULL),
        .intended_kinds = metrics_series(metrics, &intended_kinds, NULL),
    };
    sync->store = inventory_store_new(&sync->store_arena, NULL);
    want_source(sync, &namespaces)->wanted = false;
    return sync;
}

void sync_free(inventory_sync *sync)
{
    VECTOR_EACH(source, &sync->sources)
        free_source(*source);
    free((void *)sync->sources.items);
    arena_free(&sync->store_arena);
    arena_free(&sync->plan_arena);
    arena_free(&sync->kept_arena);
    arena_free(&sync->scratch);
    free(sync);
}
