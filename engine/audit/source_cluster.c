/* The part of a source that reads a cluster's policies and objects. */
#include "engine/audit/source_private.h"
#include "engine/audit/targets.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/kube/list.h"
#include "rego/runtime.h"

#include <stdlib.h>

static const kube_discovery *discover(audit_source *source)
{
    if (!source->discovery) {
        kube_discovery *discovery = ARENA_NEW(source->arena, kube_discovery);
        *discovery = kube_discover(source->options.client, source->arena);
        source->discovery = discovery;
    }
    return source->discovery;
}

kube_list source_start_list(const audit_source *source, const kube_resource *resource, const rego_paths *keep)
{
    return (kube_list){
        .client = source->options.client,
        .selection = {.resource = *resource, .keep = keep, .page_size = source->options.page_size}};
}

const char *source_finish_list(audit_source *source, kube_list *list)
{
    const char *name = target_resource_name(source->arena, &list->selection.resource);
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

static void list_policies(audit_source *source, const kube_resource *resource, rego_arena *arena,
                          document_vector *documents)
{
    kube_list list = source_start_list(source, resource, NULL);
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++) {
            const resource_kind *kind = kinds_of_resource(resource);
            rego_text name = kind->is_namespaced ? resource_key(arena, kind, items.items[i])
                                                 : object_metadata(items.items[i], "name");
            const char *title = arena_format(source->arena, "%s/%.*s", resource->kind, TEXT_ARGUMENTS(name));
            if (!vap_is_internal(items.items[i]))
                VECTOR_PUSH(arena, documents, {.value = items.items[i], .file = title});
        }
    if (list.status == KUBE_FORBIDDEN && kind_may_be_withheld(kinds_of_resource(resource))) {
        diagnostics_add(&source->warnings, SEVERITY_WARNING, NULL, (rego_location){0},
                        "%s are left out, since they cannot be listed: %s", resource->name, list.error);
        kube_list_free(&list);
    } else {
        source_finish_list(source, &list);
    }
}

/* Kyverno's resources. */

typedef struct {
    kyverno_use use;
    const char *unread; /* Why the registration cannot be read, or NULL. */
    size_t left_out_count;
} kyverno_choice;

static bool serves_kyverno(const kube_discovery *discovery)
{
    VECTOR_EACH(gap, &discovery->gaps)
        if (text_ends_with(text_of(gap->group), TEXT(KYVERNO_GROUP)))
            return true;
    VECTOR_EACH(resource, &discovery->resources)
        if (text_ends_with(text_of(resource->group), TEXT(KYVERNO_GROUP)))
            return true;
    return false;
}

static kyverno_choice choose_kyverno(const audit_source *source)
{
    kyverno_choice choice = {.use = source->options.kyverno};
    bool is_settled =
        choice.use.is_enabled ? choice.use.exception_namespace != NULL : source->options.leaves_out_kyverno;
    if (!is_settled && serves_kyverno(source->discovery))
        choice.unread = kyverno_use_find(&choice.use, source->arena, source->options.client);
    return choice;
}

/* What is not to count need not be readable. */
static size_t count_stored(const audit_source *source, const kube_resource *resource)
{
    SCRATCH_ARENA(arena);
    kube_list list = source_start_list(source, resource, paths_add(arena, NULL, "metadata.name"));
    size_t count = 0;
    for (rego_value items; kube_list_next(&list, arena, &items);)
        count += items.length;
    kube_list_free(&list);
    return count;
}

static void list_kyvernos(audit_source *source, const kube_resource *resource, kyverno_choice *choice,
                          rego_arena *arena, document_vector *documents)
{
    bool is_exception = !kinds_of_resource(resource)->gives_verdicts;
    if (!choice->use.is_enabled || (is_exception && !choice->use.exception_namespace)) {
        choice->left_out_count += count_stored(source, resource);
        return;
    }
    document_vector listed = {0};
    list_policies(source, resource, arena, &listed);
    VECTOR_EACH(document, &listed)
        if (!is_exception || kyverno_use_has_exception(&choice->use, document->value))
            VECTOR_PUSH(arena, documents, *document);
        else
            choice->left_out_count++;
}

static void note_left_out(audit_source *source, const kyverno_choice *choice)
{
    const char *home = choice->use.exception_namespace, *why;
    if (choice->use.is_enabled)
        why = home ? arena_format(source->arena, "exceptions count only in the namespace %s", home)
                   : "exceptions count only with --exception-namespace";
    else if (source->options.leaves_out_kyverno)
        why = "the new policies have none; give --enable-kyverno if they are to go";
    else
        why = choice->unread
                  ? "the webhook's registration cannot be read; give --enable-kyverno to count them"
                  : "the webhook does not enforce them; give --enable-kyverno to count them";
    if (choice->left_out_count)
        diagnostics_add(&source->warnings, SEVERITY_NOTE, NULL, (rego_location){0},
                        "left out %zu of the cluster's Kyverno resources: %s", choice->left_out_count, why);
}

/* The set. */

static int rank_config(const rego_document *document)
{
    return config_rank_namespace(object_metadata(document->value, "namespace"));
}

/* Only the Config in the engine's own namespace counts. Which that is can only be guessed from here, and a
 * stray one must not hide namespaces in silence. */
static void keep_one_config(audit_source *source, document_vector *documents)
{
    rego_document chosen = {0};
    size_t count = 0;
    VECTOR_EACH(document, documents) {
        if (kinds_find(document->value) != &config_kind)
            documents->items[count++] = *document;
        else if (text_is(object_metadata(document->value, "name"), "config") &&
                 (!chosen.file || rank_config(document) > rank_config(&chosen)))
            chosen = *document;
    }
    if (chosen.file)
        documents->items[count++] = chosen;
    documents->count = count;
    if (chosen.file && !rank_config(&chosen))
        diagnostics_add(&source->warnings, SEVERITY_NOTE, NULL, (rego_location){0},
                        "using the Config in the namespace %.*s",
                        TEXT_ARGUMENTS(object_metadata(chosen.value, "namespace")));
}

static bool list_all_policies(audit_source *source, bool with_native, rego_arena *pages,
                              document_vector *documents, rego_diagnostics *diagnostics)
{
    const kube_discovery *discovery = discover(source);
    if (discovery->error) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "cannot read the policies of %s: %s", kube_client_server(source->options.client),
                        discovery->error);
        return false;
    }
    kyverno_choice kyverno = choose_kyverno(source);
    VECTOR_EACH(gap, &discovery->gaps)
        if (kinds_are_loaded_from(text_of(gap->group), kyverno.use.is_enabled))
            VECTOR_PUSH(source->arena, &source->gaps, target_discovery_gap(source->arena, gap));
    VECTOR_EACH(resource, &discovery->resources) {
        const resource_kind *kind = kinds_of_resource(resource);
        if (kind && kind->is_kyvernos)
            list_kyvernos(source, resource, &kyverno, pages, documents);
        else if (kind && (with_native || !kind->is_native))
            list_policies(source, resource, pages, documents);
    }
    note_left_out(source, &kyverno);
    keep_one_config(source, documents);
    return true;
}

policy_base *source_cluster_base(audit_source *source, rego_diagnostics *diagnostics)
{
    policy_base *base = ARENA_NEW(source->arena, policy_base);
    *base = (policy_base){.config_is_chosen = true, .errors = diagnostics_new(source->arena)};
    rego_arena *pages = ARENA_NEW(source->arena, rego_arena);
    arena_adopt(source->arena, pages);
    return list_all_policies(source, true, pages, &base->documents, diagnostics) ? base : NULL;
}

const policy_set *source_cluster_policies(audit_source *source, const policy_load_options *options,
                                          bool with_native, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(pages);
    document_vector documents = {0};
    if (!list_all_policies(source, with_native, pages, &documents, diagnostics))
        return NULL;
    policy_load_options loading = *options;
    loading.partial = true;
    loading.config_is_chosen = true;
    void **slot = policy_set_slot(source->arena);
    const policy_set *set = policy_load(documents.items, documents.count, &loading, &source->warnings);
    *slot = (void *)set;
    source->synced = set->parts.synced;
    source_take_errors(source, &source->warnings);
    return set;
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

static void offer_page(audit_source *source, size_t number, struct list_worker *worker, rego_value page,
                       const char *plural)
{
    for (size_t i = 0; i < page.length; i++, arena_reset(&worker->scratch)) {
        source_object object = {&(rego_document){.value = page.items[i]},
                                subject_of_object(&worker->scratch, page.items[i]),
                                .scratch = &worker->scratch, .worker = number};
        object.subject.plural = text_of(plural);
        source_offer(source, object);
    }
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
        if (turn.found)
            offer_page(all->source, number, worker, turn.items, shared->list.selection.resource.name);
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
        if (targets_include_resource(pass->sets[i], pass->point, resource))
            keep = target_paths(arena, keep, pass->sets[i], text_of(resource->kind));
    if (!keep)
        return;
    shared_list shared = {source_start_list(source, resource, keep), PTHREAD_MUTEX_INITIALIZER};
    if (!source->options.namespaces.count)
        VECTOR_PUSH(arena, &all->lists, shared);
    VECTOR_EACH(name, &source->options.namespaces) {
        if (resource->namespaced)
            shared.list.selection.namespace = text_to_string(arena, *name);
        else if (type_is_namespace(target_type_of(resource)))
            shared.list.selection.field_selector =
                arena_format(arena, "metadata.name=%.*s", TEXT_ARGUMENTS(*name));
        else
            break;
        VECTOR_PUSH(arena, &all->lists, shared);
    }
}

bool source_prepare_cluster(audit_source *source)
{
    const source_pass *pass = source->pass;
    const kube_discovery *discovery = discover(source);
    if (discovery->error) {
        source_add_gap(source, kube_client_server(source->options.client), discovery->error);
        return false;
    }
    VECTOR_EACH(gap, &discovery->gaps)
        for (size_t i = 0; i < pass->set_count; i++)
            if (targets_include_group(pass->sets[i], pass->point, text_of(gap->group)))
                VECTOR_PUSH(source->arena, &source->gaps, target_discovery_gap(source->arena, gap));
    source_gather_inventories(source);
    return true;
}

void source_visit_cluster(audit_source *source)
{
    if (!source_prepare_cluster(source))
        return;
    const kube_discovery *discovery = discover(source);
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
        source_finish_list(source, &shared->list);
    if (status != BUDGET_OK)
        budget_fail(status);
}
