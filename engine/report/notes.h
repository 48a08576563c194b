/* engine/report/notes.h: what formats say of a finding beside its message: whether it is new, its group, its
 * exemption and its policy's help. Each is left out where it does not apply. */
#ifndef ENGINE_REPORT_NOTES_H
#define ENGINE_REPORT_NOTES_H
#include "engine/report/report.h"

/* "new" or "known"; NULL with no baseline, and for what is exempt or an error. */
const char *notes_novelty(const review_report *report, const review_finding *finding);

/* "team=shop", or "no team". The report must have a `group_label`. */
const char *notes_group(rego_arena *arena, const review_report *report, rego_text group);

/* "exempt by NAME (OWNER) until TIME", or what became of an exemption that has ended; NULL for neither. */
const char *notes_exemption(rego_arena *arena, const review_finding *finding);

/* All of them on one line, with control characters escaped. Empty if there are none. */
const char *notes_line(rego_arena *arena, const review_report *report, const review_finding *finding);

/* As the members `baseline`, `group`, `exemption`, `expiredExemption` and `help`. */
void notes_compose(cJSON *parent, const review_report *report, const review_finding *finding);

/* "Kind/name" of its rule. */
const char *notes_former_rule(rego_arena *arena, const former_violation *former);

/* For the formats that people read: hands over the violations and the exempt findings, without those that the
 * baseline has unless `every_row` is set. With groups, it does so for each in turn, under a heading. */
typedef void section_writer(report_output *out, const review_report *report, const finding_vector *findings);
void notes_write_sections(report_output *out, const review_report *report, section_writer *write);

/* A line for each fixed violation. Unless `every_row` is set, a long list is cut. */
void notes_write_fixed(report_output *out, const review_report *report);
#endif
