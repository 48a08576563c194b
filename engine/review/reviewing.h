/* engine/review/reviewing.h: one review under way, shared by its steps. Private to engine/review. */
#ifndef ENGINE_REVIEW_REVIEWING_H
#define ENGINE_REVIEW_REVIEWING_H
#include "engine/review/review.h"

/* A constraint that matched a target. */
typedef struct {
    size_t outcome; /* Its index in the verdict. */
    rego_value review;
    rego_value violations; /* A set of [message, details]. */
    rego_value excused;    /* Likewise, those of the old object. */
    const char *error;
    bool needs_time; /* It ran out of its share of the deadline, and may have another turn. */
} review_task;

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    rego_arena *arena;
    const review_subject *subject;
    const review_options *options;
    rego_value data;
    rego_value namespace_object; /* The subject's Namespace, if it is known. */
    rego_shared_calls *shared_calls;
    VECTOR(review_task) tasks;
    review_verdict verdict;
} reviewing;

/* Adds an outcome for each constraint that may match each target, and a task for each that does. */
void reviewing_match(reviewing *review);

/* Decides a task that has no error yet, within the limits. Returns its outcome's kind. */
outcome_kind reviewing_evaluate(const reviewing *review, review_task *task, budget_limits limits);

/* The message, with "[Implied by NAME] " in front if the target is generated. */
rego_value review_attribute(rego_arena *arena, const review_target *target, rego_value message);

/* Turns the tasks' violations and errors into the verdict's results. */
void reviewing_report(reviewing *review);
#endif
