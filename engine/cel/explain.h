/* engine/cel/explain.h: why an expression gave what it did. */
#ifndef ENGINE_CEL_EXPLAIN_H
#define ENGINE_CEL_EXPLAIN_H
#include "engine/cel/cel.h"

/* Writes a few lines: the parts that decided, each with its value, and under each the parts that decided it.
 * Secrets are masked. It evaluates those parts again, so the run's `spent` means nothing afterwards. The
 * program must not be a folded one, and the buffer must have an arena. */
void cel_explain(rego_buffer *out, cel_run *run, const cel_expression *expression, size_t indentation);

typedef struct {
    rego_span span;
    rego_text absent_field; /* Of a path, the first field that was not there. May be empty. */
} cel_decider;

/* The innermost part that settled an expression, on the same terms as cel_explain(). It does not go into a
 * variable whose source is NULL. */
cel_decider cel_find_decider(cel_run *run, const cel_expression *expression, const rego_source *source,
                             const rego_source *const *variable_sources);

/* The text on one line, cut short if it is long. */
void cel_write_excerpt(rego_buffer *out, rego_text text);
#endif
