/* webhook/controller/audit/export_lines.h: the lines of an exported run, in Gatekeeper's format. Each is JSON
 * and a newline, and lives in `arena`. `id` is the run's. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_EXPORT_LINES_H
#define WEBHOOK_CONTROLLER_AUDIT_EXPORT_LINES_H
#include "engine/engine.h"

rego_text export_first_line(rego_arena *arena, rego_text id);
rego_text export_violation_line(rego_arena *arena, rego_text id, const review_subject *subject,
                                const review_finding *violation);
rego_text export_last_line(rego_arena *arena, rego_text id);
#endif
