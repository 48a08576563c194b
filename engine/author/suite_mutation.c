#include "engine/author/suite_mutation.h"

#include "engine/author/mutated.h"
#include "engine/object/secret.h"

/* Under a `*`, every item must have the value. */
static void judge_location(rego_buffer *problem, const object_location *location, rego_value expected,
                           rego_value object, bool show_secrets)
{
    rego_arena *arena = problem->arena;
    if (!show_secrets && type_is_secret(object_type(object))) {
        object = secret_mark(arena, object, NULL);
        expected = secrets_mark(arena, expected, false);
    }
    value_vector found = {0};
    location_read(arena, location, object, &found);
    VECTOR_EACH(value, &found) {
        if (value_equal(*value, expected))
            continue;
        rego_buffer path = {.arena = arena};
        location_write(&path, location, location->count);
        buffer_append_string(problem, "unexpected value at ");
        buffer_append_printable(problem, buffer_text(&path));
        buffer_append_string(problem, ": got ");
        mutated_write_value(problem, *value);
        buffer_append_string(problem, " but want ");
        mutated_write_value(problem, expected);
        return;
    }
}

void suite_judge_mutation(rego_buffer *problem, const suite_assertion *assertion, rego_value expected,
                          const mutation_result *result, bool show_secrets)
{
    if (assertion->subject == ASSERT_LOCATION) {
        judge_location(problem, &assertion->location, expected, result->object, show_secrets);
    } else if (assertion->subject == ASSERT_OBJECT && !value_equal(expected, result->object)) {
        buffer_append_string(problem, "the mutated object differs from `mutatedTo` (wanted -> got):\n");
        mutated_write_fields(problem, expected, result->object, show_secrets);
    } else if (assertion->subject == ASSERT_MUTATED &&
               (assertion->expectation == EXPECT_SOME) != (result->steps.count > 0)) {
        buffer_append_string(problem, result->steps.count
                                          ? "the object should have been left alone, but was:\n"
                                          : "the object should have been mutated, but no mutator changed it");
        mutated_write(problem, result, show_secrets);
    }
    problem->length -= text_ends_with(buffer_text(problem), TEXT("\n"));
}
