/* The second step of a review: running one constraint's Rego, and reading `violation`. */
#include "engine/review/review_private.h"
#include "rego/rego.h"

enum { SHOWN_BYTES = 200, SHOWN_WEIGHT_LIMIT = 8 << 20, ERROR_BYTES = 512 };

typedef struct {
    const review_state *review;
    review_task *task;
    review_outcome *outcome;
    arena_mark start;
    rego_secrets *secrets;
    rego_value found; /* The value of `violation`, and then a set of [message, details]. */
    const char *refusal;
} harvest;

static void observe(const rego_event *event, void *context)
{
    const harvest *state = context;
    const review_options *options = state->review->options;
    options->observer(state->outcome, event, options->observer_context);
}

static void refuse(harvest *state, const char *problem, rego_value value)
{
    rego_arena *arena = state->review->arena;
    rego_text whole = value_weigh(value, SHOWN_WEIGHT_LIMIT) > SHOWN_WEIGHT_LIMIT
                          ? TEXT("a value too large to show")
                          : render_to_text(arena, secrets_mask(state->secrets, value));
    rego_text shown = utf8_truncate(whole, SHOWN_BYTES);
    state->refusal = arena_format(arena, "%s: %.*s%s", problem, TEXT_ARGUMENTS(shown),
                                  shown.length < whole.length ? "..." : "");
}

static rego_value make_row(rego_arena *arena, rego_value element)
{
    rego_value *row = ARENA_ARRAY(arena, rego_value, 2);
    row[0] = value_field(element, "msg");
    row[1] = value_field(element, "details");
    if (!value_is_defined(row[1]))
        row[1] = value_empty(VALUE_OBJECT);
    return value_array(row, 2);
}

/* Gatekeeper reads `violation[x]`, so an object's keys count too: Rego v1 makes one of `violation[x] if`. */
static void read_violations(void *context)
{
    harvest *state = context;
    rego_arena *arena = state->review->arena;
    rego_value found = state->found;
    if (found.kind != VALUE_SET && found.kind != VALUE_OBJECT) {
        refuse(state, "`violation` must be a set, but it is", found);
        return;
    }
    rego_value *rows = ARENA_ARRAY(arena, rego_value, found.length);
    size_t count = 0;
    rego_value speechless = value_undefined();
    for (size_t i = 0; i < found.length; i++) {
        budget_tick(8);
        if (found.kind == VALUE_OBJECT && value_is_false(found.members[i].value))
            continue;
        rego_value element = value_key_at(found, i);
        rego_value message = value_field(element, "msg");
        if (message.kind == VALUE_STRING) {
            rows[count++] = make_row(arena, element);
        } else if (value_is_defined(message)) {
            refuse(state, "a violation's `msg` must be a string", element);
            return;
        } else {
            speechless = element;
        }
    }
    /* Beside a proper violation it changes no verdict, but alone it must not read as a pass. */
    if (!count && value_is_defined(speechless))
        refuse(state, "a violation must be an object with a `msg`", speechless);
    else
        state->found = value_set(arena, rows, count);
}

static void discard(const harvest *state)
{
    if (!state->review->options->observer)
        arena_rewind(state->review->arena, state->start);
}

/* The error may lie in the part of the arena that is about to end. */
static outcome_kind fail(const harvest *state, const char *error)
{
    char copy[ERROR_BYTES];
    rego_text kept = utf8_truncate(text_of(error), sizeof copy);
    memcpy(copy, kept.bytes, kept.length);
    discard(state);
    state->task->error = text_to_string(state->review->arena, (rego_text){copy, kept.length});
    return OUTCOME_ERROR;
}

static outcome_kind fail_evaluation(const harvest *state, const rego_result *result)
{
    (void)fail(state, result->error_message);
    review_task *task = state->task;
    task->needs_time = result->overspent == BUDGET_TIME;
    rego_arena *arena = state->review->arena;
    rego_location place = span_location(result->error_span);
    task->error = place.file ? arena_format(arena, "%s:%u: %s: %s", place.file, place.line,
                                            result->error_code, task->error)
                             : arena_format(arena, "%s: %s", result->error_code, task->error);
    return OUTCOME_ERROR;
}

static outcome_kind read_result(harvest *state, budget_limits limits)
{
    budget_status status = budget_run(limits, read_violations, state);
    if (status != BUDGET_OK)
        return fail_evaluation(state, &(rego_result){.error_code = EVAL_CANCEL_ERROR,
                                                     .overspent = status,
                                                     .error_message = budget_describe(status)});
    if (state->refusal)
        return fail(state, state->refusal);
    return state->found.length ? OUTCOME_VIOLATED : OUTCOME_PASSED;
}

static bool is_nothing(rego_value violation)
{
    return value_is_collection(violation) ? !violation.length
                                          : !value_is_defined(violation) || value_is_false(violation);
}

/* NULL if the constraint cannot read any, so that nothing need be tracked. */
static rego_secrets *track_secrets(const harvest *state)
{
    const review_state *review = state->review;
    const rego_value *watched = state->task->watched;
    if (LIKELY(!watched && !(state->outcome->constraint->inventory_paths &&
                             inventory_may_hold_secrets(review->inventory))) ||
        review->options->show_secrets)
        return NULL;
    rego_secrets *secrets = ARENA_NEW(review->arena, rego_secrets);
    *secrets = (rego_secrets){.arena = review->arena, .watched = watched ? *watched : value_undefined()};
    return secrets;
}

/* What follows an evaluation has half of its limits. */
static budget_limits limits_afterwards(budget_limits limits)
{
    limits.duration_ns = limits.duration_ns / 2 + 1;
    limits.memory_bytes = limits.memory_bytes / 2 + 1;
    return limits;
}

/* After OUTCOME_VIOLATED, `state->found` has the rows, and the garbage is still in the arena. */
static outcome_kind find_violations(harvest *state, const review_state *review, review_task *task,
                                    budget_limits limits)
{
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    const policy_constraint *constraint = outcome->constraint;
    *state =
        (harvest){.review = review, .task = task, .outcome = outcome, .start = arena_save(review->arena)};
    state->secrets = track_secrets(state);
    rego_member *members = ARENA_ARRAY(review->arena, rego_member, 2);
    members[0] = (rego_member){VALUE_TEXT("parameters"), constraint->parameters};
    members[1] = (rego_member){VALUE_TEXT("review"), task->review};
    rego_request request = {.input = value_sorted_object(members, 2),
                            .data = review->data,
                            .limits = limits,
                            .index = inventory_find,
                            .index_context = review->inventory,
                            .shared = review->shared_calls,
                            .secrets = state->secrets};
    if (review->options->observer) {
        request.observer = observe;
        request.observer_context = state;
        outcome->input = secrets_mask(state->secrets, request.input);
    }
    rego_result result = rego_evaluate(constraint->program, review->arena, &request);
    outcome->read_data = result.read_data;
    if (UNLIKELY(result.error_code))
        return fail_evaluation(state, &result);
    if (result.read_data) {
        rego_text gap =
            inventory_gap(review->inventory, text_of(constraint->kind), text_of(constraint->resource.name));
        if (gap.length) {
            discard(state);
            task->error =
                arena_format(review->arena, "data.inventory is incomplete: %.*s", TEXT_ARGUMENTS(gap));
            return OUTCOME_ERROR;
        }
    }
    state->found = result.value;
    outcome_kind kind =
        is_nothing(result.value) ? OUTCOME_PASSED : read_result(state, limits_afterwards(limits));
    if (kind == OUTCOME_PASSED)
        discard(state);
    return kind;
}

rego_value review_find_rows(const review_state *review, review_task *task, budget_limits limits)
{
    harvest state;
    return find_violations(&state, review, task, limits) == OUTCOME_VIOLATED ? state.found
                                                                             : value_undefined();
}

outcome_kind review_evaluate(review_state *review, review_task *task, budget_limits limits)
{
    harvest state;
    outcome_kind kind = find_violations(&state, review, task, limits);
    if (kind != OUTCOME_VIOLATED)
        return kind;
    found_violations found = {
        .rows = state.found, .existing = review_excuse(review, task, limits), .secrets = state.secrets};
    task->needs_time |=
        review_keep(review, task, found, state.start, limits_afterwards(limits)) == BUDGET_TIME;
    return kind;
}
