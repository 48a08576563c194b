/* engine/report/opa_json.h: composing JSON in the shapes that `opa eval` and `opa test` print.
 *
 * A document ends with its arena, and running out of memory fails the budget, so no call needs a check.
 * With a NULL `name` the parent is an array. */
#ifndef ENGINE_REPORT_OPA_JSON_H
#define ENGINE_REPORT_OPA_JSON_H
#include "rego/rego.h"

#define OPA_JSON_STYLE ((json_style){.indent = "  ", .escape_html = true})

cJSON *opa_json_start(rego_arena *arena, bool is_array);
cJSON *opa_json_object(cJSON *parent, const char *name);
cJSON *opa_json_array(cJSON *parent, const char *name);
void opa_json_value(rego_arena *arena, cJSON *parent, const char *name, rego_value value);
void opa_json_string(cJSON *parent, const char *name, rego_text text);
void opa_json_number(cJSON *parent, const char *name, double number);

/* Adds "location": {"file", "row", "col"}, if there is a line. */
void opa_json_location(cJSON *parent, rego_location location);

/* Fills `error` with "message", and with "code", "location" and "details" where they are known. */
void opa_json_error(cJSON *error, const rego_diagnostic *diagnostic);

/* Indented, and ending in a newline. */
void opa_json_write(rego_buffer *out, const cJSON *document);
#endif
