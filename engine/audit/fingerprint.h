/* engine/audit/fingerprint.h: what makes two violations the same one, from one run to the next.
 *
 * It is the rule, the workload, and the message without the names that a rollout changes. Saved reports and
 * code scanning's alerts hold fingerprints, so what goes into one must never change. */
#ifndef ENGINE_AUDIT_FINGERPRINT_H
#define ENGINE_AUDIT_FINGERPRINT_H
#include "engine/audit/findings.h"

enum { FINGERPRINT_DIGITS = 32 };

typedef struct {
    char digits[FINGERPRINT_DIGITS + 1];
} finding_fingerprint;

finding_fingerprint fingerprint_of_parts(rego_text rule_kind, rego_text rule_name, const report_object *object,
                                         rego_text message);

/* Of a finding in a report. */
static inline finding_fingerprint fingerprint_of(const review_finding *finding)
{
    return fingerprint_of_parts(text_of(finding->rule->kind), text_of(finding->rule->name), finding->object,
                                finding->message);
}
#endif
