/* engine/author/omissions.h: the ways in which a test can pass without having checked what its author meant.
 */
#ifndef ENGINE_AUTHOR_OMISSIONS_H
#define ENGINE_AUTHOR_OMISSIONS_H
#include "engine/report/report.h"

/* Adds the policies' lint errors, and a warning if constraints on Pods skipped workloads. The report must
 * hold all of its objects. */
void omissions_find(rego_arena *arena, const review_report *report, rego_diagnostics *diagnostics);

/* Whether some constraint that acts at the report's enforcement point matched nothing. */
bool omissions_include_idle_constraint(const review_report *report);
#endif
