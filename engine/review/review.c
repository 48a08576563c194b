#include "engine/review/review.h"

#include "engine/review/review_private.h"

static bool is_excluded(const policy_set *set, const review_subject *subject, enforcement_point point)
{
    if (!set->parts.config || (point != POINT_WEBHOOK && point != POINT_AUDIT))
        return false;
    return config_excludes(set->parts.config, point == POINT_WEBHOOK ? PROCESS_WEBHOOK : PROCESS_AUDIT,
                           type_is_namespace(subject->type) ? subject->name : subject->namespace_name);
}

/* Five seconds become ten milliseconds in three overruns. */
enum { OVERRUN_SHIFT = 3, MOST_OVERRUNS = 3 };

static void decide(review_state *review, review_task *task, budget_limits limits)
{
    const review_options *options = review->options;
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    if (UNLIKELY(options->abandoned && *options->abandoned))
        task->error = "the review was abandoned";
    if (UNLIKELY(task->error)) {
        outcome->kind = OUTCOME_ERROR;
        return;
    }
    atomic_uint *overruns = options->overruns ? &options->overruns[outcome->constraint_index] : NULL;
    if (overruns)
        limits.duration_ns >>= OVERRUN_SHIFT * size_min(*overruns, MOST_OVERRUNS);
    int64_t start = options->timed ? budget_now() : 0;
    outcome->kind = review_evaluate(review, task, limits);
    if (options->timed)
        outcome->duration_ns += budget_now() - start;
    if (overruns && task->needs_time && *overruns < MOST_OVERRUNS)
        ++*overruns;
}

/* A violation that the first turn found stands, even if the second does not get as far. */
static void decide_again(review_state *review, review_task *task, budget_limits limits)
{
    review_task before = *task;
    task->error = NULL;
    task->violations.count = 0;
    decide(review, task, limits);
    if (task->error && before.violations.count) {
        *task = before;
        review->verdict.outcomes.items[task->outcome].kind = OUTCOME_VIOLATED;
    }
}

/* One of `shares` equal parts of the time to the deadline, if that is less than the limit. */
static budget_limits share_time(budget_limits limits, size_t shares)
{
    if (limits.deadline_ns) {
        int64_t share = (limits.deadline_ns - budget_now()) / (int64_t)shares;
        if (share < limits.duration_ns)
            limits.duration_ns = share > 0 ? share : 1;
    }
    return limits;
}

static bool can_deny(const review_task *task)
{
    return task->actions & ACTION_DENY;
}

/* Nobody can tell a runaway from a slow rule beforehand. So everyone gets a short turn first, which decides
 * the quick ones whatever their order, and those that were cut short start again with what is left. */
static void decide_group(review_state *review, bool denying, size_t count, budget_limits whole)
{
    budget_limits first = share_time(whole, 2 * count);
    size_t waiting = 0;
    VECTOR_EACH(task, &review->tasks) {
        if (can_deny(task) != denying)
            continue;
        decide(review, task, first);
        waiting += task->needs_time;
    }
    for (review_task *task = review->tasks.items; waiting; task++) {
        if (!task->needs_time || can_deny(task) != denying)
            continue;
        budget_limits second = share_time(whole, waiting--);
        if (second.duration_ns > first.duration_ns)
            decide_again(review, task, second);
    }
}

/* The constraints that can deny go first, so that no other can take their time or memory. */
static void decide_all(review_state *review)
{
    const review_options *options = review->options;
    budget_limits whole = {
        .deadline_ns = options->deadline_ns,
        .duration_ns = options->duration_ns ? options->duration_ns : REVIEW_DEFAULT_DURATION_NS,
        .memory_bytes = options->memory_bytes ? options->memory_bytes : REVIEW_DEFAULT_MEMORY_BYTES,
    };
    if (review->denying_count)
        decide_group(review, true, review->denying_count, whole);
    if (review->denying_count == review->tasks.count)
        return;
    /* A late reply would be a verdict too, so the others stay well clear of the deadline. */
    if (whole.deadline_ns)
        whole.deadline_ns -= (whole.deadline_ns - budget_now()) / 2;
    budget_give_way();
    decide_group(review, false, review->tasks.count - review->denying_count, whole);
}

review_verdict engine_review(const policy_set *set, const review_inventory *inventory, rego_arena *arena,
                             const review_subject *subject, const review_options *options)
{
    if (is_excluded(set, subject, options->point))
        return (review_verdict){.excluded = true};
    review_state review = {.set = set,
                           .inventory = inventory,
                           .arena = arena,
                           .subject = subject,
                           .options = options,
                           .data = inventory_data(inventory),
                           .namespace_object = subject->namespace_object};
    if (subject->namespace_name.length && !value_is_defined(review.namespace_object))
        review.namespace_object = inventory_namespace(inventory, subject->namespace_name);
    review_select(&review);
    if (review.tasks.count) {
        review.shared_calls = rego_shared_calls_new(arena);
        decide_all(&review);
        review_report(&review);
    }
    return review.verdict;
}
