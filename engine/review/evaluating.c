/* The second step of a review: running one constraint's Rego, and reading `violation`. */
#include "engine/review/reviewing.h"

#include "rego/rego.h"

/* An arena larger than this is worth clearing of an evaluation's garbage, at the price of two copies. */
enum { TIDY_ABOVE_BYTES = 1 << 20, SHOWN_BYTES = 200 };

typedef struct {
    const reviewing *review;
    const review_outcome *outcome;
    arena_mark start;
    rego_arena aside; /* Holds what is kept while the review's arena is rewound. */
    rego_value found; /* The value of `violation`, and then a set of [message, details]. */
    rego_text error;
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
    rego_text whole = render_to_text(arena, value);
    rego_text shown = utf8_truncate(whole, SHOWN_BYTES);
    state->error = text_of(arena_format(arena, "%s: %.*s%s", problem, TEXT_ARGUMENTS(shown),
                                        shown.length < whole.length ? "..." : ""));
    state->found = value_undefined();
}

static rego_value make_row(rego_arena *arena, const review_target *target, rego_value element)
{
    rego_value *row = ARENA_ARRAY(arena, rego_value, 2);
    row[0] = review_attribute(arena, target, value_field(element, "msg"));
    row[1] = value_field(element, "details");
    if (!value_is_defined(row[1]))
        row[1] = value_empty(VALUE_OBJECT);
    return value_array(row, 2);
}

/* Gatekeeper reads `violation[x]`, so an object's keys count too: Rego v1 makes one of `violation[x] if`. */
static void read_violations(harvest *state)
{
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
            rows[count++] = make_row(arena, state->outcome->target, element);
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

static void set_aside(void *context)
{
    harvest *state = context;
    rego_value found = value_copy(&state->aside, state->found);
    state->error = text_copy(&state->aside, state->error);
    state->found = found;
}

/* Details may share their parts, and so grow when copied. Then everything stays where it is. */
static void tidy(harvest *state)
{
    rego_arena *arena = state->review->arena;
    if (state->review->options->observer || arena->chunk == state->start.chunk ||
        arena_size(arena) < TIDY_ABOVE_BYTES)
        return;
    if (budget_run((budget_limits){.memory_bytes = arena_size(arena) / 2}, set_aside, state) != BUDGET_OK)
        return;
    arena_rewind(arena, state->start);
    state->found = value_copy(arena, state->found);
    state->error = text_copy(arena, state->error);
}

static void gather(void *context)
{
    read_violations(context);
    tidy(context);
}

static void discard(const harvest *state)
{
    if (!state->review->options->observer)
        arena_rewind(state->review->arena, state->start);
}

static outcome_kind fail_evaluation(harvest *state, review_task *task, const rego_result *result)
{
    /* The message may lie in the part of the arena that is about to end. */
    char message[512];
    rego_text kept = utf8_truncate(text_of(result->error_message), sizeof message - 1);
    memcpy(message, kept.bytes, kept.length);
    message[kept.length] = '\0';
    discard(state);
    task->needs_time = strcmp(result->error_code, EVAL_CANCEL_ERROR) == 0 &&
                       strstr(message, budget_describe(BUDGET_TIME)) != NULL;
    rego_arena *arena = state->review->arena;
    rego_location place = span_location(result->error_span);
    task->error =
        place.file ? arena_format(arena, "%s:%u: %s: %s", place.file, place.line, result->error_code, message)
                   : arena_format(arena, "%s: %s", result->error_code, message);
    return OUTCOME_ERROR;
}

static outcome_kind read_result(harvest *state, review_task *task, budget_limits limits)
{
    budget_status status = budget_run(limits, gather, state);
    arena_free(&state->aside);
    if (status != BUDGET_OK)
        return fail_evaluation(
            state, task,
            &(rego_result){.error_code = EVAL_CANCEL_ERROR, .error_message = budget_describe(status)});
    if (state->error.length) {
        task->error = state->error.bytes;
        return OUTCOME_ERROR;
    }
    task->violations = state->found;
    return state->found.length ? OUTCOME_VIOLATED : OUTCOME_PASSED;
}

static bool is_nothing(rego_value violation)
{
    return value_is_collection(violation) ? !violation.length
                                          : !value_is_defined(violation) || value_is_false(violation);
}

outcome_kind reviewing_evaluate(const reviewing *review, review_task *task, budget_limits limits)
{
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    const policy_constraint *constraint = outcome->constraint;
    rego_member *members = ARENA_ARRAY(review->arena, rego_member, 2);
    members[0] = (rego_member){VALUE_TEXT("parameters"), constraint->parameters};
    members[1] = (rego_member){VALUE_TEXT("review"), task->review};
    outcome->input = value_sorted_object(members, 2);

    harvest state = {.review = review, .outcome = outcome, .start = arena_save(review->arena)};
    rego_request request = {.input = outcome->input,
                            .data = review->data,
                            .limits = limits,
                            .index = inventory_find,
                            .index_context = review->inventory,
                            .shared = review->shared_calls,
                            .observer = review->options->observer ? observe : NULL,
                            .observer_context = &state};
    rego_result result = rego_evaluate(constraint->program, review->arena, &request);
    outcome->read_data = result.read_data;
    if (UNLIKELY(result.error_code))
        return fail_evaluation(&state, task, &result);
    if (result.read_data) {
        rego_text gap =
            inventory_gap(review->inventory, text_of(constraint->kind), text_of(constraint->resource.name));
        if (gap.length) {
            discard(&state);
            task->error =
                arena_format(review->arena, "data.inventory is incomplete: %.*s", TEXT_ARGUMENTS(gap));
            return OUTCOME_ERROR;
        }
    }
    if (LIKELY(is_nothing(result.value))) {
        discard(&state);
        return OUTCOME_PASSED;
    }
    state.found = result.value;
    return read_result(&state, task, limits);
}
