#include "engine/report/compose.h"

#include "rego/value/yaml.h"

#include <math.h>

static void require(bool succeeded)
{
    if (!succeeded)
        budget_fail(BUDGET_MEMORY);
}

static void delete_document(void *document)
{
    cJSON_Delete(document);
}

cJSON *compose_root(rego_arena *arena)
{
    void **slot = arena_defer(arena, delete_document);
    *slot = cJSON_CreateObject();
    require(*slot != NULL);
    return *slot;
}

static cJSON *attach(cJSON *parent, const char *name, cJSON *item)
{
    bool attached = name ? cJSON_AddItemToObject(parent, name, item) : cJSON_AddItemToArray(parent, item);
    if (!attached)
        cJSON_Delete(item);
    require(attached);
    return item;
}

cJSON *compose_object(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateObject());
}

cJSON *compose_array(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateArray());
}

void compose_value(cJSON *parent, const char *name, rego_value value)
{
    require(json_add_value(parent, name, value));
}

void compose_string(cJSON *parent, const char *name, const char *string)
{
    require(json_add_text(parent, name, text_of(string)));
}

void compose_real(cJSON *parent, const char *name, double real)
{
    attach(parent, name, cJSON_CreateNumber(round(real * 100) / 100));
}

void compose_write_json(rego_buffer *out, const cJSON *document, json_style style)
{
    require(json_write_document(out, document, style));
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
