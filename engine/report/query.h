/* engine/report/query.h: the solutions of a query, in the formats of `opa eval`. */
#ifndef ENGINE_REPORT_QUERY_H
#define ENGINE_REPORT_QUERY_H
#include "rego/rego.h"

typedef enum { QUERY_JSON, QUERY_VALUES, QUERY_BINDINGS, QUERY_PRETTY, QUERY_RAW } query_format;

/* `rows` is what a query's entry evaluates to. `out` must live in an arena, which also gets scratch space. */
void query_write_rows(rego_buffer *out, query_format format, const ast_body *query, rego_value rows);

/* {"errors": [...]}, leaving out warnings and notes. */
void query_write_errors(rego_buffer *out, const rego_diagnostics *diagnostics);
#endif
