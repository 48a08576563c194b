#include "engine/report/compose.h"

#include "rego/rego.h"

#include <math.h>

static void require(bool succeeded)
{
    if (!succeeded)
        budget_fail(BUDGET_MEMORY);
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
