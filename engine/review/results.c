/* The last step of a review: violations and errors as results, in order. */
#include "engine/review/review_private.h"

int review_result_compare(const review_result *left, const review_result *right)
{
    int order = left->enforcement_action == right->enforcement_action
                    ? 0
                    : strcmp(left->enforcement_action, right->enforcement_action);
    if (!order)
        order = (left->left_out > 0) - (right->left_out > 0);
    if (!order)
        order = text_compare(left->message, right->message);
    if (!order)
        order = constraint_compare(left->constraint, right->constraint);
    return order ? order : value_compare(left->details, right->details);
}

/* A merge sort, since qsort() may call malloc and is not stable. `spare` has room for half the results. */
static void sort_results(review_result *results, size_t count, review_result *spare)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    sort_results(results, half, spare);
    sort_results(results + half, count - half, spare);
    if (review_result_compare(&results[half - 1], &results[half]) <= 0)
        return;
    memcpy(spare, results, half * sizeof *spare);
    for (size_t left = 0, right = half, next = 0; left < half; next++) {
        bool takes_right = right < count && review_result_compare(&results[right], &spare[left]) < 0;
        results[next] = takes_right ? results[right++] : spare[left++];
    }
}

rego_text review_attribute(rego_arena *arena, const review_target *target, rego_text message)
{
    if (!target->implied_by)
        return message;
    rego_buffer text = {.arena = arena};
    buffer_format(&text, "[Implied by %s] ", target->implied_by->resource.name);
    buffer_append(&text, message);
    return buffer_text(&text);
}

static review_result start_result(const review_task *task, const review_outcome *outcome)
{
    const policy_expansion *expansion = outcome->target->implied_by;
    return (review_result){.constraint = outcome->constraint,
                           .outcome = outcome,
                           .actions = task->actions,
                           .enforcement_action = expansion && expansion->action
                                                     ? action_name(expansion->action)
                                                     : outcome->constraint->enforcement_action};
}

static void excuse(review_result *result)
{
    result->excused = true;
    result->actions = (result->actions & ~(unsigned)ACTION_DENY) | ACTION_WARN;
    if (strcmp(result->enforcement_action, "deny") == 0)
        result->enforcement_action = "warn";
}

static void report_task(review_state *review, const review_task *task)
{
    review_verdict *verdict = &review->verdict;
    const review_outcome *outcome = &verdict->outcomes.items[task->outcome];
    review_result model = start_result(task, outcome);
    if (task->error) {
        model.is_error = true;
        model.message = review_attribute(review->arena, outcome->target, text_of(task->error));
        verdict->results.items[verdict->results.count++] = model;
        verdict->error_count++;
        return;
    }
    VECTOR_EACH(violation, &task->violations) {
        review_result *result = &verdict->results.items[verdict->results.count++];
        *result = model;
        result->message = violation->message;
        result->unmasked = violation->unmasked;
        result->details = violation->details;
        result->left_out = violation->left_out;
        if (violation->excused)
            excuse(result);
    }
}

void review_report(review_state *review)
{
    size_t count = 0;
    VECTOR_EACH(task, &review->tasks)
        count += task->error ? 1 : task->violations.count;
    if (!count)
        return;
    VECTOR_RESERVE(review->arena, &review->verdict.results, count);
    VECTOR_EACH(task, &review->tasks)
        if (task->error || task->violations.count)
            report_task(review, task);
    sort_results(review->verdict.results.items, count, ARENA_ARRAY(review->arena, review_result, count / 2));
}
