#include "engine/review/call.h"

#include "engine/review/review_private.h"

enum { CAUSE_BYTES = 512 };

typedef struct {
    rule_call call;
    review_state *review;
    review_task *task;
    review_outcome *outcome;
    arena_mark start;
    value_vector rows; /* Of [message, details, ordinal]. */
    rego_value row_set;

    /* The cause is copied here because the call's part of the arena ends before the error is worded. */
    bool has_failed;
    rule_error error;
    char cause[CAUSE_BYTES + 1];
} rule_turn;

/* What a language may do. */

void rule_violate_apart(rule_call *call, rego_value message, rego_value details, size_t ordinal)
{
    assert(message.kind == VALUE_STRING);
    rego_value row[] = {message, value_is_defined(details) ? details : value_empty(VALUE_OBJECT),
                        value_integer((int64_t)ordinal)};
    VECTOR_PUSH(call->arena, &((rule_turn *)call)->rows,
                value_array(arena_copy(call->arena, row, COUNT_OF(row), sizeof *row), COUNT_OF(row)));
}

void rule_violate(rule_call *call, rego_value message, rego_value details)
{
    rule_violate_apart(call, message, details, 0);
}

void rule_deny(rule_call *call)
{
    ((rule_turn *)call)->task->must_deny = true;
}

void rule_blame_error(rule_call *call)
{
    ((rule_turn *)call)->task->violates_by_error = true;
}

void rule_soften(rule_call *call, policy_action action)
{
    ((rule_turn *)call)->task->softened = action;
}

void rule_remark(rule_call *call, rego_value remarks)
{
    const rule_turn *turn = (rule_turn *)call;
    turn->outcome->remarks = value_copy(turn->review->options->remarks, secrets_mask(call->secrets, remarks));
}

void rule_miss(rule_call *call, const char *why)
{
    ((rule_turn *)call)->outcome->skip_reason = why;
}

void rule_note_lapse(rule_call *call, rule_lapse lapse)
{
    ((rule_turn *)call)->outcome->lapse = lapse;
}

void rule_fail(rule_call *call, rule_error error)
{
    rule_turn *turn = (rule_turn *)call;
    turn->task->needs_time |= error.overspent == BUDGET_TIME;
    turn->task->needs_memory |= error.overspent == BUDGET_MEMORY;
    if (turn->has_failed)
        return;
    rego_text cause = utf8_truncate(text_of(error.cause), CAUSE_BYTES);
    memcpy(turn->cause, cause.bytes, cause.length);
    turn->cause[cause.length] = '\0';
    turn->error = error;
    turn->has_failed = true;
}

static budget_limits halved(budget_limits limits)
{
    limits.duration_ns = limits.duration_ns / 2 + 1;
    limits.memory_bytes = limits.memory_bytes / 2 + 1;
    return limits;
}

void rule_finish(rule_call *call, void (*work)(void *context), void *context)
{
    budget_status status = budget_run(halved(call->limits), work, context);
    if (status != BUDGET_OK)
        rule_fail(
            call,
            (rule_error){.code = EVAL_CANCEL_ERROR, .cause = budget_describe(status), .overspent = status});
}

static bool require_whole_inventory(rule_call *call)
{
    rego_text gap = inventory_gap(call->inventory, call->rule);
    if (gap.length)
        rule_fail(call, (rule_error){.cause = arena_format(call->arena, "data.inventory is incomplete: %.*s",
                                                           TEXT_ARGUMENTS(gap))});
    return !gap.length;
}

bool rule_read_inventory(rule_call *call)
{
    ((rule_turn *)call)->outcome->read_data = true;
    return require_whole_inventory(call);
}

bool rule_look_up(const void *context, uint64_t join, rego_value hashes, size_t limit, rego_arena *arena,
                  value_vector *paths)
{
    const rule_turn *turn = context;
    turn->outcome->used_index = true;
    lookup_notes *notes = turn->review->options->lookups;
    for (size_t i = 0; notes && i < hashes.length; i++)
        VECTOR_PUSH(notes->arena, &notes->hashes, (uint64_t)hashes.items[i].integer);
    return inventory_find(turn->call.inventory, join, hashes, limit, arena, paths);
}

bool rule_end_lookups(rule_call *call)
{
    return !((rule_turn *)call)->outcome->used_index || require_whole_inventory(call);
}

/* NULL if there is no answer, and then the task waits for one if there is anybody to ask. */
static const review_answer *ask(review_state *review, review_task *task, review_question question)
{
    if (!inquiry_takes(review->inquiry, question.kind))
        return NULL;
    if (question.kind == ASK_PROVIDER)
        question.provider = policy_set_provider(review->set, question.provider_name);
    const review_answer *answer = inquiry_ask(review->inquiry, question);
    if (!answer)
        task->is_waiting = review->verdict.is_waiting = true;
    return answer;
}

review_answer rule_ask(rule_call *call, review_question question)
{
    rule_turn *turn = (rule_turn *)call;
    const review_answer *answer = ask(turn->review, turn->task, question);
    return answer ? *answer : (review_answer){.error = "there is no answer"};
}

int64_t rule_now(const rule_call *call)
{
    int64_t stated = ((const rule_turn *)call)->review->options->now;
    return stated ? stated : calendar_now().seconds;
}

bool rule_can_ask(const rule_call *call, question_kind kind)
{
    return inquiry_takes(((const rule_turn *)call)->review->inquiry, kind);
}

const char *review_miss_namespace(review_state *review, review_task *task, const policy_rule *rule)
{
    rego_text name = review->subject->namespace_name;
    const review_answer *answer = ask(review, task, (review_question){.kind = ASK_NAMESPACE, .key = name});
    assert(!answer || answer->error);
    return arena_format(review->arena, "the %s needs the Namespace \"%.*s\", which cannot be found%s%s",
                        rule->owner->kind->noun, TEXT_ARGUMENTS(name), answer ? ": " : "",
                        answer ? answer->error : "");
}

bool rule_namespace(rule_call *call, rego_value *found)
{
    rule_turn *turn = (rule_turn *)call;
    review_state *review = turn->review;
    *found = review->namespace_object;
    /* In a cluster the Namespace exists, so a rule that is not shown it would pass for the wrong reason. With
     * what gator reviews as it is, a rule must work without it. */
    bool exists = inquiry_takes(review->inquiry, ASK_NAMESPACE) || subject_is_manifest(review->subject) ||
                  (point_is_admission(review->options->point) && !review->options->invent_namespaces);
    if (value_is_defined(*found) || !review->subject->namespace_name.length || !exists)
        return true;
    rule_fail(call, (rule_error){.cause = review_miss_namespace(review, turn->task, call->rule)});
    return false;
}

void rule_show_input(rule_call *call, rego_value input)
{
    ((rule_turn *)call)->outcome->input = secrets_mask(call->secrets, input);
}

void rule_observe(rule_call *call, const rego_event *event)
{
    const rule_turn *turn = (rule_turn *)call;
    const review_options *options = turn->review->options;
    options->observer(turn->outcome, event, options->observer_context);
}

/* What the review does around it. */

/* NULL if the rule cannot read any, so that nothing need be tracked. */
static rego_secrets *track_secrets(const review_state *review, const review_task *task,
                                   const policy_rule *rule)
{
    bool may_look_one_up =
        rule->reads.api_paths || (rule->reads.inventory && inventory_may_hold_secrets(review->inventory));
    if (LIKELY(!task->watched && !may_look_one_up) || review->options->show_secrets)
        return NULL;
    rego_secrets *secrets = ARENA_NEW(review->arena, rego_secrets);
    *secrets =
        (rego_secrets){.arena = review->arena, .watched = task->watched ? *task->watched : value_undefined()};
    return secrets;
}

static void make_row_set(void *context)
{
    rule_turn *turn = context;
    turn->row_set = value_set(turn->call.arena, turn->rows.items, turn->rows.count);
}

/* Returns whether the turn left violations in `row_set`. If not, its garbage is gone. */
static bool take_turn(rule_turn *turn, review_state *review, review_task *task, const budget_limits *limits)
{
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    const policy_rule *rule = outcome->rule;
    const rule_language *language = rule->language;
    assert(!task->error && !rule->broken);
    void **shared = &review->shared[task->language];
    if (UNLIKELY(!*shared) && language->share)
        *shared = language->share(review->arena);

    turn->review = review;
    turn->task = task;
    turn->outcome = outcome;
    turn->start = arena_save(review->arena);
    turn->rows = (value_vector){0};
    turn->row_set = value_undefined();
    turn->has_failed = false;
    turn->call =
        (rule_call){.rule = rule,
                    .arena = review->arena,
                    .request = task->request,
                    .secrets = track_secrets(review, task, rule),
                    .plural = outcome->target->implied_by ? TEXT("") : review->subject->plural,
                    .inventory = review->inventory,
                    .data = review->data,
                    .shared = *shared,
                    .given = review->options->given,
                    .is_observed = review->options->observer != NULL,
                    .wants_remarks = review->options->remarks && !(review->options->remarks_only_unaudited &&
                                                                   rule->actions[POINT_AUDIT])};
    memcpy(&turn->call.limits, limits, sizeof *limits); /* In the pieces in which it will be read. */
    language->decide(rule->code, &turn->call);

    if (UNLIKELY(task->is_waiting))
        rule_fail(&turn->call, (rule_error){.cause = "a question that it asked has no answer"});
    else if (turn->rows.count)
        rule_finish(&turn->call, make_row_set, turn);
    bool has_violations = value_is_defined(turn->row_set);
    if (!has_violations && !turn->call.is_observed)
        arena_rewind(review->arena, turn->start);
    return has_violations;
}

static const char *describe_failure(const rule_turn *turn)
{
    const rule_error *error = &turn->error;
    rego_buffer text = {.arena = turn->call.arena};
    if (error->place.file)
        buffer_format(&text, "%s:%u: ", error->place.file, error->place.line);
    if (error->code)
        buffer_format(&text, "%s: ", error->code);
    buffer_append_string(&text, turn->cause);
    return buffer_string(&text);
}

rego_value review_find_rows(review_state *review, review_task *task, budget_limits limits)
{
    rule_turn turn;
    (void)take_turn(&turn, review, task, &limits);
    return turn.row_set;
}

outcome_kind review_call(review_state *review, review_task *task, const budget_limits *limits)
{
    rule_turn turn;
    bool has_violations = take_turn(&turn, review, task, limits);
    if (has_violations) {
        found_violations found = {turn.row_set, review_excuse(review, task, *limits), turn.call.secrets};
        task->needs_time |= review_keep(review, task, found, turn.start, halved(*limits)) == BUDGET_TIME;
        if (task->needs_memory)
            rule_fail(&turn.call, (rule_error){.cause = "cannot tell whether the old object had these "
                                                        "violations too: the memory budget is spent"});
    }
    if (UNLIKELY(turn.has_failed))
        task->error = describe_failure(&turn);
    if (has_violations)
        return OUTCOME_VIOLATED;
    if (LIKELY(turn.has_failed || !turn.outcome->skip_reason))
        return turn.has_failed ? OUTCOME_ERROR : OUTCOME_PASSED;
    turn.outcome->match = MISS_IN_RULE;
    return OUTCOME_NOT_MATCHED;
}
