#include "webhook/controller/audit/watches.h"

#include "engine/audit/targets.h"
#include "engine/inventory/needs.h"

#include <stdlib.h>

/* A failure that may pass, such as an API server's restart, is a gap only once it has lasted this long. */
enum { FAILURE_GRACE_MS = 15000 };

typedef struct audit_watch {
    audit_ledger *ledger;
    kube_informer *informer;
    bool wanted;
    bool has_narrow_objects;  /* From before it was widened. */
    int64_t failing_since_ms; /* 0 unless it is failing. */
} audit_watch;

static void apply_change(void *context, const kube_change *change)
{
    const audit_watch *watch = context;
    if (change->after)
        ledger_put(watch->ledger, change->after, kube_informer_selection(watch->informer)->resource.name);
    else
        ledger_remove(watch->ledger, change->before);
}

static void start_informer(const audit_watches *watches, audit_watch *watch, const kube_selection *selection)
{
    watch->informer = kube_informer_start(watches->watcher, &(kube_informer_options){.selection = *selection,
                                                                                     .is_bulk = true,
                                                                                     .changed = apply_change,
                                                                                     .context = watch});
}

static void forget_objects(const audit_watch *watch)
{
    TABLE_EACH(item, &kube_informer_store(watch->informer)->objects)
        ledger_remove(watch->ledger, item->value);
}

static void want(audit_watches *watches, const kube_resource *resource, const rego_paths *keep)
{
    VECTOR_EACH(each, &watches->list) {
        audit_watch *watch = *each;
        const kube_selection *selection = kube_informer_selection(watch->informer);
        const kube_resource *watched = &selection->resource;
        if (strcmp(watched->name, resource->name) != 0 || strcmp(watched->group, resource->group) != 0 ||
            strcmp(watched->version, resource->version) != 0)
            continue;
        watch->wanted = true;
        if (!needs_are_all_kept(selection->keep, keep)) {
            watch->has_narrow_objects = true;
            kube_informer_reload(watch->informer, keep);
        }
        return;
    }
    audit_watch *watch = heap_allocate(1, sizeof *watch);
    *watch = (audit_watch){.ledger = watches->ledger, .wanted = true};
    start_informer(watches, watch,
                   &(kube_selection){.resource = *resource, .keep = keep, .page_size = watches->page_size});
    VECTOR_PUSH(NULL, &watches->list, watch);
}

static void stop_unwanted(audit_watches *watches)
{
    size_t count = 0;
    VECTOR_EACH(each, &watches->list) {
        audit_watch *watch = *each;
        if (watch->wanted) {
            watch->wanted = false;
            watches->list.items[count++] = watch;
            continue;
        }
        forget_objects(watch);
        kube_informer_stop(watch->informer);
        free(watch);
    }
    watches->list.count = count;
}

void watches_plan(audit_watches *watches, const policy_set *set, const kube_discovery *discovery)
{
    rego_arena arena = {0};
    VECTOR_EACH(resource, &discovery->resources)
        if (targets_include_resource(set, POINT_AUDIT, resource))
            want(watches, resource, target_paths(&arena, NULL, set, text_of(resource->kind)));
    stop_unwanted(watches);
    arena_free(&arena);
}

void watches_free(audit_watches *watches)
{
    stop_unwanted(watches);
    free((void *)watches->list.items);
}

static bool has_failed(audit_watch *watch)
{
    const kube_store *store = kube_informer_store(watch->informer);
    bool can_watch = kube_informer_selection(watch->informer)->resource.verbs & KUBE_CAN_WATCH;

    /* A kind that cannot be watched is listed again after each refusal, so it stays current enough. */
    if (!store->error || (store->synced && !can_watch)) {
        watch->failing_since_ms = 0;
        return false;
    }
    if (!watch->failing_since_ms)
        watch->failing_since_ms = kube_now_ms();
    bool may_pass =
        store->synced || store->status == KUBE_UNREACHABLE || store->status == KUBE_TOO_MANY_REQUESTS;
    return !may_pass || kube_now_ms() - watch->failing_since_ms > FAILURE_GRACE_MS;
}

static void check_watch(const audit_watches *watches, audit_watch *watch, rego_arena *arena,
                        watches_state *state)
{
    const kube_store *store = kube_informer_store(watch->informer);
    bool failed = has_failed(watch);
    state->failing |= store->error != NULL;
    state->loading |= !store->synced && !failed;
    watch->has_narrow_objects &= !store->synced;
    if (!failed)
        return;
    const kube_selection *selection = kube_informer_selection(watch->informer);
    kube_resource resource = kube_resource_copy(arena, &selection->resource);
    const char *cause = arena_format(arena, "cannot be %s: %s",
                                     store->synced ? "watched, so may be stale" : "listed", store->error);
    VECTOR_PUSH(arena, &state->gaps,
                {{target_resource_name(arena, &resource), cause}, target_type_of(&resource)});

    /* A rule would take a field that was never kept for one that is absent, so such objects must go. */
    if (watch->has_narrow_objects) {
        kube_informer *narrow = watch->informer;
        forget_objects(watch);
        start_informer(watches, watch, selection);
        kube_informer_stop(narrow);
        watch->has_narrow_objects = false;
    }
}

watches_state watches_check(audit_watches *watches, rego_arena *arena, const policy_set *set,
                            const kube_discovery *discovery)
{
    watches_state state = {0};
    VECTOR_EACH(watch, &watches->list)
        check_watch(watches, *watch, arena, &state);
    VECTOR_EACH(gap, &discovery->gaps)
        if (targets_include_group(set, POINT_AUDIT, text_of(gap->group)))
            VECTOR_PUSH(arena, &state.gaps,
                        {target_discovery_gap(arena, gap), {.group = text_of(gap->group)}});
    return state;
}
