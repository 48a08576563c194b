/* engine/review/review.h: the one review that admission, audit and the command line all call.
 *
 * It asks nothing of the network, and allocates only from the arena. (A builtin may read a time zone's file,
 * or start a child process.) A verdict borrows from the arena, the subject, the policy set and the inventory.
 * The thread needs a stack of REGO_STACK_BYTES. */
#ifndef ENGINE_REVIEW_REVIEW_H
#define ENGINE_REVIEW_REVIEW_H
#include "engine/inventory/inventory.h"
#include "engine/object/secret.h"
#include "engine/policy/set.h"
#include "engine/review/expand.h"
#include "engine/review/subject.h"

typedef enum { OUTCOME_NOT_MATCHED, OUTCOME_PASSED, OUTCOME_VIOLATED, OUTCOME_ERROR } outcome_kind;

/* What one constraint made of one target. */
typedef struct {
    const policy_constraint *constraint;
    uint32_t constraint_index; /* In the set's `parts.constraints`. */
    const review_target *target;
    outcome_kind kind;
    match_result match;
    rego_value input;    /* Only with an observer: what the Rego saw, masked. */
    bool read_data;      /* The outcome may change with data.inventory. */
    int64_t duration_ns; /* Only with `timed`. */
} review_outcome;

/* The one member of details that are too large to return. */
#define REVIEW_LEFT_OUT_KEY "portcullis/left-out"
#define REVIEW_LEFT_OUT_VALUE "too large"

/* A violation, or an error. A Secret's values are masked in it, unless the options say otherwise. */
typedef struct {
    const policy_constraint *constraint;
    const review_outcome *outcome;
    bool is_error;
    rego_text message;  /* With any "[Implied by NAME] " in front. Of an error, its cause and place. */
    rego_value details; /* {} where the rule gave none; undefined for an error. */
    rego_text unmasked; /* A violation's message as the rule gave it: to be matched, and never shown. */

    /* If not 0, it stands for so many violations that were beyond `result_bytes`, as its message says. */
    size_t left_out;

    /* What follows here: the constraint's at this point, unless an expansion replaces them, or unless the
     * violation is `excused` because the old object had it too, which turns deny into warn. */
    unsigned actions;
    const char *enforcement_action; /* "deny", "dryrun", "warn" or "scoped". */
    bool excused;
} review_result;

typedef struct {
    bool excluded; /* By the Config, at the webhook or in audit. Nothing was evaluated. */

    /* By target, then in the set's order. Constraints for other kinds have none, unless asked for. */
    VECTOR(review_outcome) outcomes;
    VECTOR(review_result) results; /* In the order of review_result_compare(). */
    size_t error_count;
} review_verdict;

/* Gets every event of the evaluation for `outcome`, whose kind is not yet known. With an observer, the arena
 * is not rewound, so events' values live as long as the verdict. */
typedef void review_observer(const review_outcome *outcome, const rego_event *event, void *context);

/* What a constraint may spend on one object, unless the options say otherwise. */
#define REVIEW_DEFAULT_DURATION_NS ((int64_t)5000000000)
#define REVIEW_DEFAULT_MEMORY_BYTES ((size_t)256 << 20)
#define REVIEW_DEFAULT_RESULT_BYTES ((size_t)16 << 20)

typedef struct {
    enforcement_point point;
    unsigned extra_operations; /* See constraint_reviews_operation(); only the webhook's point asks. */

    /* As `gator test` does: a missing `default` Namespace has no labels, and an object with no namespace is
     * in a Namespace with neither name nor labels. */
    bool invent_namespaces;

    /* For each constraint; 0 is the default above. */
    int64_t duration_ns;
    size_t memory_bytes;
    size_t result_bytes; /* For its violations' messages, and as much again for their details. */

    /* For the whole review, on budget_now()'s clock; 0 for none. The constraints that can deny are decided
     * first, and have all of that time. The others then have half of what is left. */
    int64_t deadline_ns;

    /* May be NULL. For each of the set's constraints, how often it has run out of time lately. Each time cuts
     * its duration, so that a runaway cannot take all of that for each of many objects. Reviews add to it. */
    atomic_uint *overruns;
    const atomic_bool *abandoned; /* May be NULL. Once it is true the review ends, and its verdict is void. */

    bool show_secrets;
    const policy_constraint *only; /* If not NULL, the others are left out. */
    bool every_constraint;         /* Gives outcomes for constraints on other kinds too. */
    bool unexpanded;               /* Reviews only the object itself, as `gator verify` does a request. */
    bool timed;
    review_observer *observer; /* May be NULL. */
    void *observer_context;
} review_options;

/* `inventory` may be NULL. Whatever a policy does ends in an outcome. Only the review's own bookkeeping,
 * which grows with the number of constraints, can fail the caller's budget. */
review_verdict engine_review(const policy_set *set, const review_inventory *inventory, rego_arena *arena,
                             const review_subject *subject, const review_options *options);

typedef struct {
    rego_text name;  /* Empty if none is missing. */
    bool for_denial; /* A constraint that can deny needs it. */
} missing_namespace;

/* A Namespace that the review may need and the inventory lacks. A caller that can fetch it puts it in the
 * subject first; otherwise the constraints that need it are in error. */
missing_namespace review_missing_namespace(const policy_set *set, const review_inventory *inventory,
                                           const review_subject *subject);

/* Gatekeeper's order, by enforcement_action and then message; ties go by constraint, then details. A count of
 * violations that were left out comes last of its action. */
int review_result_compare(const review_result *left, const review_result *right);
#endif
