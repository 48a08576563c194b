/* engine/review/review_private.h: one review under way, shared by its steps:
 *
 *   select.c   which rules concern which targets
 *   review.c   whose turn it is, with how much time, and when to fetch
 *   call.c     one rule's turn, as its language sees it
 *   excuse.c   which violations the old object had too
 *   keep.c     bounding and masking what a rule found
 *   exempt.c   which violations an exemption covers
 *   results.c  the verdict's findings, in order
 *   unplaced.c whether a manifest's verdict depends on the namespace that it does not name */
#ifndef ENGINE_REVIEW_REVIEW_PRIVATE_H
#define ENGINE_REVIEW_REVIEW_PRIVATE_H
#include "engine/review/review.h"

/* A rule that matched a target. */
typedef struct {
    size_t outcome; /* Its index in the verdict. */
    rego_value request;
    /* If not NULL, `request` holds a Secret, with these values: see rego_secrets. */
    const rego_value *watched;
    unsigned actions;
    language_id language; /* The first, for a rule that is broken and has none. */
    policy_action stated_action;
    policy_action softened; /* 0, or see rule_soften(). */
    bool must_deny;         /* See rule_deny(). */
    bool violates_by_error; /* See rule_blame_error(). */
    bool needs_time;        /* It ran out of its share of the deadline, and may have another turn. */
    bool needs_memory;      /* It ran out, if only in reviewing the old object. */
    bool is_waiting;        /* It asked a question that has no answer yet. */
    finding_vector violations;
    const char *error;
} review_task;

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    rego_arena *arena;
    const review_subject *subject;
    /* The subject as it was given, if it is to be mutated; otherwise NULL. */
    const review_subject *unmutated;
    namespace_supposition supposition;
    const review_options *options;
    review_inquiry *inquiry; /* May be NULL. */
    bool fetches;            /* The inquiry is its own. */
    int64_t deadline_ns;
    rego_value data;
    rego_value namespace_object; /* The subject's Namespace, if it is known. */
    void *shared[LANGUAGE_COUNT];
    VECTOR(review_task) tasks;
    size_t denying_count;         /* Of the tasks. */
    bool ignores_namespace_scope; /* Whatever a scope asks of the namespace counts as met. */
    bool is_excluded;             /* By the Config, so only native rules are left. */
    bool changes_more;            /* It is known to be no UPDATE that only winds its object down. */
    review_verdict verdict;
} review_state;

/* Mutates the subject if that is due. Then adds an outcome for each rule that may match each target, and a
 * task for each that does. */
void review_select(review_state *review);

/* The error of a task that needs the subject's Namespace, which is not known. It asks for that, if it can. */
const char *review_miss_namespace(review_state *review, review_task *task, const policy_rule *rule);

/* Decides a task that has no error yet, within the limits. Returns its outcome's kind. */
outcome_kind review_call(review_state *review, review_task *task, const budget_limits *limits);

/* Only its violations, as a set of [message, details, ordinal] among its garbage. Undefined if there are
 * none. */
rego_value review_find_rows(review_state *review, review_task *task, budget_limits limits);

/* Likewise those of the old object, if they excuse the same ones in a task that found some. */
rego_value review_excuse(review_state *review, review_task *task, budget_limits limits);

/* A rule's raw results, which lie among its evaluation's garbage. */
typedef struct {
    rego_value rows;       /* A set of [message, details, ordinal]. */
    rego_value existing;   /* Likewise for the old object, if those are excused; otherwise undefined. */
    rego_secrets *secrets; /* NULL if it cannot have read any. */
} found_violations;

/* Gives the task as many of them as a rule may return, masked, and then may rewind the arena to
 * `garbage`. If even that overspends, the task gets only their number: a violation never becomes an error. */
budget_status review_keep(const review_state *review, review_task *task, found_violations found,
                          arena_mark garbage, budget_limits limits);

/* Gives the tasks' violations their exemptions. Returns whether it has noted a question for the Namespace. */
bool review_exempt(review_state *review);

/* The message, with "[Implied by NAME] " in front if the target is generated. */
rego_text review_attribute(rego_arena *arena, const review_target *target, rego_text message);

/* Selects and decides, and leaves the findings in the verdict. */
void review_run(review_state *review);

/* The rule's actions on the subject. */
unsigned review_actions(const review_state *review, const policy_rule *rule);

/* The Config's process for this review, or PROCESS_COUNT if its exclusions do not apply. */
config_process review_process(const review_subject *subject, enforcement_point point);

/* For a review of an unplaced manifest that has run: adds the errors. */
void review_doubt_namespace(review_state *review);

/* Turns the tasks' violations and errors into the verdict's results. */
void review_report_findings(review_state *review);
#endif
