/* Runs the files of tests/cases/jmespath, whose README gives their format. */
#include "engine/jmespath/functions_private.h"
#include "rego/library/ascii.h"
#include "tests/support/case_files.h"
#include "tests/support/values.h"

typedef struct {
    rego_value root;
    rego_text expression;
    rego_text answer;
} check;

static rego_table called = {.arena = &test_arena};

static const char *search(const jmespath *expression, rego_value root)
{
    jmespath_result result = jmespath_search(expression, root, &(jmespath_context){.arena = &test_arena});
    if (!result.error)
        return json_encode(&test_arena, result.value).bytes;
    if (!result.is_unknown_key)
        return arena_format(&test_arena, "error: %s", result.error);
    const char *key = result.error + strlen("Unknown key \"");
    return arena_format(&test_arena, "unknown key %.*s", (int)strcspn(key, "\""), key);
}

static void expect_answer(const check *row, const char *got)
{
    rego_text words = row->answer;
    const char *failure = text_take_prefix(&words, TEXT("error"))     ? "error: "
                          : text_take_prefix(&words, TEXT("invalid")) ? "invalid: "
                                                                      : NULL;
    (void)text_take_prefix(&words, TEXT(": "));
    if (failure ? !text_starts_with(text_of(got), text_of(failure)) ||
                      text_find(text_of(got), words, 0) == TEXT_NOT_FOUND
                : !text_is(row->answer, got))
        fail_msg("%.*s gives %s, not %.*s", TEXT_ARGUMENTS(row->expression), got,
                 TEXT_ARGUMENTS(row->answer));
}

static void run_check(void **state)
{
    const check *row = *state;
    const jmespath *expression;
    const char *problem = jmespath_compile(&test_arena, row->expression, &expression, NULL);
    if (problem) {
        expect_answer(row, arena_format(&test_arena, "invalid: %s", problem));
        return;
    }
    expect_answer(row, search(expression, row->root));
    const rego_paths *reads = jmespath_add_reads(&test_arena, NULL, expression, &paths_everything);
    expect_answer(row, search(expression, paths_project(&test_arena, reads, row->root)));
}

static void test_every_function_has_a_case(void **state)
{
    (void)state;
    const jmespath_function *function;
    for (size_t i = 0; (function = jmespath_function_at(i)); i++)
        if (!table_get(&called, text_of(function->name)))
            fail_msg("no case calls %s()", function->name);
}

static void note_calls(rego_text rest)
{
    while (rest.length) {
        rego_text word = ascii_take(&rest, text_span(rest, 0, "abcdefghijklmnopqrstuvwxyz0123456789_"));
        if (text_is(ascii_take(&rest, 1), "("))
            *table_slot(&called, word) = &called;
    }
}

static void add_checks(case_tests *tests, const char *path)
{
    case_lines lines = case_file_read(&test_arena, path);
    rego_value root = value_empty(VALUE_OBJECT);
    for (size_t i = 0; i < lines.count; i++) {
        rego_text line = lines.items[i];
        if (text_take_prefix(&line, TEXT("input: ")))
            root = value_of_json(text_to_string(&test_arena, line));
        if (!text_take_prefix(&line, TEXT("? ")))
            continue;
        size_t arrow = text_find(line, TEXT(" => "), 0);
        assert_true(arrow != TEXT_NOT_FOUND);
        check row = {root, text_slice(line, 0, arrow), text_slice(line, arrow + strlen(" => "), line.length)};
        VECTOR_PUSH(&test_arena, tests,
                    {.name = arena_format(&test_arena, "%s:%zu", path, i + 1),
                     .test_func = run_check,
                     .initial_state = arena_copy(&test_arena, &row, 1, sizeof row)});
        note_calls(row.expression);
    }
}

int main(int argc, char **argv)
{
    case_tests tests = {0};
    case_paths paths = case_files_find(&test_arena, "tests/cases/jmespath/*.cases", argc, argv);
    VECTOR_EACH(path, &paths)
        add_checks(&tests, *path);
    if (argc == 1)
        VECTOR_PUSH(&test_arena, &tests, cmocka_unit_test(test_every_function_has_a_case));
    int status = case_files_run(tests);
    arena_free(&test_arena);
    return status;
}
