#include "engine/review/review.h"

#include "engine/review/reviewing.h"

static bool is_excluded(const policy_set *set, const review_subject *subject, enforcement_point point)
{
    if (!set->parts.config || (point != POINT_WEBHOOK && point != POINT_AUDIT))
        return false;
    return config_excludes(set->parts.config, point == POINT_WEBHOOK ? PROCESS_WEBHOOK : PROCESS_AUDIT,
                           type_is_namespace(subject->type) ? subject->name : subject->namespace_name);
}

/* The old object's violations of the constraint, as a set of [message, details]. It is reviewed as a plain
 * object, so a rule that needs a user or an old object in order to fire is never excused. */
static rego_value find_existing(const reviewing *review, const policy_constraint *constraint,
                                budget_limits limits)
{
    review_subject old = subject_of_object(review->arena, review->subject->old_object);
    old.namespace_name = review->subject->namespace_name;
    old.namespace_object = review->namespace_object;
    review_options options = {.point = review->options->point,
                              .invent_namespaces =
                                  review->options->invent_namespaces && old.namespace_name.length,
                              .duration_ns = limits.duration_ns,
                              .memory_bytes = limits.memory_bytes,
                              .deadline_ns = limits.deadline_ns,
                              .only = constraint};
    review_verdict verdict = engine_review(review->set, review->inventory, review->arena, &old, &options);
    value_vector rows = {0};
    VECTOR_EACH(result, &verdict.results) {
        if (result->is_error)
            continue;
        rego_value row[] = {value_string(result->message), result->details};
        VECTOR_PUSH(review->arena, &rows, value_array(arena_copy(review->arena, row, 2, sizeof *row), 2));
    }
    return value_set(review->arena, rows.items, rows.count);
}

static void decide(const reviewing *review, review_task *task, budget_limits limits)
{
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    if (UNLIKELY(task->error)) {
        outcome->kind = OUTCOME_ERROR;
        return;
    }
    int64_t start = review->options->timed ? budget_now() : 0;
    outcome->kind = reviewing_evaluate(review, task, limits);
    if (outcome->kind == OUTCOME_VIOLATED && outcome->constraint->allow_existing &&
        review->subject->operation == OPERATION_UPDATE && value_is_defined(review->subject->old_object))
        task->excused = find_existing(review, outcome->constraint, limits);
    if (review->options->timed)
        outcome->duration_ns += budget_now() - start;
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

/* Nobody can tell a runaway from a slow rule beforehand. So everyone gets a short turn first, which decides
 * the quick ones whatever their order, and those that were cut short start again with what is left. */
static void decide_all(reviewing *review)
{
    const review_options *options = review->options;
    budget_limits whole = {
        .deadline_ns = options->deadline_ns,
        .duration_ns = options->duration_ns ? options->duration_ns : REVIEW_DEFAULT_DURATION_NS,
        .memory_bytes = options->memory_bytes ? options->memory_bytes : REVIEW_DEFAULT_MEMORY_BYTES,
    };
    budget_limits first = share_time(whole, 2 * review->tasks.count);
    size_t waiting = 0;
    VECTOR_EACH(task, &review->tasks) {
        decide(review, task, first);
        waiting += task->needs_time;
    }
    for (review_task *task = review->tasks.items; waiting; task++) {
        if (!task->needs_time)
            continue;
        budget_limits second = share_time(whole, waiting--);
        if (second.duration_ns > first.duration_ns) {
            task->error = NULL;
            decide(review, task, second);
        }
    }
}

review_verdict engine_review(const policy_set *set, const review_inventory *inventory, rego_arena *arena,
                             const review_subject *subject, const review_options *options)
{
    if (is_excluded(set, subject, options->point))
        return (review_verdict){.excluded = true};
    reviewing review = {.set = set,
                        .inventory = inventory,
                        .arena = arena,
                        .subject = subject,
                        .options = options,
                        .data = inventory_data(inventory),
                        .namespace_object = subject->namespace_object};
    if (subject->namespace_name.length && !value_is_defined(review.namespace_object))
        review.namespace_object = inventory_namespace(inventory, subject->namespace_name);
    reviewing_match(&review);
    if (review.tasks.count) {
        review.shared_calls = rego_shared_calls_new(arena);
        decide_all(&review);
        reviewing_report(&review);
    }
    return review.verdict;
}
