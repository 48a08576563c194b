#include "engine/kube/list.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_PAGE_SIZE = 500,
    PAGE_TIMEOUT_MS = 120000,
    RESTART_PATIENCE_MS = 120000,
    WATCH_GRACE_SECONDS = 5
};

static rego_text optional(const char *string)
{
    return text_of(string ? string : "");
}

static bool needs_only_metadata(const rego_paths *keep)
{
    if (!keep || keep->whole || keep->each)
        return false;
    VECTOR_EACH(field, &keep->fields)
        if (!text_is(field->name, "metadata") && !text_is(field->name, "kind") &&
            !text_is(field->name, "apiVersion"))
            return false;
    return true;
}

static rego_paths *object_paths(rego_arena *arena, const rego_paths *keep)
{
    static const char *const identity[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                           "metadata.resourceVersion"};
    rego_paths *paths = paths_merge(arena, NULL, keep);
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        paths = paths_add(arena, paths, identity[i]);
    return paths;
}

static const char *collection_path(rego_arena *arena, const kube_selection *selection)
{
    const char *path = kube_path(arena, &selection->resource, optional(selection->namespace), TEXT(""));
    path = kube_query(arena, path, "labelSelector", optional(selection->label_selector));
    return kube_query(arena, path, "fieldSelector", optional(selection->field_selector));
}

static const char *with_number(rego_arena *arena, const char *path, const char *name, int64_t number)
{
    return kube_query(arena, path, name, text_of(arena_format(arena, "%" PRId64, number)));
}

kube_request kube_page_request(rego_arena *arena, const kube_selection *selection, rego_text token)
{
    const char *path = kube_query(arena, collection_path(arena, selection), "continue", token);
    if (selection->page_size >= 0)
        path = with_number(arena, path, "limit",
                           selection->page_size ? selection->page_size : DEFAULT_PAGE_SIZE);
    kube_request request = {.path = path, .timeout_ms = PAGE_TIMEOUT_MS};
    if (needs_only_metadata(selection->keep))
        request.accept = KUBE_METADATA_AS("PartialObjectMetadataList");
    if (selection->keep) {
        rego_paths *page = paths_add(arena, NULL, "metadata");
        rego_paths *items = ARENA_NEW(arena, rego_paths);
        items->each = object_paths(arena, selection->keep);
        VECTOR_PUSH(arena, &page->fields, {TEXT("items"), items});
        request.keep = page;
    }
    return request;
}

kube_request kube_watch_request(rego_arena *arena, const kube_selection *selection,
                                rego_text resource_version, int64_t seconds)
{
    const char *path = kube_query(arena, collection_path(arena, selection), "watch", TEXT("true"));
    path = kube_query(arena, path, "allowWatchBookmarks", TEXT("true"));
    path = kube_query(arena, path, "resourceVersion", resource_version);
    kube_request request = {.path = with_number(arena, path, "timeoutSeconds", seconds),
                            .timeout_ms = (seconds + WATCH_GRACE_SECONDS) * 1000,
                            .may_be_silent = true};
    if (needs_only_metadata(selection->keep))
        request.accept = KUBE_METADATA_AS("PartialObjectMetadata");
    if (selection->keep) {
        rego_paths *event = paths_add(arena, NULL, "type");
        VECTOR_PUSH(arena, &event->fields, {TEXT("object"), object_paths(arena, selection->keep)});
        request.keep = event;
    }
    return request;
}

rego_value kube_with_type(rego_arena *arena, const kube_resource *resource, rego_value object)
{
    if (!resource->kind || (value_is_text(value_field(object, "kind"), resource->kind) &&
                            value_is_defined(value_field(object, "apiVersion"))))
        return object;
    rego_text kind = text_copy(arena, text_of(resource->kind));
    object = value_with(arena, object, VALUE_TEXT("kind"), value_string(kind));
    return value_with(arena, object, VALUE_TEXT("apiVersion"),
                      value_string(text_of(kube_api_version(arena, resource))));
}

void kube_require_list(kube_response *response)
{
    uint8_t items = value_field(response->body, "items").kind;
    if (response->error || items == VALUE_ARRAY || items == VALUE_NULL)
        return;
    response->status = KUBE_UNREACHABLE;
    response->error = "the server's answer is not a list";
}

static rego_text token_in(rego_value body)
{
    return value_text(value_field(value_field(body, "metadata"), "continue"));
}

static kube_response fetch_page(kube_list *list, rego_arena *arena, rego_text token)
{
    kube_request request = kube_page_request(arena, &list->selection, token);
    request.patience_ms = token.length ? RESTART_PATIENCE_MS : 0;
    kube_response response = kube_call(list->client, arena, &request);
    kube_require_list(&response);
    return response;
}

bool kube_list_next(kube_list *list, rego_arena *arena, rego_value *items)
{
    if (list->ended)
        return false;
    kube_response response = fetch_page(list, arena, optional(list->token));
    /* The refusal of an expired token holds one that goes on from the same key, in the present. */
    if (response.status == KUBE_GONE && token_in(response.body).length) {
        list->inconsistent = true;
        response = fetch_page(list, arena, token_in(response.body));
    }
    if (response.error) {
        list->error = heap_string(response.error);
        list->status = response.status;
        list->ended = true;
        return false;
    }
    rego_text token = token_in(response.body);
    free(list->token);
    list->token = heap_format("%.*s", TEXT_ARGUMENTS(token));
    list->ended = !token.length;

    rego_value listed = value_field(response.body, "items");
    rego_value *typed = ARENA_ARRAY(arena, rego_value, value_count(listed));
    for (size_t i = 0; i < value_count(listed); i++)
        typed[i] = kube_with_type(arena, &list->selection.resource, value_item_at(listed, i));
    *items = value_array(typed, value_count(listed));
    return true;
}

void kube_list_free(kube_list *list)
{
    free(list->error);
    free(list->token);
    list->error = list->token = NULL;
}
