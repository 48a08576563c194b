#include "engine/dialects/kyverno/api_path_private.h"
#include "engine/kube/resource.h"
#include "engine/object/selector.h"
#include "rego/library/ascii.h"
#include "rego/library/url.h"

/* Parsing. */

static const char *parse_query(rego_arena *arena, rego_text query, api_path *path)
{
    while (query.length) {
        rego_text value = ascii_cut(&query, '&'), name = ascii_cut(&value, '=');
        const char *problem = url_unescape_query(arena, value, &value);
        if (problem)
            return problem;
        if (text_is(name, "labelSelector"))
            path->label_selector = value;
        else if (text_is(name, "fieldSelector"))
            path->field_selector = value;
        else if (!words_include(WORDS("limit", "resourceVersion", "resourceVersionMatch", "timeoutSeconds"),
                                name))
            return "its query may have only selectors, `limit` and a resource version";
    }
    return NULL;
}

static const char *check_segments(rego_text rest)
{
    if (!text_take_prefix(&rest, TEXT("/")))
        return "it must start with a slash";
    while (rest.length) {
        rego_text segment = ascii_cut(&rest, '/');
        if (words_include(WORDS("", ".", ".."), segment) || !ascii_all_word_or(segment, "._-:@~+"))
            return "a part of it is empty, or is no name";
    }
    return NULL;
}

const char *api_path_parse(rego_arena *arena, rego_text text, api_path *path)
{
    *path = (api_path){0};
    rego_text rest = ascii_cut(&text, '?');
    const char *problem = check_segments(rest);
    if (problem || (problem = parse_query(arena, text, path)))
        return problem;
    bool has_group = text_take_prefix(&rest, TEXT("/apis/"));
    if (!has_group && !text_take_prefix(&rest, TEXT("/api/")))
        return words_include(WORDS("/api", "/apis", "/version"), rest) ? NULL
                                                                       : "it must be under /api or /apis";
    rego_text whole = rest, group = has_group ? ascii_cut(&rest, '/') : TEXT(""),
              version = ascii_cut(&rest, '/');
    if (!rest.length)
        return NULL;
    path->api_version = text_slice(whole, 0, group.length + has_group + version.length);
    path->plural = ascii_cut(&rest, '/');
    path->name = ascii_cut(&rest, '/');
    if (text_is(path->plural, "namespaces") && rest.length && !text_is(rest, "status")) {
        path->namespace_name = path->name;
        path->plural = ascii_cut(&rest, '/');
        path->name = ascii_cut(&rest, '/');
    }
    path->subresource = rest;
    /* The others reach into Pods and Nodes, or never end. */
    return text_is(path->plural, "watch") || !words_include(WORDS("", "status", "scale"), rest)
               ? "of the subresources, only status and scale can be read"
               : NULL;
}

const known_kind *api_path_kind(const kind_vector *kinds, const api_path *path)
{
    rego_text group = kube_group_of(path->api_version);
    VECTOR_EACH(kind, kinds)
        if (text_equal(kind->plural, path->plural) && text_equal(kind->group, group))
            return kind;
    return NULL;
}

/* Selectors. */

static bool has_fields(rego_arena *arena, const label_selector *fields, rego_value object)
{
    VECTOR_EACH(term, &fields->terms) {
        rego_value value = value_at(object, text_to_string(arena, term->key));
        rego_text text = value.kind <= VALUE_NULL || value.kind == VALUE_STRING ? value_text(value)
                                                                                : json_encode(arena, value);
        if (texts_include(&term->values, text) != (term->test == SELECT_IN))
            return false;
    }
    return true;
}

/* Answering. */

typedef struct {
    rego_arena *arena;
    const api_path *path;
    const known_kind *kind; /* NULL for a custom one. */
    label_selector labels, fields;
    value_vector found;
} object_search;

static void search_part(object_search *search, rego_value part)
{
    const api_path *path = search->path;
    rego_value by_kind = value_get(part, value_string(path->api_version));
    for (size_t i = 0; i < value_count(by_kind); i++) {
        rego_text kind = value_text(value_key_at(by_kind, i));
        if (search->kind ? !text_equal(kind, search->kind->name) : !plural_may_be_of(path->plural, kind))
            continue;
        rego_value objects = value_item_at(by_kind, i), named = value_get(objects, value_string(path->name));
        if (path->name.length && value_is_defined(named))
            VECTOR_PUSH(search->arena, &search->found, named);
        for (size_t j = 0; !path->name.length && j < value_count(objects); j++) {
            budget_tick(4);
            rego_value object = value_item_at(objects, j);
            if (selector_selects(&search->labels, value_at(object, "metadata.labels")) &&
                has_fields(search->arena, &search->fields, object))
                VECTOR_PUSH(search->arena, &search->found, object);
        }
    }
}

const char *api_path_answer(rego_arena *arena, const kind_vector *kinds, const api_path *path,
                            rego_value inventory, rego_value *answer)
{
    if (!path->plural.length || text_is(path->subresource, "scale"))
        return "only an API server can answer that";
    object_search search = {.arena = arena, .path = path, .kind = api_path_kind(kinds, path)};
    if (!selector_parse(arena, path->label_selector, &search.labels) ||
        !selector_parse(arena, path->field_selector, &search.fields))
        return "its selector does not parse";
    rego_value namespaces = value_field(inventory, "namespace");
    search_part(&search, path->namespace_name.length
                             ? value_get(namespaces, value_string(path->namespace_name))
                             : value_field(inventory, "cluster"));
    for (size_t i = 0; !path->namespace_name.length && !path->name.length && i < value_count(namespaces); i++)
        search_part(&search, value_item_at(namespaces, i));
    if (path->name.length) {
        *answer = search.found.count ? search.found.items[0] : value_undefined();
        return NULL;
    }
    *answer = value_with(arena, value_undefined(), VALUE_TEXT("apiVersion"), value_string(path->api_version));
    *answer =
        value_with(arena, *answer, VALUE_TEXT("items"), value_array(search.found.items, search.found.count));
    return NULL;
}
