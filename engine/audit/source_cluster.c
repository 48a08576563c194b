/* The half of a source that reads a cluster. */
#include "engine/audit/reach.h"
#include "engine/audit/sourcing.h"
#include "engine/kube/list.h"
#include "rego/base/threads.h"

#include <stdlib.h>

static const kube_resource namespaces = {
    .group = "", .version = "v1", .name = "namespaces", .kind = "Namespace"};

static const kube_discovery *discover(audit_source *source)
{
    if (!source->discovery) {
        kube_discovery *discovery = ARENA_NEW(source->arena, kube_discovery);
        *discovery = kube_discover(source->options.client, source->arena);
        source->discovery = discovery;
    }
    return source->discovery;
}

static void add_discovery_gap(audit_source *source, const kube_discovery_gap *gap)
{
    source_add_gap(source, arena_format(source->arena, "the API %s/%s", gap->group, gap->version),
                   gap->error);
}

static kube_list start_list(const audit_source *source, const kube_resource *resource, const rego_paths *keep)
{
    return (kube_list){
        .client = source->options.client,
        .selection = {.resource = *resource, .keep = keep, .page_size = source->options.page_size}};
}

/* Returns NULL if it was read to its end, or else the cause, which has become a gap. */
static const char *finish_list(audit_source *source, kube_list *list)
{
    const char *name = reach_resource_name(source->arena, &list->selection.resource);
    if (list->selection.namespace)
        name = arena_format(source->arena, "%s in %s", name, list->selection.namespace);
    const char *cause = list->error ? arena_format(source->arena, "cannot be listed: %s", list->error) : NULL;
    if (cause)
        source_add_gap(source, name, cause);
    else if (list->inconsistent)
        diagnostics_add(&source->warnings, SEVERITY_NOTE, NULL, (rego_location){0},
                        "the list of %s outlived its token: it is complete, but not all of one moment", name);
    kube_list_free(list);
    return cause;
}

/* Policies. */

static bool is_policy_group(const char *group)
{
    return !strcmp(group, "templates.gatekeeper.sh") || !strcmp(group, "constraints.gatekeeper.sh") ||
           !strcmp(group, "expansion.gatekeeper.sh") || !strcmp(group, "config.gatekeeper.sh");
}

static void list_policies(audit_source *source, const kube_resource *resource, rego_arena *arena,
                          document_vector *documents)
{
    kube_list list = start_list(source, resource, NULL);
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++) {
            rego_text name = object_metadata(items.items[i], "name");
            const char *title = arena_format(source->arena, "%s/%.*s", resource->kind, TEXT_ARGUMENTS(name));
            VECTOR_PUSH(arena, documents, {.value = items.items[i], .file = title});
        }
    finish_list(source, &list);
}

static void release_set(void *set)
{
    policy_set_release(set);
}

const policy_set *source_cluster_policies(audit_source *source, const policy_load_options *options,
                                          rego_diagnostics *diagnostics)
{
    const kube_discovery *discovery = discover(source);
    if (discovery->error) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "cannot read the policies of %s: %s", kube_client_server(source->options.client),
                        discovery->error);
        return NULL;
    }
    VECTOR_EACH(gap, &discovery->gaps)
        if (is_policy_group(gap->group))
            add_discovery_gap(source, gap);
    rego_arena pages = {0};
    document_vector documents = {0};
    VECTOR_EACH(resource, &discovery->resources)
        if (resource->preferred && is_policy_group(resource->group))
            list_policies(source, resource, &pages, &documents);

    policy_load_options loading = *options;
    loading.partial = true;
    void **slot = arena_defer(source->arena, release_set);
    const policy_set *set = policy_load(documents.items, documents.count, &loading, &source->warnings);
    *slot = (void *)set;
    source_take_errors(source, &source->warnings);
    arena_free(&pages);
    return set;
}

/* The inventory. */

static bool needs_resource(const policy_constraint *constraint, const kube_resource *resource,
                           rego_text api_version)
{
    VECTOR_EACH(need, &constraint->needs)
        if ((need->api_version.length ? text_equal(need->api_version, api_version) : resource->preferred) &&
            (!need->kind.length || text_is(need->kind, resource->kind)))
            return true;
    return false;
}

static bool needs_group(const policy_constraint *constraint, const char *group)
{
    VECTOR_EACH(need, &constraint->needs)
        if (need->api_version.length && text_is(kube_group_of(need->api_version), group))
            return true;
    return false;
}

static bool is_namespaces(const kube_resource *resource)
{
    return !*resource->group && !strcmp(resource->kind, "Namespace");
}

/* What the sets read of a resource that is not the subject of a review; NULL for nothing. */
static const rego_paths *inventory_paths_of(const audit_source *source, const kube_resource *resource)
{
    const source_pass *pass = source->pass;
    rego_text api_version = text_of(kube_api_version(source->arena, resource));
    rego_paths *paths = NULL;
    for (size_t i = 0; i < pass->set_count; i++) {
        bool needed = false;
        VECTOR_EACH(item, &pass->sets[i]->parts.constraints) {
            const policy_constraint *constraint = *item;
            bool selects =
                is_namespaces(resource) && !source->options.namespaces.count &&
                (constraint->reads_namespace || value_is_defined(constraint->match.namespace_labels.written));
            needed |= constraint->actions[pass->point] &&
                      (selects || needs_resource(constraint, resource, api_version));
        }
        if (needed)
            paths = inventory_object_paths(source->arena, paths, pass->sets[i]->inventory_paths, api_version,
                                           text_of(resource->kind));
    }
    return paths;
}

static void put_object(inventory_store *store, const policy_set *set, rego_value object)
{
    bool is_namespace = type_is_namespace(object_type(object));
    if (!config_excludes(set->parts.config, PROCESS_SYNC,
                         object_metadata(object, is_namespace ? "name" : "namespace")))
        inventory_put(store, object);
    else if (is_namespace)
        inventory_put_namespace(store, object);
}

static void set_gap(inventory_store *store, const policy_constraint *constraint, const char *cause)
{
    inventory_set_gap(store, text_of(constraint->kind), text_of(constraint->resource.name), cause);
}

static void list_inventory(audit_source *source, const kube_resource *resource, inventory_store **stores)
{
    const source_pass *pass = source->pass;
    kube_list list = start_list(source, resource, inventory_paths_of(source, resource));
    if (!list.selection.keep || !(resource->verbs & KUBE_CAN_LIST))
        return;
    rego_arena page = {0};
    for (rego_value items; kube_list_next(&list, &page, &items); arena_reset(&page))
        for (size_t i = 0; i < pass->set_count; i++)
            for (size_t item = 0; item < items.length; item++)
                put_object(stores[i], pass->sets[i], items.items[item]);
    arena_free(&page);
    const char *cause = finish_list(source, &list);
    if (!cause)
        return;
    cause = arena_format(source->arena, "%s %s", reach_resource_name(source->arena, resource), cause);
    for (size_t i = 0; i < pass->set_count; i++)
        VECTOR_EACH(constraint, &pass->sets[i]->parts.constraints)
            if (needs_resource(*constraint, resource, text_of(kube_api_version(source->arena, resource))))
                set_gap(stores[i], *constraint, cause);
}

/* With chosen namespaces, which may be all that the user can read, only those are asked for. */
static void get_chosen_namespace(audit_source *source, rego_text name, inventory_store **stores)
{
    rego_arena *arena = source->arena;
    kube_response response =
        kube_get(source->options.client, arena, kube_path(arena, &namespaces, TEXT(""), name));
    if (response.status == KUBE_NOT_FOUND)
        source_add_gap(source, arena_format(arena, "the namespace %.*s", TEXT_ARGUMENTS(name)),
                       "does not exist");
    for (size_t i = 0; !response.error && i < source->pass->set_count; i++)
        inventory_put_namespace(stores[i], response.body);
}

static void gather_inventories(audit_source *source)
{
    const source_pass *pass = source->pass;
    inventory_store **stores = ARENA_ARRAY(source->arena, inventory_store *, pass->set_count);
    for (size_t i = 0; i < pass->set_count; i++) {
        stores[i] = inventory_store_new(pass->sets[i]->inventory_paths);
        inventory_store_index(stores[i], pass->sets[i]);
        VECTOR_EACH(gap, &source->discovery->gaps)
            VECTOR_EACH(constraint, &pass->sets[i]->parts.constraints)
                if (needs_group(*constraint, gap->group))
                    set_gap(stores[i], *constraint, gap->error);
    }
    VECTOR_EACH(name, &source->options.namespaces)
        get_chosen_namespace(source, *name, stores);
    VECTOR_EACH(resource, &source->discovery->resources)
        list_inventory(source, resource, stores);
    for (size_t i = 0; i < pass->set_count; i++) {
        source->inventories[i] = inventory_snapshot(stores[i]);
        inventory_store_free(stores[i]);
    }
}

void source_fetch_namespace(audit_source *source, rego_arena *arena, review_subject *subject)
{
    kube_request request = {.path = kube_path(arena, &namespaces, TEXT(""), subject->namespace_name),
                            .patience_ms = -1};
    kube_response response = kube_call(source->options.client, arena, &request);
    subject->namespace_error = response.error;
    if (!response.error)
        subject->namespace_object = response.body;
}

/* The objects. A list gives one page at a time, but while one worker reviews a page another gets the next. */

typedef struct {
    kube_list list;
    pthread_mutex_t lock;
} shared_list;

typedef struct {
    audit_source *source;
    VECTOR(shared_list) lists;
    atomic_size_t next_list;
    struct list_worker {
        rego_arena page;
        rego_arena scratch;
    } * workers;
} listing;

typedef struct {
    kube_list *list;
    rego_arena *arena;
    rego_value items;
    bool found;
} page_turn;

static void fetch_page(void *context)
{
    page_turn *turn = context;
    turn->found = kube_list_next(turn->list, turn->arena, &turn->items);
}

static void drain_list(listing *all, size_t number, shared_list *shared)
{
    struct list_worker *worker = &all->workers[number];
    for (page_turn turn = {&shared->list, &worker->page, .found = true}; turn.found;
         arena_reset(&worker->page)) {
        pthread_mutex_lock(&shared->lock);
        budget_status status = budget_run((budget_limits){0}, fetch_page, &turn);
        pthread_mutex_unlock(&shared->lock);
        if (status != BUDGET_OK)
            budget_fail(status);
        for (size_t i = 0; turn.found && i < turn.items.length; i++, arena_reset(&worker->scratch))
            source_offer(all->source, number, &worker->scratch,
                         &(rego_document){.value = turn.items.items[i]});
    }
}

static void work_on_lists(void *context, size_t worker, size_t index)
{
    (void)index;
    listing *all = context;
    for (size_t next; (next = atomic_fetch_add(&all->next_list, 1)) < all->lists.count;)
        drain_list(all, worker, &all->lists.items[next]);
    VECTOR_EACH(shared, &all->lists)
        drain_list(all, worker, shared);
}

static void plan_lists(listing *all, const kube_resource *resource)
{
    const audit_source *source = all->source;
    const source_pass *pass = source->pass;
    rego_arena *arena = source->arena;
    rego_paths *keep = NULL;
    for (size_t i = 0; i < pass->set_count; i++)
        if (reach_resource(pass->sets[i], pass->point, resource))
            keep = reach_paths(arena, keep, pass->sets[i], text_of(resource->kind));
    if (!keep)
        return;
    shared_list shared = {start_list(source, resource, keep), PTHREAD_MUTEX_INITIALIZER};
    if (!source->options.namespaces.count)
        VECTOR_PUSH(arena, &all->lists, shared);
    VECTOR_EACH(name, &source->options.namespaces) {
        if (resource->namespaced)
            shared.list.selection.namespace = text_to_string(arena, *name);
        else if (is_namespaces(resource))
            shared.list.selection.field_selector =
                arena_format(arena, "metadata.name=%.*s", TEXT_ARGUMENTS(*name));
        else
            break;
        VECTOR_PUSH(arena, &all->lists, shared);
    }
}

void source_visit_cluster(audit_source *source)
{
    const source_pass *pass = source->pass;
    const kube_discovery *discovery = discover(source);
    if (discovery->error) {
        source_add_gap(source, kube_client_server(source->options.client), discovery->error);
        return;
    }
    VECTOR_EACH(gap, &discovery->gaps)
        for (size_t i = 0; i < pass->set_count; i++)
            if (reach_group(pass->sets[i], pass->point, text_of(gap->group)))
                add_discovery_gap(source, gap);
    gather_inventories(source);

    size_t count = source->worker_count;
    listing all = {.source = source, .workers = ARENA_ZEROED(source->arena, struct list_worker, count)};
    VECTOR_EACH(resource, &discovery->resources)
        plan_lists(&all, resource);
    budget_status status = parallel_for(count, count, work_on_lists, &all);
    for (size_t i = 0; i < count; i++) {
        arena_free(&all.workers[i].page);
        arena_free(&all.workers[i].scratch);
    }
    VECTOR_EACH(shared, &all.lists)
        finish_list(source, &shared->list);
    if (status != BUDGET_OK)
        budget_fail(status);
}
