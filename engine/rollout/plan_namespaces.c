#include "engine/kube/list.h"
#include "engine/kube/object.h"
#include "engine/rollout/plan_private.h"

#include <pthread.h>

typedef struct {
    const source_options *where;
    rego_table found;
    pthread_mutex_t lock;
    rego_value visited;
} census;

static void take_namespace(census *state, rego_value object)
{
    rego_arena *arena = state->found.arena;
    rego_text name = object_metadata(object, "name");
    if (state->where->namespaces.count && !texts_include(&state->where->namespaces, name))
        return;
    rego_value labels = value_copy(arena, value_at(object, "metadata.labels"));
    *table_slot(&state->found, name) = arena_copy(arena, &labels, 1, sizeof labels);
}

static const rego_paths *select_namespaces(void *context, rego_arena *arena, rego_value type)
{
    (void)context;
    (void)arena;
    return type_is_namespace(object_type(type)) ? &paths_everything : NULL;
}

static void take_visited(void *context)
{
    census *state = context;
    take_namespace(state, state->visited);
}

static const char *visit_namespace(void *context, size_t worker, rego_arena *scratch,
                                   const rego_document *document)
{
    (void)worker;
    (void)scratch;
    census *state = context;
    pthread_mutex_lock(&state->lock);
    state->visited = document->value;
    /* A failure must not keep the lock. */
    budget_status status = budget_run((budget_limits){0}, take_visited, state);
    pthread_mutex_unlock(&state->lock);
    if (status != BUDGET_OK)
        budget_fail(status);
    return NULL;
}

static void list_namespaces(census *state, audit_source *source)
{
    rego_arena *arena = state->found.arena;
    kube_list list = {
        .client = state->where->client,
        .selection = {.resource = kube_namespaces, .keep = paths_add(arena, NULL, "metadata.labels")}};

    /* Whoever names namespaces may be unable to list the others. If one cannot be read, the source says
     * so. */
    VECTOR_EACH(name, &state->where->namespaces) {
        kube_response response =
            kube_get(list.client, arena, kube_path(arena, &list.selection.resource, TEXT(""), *name));
        if (!response.error)
            take_namespace(state, response.body);
    }
    if (state->where->namespaces.count)
        return;
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++)
            take_namespace(state, items.items[i]);
    if (list.error)
        source_add_gap(source, "namespaces", arena_format(arena, "cannot be listed: %s", list.error));
    kube_list_free(&list);
}

rego_table plan_read_namespaces(rego_arena *arena, audit_source *source, const source_options *where)
{
    census state = {where, {.arena = arena}, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (where->files) {
        rego_diagnostics repeated = {0}; /* The visit of the objects meets the same errors. */
        bool complete =
            corpus_visit(where->files, &(corpus_pass){select_namespaces, visit_namespace, &state}, &repeated);
        if (!complete)
            source_take_errors(source, &repeated);
        diagnostics_free(&repeated);
    } else {
        list_namespaces(&state, source);
    }
    return state.found;
}

bool plan_namespace_is_exempt(const rego_table *namespaces, rego_text name)
{
    const rego_value *labels = table_get(namespaces, name);
    return text_is(name, "portcullis-system") ||
           (labels && value_is_defined(value_field(*labels, IGNORE_LABEL)));
}
