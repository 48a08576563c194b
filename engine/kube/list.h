/* engine/kube/list.h: reading a collection a page at a time, in memory bounded by the page.
 *
 *     kube_list list = {.client = client, .selection = {.resource = *resource}};
 *     for (rego_value items; kube_list_next(&list, &arena, &items); arena_reset(&arena))
 *         ...
 *     if (list.error)
 *         ...
 *     kube_list_free(&list); */
#ifndef ENGINE_KUBE_LIST_H
#define ENGINE_KUBE_LIST_H
#include "engine/kube/client.h"
#include "engine/kube/resource.h"

/* Which objects, and what of them. All but the resource may be left out. */
typedef struct {
    kube_resource resource;
    const char *namespace;
    const char *label_selector;
    const char *field_selector;

    /* NULL for everything. apiVersion, kind and metadata.{name,namespace,uid,resourceVersion} always come.
     * If it asks for nothing outside `metadata`, the server sends nothing else either. */
    const rego_paths *keep;
    int64_t page_size; /* 0 for 500; negative for one page. */
} kube_selection;

/* Borrows its selection. It belongs to one thread at a time. */
typedef struct {
    kube_client *client;
    kube_selection selection;

    char *error; /* Once the pages end: NULL if that was all of them. */
    long status; /* With an error: see kube_response. */
    /* A token expired, so later pages show a later moment. No object came twice, and none that existed
     * throughout was missed. */
    bool inconsistent;

    char *token;
    bool ended;
} kube_list;

/* Gives the next page, an array in `arena` whose objects each have their apiVersion and kind. Returns false
 * when there is none. Once it has begun, it outwaits an API server's restart for up to two minutes. */
MUST_USE bool kube_list_next(kube_list *list, rego_arena *arena, rego_value *items);
void kube_list_free(kube_list *list);

/* What lists and informers share. */

/* The request for the page at `token`, which is empty for the first. */
kube_request kube_page_request(rego_arena *arena, const kube_selection *selection, rego_text token);

/* The request for the changes since `resource_version`, which the server ends after `seconds`. Its `keep`
 * fits one event. */
kube_request kube_watch_request(rego_arena *arena, const kube_selection *selection,
                                rego_text resource_version, int64_t seconds);

/* The object with the resource's apiVersion and kind, which servers leave out of lists of built-in kinds.
 * It is left as it is if the resource has no kind. */
rego_value kube_with_type(rego_arena *arena, const kube_resource *resource, rego_value object);

/* Makes a successful response an error unless it holds a list. */
void kube_require_list(kube_response *response);
#endif
