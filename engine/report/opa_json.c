#include "engine/report/opa_json.h"

static void require(bool succeeded)
{
    if (!succeeded)
        budget_fail(BUDGET_MEMORY);
}

static void delete_document(void *document)
{
    cJSON_Delete(document);
}

cJSON *opa_json_start(rego_arena *arena, bool is_array)
{
    void **slot = arena_defer(arena, delete_document);
    *slot = is_array ? cJSON_CreateArray() : cJSON_CreateObject();
    require(*slot);
    return *slot;
}

static cJSON *attach(cJSON *parent, const char *name, cJSON *item)
{
    bool added = name ? cJSON_AddItemToObject(parent, name, item) : cJSON_AddItemToArray(parent, item);
    if (!added)
        cJSON_Delete(item);
    require(added);
    return item;
}

cJSON *opa_json_object(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateObject());
}

cJSON *opa_json_array(cJSON *parent, const char *name)
{
    return attach(parent, name, cJSON_CreateArray());
}

/* Encoded in the arena, since a value that shares its parts can be far larger written out than in memory. */
void opa_json_value(rego_arena *arena, cJSON *parent, const char *name, rego_value value)
{
    attach(parent, name, cJSON_CreateRaw(json_encode(arena, value).bytes));
}

void opa_json_string(cJSON *parent, const char *name, rego_text text)
{
    require(json_add_text(parent, name, text));
}

void opa_json_number(cJSON *parent, const char *name, double number)
{
    rego_buffer digits = {0};
    render_double(&digits, number);
    cJSON *item = cJSON_CreateRaw(buffer_string(&digits));
    buffer_free(&digits);
    attach(parent, name, item);
}

void opa_json_location(cJSON *parent, rego_location location)
{
    if (!location.line)
        return;
    cJSON *object = opa_json_object(parent, "location");
    opa_json_string(object, "file", text_of(location.file ? location.file : ""));
    opa_json_number(object, "row", location.line);
    opa_json_number(object, "col", location.column);
}

void opa_json_error(cJSON *error, const rego_diagnostic *diagnostic)
{
    rego_location location = diagnostic->location;
    rego_buffer message = {0};
    if (location.file && !location.line)
        buffer_format(&message, "%s: ", location.file);
    buffer_append_string(&message, diagnostic->message);
    bool added = json_add_text(error, "message", buffer_text(&message));
    buffer_free(&message);
    require(added);
    if (diagnostic->code)
        opa_json_string(error, "code", text_of(diagnostic->code));
    opa_json_location(error, location);
    if (location.excerpt.length) {
        cJSON *details = opa_json_object(error, "details");
        opa_json_string(details, "line", location.excerpt);
        opa_json_number(details, "idx", (double)location.excerpt_caret);
    }
}

void opa_json_write(rego_buffer *out, const cJSON *document)
{
    require(json_write_document(out, document, OPA_JSON_STYLE));
    buffer_append_byte(out, '\n');
}
