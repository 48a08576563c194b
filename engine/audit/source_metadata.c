/* The part of a source that reads what objects say of their teams and owners. */
#include "engine/audit/source_private.h"
#include "engine/audit/targets.h"
#include "engine/object/owner.h"

typedef struct {
    const text_vector *kinds;
    const rego_paths *paths;
    metadata_visitor *visit;
    void *context;
    pthread_mutex_t lock;
} metadata_search;

static const rego_paths *select_kinds(void *context, rego_arena *arena, rego_value type)
{
    (void)arena;
    const metadata_search *search = context;
    return texts_include(search->kinds, value_text_at(type, "kind")) ? search->paths : NULL;
}

static const char *visit_document(void *context, size_t worker, rego_arena *scratch,
                                  const rego_document *document)
{
    (void)worker;
    (void)scratch;
    metadata_search *search = context;
    HOLD_LOCK(&search->lock);
    search->visit(search->context, document->value);
    return NULL;
}

static const char *read_files(const audit_source *source, metadata_search *search)
{
    rego_diagnostics *remarks = diagnostics_new(source->arena);
    if (corpus_visit(source->options.files, &(corpus_pass){select_kinds, visit_document, search}, remarks))
        return NULL;
    VECTOR_EACH(remark, &remarks->list)
        if (remark->severity == SEVERITY_ERROR)
            return arena_format(source->arena, "%s: %s", remark->location.file, remark->message);
    return NULL;
}

/* `home` is empty for all namespaces. */
static const char *list_resource(const audit_source *source, const metadata_search *search,
                                 const kube_resource *resource, rego_text home)
{
    kube_list list = source_start_list(source, resource, search->paths);
    list.selection.namespace = home.length ? text_to_string(source->arena, home) : NULL;
    rego_arena page = {0};
    for (rego_value items; kube_list_next(&list, &page, &items); arena_reset(&page))
        for (size_t i = 0; i < items.length; i++)
            search->visit(search->context, items.items[i]);
    arena_free(&page);
    const char *cause = list.error ? arena_format(source->arena, "%s cannot be listed: %s",
                                                  target_resource_name(source->arena, resource), list.error)
                                   : NULL;
    kube_list_free(&list);
    return cause;
}

/* The chosen namespaces may be all that the user can read. One that does not exist is a gap already. */
static const char *get_namespace(const audit_source *source, const metadata_search *search, rego_text name)
{
    rego_arena *arena = source->arena;
    kube_response response =
        kube_get(source->options.client, arena, kube_path(arena, &kube_namespaces, TEXT(""), name));
    if (!response.error)
        search->visit(search->context, response.body);
    return response.status == KUBE_NOT_FOUND ? NULL : response.error;
}

static const char *read_resource(const audit_source *source, const metadata_search *search,
                                 const kube_resource *resource)
{
    bool are_namespaces = type_is_namespace(target_type_of(resource));
    if (!source->options.namespaces.count || (!resource->namespaced && !are_namespaces))
        return list_resource(source, search, resource, TEXT(""));
    const char *first = NULL;
    VECTOR_EACH(name, &source->options.namespaces) {
        const char *cause = are_namespaces ? get_namespace(source, search, *name)
                                           : list_resource(source, search, resource, *name);
        first = first ? first : cause;
    }
    return first;
}

const char *source_read_metadata(audit_source *source, const text_vector *kinds, metadata_visitor *visit,
                                 void *context)
{
    static const char *const read[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                       "metadata.labels"};
    rego_paths *paths = owner_paths(source->arena, NULL);
    for (size_t i = 0; i < COUNT_OF(read); i++)
        paths = paths_add(source->arena, paths, read[i]);
    metadata_search search = {kinds, paths, visit, context, PTHREAD_MUTEX_INITIALIZER};
    if (source->options.files)
        return read_files(source, &search);
    assert(source->discovery); /* The objects have been visited. */
    const char *first = source->discovery->error;
    VECTOR_EACH(resource, &source->discovery->resources) {
        if (!resource->preferred || !(resource->verbs & KUBE_CAN_LIST) ||
            !texts_include(kinds, text_of(resource->kind)))
            continue;
        const char *cause = read_resource(source, &search, resource);
        first = first ? first : cause;
    }
    return first;
}
