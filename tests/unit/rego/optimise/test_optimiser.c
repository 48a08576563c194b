/* The work that a specialised program is spared. tests/cases/rego has the cases for what it must still
 * give. */
#include "tests/support/program_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_the_listing_shows_what_was_folded(void **state)
{
    (void)state;
    rego_arena arena = {0};
    rego_program *program =
        compile_rules(&arena, "r { startswith(input.name, upper(input.parameters.key)) }");
    rego_program *special = specialise_on_parameters(&arena, program);
    rego_buffer listing = {.arena = &arena};
    rego_program_write(&listing, special);
    assert_non_null(strstr(buffer_string(&listing), "\"TEAM\""));
    assert_null(strstr(buffer_string(&listing), "upper"));
    rego_program_free(special);
    rego_program_free(program);
    arena_free(&arena);
}

static size_t count_in_listing(rego_arena *arena, const char *rules, const char *word)
{
    rego_program *program = compile_rules(arena, rules);
    rego_program *special = specialise_on_parameters(arena, program);
    rego_buffer listing = {.arena = arena};
    rego_program_write(&listing, special);
    size_t count = 0;
    for (const char *at = buffer_string(&listing); (at = strstr(at, word)); at++)
        count++;
    rego_program_free(special);
    rego_program_free(program);
    return count;
}

#define EACH "x := input.items[_]; "

static void test_repeated_work_is_done_once(void **state)
{
    (void)state;
    static const struct {
        const char *name, *rules, *word;
        size_t want;
    } cases[] = {
        {"a call in one body", "r { lower(input.a) != \"a\"; lower(input.a) != \"b\" }", "lower", 1},
        {"calls with other operands", "r { lower(input.a) != \"a\"; lower(input.b) != \"b\" }", "lower", 2},
        {"a call in two definitions", "r { lower(input.a) == \"a\" }\nr { lower(input.a) == \"b\" }", "lower",
         1},
        {"a call that one way skips",
         "r { input.on; lower(input.a) == \"a\" }\nr { lower(input.a) == \"b\" }", "lower", 2},
        {"a call whose outcomes have met",
         "r[1] { " EACH "not lower(x.a) }\nr[2] { " EACH "x.b; lower(x.a) }\nr[3] { " EACH
         "lower(x.a) == \"c\" }",
         "lower", 1},
        {"fields of the input", "r = input.review.object.spec", "PATH", 1},
        {"fields of an argument that is always the same", "f(x) = [y | y := x.a[_]]\nr = f(input.review)",
         "FIELD", 0},
        {"fields of one that is not", "f(x) = [y | y := x.a[_]]\nr = [f(input.review), f(input.review.b)]",
         "FIELD", 1},
        {"loops over one collection", "r[1] { " EACH "x.a }\nr[2] { " EACH "x.b }\nr[3] { " EACH "x.c }",
         "NEXT", 1},
        {"what those loops all ask", "r[1] { " EACH "not lower(x); x.a }\nr[2] { " EACH "not lower(x); x.b }",
         "lower", 1},
        {"loops within them", "r[1] { " EACH "x.in[_].a }\nr[2] { " EACH "x.in[_].b }", "NEXT", 2},
        {"loops over two collections", "r[1] { " EACH "x.a }\nr[2] { input.others[_].a }", "NEXT", 2},
        {"loops that end early", "r { " EACH "x.a }\nr { " EACH "x.b }", "NEXT", 2},
        {"a test that another has ruled out", "r[1] { input.a == \"x\"; input.a == \"y\"; lower(input.b) }",
         "lower", 0},
        {"a definition that a constant argument rules out",
         "f(\"a\", x) = lower(x)\nf(\"b\", x) = upper(x)\nf(\"b\", x) = trim_space(x)\nr = f(\"b\", input.a)",
         "lower", 0},
        {"conflicts that cannot be", "f(\"a\") = 1\nf(\"b\") = 2\nr = f(input.a)", "YIELD", 0},
        {"a conflict that can", "f(x) = 1 { x.a }\nf(x) = 2 { x.b }\nr = f(input.a)", "YIELD", 2},
        {"loops that make rows in order", "r[x] = 1 { " EACH "x.a }\nr[x] = 2 { " EACH "x.b }", "NEXT", 2},
    };
    rego_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t count = count_in_listing(&arena, cases[i].rules, cases[i].word);
        if (count != cases[i].want)
            fail_msg("%s: %zu of %s, not %zu", cases[i].name, count, cases[i].word, cases[i].want);
    }
    arena_free(&arena);
}

static void count_event(const rego_event *event, void *count)
{
    (void)event;
    ++*(size_t *)count;
}

/* Each run of f's body reports one error of a builtin. The second program starts with a rule of its own. */
#define HELPER(name, result) \
    name "(x) = y { not to_number(x); [z | z := split(x, \"\")[_]] != []; y := " result " }\n"
#define FIRST(result) HELPER("f", result) "r = f(input.text)"
#define SECOND(result) "on { input.text != \"\" }\n" HELPER("g", result) "r = y { on; y := g(input.text) }"
#define CALLING(term) "size(x) = n { n := count([z | z := split(x, \"\")[_]; " term "]) }\n"

static void test_programs_share_the_results_of_equal_functions(void **state)
{
    (void)state;
    static const struct {
        const char *name, *rules[2], *texts[2], *want;
        size_t runs;
    } cases[] = {
        {"the same", {FIRST("count(x) + 1"), SECOND("count(x) + 1")}, {"ab", "ab"}, "3 3 ", 1},
        {"no result", {FIRST("x[0]"), SECOND("x[0]")}, {"ab", "ab"}, "undefined undefined ", 1},
        {"another argument", {FIRST("count(x)"), SECOND("count(x)")}, {"ab", "abc"}, "2 3 ", 2},
        {"another constant", {FIRST("count(x) + 1"), SECOND("count(x) + 2")}, {"ab", "ab"}, "3 4 ", 2},
        {"another builtin", {FIRST("count(x) + 1"), SECOND("count(x) - 1")}, {"ab", "ab"}, "3 1 ", 2},
        {"another order", {FIRST("count(x) - 1"), SECOND("1 - count(x)")}, {"ab", "ab"}, "1 -1 ", 2},
        {"another callee",
         {CALLING("z > \"a\"") FIRST("size(x)"), CALLING("z > \"\"") SECOND("size(x)")},
         {"ab", "ab"},
         "1 2 ",
         2},
        {"one that reads the input",
         {FIRST("count(input.text)"), SECOND("count(input.text)")},
         {"ab", "ab"},
         "2 2 ",
         2},
        {"a result that lives in the arena",
         {FIRST("upper(x)"), SECOND("upper(x)")},
         {"ab", "ab"},
         "\"AB\" \"AB\" ",
         2},
    };
    rego_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t runs = 0;
        rego_buffer results = {.arena = &arena};
        rego_request request = {
            .shared = rego_shared_calls_new(&arena), .observer = count_event, .observer_context = &runs};
        rego_program *general[2];
        rego_program *special[2];
        for (size_t j = 0; j < 2; j++) {
            general[j] = compile_rules(&arena, cases[i].rules[j]);
            special[j] = specialise_on_parameters(&arena, general[j]);
            rego_arena own = {0};
            rego_text text = text_copy(&own, text_of(cases[i].texts[j]));
            request.input = value_with(&own, value_undefined(), VALUE_TEXT("text"), value_string(text));
            render_value(&results, rego_evaluate(special[j], &own, &request).value);
            buffer_append_byte(&results, ' ');
            arena_free(&own);
        }
        if (runs != cases[i].runs || strcmp(buffer_string(&results), cases[i].want) != 0)
            fail_msg("%s: %sin %zu runs", cases[i].name, buffer_string(&results), runs);
        for (size_t j = 0; j < 2; j++) {
            rego_program_free(special[j]);
            rego_program_free(general[j]);
        }
    }
    arena_free(&arena);
}

#define GATHERING(name, test) name "[x] { x := input.review.items[_]; " test " }\nr = " name

/* A set that is shared has the very items of the first program's. */
static void test_programs_share_the_sets_that_they_gather_alike(void **state)
{
    (void)state;
    static const struct {
        const char *name, *rules, *review, *want;
        bool is_shared, is_kept;
    } cases[] = {
        {"the same", GATHERING("g", "x != \"b\""), NULL, "{\"a\", \"c\"}", true, true},
        {"another test", GATHERING("g", "x != \"c\""), NULL, "{\"a\", \"b\"}", false, true},
        {"another input", GATHERING("g", "x != \"b\""), "{\"items\": [\"d\"]}", "{\"d\"}", false, true},
        {"two members of the input", GATHERING("g", "x != input.other"), NULL, "{\"b\", \"c\"}", false,
         false},
        {"items that it makes", "g[upper(x)] { x := input.review.items[_] }\nr = g", NULL,
         "{\"A\", \"B\", \"C\"}", false, false},
    };
    rego_arena arena = {0};
    rego_program *first_general = compile_rules(&arena, GATHERING("f", "x != \"b\""));
    rego_program *first = specialise_on_parameters(&arena, first_general);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_program *general = compile_rules(&arena, cases[i].rules);
        rego_program *special = specialise_on_parameters(&arena, general);
        rego_request request = {.shared = rego_shared_calls_new(&arena)};
        assert_true(json_decode(&arena,
                                TEXT("{\"other\": \"a\", \"review\": {\"items\": [\"c\", \"b\", \"a\"]}}"),
                                &request.input, NULL));
        rego_arena own = {0};
        assert_int_equal(rego_evaluate(first, &own, &request).value.length, 2);
        arena_free(&own);
        rego_value kept = rego_evaluate(first, &arena, &request).value, review;
        if (cases[i].review) {
            assert_true(json_decode(&arena, text_of(cases[i].review), &review, NULL));
            request.input = value_with(&arena, request.input, VALUE_TEXT("review"), review);
        }
        rego_value set = rego_evaluate(special, &arena, &request).value;
        assert_string_equal(render_to_text(&arena, set).bytes, cases[i].want);
        bool is_kept = value_identical(rego_evaluate(special, &arena, &request).value,
                                       rego_evaluate(special, &arena, &request).value);
        if (value_identical(set, kept) != cases[i].is_shared || is_kept != cases[i].is_kept)
            fail_msg("%s: it is wrongly shared or kept, or wrongly not", cases[i].name);
        rego_program_free(special);
        rego_program_free(general);
    }
    rego_program_free(first);
    rego_program_free(first_general);
    arena_free(&arena);
}

static void test_the_paths_that_programs_share_follow_the_input(void **state)
{
    (void)state;
    static const struct {
        const char *rules, *input, *want;
    } turns[] = {
        {"r = input.review.a.b", "{\"review\": {\"a\": {\"b\": 1}}, \"other\": {\"a\": {\"b\": 2}}}", "1"},
        {"r = input.review.a", NULL, "{\"b\": 1}"},
        {"r = input.other.a.b", NULL, "2"},
        {"r = [input.review.a.b, input.other.a.b]", NULL, "[1, 2]"},
        {"r = input.review.a.b", "{\"review\": {\"a\": {\"b\": 3}}}", "3"},
        {"r = input.review.a.b", "{\"review\": {\"a\": {}}}", "undefined"},
        {"r = input.review", "{\"review\": 4}", "4"},
        {"r = input.review", "{\"review\": 5}", "5"},
        {"r = input.review", "{}", "undefined"},
    };
    rego_arena arena = {0};
    rego_request request = {.shared = rego_shared_calls_new(&arena)};
    rego_program *general[COUNT_OF(turns)], *special[COUNT_OF(turns)];
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        general[i] = compile_rules(&arena, turns[i].rules);
        special[i] = specialise_on_parameters(&arena, general[i]);
        if (turns[i].input)
            assert_true(json_decode(&arena, text_of(turns[i].input), &request.input, NULL));
        assert_string_equal(render_to_text(&arena, rego_evaluate(special[i], &arena, &request).value).bytes,
                            turns[i].want);
    }
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        rego_program_free(special[i]);
        rego_program_free(general[i]);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_listing_shows_what_was_folded),
        cmocka_unit_test(test_repeated_work_is_done_once),
        cmocka_unit_test(test_programs_share_the_results_of_equal_functions),
        cmocka_unit_test(test_programs_share_the_sets_that_they_gather_alike),
        cmocka_unit_test(test_the_paths_that_programs_share_follow_the_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
