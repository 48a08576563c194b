/* engine/audit/relatives.h: what only other objects can say of those in a report: their top owners, and the
 * groups of their Namespaces. Only metadata is read, and only of the kinds that the findings lead to. */
#ifndef ENGINE_AUDIT_RELATIVES_H
#define ENGINE_AUDIT_RELATIVES_H
#include "engine/audit/source.h"

/* Sets the top owner from the object's own owner, which it borrows from. A Job that is named as a CronJob
 * names its Jobs stands for that CronJob. */
void relatives_guess_top(report_object *object);

/* "nightly" for "nightly-29000000". Empty unless the name ends in a dash and digits. */
rego_text relatives_without_number(rego_text name);

/* Follows each chain of owners as far as the source has it. Returns NULL, or why some could not be read. */
const char *relatives_find_tops(rego_arena *arena, audit_source *source, review_report *report);

/* Gives each object that has no group that of its Namespace. Returns the same. */
const char *relatives_find_groups(rego_arena *arena, audit_source *source, review_report *report);
#endif
