/* What a dialect sees of CEL's environments. tests/e2e/cli/test_cel_kyverno.py has their functions. */
#include "engine/cel/explain.h"
#include "engine/cel/write.h"
#include "tests/support/values.h"

#define REQUEST "{\"object\": {\"a\": {\"b\": 1, \"c\": 2}, \"d\": 3}}"
#define UNSUPPORTED(name) "unsupported: Portcullis does not support '" name "' in a Kyverno policy"
#define UNDECLARED(name) "undeclared reference to '" name "' (in container '')"

static cel_problem compile(cel_program *program, const char *name, const char *text)
{
    return cel_compile(program, (cel_source){text_of(text), text_of(name), .inputs = ~0U});
}

static cel_run start(const cel_program *program)
{
    cel_run run;
    cel_start(&run, program, &test_arena);
    cel_set_request(&run, value_of_json(REQUEST));
    run.inputs[CEL_EXCEPTIONS] = value_of_json("{\"allowedImages\": [\"nginx\"], \"allowedValues\": []}");
    return run;
}

/* The problem, the error or the value. `variable` defines variables.v. */
static const char *outcome_of(cel_environment environment, const char *variable, const char *text)
{
    cel_program program = {.arena = &test_arena, .environment = environment};
    assert_null(compile(&program, "v", variable).message);
    cel_problem problem = compile(&program, "", text);
    if (problem.message)
        return arena_format(&test_arena, "%s%s", problem.is_unsupported ? "unsupported: " : "",
                            problem.message);
    cel_run run = start(cel_fold(&test_arena, &program, value_undefined()));
    rego_value value = cel_evaluate(&run, run.program->expressions.items[0].operations);
    return cel_is_error(value) ? text_to_string(&test_arena, cel_text(value)) : cel_show(&test_arena, value);
}

static void test_outcomes(void **state)
{
    (void)state;
    static const struct {
        cel_environment environment;
        const char *variable, *text, *want;
    } cases[] = {
        {CEL_OF_KUBERNETES, "1", "resource", UNDECLARED("resource")},
        {CEL_OF_KUBERNETES, "1", "object.d.or(optional.of(1))", "3"},

        {CEL_OF_KYVERNO_RULE, "1", "variables.v.orValue('a')", "1"},
        {CEL_OF_KYVERNO_RULE, "1", "object.`d`", "3"},
        {CEL_OF_KYVERNO_RULE, "1", "authorizer.path('/')", UNSUPPORTED("authorizer")},
        {CEL_OF_KYVERNO_RULE, "1", "params.data", UNSUPPORTED("params")},
        {CEL_OF_KYVERNO_RULE, "1", "time.now()", UNDECLARED("time")},
        {CEL_OF_KYVERNO_RULE, "1", "math.abs(1)", UNDECLARED("math")},
        {CEL_OF_KYVERNO_RULE, "1", "exceptions", UNDECLARED("exceptions")},
        {CEL_OF_KYVERNO_RULE, "1 / 0", "variables.v",
         "composited variable \"v\" fails to evaluate: division by zero"},

        {CEL_OF_KYVERNO_POLICY, "1 / 0", "variables.v", "division by zero"},
        {CEL_OF_KYVERNO_POLICY, "optional.of(1)", "variables.v + 1",
         "found no matching overload for '_+_' applied to '(optional_type(int), int)'"},
        {CEL_OF_KYVERNO_POLICY, "exceptions", "'nginx' in variables.v.allowedImages", "true"},
        {CEL_OF_KYVERNO_POLICY, "request.object", "variables.v.a.b", "1"},
        {CEL_OF_KYVERNO_POLICY, "1", "authorizer.path('/')", UNSUPPORTED("authorizer")},
        {CEL_OF_KYVERNO_POLICY, "1", "resource.List('v1', 'pods', '').items", UNSUPPORTED("resource")},
        {CEL_OF_KYVERNO_POLICY, "1", "image('a').registry()", UNSUPPORTED("image")},
        {CEL_OF_KYVERNO_POLICY, "1", "image.GetMetadata('a')", UNSUPPORTED("image")},
        {CEL_OF_KYVERNO_POLICY, "1", "[1].all(time, time.now() == time)", UNSUPPORTED("time.now")},
        {CEL_OF_KYVERNO_POLICY, "1", "sha256('a')", UNSUPPORTED("sha256")},
        {CEL_OF_KYVERNO_POLICY, "1", "user.name", UNDECLARED("user")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(cases[i].text,
                    text_of(outcome_of(cases[i].environment, cases[i].variable, cases[i].text)),
                    cases[i].want);
}

static const cel_program *policy_of(const char *text)
{
    cel_program *program = ARENA_NEW(&test_arena, cel_program);
    *program = (cel_program){.arena = &test_arena, .environment = CEL_OF_KYVERNO_POLICY};
    assert_null(compile(program, "", text).message);
    return program;
}

static void test_reads_follow_a_binding(void **state)
{
    (void)state;
    const rego_paths *reads[CEL_INPUT_COUNT];
    cel_find_reads(&test_arena, policy_of("cel.bind(x, request.object.a.orValue({}), x.b == 1)"), reads);
    rego_value object = value_field(value_of_json(REQUEST), "object");
    assert_null(reads[CEL_REQUEST]);
    assert_true(cel_equal(paths_project(&test_arena, reads[CEL_OBJECT], object),
                          value_of_json("{\"a\": {\"b\": 1}}")));
}

static void test_a_binding_is_explained(void **state)
{
    (void)state;
    cel_run run = start(policy_of("cel.bind(x, object.a.c, x < 2)"));
    rego_buffer out = {.arena = &test_arena};
    cel_explain(&out, &run, &run.program->expressions.items[0], 0);
    expect_text("its value, then its body", buffer_text(&out), "object.a.c is 2\nx < 2 is false\n  x is 2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_outcomes),
                                       cmocka_unit_test(test_reads_follow_a_binding),
                                       cmocka_unit_test(test_a_binding_is_explained)};
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
