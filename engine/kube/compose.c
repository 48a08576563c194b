#include "engine/kube/compose.h"

#include "rego/base/calendar.h"

static void require(bool allocated)
{
    if (!allocated)
        budget_fail(BUDGET_MEMORY);
}

static void release_document(void *document)
{
    cJSON_Delete(document);
}

cJSON *compose_document(rego_arena *arena)
{
    void **slot = arena_defer(arena, release_document);
    *slot = cJSON_CreateObject();
    require(*slot != NULL);
    return *slot;
}

cJSON *compose_manifest(rego_arena *arena, const char *api_version, const char *kind)
{
    cJSON *document = compose_document(arena);
    compose_string(document, "apiVersion", api_version);
    compose_string(document, "kind", kind);
    return document;
}

cJSON *compose_patch(rego_arena *arena, rego_text resource_version, cJSON **metadata)
{
    cJSON *document = compose_document(arena);
    cJSON *added = compose_object(document, "metadata");
    compose_text(added, "resourceVersion", resource_version);
    if (metadata)
        *metadata = added;
    return document;
}

static cJSON *attach(cJSON *parent, const char *name, cJSON *item)
{
    if (name ? cJSON_AddItemToObject(parent, name, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    budget_fail(BUDGET_MEMORY);
}

cJSON *compose_object(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateObject());
}

cJSON *compose_array(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateArray());
}

void compose_text(cJSON *parent, const char *name, rego_text text)
{
    require(json_add_text(parent, name, text));
}

void compose_string(cJSON *parent, const char *name, const char *string)
{
    compose_text(parent, name, text_of(string));
}

void compose_integer(cJSON *parent, const char *name, int64_t integer)
{
    compose_value(parent, name, value_integer(integer));
}

void compose_boolean(cJSON *parent, const char *name, bool truth)
{
    compose_value(parent, name, value_boolean(truth));
}

void compose_value(cJSON *parent, const char *name, rego_value value)
{
    if (value_is_defined(value))
        require(json_add_value(parent, name, value));
}

void compose_strings(cJSON *parent, const char *name, const char *const *strings)
{
    cJSON *array = compose_array(parent, name);
    for (; *strings; strings++)
        compose_string(array, NULL, *strings);
}

void compose_now(cJSON *parent, const char *name, int fraction_digits)
{
    rego_buffer now = {0};
    rfc3339_write(&now, calendar_now(), fraction_digits);
    bool added = json_add_text(parent, name, buffer_text(&now));
    buffer_free(&now);
    require(added);
}

rego_text compose_to_text(rego_arena *arena, const cJSON *document)
{
    rego_buffer out = {.arena = arena};
    require(json_write_document(&out, document, JSON_COMPACT));
    return buffer_text(&out);
}

rego_value compose_to_value(rego_arena *arena, const cJSON *document)
{
    rego_value value;
    if (!json_decode(arena, compose_to_text(arena, document), &value, NULL))
        budget_fail(BUDGET_DEPTH); /* It is our own JSON, so nothing else can be wrong with it. */
    return value;
}
