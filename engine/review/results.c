/* The tasks' violations and errors as the verdict's findings, in order. */
#include "engine/review/review_private.h"

static int compare_findings(const review_finding *left, const review_finding *right)
{
    int order = action_compare(left->stated_action, right->stated_action);
    if (!order)
        order = (left->left_out > 0) - (right->left_out > 0);
    if (!order)
        order = text_compare(left->message, right->message);
    if (!order)
        order = rule_compare(left->rule, right->rule);
    return order ? order : value_compare(left->details, right->details);
}

static void sort_findings(rego_arena *arena, review_finding records[], size_t count);
DEFINE_SORT(sort_findings, review_finding, compare_findings)

rego_text review_attribute(rego_arena *arena, const review_target *target, rego_text message)
{
    if (!target->implied_by)
        return message;
    rego_buffer text = {.arena = arena};
    buffer_format(&text, "[Implied by %s] ", target->implied_by->resource.name);
    buffer_append(&text, message);
    return buffer_text(&text);
}

static void add_finding(review_verdict *verdict, const review_task *task, review_finding finding)
{
    const review_outcome *outcome = &verdict->outcomes.items[task->outcome];
    finding.rule = outcome->rule;
    finding.outcome = outcome;
    finding.stands_for_error = task->violates_by_error;
    finding.actions =
        task->must_deny ? (task->actions & ~(unsigned)ACTION_WARN) | ACTION_DENY : task->actions;
    finding.stated_action = task->must_deny ? ACTION_DENY : task->stated_action;
    if (task->softened)
        finding.actions = finding.stated_action = task->softened;
    if (finding.excused || (finding.exemption && (finding.actions & ACTION_DENY))) {
        finding.actions = (finding.actions & ~(unsigned)ACTION_DENY) | ACTION_WARN;
        if (finding.stated_action == ACTION_DENY)
            finding.stated_action = ACTION_WARN;
    }
    assert(verdict->findings.count < verdict->findings.capacity);
    verdict->findings.items[verdict->findings.count++] = finding;
}

void review_report_findings(review_state *review)
{
    review_verdict *verdict = &review->verdict;
    size_t count = 0;
    VECTOR_EACH(task, &review->tasks)
        count += task->violations.count + (task->error != NULL);
    if (!count)
        return;
    VECTOR_RESERVE(review->arena, &verdict->findings, count);
    VECTOR_EACH(task, &review->tasks) {
        VECTOR_EACH(violation, &task->violations)
            add_finding(verdict, task, *violation);
        if (!task->error)
            continue;
        review_outcome *outcome = &verdict->outcomes.items[task->outcome];
        rego_text message = review_attribute(review->arena, outcome->target, text_of(task->error));
        add_finding(verdict, task, (review_finding){.message = message, .is_error = true});
        outcome->has_error = true;
        verdict->error_count++;
    }
    sort_findings(review->arena, verdict->findings.items, count);
}
