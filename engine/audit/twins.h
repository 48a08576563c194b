/* engine/audit/twins.h: an object that two API groups serve, which today is only an Event. */
#ifndef ENGINE_AUDIT_TWINS_H
#define ENGINE_AUDIT_TWINS_H
#include "engine/audit/findings.h"

/* The apiVersion of the other form of an object of this type. Empty if it has only one. */
rego_text twins_other_version(group_version_kind type);

/* Its two forms have different fields, so both are reviewed. This drops each finding about the second that
 * the core group's form has too. The arena is for scratch space. */
void twins_merge(rego_arena *arena, review_report *report);
#endif
