/* engine/audit/saved_report.h: reading back the JSON that `audit` and `test` write, in any release. */
#ifndef ENGINE_AUDIT_SAVED_REPORT_H
#define ENGINE_AUDIT_SAVED_REPORT_H
#include "engine/audit/findings.h"

typedef struct {
    former_violation violation;
    rego_text fingerprint; /* Empty in gator's format, and in reports that are older than fingerprints. */
} saved_violation;

typedef struct {
    /* In gator's format, a violation names its policy's resource and not its rule, and its object is as it
     * was written. */
    bool is_gators;
    rego_text time; /* These three may be empty. */
    rego_text origin;
    rego_text group_label;
    VECTOR(saved_violation) violations; /* Neither the exempt ones nor the errors. */
} saved_report;

/* All of it lives in the arena. False, with the reason, if the file is no such report. */
MUST_USE bool saved_report_read(rego_arena *arena, const char *path, saved_report *report,
                                rego_diagnostics *diagnostics);
#endif
