/* Which of an UPDATE's violations are excused, because the old object had them too. */
#include "engine/review/review_private.h"
#include "engine/review/winding.h"

typedef struct {
    review_state *review;
    review_task *task;
    const review_outcome *outcome;
    budget_limits limits;

    rego_value old_object; /* Whole, once `fields` has any. */
    wound_fields fields;
} excuser;

/* What the task's rule finds in another subject. An error there finds nothing. */
static rego_value find_rows(const excuser *state, const review_subject *subject)
{
    review_state *review = state->review;
    review_options options = {.point = review->options->point,
                              .invent_namespaces =
                                  review->options->invent_namespaces && subject->namespace_name.length,
                              .given = review->options->given,
                              .as_written = review->options->as_written,
                              .only = state->outcome->rule};
    review_state old = {.set = review->set,
                        .inventory = review->inventory,
                        .arena = review->arena,
                        .subject = subject,
                        .options = &options,
                        .inquiry = review->inquiry,
                        .data = review->data,
                        .namespace_object = review->namespace_object};
    review_select(&old);
    rego_value rows = value_undefined();
    VECTOR_EACH(task, &old.tasks) {
        if (task->error || old.verdict.outcomes.items[task->outcome].target->implied_by !=
                               state->outcome->target->implied_by)
            continue;
        rows = review_find_rows(&old, task, state->limits);
        if (value_is_defined(rows))
            break;
        state->task->needs_time |= task->needs_time;
        state->task->needs_memory |= task->needs_memory;
    }
    state->task->is_waiting |= old.verdict.is_waiting;
    review->verdict.is_waiting |= old.verdict.is_waiting;
    return rows;
}

static rego_value find_on_creating(const excuser *state, rego_value object)
{
    rego_arena *arena = state->review->arena;
    review_subject subject = *state->review->subject;
    subject.operation = OPERATION_CREATE;
    subject.object = object;
    subject.old_object = value_undefined();
    subject.review = value_with(arena, subject.review, VALUE_TEXT("operation"), VALUE_TEXT("CREATE"));
    subject.review = value_with(arena, subject.review, VALUE_TEXT("object"), object);
    subject.review = value_with(arena, subject.review, VALUE_TEXT("oldObject"), value_null());
    return find_rows(state, &subject);
}

/* It is reviewed as a plain object, so a rule that needs a user or an old object to fire is not excused. What
 * it implies is reviewed as the new one's is. */
static rego_value find_existing(const excuser *state)
{
    const review_subject *update = state->review->subject;
    if (state->outcome->target->implied_by)
        return find_on_creating(state, update->old_object);
    review_subject subject = subject_of_object(state->review->arena, update->old_object);
    subject.namespace_name = update->namespace_name;
    return find_rows(state, &subject);
}

/* Winding down. */

static void compare_objects(void *context)
{
    excuser *state = context;
    const review_subject *subject = state->review->subject;
    rego_value request = subject->review;
    if (subject->undecoded.length && !json_decode(state->review->arena, subject->undecoded, &request, NULL))
        return;
    if (subject->undecoded.length)
        request = value_field(request, "request");
    state->old_object = value_field(request, "oldObject");
    state->fields = winding_find(state->review->arena, state->old_object, value_field(request, "object"));
}

static bool only_winds_down(excuser *state)
{
    if (state->review->changes_more)
        return false;
    budget_status status = budget_run(state->limits, compare_objects, state);
    state->task->needs_time |= status == BUDGET_TIME;
    state->task->needs_memory |= status == BUDGET_MEMORY;
    state->review->changes_more = status == BUDGET_OK && !state->fields.count;
    return status == BUDGET_OK && state->fields.count;
}

static bool is_from_control_plane(const review_subject *subject)
{
    rego_text user = value_text(value_field(value_field(subject->review, "userInfo"), "username"));
    return text_is(user, "system:kube-controller-manager") || text_is(user, "system:apiserver") ||
           text_starts_with(user, TEXT("system:serviceaccount:kube-system:"));
}

/* Whether the rule reads the field, in either object, by that way of stepping down a tree. */
static bool reaches(const policy_rule *rule, wound_field field,
                    const rego_paths *(*step)(const rego_paths *paths, rego_text name))
{
    const rego_text objects[] = {TEXT("object"), TEXT("oldObject")};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        if (step(step(step(rule->reads.request, objects[i]), text_of(field.section)), text_of(field.name)))
            return true;
    return false;
}

static const rego_paths *step_by_name(const rego_paths *paths, rego_text name)
{
    const rego_paths *member = paths_named(paths, name);
    return paths && member != paths->each ? member : NULL;
}

static rego_value rows_in_both(rego_arena *arena, rego_value left, rego_value right)
{
    value_vector rows = {0};
    for (size_t i = 0; i < value_count(left); i++)
        if (value_is_defined(value_get(right, left.items[i])))
            VECTOR_PUSH(arena, &rows, left.items[i]);
    return value_sorted_set(rows.items, rows.count);
}

static rego_value find_wound_down(excuser *state)
{
    const policy_rule *rule = state->outcome->rule;
    rego_arena *arena = state->review->arena;
    /* A rule about who may write is no fault of the object's, and holds for all but those who clean up. */
    if ((paths_member(rule->reads.request, TEXT("userInfo")) &&
         !is_from_control_plane(state->review->subject)) ||
        !only_winds_down(state))
        return value_undefined();
    rego_value stripped = state->old_object;
    VECTOR_EACH(field, &state->fields) {
        if (state->outcome->target->implied_by || !reaches(rule, *field, paths_member))
            continue;
        if (reaches(rule, *field, step_by_name))
            return value_undefined();
        stripped = winding_without(arena, stripped, *field);
    }
    rego_value rows = find_on_creating(state, state->old_object);
    /* A rule that reads more than it names guards a field if its violation goes when the field does. */
    return value_identical(stripped, state->old_object)
               ? rows
               : rows_in_both(arena, rows, find_on_creating(state, stripped));
}

rego_value review_excuse(review_state *review, review_task *task, budget_limits limits)
{
    excuser state = {review, task, &review->verdict.outcomes.items[task->outcome], limits, .fields = {0}};
    existing_violations treatment = state.outcome->rule->existing;
    if (treatment == EXISTING_DENIED || !(task->actions & ACTION_DENY) || task->softened ||
        review->subject->operation != OPERATION_UPDATE || !value_is_defined(review->subject->old_object))
        return value_undefined();
    rego_value rows = treatment == EXISTING_ALLOWED ? find_existing(&state) : value_undefined();
    return value_count(rows) ? rows : find_wound_down(&state);
}
