/* engine/report/opa_json.h: the parts of JSON that `opa eval` and `opa test` both print. See compose.h. */
#ifndef ENGINE_REPORT_OPA_JSON_H
#define ENGINE_REPORT_OPA_JSON_H
#include "engine/object/compose.h"
#include "rego/runtime.h"

#define OPA_JSON_STYLE ((json_style){.indent = "  ", .escape_html = true})

/* As compose_value(), but encoded in the arena and so within the memory budget: a value that shares its parts
 * can be far larger written out than in memory. */
void opa_json_value(rego_arena *arena, cJSON *object, const char *name, rego_value value);

/* With all its digits. */
void opa_json_real(rego_arena *arena, cJSON *object, const char *name, double real);

/* Adds "location": {"file", "row", "col"}, if there is a line. */
void opa_json_location(cJSON *object, rego_location location);

/* Fills `error` with "message", and with "code", "location" and "details" where they are known. */
void opa_json_error(rego_arena *arena, cJSON *error, const rego_diagnostic *diagnostic);

/* Indented, and ending in a newline. */
void opa_json_write(rego_buffer *out, const cJSON *document);
#endif
