#include "engine/object/compose.h"

#include <math.h>

static void require(bool succeeded)
{
    if (!succeeded)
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
    compose_value(parent, name, value_string(text));
}

void compose_string(cJSON *parent, const char *name, const char *string)
{
    compose_text(parent, name, text_of(string));
}

void compose_integer(cJSON *parent, const char *name, int64_t integer)
{
    compose_value(parent, name, value_integer(integer));
}

void compose_count(cJSON *parent, const char *name, size_t count)
{
    compose_integer(parent, name, (int64_t)count);
}

void compose_encoded(cJSON *object, const char *name, const char *json)
{
    require(cJSON_AddRawToObject(object, name, json) != NULL);
}

void compose_real(cJSON *parent, const char *name, double real)
{
    require(cJSON_AddNumberToObject(parent, name, round(real * 100) / 100) != NULL);
}

void compose_boolean(cJSON *parent, const char *name, bool truth)
{
    compose_value(parent, name, value_boolean(truth));
}

void compose_value(cJSON *parent, const char *name, rego_value value)
{
    if (!value_is_defined(value))
        return;
    SCRATCH_ARENA(scratch);
    (void)attach(parent, name, cJSON_CreateRaw(json_encode(scratch, value).bytes));
}

void compose_strings(cJSON *parent, const char *name, const char *const *strings)
{
    cJSON *array = compose_array(parent, name);
    for (; *strings; strings++)
        compose_string(array, NULL, *strings);
}

void compose_now(cJSON *parent, const char *name, int fraction_digits)
{
    SCRATCH_ARENA(scratch);
    rego_buffer now = {.arena = scratch};
    rfc3339_write(&now, calendar_now(), fraction_digits);
    compose_text(parent, name, buffer_text(&now));
}

rego_text compose_to_text(rego_arena *arena, const cJSON *document)
{
    rego_buffer out = {.arena = arena};
    compose_write_json(&out, document, JSON_COMPACT);
    return buffer_text(&out);
}

rego_value compose_to_value(rego_arena *arena, const cJSON *document)
{
    rego_value value;
    if (!json_decode(arena, compose_to_text(arena, document), &value, NULL))
        budget_fail(BUDGET_DEPTH); /* It is our own JSON, so nothing else can be wrong with it. */
    return value;
}

void compose_write_json(rego_buffer *out, const cJSON *document, json_style style)
{
    style.is_shallow = true;
    SCRATCH_ARENA(scratch);
    void **slot = arena_defer(scratch, cJSON_free);
    const char *compact = *slot = cJSON_PrintUnformatted(document);
    require(compact != NULL);
    if (style.indent || style.escape_html)
        require(json_restyle(out, text_of(compact), &style));
    else
        buffer_append_string(out, compact);
}

void compose_write_yaml(rego_buffer *out, const cJSON *document, size_t ordered_depth, bool as_item)
{
    rego_buffer json = {.arena = out->arena};
    buffer_append_string(&json, as_item ? "[" : "");
    compose_write_json(&json, document, JSON_COMPACT);
    buffer_append_string(&json, as_item ? "]" : "");
    if (!yaml_write_json(out, buffer_text(&json), ordered_depth + as_item, YAML_AS_GATOR))
        budget_fail(BUDGET_DEPTH);
    buffer_free(&json);
}
