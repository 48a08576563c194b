/* engine/author/lint/output.h: lint's findings, for people and for programs. The buffers need an arena. */
#ifndef ENGINE_AUTHOR_LINT_OUTPUT_H
#define ENGINE_AUTHOR_LINT_OUTPUT_H
#include "engine/author/lint.h"

void lint_write_text(rego_buffer *out, const lint_report *report, bool colour);

/* One line of counts. */
void lint_write_summary(rego_buffer *out, const lint_report *report);

/* `unread` says what could not be read, so that a report of part of the input does not pass for a whole one.
 */
void lint_write_json(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread);
void lint_write_sarif(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread);
#endif
