/* What the cases cannot state: limits, reads, root names and secrets. */
#include "engine/jmespath/jmespath.h"
#include "tests/support/values.h"

static const jmespath *compile(const char *text)
{
    const jmespath *expression;
    const char *problem = jmespath_compile(&test_arena, text_of(text), &expression, NULL);
    if (problem)
        fail_msg("%s: %s", text, problem);
    return expression;
}

/* The error, or the wanted part of the value as it may be shown. */
static rego_text outcome(const jmespath *expression, rego_value root, const rego_paths *wanted,
                         rego_secrets *secrets)
{
    jmespath_result result = jmespath_search(expression, root, &(jmespath_context){&test_arena, secrets});
    return result.error ? text_of(result.error)
                        : json_encode(&test_arena, paths_project(&test_arena, wanted,
                                                                 secrets_mask(secrets, result.value)));
}

static void test_only_a_refused_function_is_unsupported(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool is_unsupported;
    } rows[] = {
        {"a || random('x')", true}, {"randomly('x')", false}, {"a b random('x')", false}, {"random", false}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const jmespath *expression;
        bool is_unsupported = !rows[i].is_unsupported;
        const char *problem =
            jmespath_compile(&test_arena, text_of(rows[i].text), &expression, &is_unsupported);
        assert_true(!problem != !expression);
        assert_int_equal(is_unsupported, rows[i].is_unsupported);
    }
}

static void test_an_expression_does_not_borrow_its_text(void **state)
{
    (void)state;
    char text[] = "[name, 'raw', `1.5`]";
    const jmespath *expression = compile(text);
    memset(text, 'x', sizeof text);
    expect_text("overwritten", outcome(expression, value_of_json("{\"name\": 1}"), &paths_everything, NULL),
                "[1,\"raw\",1.5]");
}

static void test_depth_and_length_are_bounded(void **state)
{
    (void)state;
    static const char *const rows[][2] = {{"(", ")"},    {"[", "]"},  {"!", ""},   {"abs(", ")"},
                                          {"", ".a"},    {"", "[]"},  {"", "[*]"}, {"", " == a"},
                                          {"{a: ", "}"}, {"", " | a"}};
    const jmespath *expression;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_null(
            jmespath_compile(&test_arena, nested_text(rows[i][0], "a", rows[i][1], 100), &expression, NULL));
        const char *problem =
            jmespath_compile(&test_arena, nested_text(rows[i][0], "a", rows[i][1], 20000), &expression, NULL);
        assert_true(problem && strstr(problem, "more than 500 levels deep"));
    }
    assert_null(jmespath_compile(&test_arena, nested_text("a || ", "a", "", 20000), &expression, NULL));
    assert_string_equal(
        jmespath_compile(&test_arena, nested_text("a || ", "a", "", 60000), &expression, NULL),
        "the expression is longer than 262144 bytes");
}

typedef struct {
    const jmespath *expression;
    rego_value root;
} search_job;

static void search_under_budget(void *context)
{
    const search_job *job = context;
    SCRATCH_ARENA(arena);
    (void)jmespath_search(job->expression, job->root, &(jmespath_context){.arena = arena});
}

static budget_status status_of(const char *step, size_t count, const char *last, rego_value root)
{
    search_job job = {compile(text_to_string(&test_arena, nested_text(step, last, "", count))), root};
    return budget_run((budget_limits){.duration_ns = NANOSECONDS_PER_SECOND / 2, .memory_bytes = 4 << 20},
                      search_under_budget, &job);
}

static void test_a_search_is_held_to_its_budget(void **state)
{
    (void)state;
    assert_int_equal(status_of("[@, @][] | ", 50, "@", value_integer(1)), BUDGET_MEMORY);
    assert_int_equal(status_of("[@, @] | ", 60, "to_string(@)", value_integer(1)), BUDGET_TIME);
    rego_value deep =
        value_of_json(text_to_string(&test_arena, nested_text("[", "", "]", VALUE_DEPTH_LIMIT)));
    assert_int_equal(status_of("", 0, "[@]", deep), BUDGET_DEPTH);
}

static void test_root_names(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"request.object.spec", "request "},
        {"b.x || a[?c == d].e || length(b)", "a b "},
        {"a | b", "a "},
        {"@.a || (@ | b) || not_null(c, @).d", "a b c d "},
        {"{k: a, l: [b, !c]}.k", "a b c "},
        {"sort_by(a, &b)", "a "},
        {"*.a || 'b'", ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        size_t count;
        const rego_text *names = jmespath_root_names(compile(rows[i][0]), &count);
        rego_buffer out = {.arena = &test_arena};
        for (size_t j = 0; j < count; j++)
            buffer_format(&out, "%.*s ", TEXT_ARGUMENTS(names[j]));
        expect_text(rows[i][0], buffer_text(&out), rows[i][1]);
    }
}

static void test_only_the_clock_varies(void **state)
{
    (void)state;
    assert_true(jmespath_varies(compile("a[?time_before(b, time_now())]")));
    assert_true(jmespath_varies(compile("time_now_utc()")));
    assert_true(jmespath_varies(compile("time_since('', a, '')")));
    assert_true(jmespath_varies(compile("time_since('', a, b)")));
    assert_false(jmespath_varies(compile("time_since('', a, '2024-01-01T00:00:00Z')")));
    assert_false(jmespath_varies(compile("time_diff(a, time_now)")));
}

static rego_value value_of_yaml(const char *text)
{
    rego_value value;
    assert_true(yaml_decode(&test_arena, text_of(text), &value, NULL));
    return value;
}

static void test_the_usual_shapes_read_little(void **state)
{
    (void)state;
    rego_value root =
        value_of_yaml("{m: {l: {a: b}, f: [{big: 1}]}, s: {c: [{k: 1, i: x, e: [{v: 2}]}], h: true}}");
    static const char *const rows[][2] = {
        {"m.l", "{m: {l: {a: b}}}"},
        {"m.l.a || ''", "{m: {l: {a: b}}}"},
        {"s.c[*].i", "{s: {c: [{i: x}]}}"},
        {"s.c[?k == `1`].i | [0]", "{s: {c: [{k: 1, i: x}]}}"},
        {"s.[c, d][].i", "{s: {c: [{i: x}]}}"},
        {"s.c[].i", "{s: {c: [{k: 1, i: x, e: []}]}}"}, /* An item that was an array would be flattened. */
        {"length(s.c)", "{s: {c: [{}]}}"},
        {"keys(m)", "{m: {l: {}, f: []}}"},
        {"(m || s).l", "{m: {l: {a: b}, f: []}, s: {}}"},
        {"m != `null` && s.h", "{m: {}, s: {h: true}}"},
        {"{p: m, q: s.h}.q", "{m: {}, s: {h: true}}"},
        {"sort_by(s.c, &k)[0].i", "{s: {c: [{k: 1, i: x}]}}"},
        {"'constant'", "null"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const rego_paths *reads =
            jmespath_add_reads(&test_arena, NULL, compile(rows[i][0]), &paths_everything);
        expect_text(rows[i][0], json_encode(&test_arena, paths_project(&test_arena, reads, root)),
                    json_encode(&test_arena, value_of_yaml(rows[i][1])).bytes);
    }
    assert_true(jmespath_add_reads(&test_arena, NULL, compile("@"), &paths_everything)->whole);
}

static void find_reads(void *expression)
{
    SCRATCH_ARENA(arena);
    assert_non_null(jmespath_add_reads(arena, NULL, expression, &paths_everything));
}

static void test_reads_that_would_double_stay_small(void **state)
{
    (void)state;
    const jmespath *expression = compile(text_to_string(&test_arena, nested_text("a || b | ", "c", "", 100)));
    assert_int_equal(budget_run((budget_limits){.memory_bytes = 32 << 20}, find_reads, (void *)expression),
                     BUDGET_OK);
}

/* Writes one of the forms, with another in place of each %. The last three forms have none. */
static void write_random(rego_buffer *out, uint64_t *seed, const char *const *forms, size_t count,
                         unsigned depth)
{
    size_t choice = depth ? random_below(seed, count) : count - 1 - random_below(seed, 3);
    for (const char *at = forms[choice]; *at; at++)
        if (*at == '%')
            write_random(out, seed, forms, count, depth - 1);
        else
            buffer_append_byte(out, *at);
}

static void test_what_is_not_read_does_not_matter(void **state)
{
    (void)state;
    static const char *const documents[] = {"{\"a\":%,\"b\":%}",
                                            "{\"a\":%,\"b\":%,\"c\":%}",
                                            "{\"c\":%}",
                                            "[%,%]",
                                            "[%]",
                                            "[%,%,%]",
                                            "[]",
                                            "{}",
                                            "null",
                                            "1",
                                            "2",
                                            "\"a\""};
    static const char *const expressions[] = {"%.a",
                                              "%.b",
                                              "%[0]",
                                              "%[1:]",
                                              "%[]",
                                              "%[*]",
                                              "%.*",
                                              "%[?%]",
                                              "%.[%,%]",
                                              "%.{a:%,b:%}",
                                              "(%|%)",
                                              "(%||%)",
                                              "(%&&%)",
                                              "!(%)",
                                              "(%==%)",
                                              "(%<%)",
                                              "(%==`[]`)",
                                              "(%!=`1`)",
                                              "length(%)",
                                              "keys(%)",
                                              "values(%)",
                                              "type(%)",
                                              "reverse(%)",
                                              "merge(%,%)",
                                              "not_null(%,%)",
                                              "map(&%,%)",
                                              "sort_by(%,&%)",
                                              "max_by(%,&%)",
                                              "lookup(%,%)",
                                              "to_array(%)",
                                              "contains(%,%)",
                                              "`1`",
                                              "a",
                                              "b",
                                              "@"};
    static const char *const wanted_paths[] = {"", "a", "*.b", "*.*.a", "c.c.c"};
    size_t values = 0;
    for (uint64_t round = 1; round <= 30000; round++) {
        arena_mark mark = arena_save(&test_arena);
        uint64_t seed = round;
        rego_buffer document = {.arena = &test_arena}, text = {.arena = &test_arena};
        write_random(&document, &seed, documents, COUNT_OF(documents), 4);
        write_random(&text, &seed, expressions, COUNT_OF(expressions), 1 + (unsigned)random_below(&seed, 3));
        const jmespath *expression = compile(buffer_string(&text));
        const rego_paths *wanted = paths_add(&test_arena, NULL, wanted_paths[round % COUNT_OF(wanted_paths)]);
        rego_value root = value_of_json(buffer_string(&document));
        rego_value part =
            paths_project(&test_arena, jmespath_add_reads(&test_arena, NULL, expression, wanted), root);
        rego_text whole = outcome(expression, root, wanted, NULL);
        expect_text(arena_format(&test_arena, "%s of %s", text.bytes, document.bytes),
                    outcome(expression, part, wanted, NULL), whole.bytes);
        values += whole.bytes[0] == '[' || whole.bytes[0] == '{';
        arena_rewind(&test_arena, mark);
    }
    assert_true(values > 3000);
}

static void test_secrets_stay_marked(void **state)
{
    (void)state;
    rego_value data = secrets_mark(&test_arena, value_of_yaml("{p: eyJwaW4iOjQyfQ==, k: 2.5}"), false);
    rego_value root = value_with(&test_arena, value_of_yaml("{open: {a: 1}}"), VALUE_TEXT("data"), data);
    static const char *const rows[][2] = {
        {"data.p", "\"[hidden]\""},
        {"data.k", "\"[hidden]\""},
        {"[keys(data), length(data), not_null('x', data.p)]", "[[\"k\",\"p\"],2,\"x\"]"},
        {"items(data, 'k', 'v')[0]", "{\"k\":\"k\",\"v\":\"[hidden]\"}"},
        {"[length(data.p), reverse(data.p), abs(data.k), md5(data.p)]",
         "[\"[hidden]\",\"[hidden]\",\"[hidden]\",\"[hidden]\"]"},
        {"split(data.p, 'J')", "[\"[hidden]\",\"[hidden]\"]"},
        {"parse_json(base64_decode(data.p))", "{\"[hidden]\":\"[hidden]\"}"},
        {"keys(parse_json(base64_decode(data.p)))", "[\"[hidden]\"]"},
        {"parse_json(base64_decode(data.p)).pin == `42`", "true"},
        {"object_from_lists([data.k], ['v'])", "{\"[hidden]\":\"v\"}"},
        {"items(open, data.p, 'v')[0]", "{\"[hidden]\":\"[hidden]\"}"},
        {"starts_with(data.p, 'ey')", "true"},
        {"join(': ', ['p', data.p])", "\"p: [hidden]\""},
        {"to_string({p: data.p})", "\"{\\\"p\\\":\\\"[hidden]\\\"}\""},
        {"to_upper(join(': ', ['p', data.p]))", "\"[hidden]\""},
        {"to_boolean(data.p)", "to_boolean(): it failed on a secret value, so the cause is [hidden]"},
        {"map(&sum([@, @]), [data.p])", "sum(): it failed on a secret value, so the cause is [hidden]"},
        {"abs(data.p)", "abs(): argument 1 must be a number, but its type is string"},
        {"open.hunter22", "Unknown key \"[hidden]\" in path"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rego_secrets secrets = {
            .arena = &test_arena,
            .watched = secrets_watch_list(&test_arena, (rego_value[]){VALUE_TEXT("hunter22")}, 1)};
        expect_text(rows[i][0], outcome(compile(rows[i][0]), root, &paths_everything, &secrets), rows[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_a_refused_function_is_unsupported),
        cmocka_unit_test(test_an_expression_does_not_borrow_its_text),
        cmocka_unit_test(test_depth_and_length_are_bounded),
        cmocka_unit_test(test_a_search_is_held_to_its_budget),
        cmocka_unit_test(test_root_names),
        cmocka_unit_test(test_only_the_clock_varies),
        cmocka_unit_test(test_the_usual_shapes_read_little),
        cmocka_unit_test(test_reads_that_would_double_stay_small),
        cmocka_unit_test(test_what_is_not_read_does_not_matter),
        cmocka_unit_test(test_secrets_stay_marked),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
