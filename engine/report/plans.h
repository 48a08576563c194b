/* engine/report/plans.h: a plan, for a terminal, a pull request and a program. `out` must live in an arena.
 */
#ifndef ENGINE_REPORT_PLANS_H
#define ENGINE_REPORT_PLANS_H
#include "engine/audit/plan.h"

void plans_write_text(rego_buffer *out, const policy_plan *plan, bool colour);
void plans_write_markdown(rego_buffer *out, const policy_plan *plan);
void plans_write_json(rego_buffer *out, const policy_plan *plan);

/* One line of totals. */
void plans_write_summary(rego_buffer *out, const policy_plan *plan);
#endif
