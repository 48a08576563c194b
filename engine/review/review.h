/* engine/review/review.h: the one review that admission, audit and the command line all call.
 *
 * It asks nothing of the network, and allocates only from the arena. Its only I/O is in Rego's builtins: one
 * may read a time zone's file, or make a costly library call in a child process. A verdict borrows from the
 * arena, the subject, the policy set, the inventory and the inquiry. The thread needs a stack of
 * REGO_STACK_BYTES. */
#ifndef ENGINE_REVIEW_REVIEW_H
#define ENGINE_REVIEW_REVIEW_H
#include "engine/inventory/inventory.h"
#include "engine/inventory/questions.h"
#include "engine/object/secret.h"
#include "engine/policy/set.h"
#include "engine/review/expand.h"
#include "engine/review/finding.h"
#include "engine/review/subject.h"

typedef enum {
    OUTCOME_NOT_MATCHED,
    OUTCOME_SKIPPED, /* It is in the rule's scope, but the rule does not apply: see `skip_reason`. */
    OUTCOME_PASSED,
    OUTCOME_VIOLATED, /* It may have an error as well. */
    OUTCOME_ERROR,
} outcome_kind;

/* A failure inside a rule that its language passes over. All of it lives as long as the rule. */
typedef struct {
    const char *function;    /* What failed. NULL if nothing did. */
    const char *consequence; /* Such as "that expression is undefined". */
    rego_location place;
} rule_lapse;

/* What one rule made of one target. */
typedef struct review_outcome {
    const policy_rule *rule;
    const review_target *target;
    uint32_t rule_index; /* In the set's `parts.rules`. */
    outcome_kind kind;
    match_result match;
    bool has_error;
    bool read_data;          /* The outcome may change with any part of the inventory that the rule reads. */
    bool used_index;         /* It may change with what the inventory's index finds: see `lookups`. */
    rule_lapse lapse;        /* The first builtin that failed, and so made an expression undefined. */
    const char *skip_reason; /* Also of MISS_IN_RULE. It lives as long as the rule. */
    rego_value input;        /* Only with an observer: what the rule's code saw, masked. */
    rego_value remarks;      /* Only if the options ask: see rule_remark(). */
    int64_t duration_ns;     /* Only with `timed`. */
} review_outcome;

/* Whether the rule applied to the target, and so counts as having matched it. */
static inline bool outcome_applies(const review_outcome *outcome)
{
    return outcome->kind >= OUTCOME_PASSED;
}

typedef struct {
    bool excluded;   /* By the Config, at the webhook or in audit. No rule applied. */
    bool is_waiting; /* Some rule is in error for want of an answer that the inquiry has noted. */

    /* By target, then in the set's order. Those that its index rules out have none, unless asked for. */
    VECTOR(review_outcome) outcomes;

    /* In Gatekeeper's order: by stated action and then message. Ties go by rule, then details. A count of
     * violations that were left out comes last of its action. */
    finding_vector findings;
    size_t error_count;

    const mutation_result *mutation; /* Of the subject, if it was mutated first; otherwise NULL. */
    mutation_failures failures;      /* Of mutators, on any target. No finding stands for one. */
} review_verdict;

/* Gets every event of the evaluation for `outcome`, whose kind is not yet known. With an observer, the arena
 * is not rewound, so events' values live as long as the verdict. */
typedef void review_observer(const review_outcome *outcome, const rego_event *event, void *context);

/* What a rule may spend on one object, unless the options say otherwise. */
#define REVIEW_DEFAULT_DURATION_NS ((int64_t)5000000000)
#define REVIEW_DEFAULT_MEMORY_BYTES ((size_t)256 << 20)
#define REVIEW_DEFAULT_RESULT_BYTES ((size_t)16 << 20)

/* An answer may lead to further questions, but only so many times. */
enum { REVIEW_MOST_FETCHES = 4 };

/* What a test says in place of an API server, for a language that has variables. */
typedef struct {
    rego_value variables; /* An object. Its `request` is all that is known of the request. */
    bool has_objects;     /* Otherwise nothing is looked up, since the variables stand in for that too. */
} given_context;

/* The hashes that rules have looked up in the inventory's index. */
typedef struct {
    rego_arena *arena; /* Not the review's own. */
    hash_vector hashes;
} lookup_notes;

typedef struct {
    enforcement_point point;
    unsigned extra_operations; /* See scope_has_operation(); only the webhook's point asks. */

    /* As `gator test` does: a missing `default` Namespace has no labels, and an object with no namespace is
     * in a Namespace with neither name nor labels. */
    bool invent_namespaces;

    /* For each rule; 0 is the default above. */
    int64_t duration_ns;
    size_t memory_bytes;
    size_t result_bytes; /* For its violations' messages, and as much again for their details. */

    /* For the whole review, on budget_now()'s clock; 0 for none. The rules that can deny are decided
     * first, and have all of that time. The others then have half of what is left. */
    int64_t deadline_ns;

    /* May be NULL. For each of the set's rules, how often it has run out of time lately. Each time cuts
     * its duration, so that a runaway cannot take all of that for each of many objects. Reviews add to it. */
    atomic_uint *overruns;
    const atomic_bool *abandoned; /* May be NULL. Once it is true the review ends, and its verdict is void. */

    /* May be NULL, and then nothing is asked. Its owner fetches what a waiting verdict lacks, and reviews the
     * subject again. */
    review_inquiry *inquiry;

    /* An unplaced manifest is in error if the namespace could decide whether it gets any action but these. */
    unsigned tolerated_actions;

    int64_t now; /* For exemptions, in seconds since 1970; 0 for the wall clock. */

    const given_context *given; /* May be NULL. */
    rego_arena *remarks; /* Where the outcomes' remarks go, which is not the review's own; NULL for none. */
    bool remarks_only_unaudited; /* The rules that an audit runs make none. */

    lookup_notes *lookups; /* May be NULL. */

    /* May be NULL. Flags for each of the set's rules: those with none of `wanted_flags` are left out. */
    const unsigned *rule_flags;
    unsigned wanted_flags;

    bool show_secrets;
    const policy_rule *only; /* If not NULL, the others are left out. */
    bool every_rule;         /* Gives outcomes even for the rules that the set's index rules out. */
    bool doubts_labels;      /* Likewise, but just for those that miss by the object's labels. */
    bool as_written;         /* Generates objects as gator does: see EXPAND_AS_WRITTEN. */
    bool mutates;            /* First mutates the subject, as is always done for a manifest. */
    bool warns_of_workloads; /* A request for a workload gets warnings for the Pods that it will make. */
    bool unexpanded;         /* Reviews only the object itself, as `gator verify` does a request. */
    bool timed;
    review_observer *observer; /* May be NULL. */
    void *observer_context;
} review_options;

/* `inventory` may be NULL. Whatever a policy does ends in an outcome. Only the review's own bookkeeping,
 * which grows with the number of rules, can fail the caller's budget. */
review_verdict engine_review(const policy_set *set, const review_inventory *inventory, rego_arena *arena,
                             const review_subject *subject, const review_options *options);

/* The same for a caller who can wait: the fetcher, which may be NULL, answers the rules' questions within the
 * deadline, and only those rules run again. The options have no inquiry. */
review_verdict engine_review_fetching(const policy_set *set, const review_inventory *inventory,
                                      rego_arena *arena, const review_subject *subject,
                                      const review_options *options, const review_fetcher *fetcher);
#endif
