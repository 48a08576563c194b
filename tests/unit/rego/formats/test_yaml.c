#include "rego/formats/yaml.h"
#include "rego/value/render.h"
#include "tests/support/values.h"

/* The value as Rego prints it, or the error. */
static rego_text decoded(rego_text yaml)
{
    rego_value value;
    const char *message;
    return yaml_decode(&test_arena, yaml, &value, &message) ? render_to_text(&test_arena, value)
                                                            : text_of(message);
}

typedef struct {
    const char *name, *yaml, *want;
} yaml_case;

static void expect_cases(const yaml_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        expect_text(cases[i].name, decoded(text_of(cases[i].yaml)), cases[i].want);
}

/* tests/e2e/cli/test_formats.py holds the same dialect against kubectl itself. */
static void test_scalars_mean_what_they_mean_to_kubectl(void **state)
{
    (void)state;
    static const yaml_case cases[] = {
        {"YAML 1.1 booleans", "[y, Yes, ON, n, NO, off]", "[true, true, true, false, false, false]"},
        {"other casings are strings", "[tRue, oN, nULL]", "[\"tRue\", \"oN\", \"nULL\"]"},
        {"nulls", "{a: ~, b: Null, c: }", "{\"a\": null, \"b\": null, \"c\": null}"},
        {"quotes make strings", "['no', \"1\", '']", "[\"no\", \"1\", \"\"]"},
        {"bases", "[0644, 0o644, -010, 0x1F, 0b101, 0b-1, 1_000, +5, 08]",
         "[420, 420, -8, 31, 5, -1, 1000, 5, 8]"},
        {"near numbers", "['1:30', 1:30, =, 1e400, 0x, +, ._5, 1.2.3]",
         "[\"1:30\", \"1:30\", \"=\", \"1e400\", \"0x\", \"+\", \"._5\", \"1.2.3\"]"},
        {"floats lose their spelling", "[1.0, 1., 1e3, 1.10, .5, -0.0, 1e21]",
         "[1, 1, 1000, 1.1, 0.5, 0, 1e+21]"},
        {"integers are exact to 64 bits", "[9007199254740993, 18446744073709551615, 18446744073709551616]",
         "[9007199254740993, 18446744073709551615, 18446744073709552000]"},
        {"timestamps stay", "2001-12-14", "\"2001-12-14\""},
        {"keys become strings", "{on: 1, n: 2, 0x10: 3, 1.50: 4, 1e10: 5, .inf: 6}",
         "{\".inf\": 6, \"1.5\": 4, \"16\": 3, \"1e+10\": 5, \"false\": 2, \"true\": 1}"},
        {"tags", "[!!str 3, !!int '3', !!float 3, !!binary aGk=, !x 3, ! 3, !!bool 'yes']",
         "[\"3\", 3, 3, \"hi\", \"3\", \"3\", true]"},
        {"an escaped NUL", "\"a\\0b\"", "\"a\\x00b\""},
        {"no document", "# nothing\n", "null"},
        {"only the first document", "a\n---\n[", "\"a\""},
    };
    expect_cases(cases, COUNT_OF(cases));
}

static void test_anchors_and_merges_work_as_in_kubectl(void **state)
{
    (void)state;
    static const yaml_case cases[] = {
        {"an alias", "[&a {x: 1}, *a, &a 2, *a]", "[{\"x\": 1}, {\"x\": 1}, 2, 2]"},
        {"an alias as a key", "[&a 1, {*a : 2}]", "[1, {\"1\": 2}]"},
        {"a merge replaces earlier keys only", "{x: 0, <<: {x: 1, z: 1}, z: 2}", "{\"x\": 1, \"z\": 2}"},
        {"the first of a list wins", "{<<: [{x: 1}, {x: 2, z: 2}]}", "{\"x\": 1, \"z\": 2}"},
        {"merges nest", "{<<: {<<: {x: [1]}}}", "{\"x\": [1]}"},
        {"an empty merge", "{<<: {}, <<: []}", "{}"},
        {"a quoted << is a key", "{'<<': 1, a: <<}", "{\"<<\": 1, \"a\": \"<<\"}"},
        {"the last duplicate wins", "{a: {x: 1}, a: {z: 2}}", "{\"a\": {\"z\": 2}}"},
    };
    expect_cases(cases, COUNT_OF(cases));
}

static void test_errors_name_the_line_and_the_cause(void **state)
{
    (void)state;
    static const yaml_case cases[] = {
        {"infinity", "a: 1\nb: .inf", "line 2: \".inf\" is a number that JSON cannot hold; quote it"},
        {"a null key", "~: 1", "line 1: a key must be a string, a number or a boolean"},
        {"a wrong tag", "!!int x", "line 1: this value is not a valid !!int"},
        {"bad base64", "!!binary a", "line 1: this value is not a valid !!binary"},
        {"a cycle", "&a [*a]", "line 1: no anchor \"a\" is defined above this alias in its document"},
        {"merging a scalar", "<<: 1",
         "line 1: `<<` merges a mapping or a list of mappings, not a value of type number"},
        {"a Helm template", "a: {{ .Values.a }}",
         "line 1: a key must be a string, a number or a boolean; if this is a Helm template, render it "
         "first"},
        {"a tab", "a:\n\tb: 1",
         "line 2: invalid YAML: found character that cannot start any token; indent YAML with spaces, not "
         "tabs"},
        {"Markdown", "```yaml\na: 1",
         "line 1: invalid YAML: found character that cannot start any token; remove the Markdown fence"},
        {"a no-break space", "a:\u00A0b\nc: 1",
         "line 2: invalid YAML: mapping values are not allowed in this context; replace the no-break space "
         "(U+00A0) on this line or the one above with a space"},
        {"a comment above JSON", "// a\n{\n\"b\": 1}",
         "line 3: invalid YAML: mapping values are not allowed in this context; JSON has no comments, and "
         "YAML's start with #"},
        {"an open quote", "a: 'x\n\nb: 1",
         "line 3: invalid YAML: found unexpected end of stream while scanning a quoted scalar that starts on "
         "line 1"},
        {"bad UTF-8", "a: 1\nb: \xFF",
         "line 2: invalid YAML: invalid leading UTF-8 octet; save the file as UTF-8"},
    };
    expect_cases(cases, COUNT_OF(cases));
}

static void test_size_and_depth_are_bounded(void **state)
{
    (void)state;
    rego_buffer bomb = {.arena = &test_arena};
    buffer_append_string(&bomb, "- &a0 x\n");
    for (int i = 0; i < 40; i++)
        buffer_format(&bomb, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    expect_text("an alias bomb", decoded(buffer_text(&bomb)),
                "line 19: aliases make this document too large");

    const char *too_deep = "line 1: lists and mappings are nested too deeply";
    assert_int_equal(decoded(nested_text("- ", "1", "", VALUE_DEPTH_LIMIT)).length,
                     2 * VALUE_DEPTH_LIMIT + 1);
    expect_text("too deep", decoded(nested_text("- ", "1", "", VALUE_DEPTH_LIMIT + 1)), too_deep);
    const char *half = nested_text("- ", "", "", VALUE_DEPTH_LIMIT / 2).bytes;
    expect_text("too deep by an alias",
                decoded(text_of(arena_format(&test_arena, "- &a\n  %s1\n- %s*a", half, half))),
                "line 3: lists and mappings are nested too deeply");
}

static void load_long_list(void *context)
{
    rego_value value;
    assert_true(yaml_decode(&test_arena, *(const rego_text *)context, &value, NULL));
}

/* LeakSanitizer is the judge of what libyaml held. */
static void test_a_spent_budget_ends_the_load(void **state)
{
    (void)state;
    rego_text yaml = nested_text("- {a: some text}\n", "", "", 20000);
    assert_int_equal(budget_run((budget_limits){.memory_bytes = 300000}, load_long_list, &yaml),
                     BUDGET_MEMORY);
}

static rego_text written(rego_value value, yaml_layout layout)
{
    rego_buffer out = {.arena = &test_arena};
    yaml_write(&out, value, layout);
    (void)buffer_string(&out);
    return buffer_text(&out);
}

static void test_values_are_written_as_go_yaml_does(void **state)
{
    (void)state;
    rego_value value =
        value_of_json("{\"a10\":[],\"a2\":[[1,1e30],{\"p\":[\"no\"],\"q\":{\"r\":\"x\\ny\"}}],"
                      "\"_\":[\"1:30\",\"2001-12-14\",\"a: b\",\"\",\"é\\t\"],\"B\":{\"n\":null}}");
    expect_text("version 2", written(value, YAML_AS_KUBECTL),
                "_:\n- \"1:30\"\n- \"2001-12-14\"\n- 'a: b'\n- \"\"\n- \"é\\t\"\nB:\n  \"n\": null\n"
                "a2:\n- - 1\n  - 1e+30\n- p:\n  - \"no\"\n  q:\n    r: |-\n      x\n      y\na10: []\n");
    expect_text("version 3",
                written(value_with(&test_arena, value, VALUE_TEXT("_"), value_undefined()), YAML_AS_GATOR),
                "B:\n    \"n\": null\na2:\n    - - 1\n      - 1e+30\n    - p:\n        - \"no\"\n      q:\n"
                "        r: |-\n            x\n            y\na10: []\n");
}

static void test_composed_json_keeps_the_order_of_its_upper_levels(void **state)
{
    (void)state;
    rego_buffer out = {.arena = &test_arena};
    assert_true(yaml_write_json(&out, TEXT("[{\"z\":{\"z\":1,\"a\":2},\"a\":[]}]"), 2, YAML_AS_GATOR));
    assert_false(yaml_write_json(&out, TEXT("[{\"z\":}]"), 2, YAML_AS_GATOR));
    expect_text("ordered", buffer_text(&out), "- z:\n    a: 2\n    z: 1\n  a: []\n");
}

static void test_random_values_survive_both_layouts(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 4000; round++) {
        uint64_t seed = round;
        rego_value value = random_value(&seed, round % 4, true);
        rego_text yaml = written(value, round % 8 < 4 ? YAML_AS_GATOR : YAML_AS_KUBECTL);
        rego_value read;
        if (!yaml_decode(&test_arena, yaml, &read, NULL) || !value_equal(read, value))
            expect_text(yaml.bytes, decoded(yaml), render_to_text(&test_arena, value).bytes);
        arena_reset(&test_arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scalars_mean_what_they_mean_to_kubectl),
        cmocka_unit_test(test_anchors_and_merges_work_as_in_kubectl),
        cmocka_unit_test(test_errors_name_the_line_and_the_cause),
        cmocka_unit_test(test_size_and_depth_are_bounded),
        cmocka_unit_test(test_a_spent_budget_ends_the_load),
        cmocka_unit_test(test_values_are_written_as_go_yaml_does),
        cmocka_unit_test(test_composed_json_keeps_the_order_of_its_upper_levels),
        cmocka_unit_test(test_random_values_survive_both_layouts),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
