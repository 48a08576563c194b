/* engine/audit/baseline.h: telling what is new since an earlier report, and what was fixed.
 *
 * A violation that is gone was fixed only if this run would have found it. So a scan tells the baseline what
 * it looks at, and memory follows the baseline, not the objects. */
#ifndef ENGINE_AUDIT_BASELINE_H
#define ENGINE_AUDIT_BASELINE_H
#include "engine/audit/findings.h"

typedef struct report_baseline report_baseline;

/* It ends with the arena, and borrows the path. NULL, with the reason, if the file is no report. */
report_baseline *baseline_read(rego_arena *arena, const char *path, rego_diagnostics *diagnostics);

/* For each object that is reviewed, on any thread. If the first returns true, the baseline has violations in
 * the object's workload, and is to be told of each rule that matched it. */
bool baseline_note_object(report_baseline *baseline, rego_arena *scratch, const report_object *object);
void baseline_note_outcome(report_baseline *baseline, rego_arena *scratch, const report_object *object,
                           const policy_rule *rule, bool was_decided);

/* Marks the violations that the baseline has, and sets the report's `changes`. Call it once the report has its
 * origin, its gaps and its top owners. */
void baseline_compare(report_baseline *baseline, review_report *report);
#endif
