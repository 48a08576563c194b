/* A long list of patterns is compiled once for all the programs that have it, and so is a computed one. */
#include "rego/vm/bytecode.h"
#include "tests/support/program_fixture.h"
#include "tests/support/values.h"

enum { PATTERNS = 2500, INVALID = PATTERNS / 2, TOO_LITTLE_TO_COMPILE = 2 << 20 };

static rego_value input_with_patterns(const char *suffix)
{
    rego_buffer json = {.arena = &test_arena};
    for (int i = 0; i < PATTERNS; i++)
        buffer_format(&json, "%s\"%sn%d%s\"", i ? "," : "{\"patterns\": [", i == INVALID ? "[" : "", i,
                      suffix);
    buffer_append_string(&json, "]}");
    return value_of_json(buffer_string(&json));
}

static rego_program *compile_test(const char *test)
{
    return compile_rules(&test_arena, arena_format(&test_arena, "r { p := input.patterns[_]; %s }", test));
}

static void expect_match(const rego_program *program, rego_value input, int number, size_t memory_bytes)
{
    SCRATCH_ARENA(arena);
    rego_value name = value_string(text_of(arena_format(arena, "n%d", number)));
    rego_request request = {.input = value_with(arena, input, VALUE_TEXT("name"), name),
                            .limits.memory_bytes = memory_bytes};
    rego_result result = rego_evaluate(program, arena, &request);
    assert_null(result.error_code);
    assert_int_equal(value_is_true(result.value), number != INVALID);
    assert_int_equal(result.failed_call_count, number >= INVALID);
}

static const rego_table *foreseen_by(const rego_program *program)
{
    VECTOR_EACH(at, &program->code)
        if (instruction_is(at, OP_SITE) && at->site->foreseen)
            return at->site->foreseen;
    return NULL;
}

static const rego_value *list_in(const rego_program *program)
{
    const rego_value *constant = program->constants.items;
    while (value_count(*constant) != PATTERNS)
        constant++;
    return constant->items;
}

static void test_programs_share_a_whole_list(void **state)
{
    (void)state;
    static const struct {
        const char *test, *suffix;
    } lists[] = {{"regex.match(p, input.name)", "$"},
                 {"regex.match(sprintf(\"^%v$\", [p]), input.name)", ""},
                 {"glob.match(p, [], input.name)", ""}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        rego_value input = input_with_patterns(lists[i].suffix);
        rego_program *general = compile_test(lists[i].test);
        rego_program *first = rego_specialise(general, input), *second = rego_specialise(general, input);
        assert_non_null(foreseen_by(first));
        assert_int_equal(foreseen_by(first)->count, PATTERNS);
        assert_ptr_equal(foreseen_by(first), foreseen_by(second));
        assert_ptr_equal(list_in(first), list_in(second));
        rego_program_free(first);
        expect_match(second, input, 1, 0);
        expect_match(second, input, INVALID, 0);
        expect_match(second, input, PATTERNS - 1, 0);
        rego_program_free(second);
        rego_program_free(general);
    }
}

static void test_computed_patterns_are_kept_between_evaluations(void **state)
{
    (void)state;
    rego_value input = input_with_patterns("x?$");
    rego_program *program = compile_test("regex.match(concat(\"\", [\"^\", p]), input.name)");
    rego_request cold = {.input = value_with(&test_arena, input, VALUE_TEXT("name"), VALUE_TEXT("")),
                         .limits.memory_bytes = TOO_LITTLE_TO_COMPILE};
    rego_arena arena = {0};
    assert_int_equal(rego_evaluate(program, &arena, &cold).overspent, BUDGET_MEMORY);
    arena_free(&arena);
    expect_match(program, input, INVALID, 0);
    expect_match(program, input, INVALID, TOO_LITTLE_TO_COMPILE);
    expect_match(program, input, PATTERNS - 1, TOO_LITTLE_TO_COMPILE);
    rego_program_free(program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_programs_share_a_whole_list),
        cmocka_unit_test(test_computed_patterns_are_kept_between_evaluations),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
