/* Bounding and masking what a rule found. Nothing after this needs a budget, or sees a Secret's values. */
#include "engine/review/review_private.h"

/* An arena larger than this is worth clearing of an evaluation's garbage, at the price of two copies. */
enum { TIDY_ABOVE_BYTES = 1 << 20 };

typedef struct {
    const review_state *review;
    const review_target *target;
    found_violations found;
    size_t message_room;
    size_t details_room;
    finding_vector kept;
} keeper;

static rego_value keep_details(keeper *state, rego_value details)
{
    if (value_is_collection(details) && !details.length)
        return details;
    size_t weight = value_weigh(details, state->details_room);
    if (weight <= state->details_room) {
        state->details_room -= weight;
        return secrets_mask(state->found.secrets, details);
    }
    state->details_room /= 2; /* Weighing costs as much as the room, so it must not fail often. */
    return value_with(state->review->arena, value_undefined(), VALUE_TEXT(REVIEW_LEFT_OUT_KEY),
                      VALUE_TEXT(REVIEW_LEFT_OUT_VALUE));
}

static rego_text keep_message(const keeper *state, rego_value message, size_t room)
{
    rego_arena *arena = state->review->arena;
    return review_attribute(arena, state->target, utf8_shorten(arena, value_text(message), room));
}

static review_finding count_left_out(const keeper *state, size_t count, bool are_more, bool excused)
{
    rego_arena *arena = state->review->arena;
    const char *message = arena_format(arena, "%zu%s violation%s left out: too much to return", count,
                                       are_more ? " more" : "", count == 1 ? " is" : "s are");
    rego_text shown = review_attribute(arena, state->target, text_of(message));
    return (review_finding){.message = shown,
                            .unmasked = shown,
                            .details = value_empty(VALUE_OBJECT),
                            .left_out = count,
                            .excused = excused};
}

/* The first is always kept, if need be cut short. */
static void keep_rows(keeper *state, bool excused)
{
    const size_t row_bytes = sizeof(review_finding);
    rego_value rows = state->found.rows;
    size_t first = state->kept.count;
    size_t left_out = 0;
    for (size_t i = 0; i < rows.length; i++) {
        budget_tick(1);
        if (value_is_defined(value_get(state->found.existing, rows.items[i])) != excused)
            continue;
        rego_value message = rows.items[i].items[0];
        if (state->kept.count > first && (left_out || row_bytes + message.length > state->message_room)) {
            left_out++;
            continue;
        }
        size_t room = size_max(state->message_room, row_bytes);
        state->message_room -= size_min(state->message_room, row_bytes + message.length);
        rego_text unmasked = keep_message(state, message, room);
        rego_value masked = secrets_mask(state->found.secrets, message);
        VECTOR_PUSH(
            state->review->arena, &state->kept,
            {.message = value_identical(masked, message) ? unmasked : keep_message(state, masked, room),
             .unmasked = unmasked,
             .details = keep_details(state, rows.items[i].items[1]),
             .excused = excused});
    }
    if (left_out)
        VECTOR_PUSH(state->review->arena, &state->kept, count_left_out(state, left_out, true, excused));
}

static finding_vector copy_violations(rego_arena *arena, finding_vector from)
{
    finding_vector copy = {arena_copy(arena, from.items, from.count, sizeof *from.items), from.count,
                           from.count};
    VECTOR_EACH(violation, &copy) {
        bool is_masked = violation->unmasked.bytes != violation->message.bytes;
        violation->message = text_copy(arena, violation->message);
        violation->unmasked = is_masked ? text_copy(arena, violation->unmasked) : violation->message;
        violation->details = value_copy(arena, violation->details);
    }
    return copy;
}

static void keep(void *context)
{
    keeper *state = context;
    keep_rows(state, false);
    if (value_count(state->found.existing))
        keep_rows(state, true);
}

budget_status review_keep(const review_state *review, review_task *task, found_violations found,
                          arena_mark garbage, budget_limits limits)
{
    rego_arena *arena = review->arena;
    size_t room = review->options->result_bytes ? review->options->result_bytes : REVIEW_DEFAULT_RESULT_BYTES;
    keeper state = {.review = review,
                    .target = review->verdict.outcomes.items[task->outcome].target,
                    .found = found,
                    .message_room = room,
                    .details_room = room};
    budget_status status = budget_run(limits, keep, &state);
    if (status != BUDGET_OK) {
        state.kept = (finding_vector){0};
        VECTOR_PUSH(arena, &state.kept, count_left_out(&state, found.rows.length, false, false));
    }
    if (!review->options->observer && arena->chunk != garbage.chunk &&
        arena_size(arena) >= TIDY_ABOVE_BYTES) {
        SCRATCH_ARENA(aside);
        finding_vector saved = copy_violations(aside, state.kept);
        arena_rewind(arena, garbage);
        state.kept = copy_violations(arena, saved);
    }
    task->violations = state.kept;
    return status;
}
