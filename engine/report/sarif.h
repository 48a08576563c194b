/* engine/report/sarif.h: a SARIF 2.1.0 log, written a result at a time so that none is held whole.
 *
 * Call sarif_begin(), sarif_add() for each result, and sarif_end(). The buffer may be emptied between
 * calls. */
#ifndef ENGINE_REPORT_SARIF_H
#define ENGINE_REPORT_SARIF_H
#include "engine/audit/findings.h"
#include "rego/runtime.h"

typedef struct {
    const char *id;
    rego_text description; /* May be empty. */
    rego_severity level;
    rego_text help; /* A URL; may be empty. */
} sarif_rule;

typedef struct {
    const char *rule_id;
    rego_severity level;
    rego_text message;
    rego_location location; /* Its file may be NULL. */
    const char *resource;   /* What it is about, such as "Pod shop/web". May be NULL. */
    rego_value properties;  /* An object, or undefined. */

    /* Each may be NULL. */
    const char *fingerprint;
    const char *baseline_state; /* "new" or "unchanged". */
    const char *suppression;    /* Why it is accepted. */

    /* Code scanning knows an alert by the text at its line. This says that the line is not the object's own,
     * so that the fingerprint must do. */
    bool is_placed_roughly;
} sarif_result;

typedef struct {
    rego_buffer *out;
    size_t count;

    /* Either may be set before sarif_end(). */
    const char *warning;
    const calendar_instant *start;
} sarif_log;

sarif_log sarif_begin(rego_buffer *out, const sarif_rule *rules, size_t rule_count);
void sarif_add(sarif_log *log, const sarif_result *result);

/* With any gaps, the log says that the run failed. `gaps` may be NULL. */
void sarif_end(sarif_log *log, const gap_vector *gaps);
#endif
