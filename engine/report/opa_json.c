#include "engine/report/opa_json.h"

void opa_json_value(rego_arena *arena, cJSON *object, const char *name, rego_value value)
{
    compose_encoded(object, name, json_encode(arena, value).bytes);
}

void opa_json_real(rego_arena *arena, cJSON *object, const char *name, double real)
{
    rego_buffer digits = {.arena = arena};
    render_double(&digits, real);
    compose_encoded(object, name, buffer_string(&digits));
}

void opa_json_location(cJSON *object, rego_location location)
{
    if (!location.line)
        return;
    cJSON *place = compose_object(object, "location");
    compose_string(place, "file", location.file ? location.file : "");
    compose_value(place, "row", value_integer(location.line));
    compose_value(place, "col", value_integer(location.column));
}

void opa_json_error(rego_arena *arena, cJSON *error, const rego_diagnostic *diagnostic)
{
    rego_location location = diagnostic->location;
    bool has_only_file = location.file && !location.line;
    compose_string(error, "message",
                   has_only_file ? arena_format(arena, "%s: %s", location.file, diagnostic->message)
                                 : diagnostic->message);
    if (diagnostic->code)
        compose_string(error, "code", diagnostic->code);
    opa_json_location(error, location);
    if (location.excerpt.length) {
        cJSON *details = compose_object(error, "details");
        compose_value(details, "line", value_string(location.excerpt));
        compose_value(details, "idx", value_integer((int64_t)location.excerpt_caret));
    }
}

void opa_json_write(rego_buffer *out, const cJSON *document)
{
    compose_write_json(out, document, OPA_JSON_STYLE);
    buffer_append_byte(out, '\n');
}
