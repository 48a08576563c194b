/* engine/audit/twins.h: an object that two API groups serve, which today is only an Event. */
#ifndef ENGINE_AUDIT_TWINS_H
#define ENGINE_AUDIT_TWINS_H
#include "engine/report/report.h"

/* Its two forms have different fields, so both are reviewed. This drops each finding about the second that
 * the core group's form has too. The arena is for scratch space. */
void twins_merge(rego_arena *arena, review_report *report);
#endif
