/* engine/report/drifts.h: a search for drift, for people and for programs. `out` must live in an arena. */
#ifndef ENGINE_REPORT_DRIFTS_H
#define ENGINE_REPORT_DRIFTS_H
#include "engine/audit/drift.h"

/* Only the policies that differ. */
void drifts_write_text(rego_buffer *out, const drift_report *report, bool colour);

/* Every policy, and the gaps. */
void drifts_write_json(rego_buffer *out, const drift_report *report);

/* One line of totals. */
void drifts_write_summary(rego_buffer *out, const drift_report *report);
#endif
