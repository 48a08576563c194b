/* engine/review/finding.h: a violation or an error, wherever it is kept: in a verdict, a ledger or a
 * report. */
#ifndef ENGINE_REVIEW_FINDING_H
#define ENGINE_REVIEW_FINDING_H
#include "engine/policy/exemption.h"

/* The one member of details that are too large to return. */
#define REVIEW_LEFT_OUT_KEY "portcullis/left-out"
#define REVIEW_LEFT_OUT_VALUE "too large"

/* It borrows all that it points to. A Secret's values are masked in it, unless the review was told not to. */
typedef struct {
    const policy_rule *rule;
    rego_text message; /* With any "[Implied by NAME] " in front. Of an error, its cause and place. */
    /* {} where the rule gave none, null where they were not kept; undefined for an error. */
    rego_value details;

    /* If not 0, it stands for so many violations that were too much to return, as its message says. */
    size_t left_out;

    /* The rule's actions at this enforcement point. An expansion may replace them, and a violation that is
     * `excused` (the old object had it too) has warn in place of deny. */
    unsigned actions;
    policy_action stated_action;
    bool excused;
    bool is_error;
    bool stands_for_error; /* It is a violation, but see rule_blame_error(). */

    /* NULL, or the exemption that covers this violation, which then has warn in place of deny too. Like the
     * rule it lives as long as the set. An error is never exempt. */
    const policy_exemption *exemption;
    const policy_exemption *expired_exemption; /* If it has none: NULL, or one that would have covered it. */

    /* Only in a verdict. */
    const struct review_outcome *outcome;
    rego_text unmasked; /* A violation's message as the rule gave it: to be matched, and never shown. */

    /* Only in a report. The evidence may be NULL. */
    const struct report_object *object;
    const struct report_evidence *evidence;
} review_finding;

typedef VECTOR(review_finding) finding_vector;

/* A copy that can outlive its verdict, once it has been given a message of its own. It has no details. */
static inline review_finding finding_detach(review_finding finding)
{
    finding.outcome = NULL;
    finding.unmasked = TEXT("");
    finding.details = finding.is_error ? value_undefined() : value_null();
    return finding;
}
#endif
