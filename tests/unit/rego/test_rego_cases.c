/* Runs the cases in tests/cases/rego, whose README describes them. Start it at the top of the repository. */
#include "rego/base/table.h"
#include "rego/builtins/builtin.h"
#include "rego/compile/compile.h"
#include "rego/formats/json.h"
#include "rego/value/render.h"
#include "tests/support/case_files.h"

#include <stdio.h>
#include <stdlib.h>

enum { MEMORY_LIMIT = 64 << 20, USUAL_MILLISECONDS = 20000, NS_PER_MILLISECOND = 1000000 };

typedef struct {
    rego_text name;
    rego_version version;
    rego_value input;
    rego_value data;
    bool lenient;
    int64_t milliseconds;
    VECTOR(rego_text) modules;
} rego_case;

typedef struct {
    rego_case within;
    size_t line;
    rego_text term;
    rego_text wanted;
} rego_check;

typedef struct {
    const char *path;
    rego_arena arena;
    VECTOR(rego_check) checks;
} case_file;

static VECTOR(case_file) files;

static bool read_setting(rego_arena *arena, rego_text line, rego_case *current)
{
    if (text_take_prefix(&line, TEXT("input: ")))
        return json_decode(arena, line, &current->input, NULL);
    if (text_take_prefix(&line, TEXT("data: ")))
        return json_decode(arena, line, &current->data, NULL);
    if (text_take_prefix(&line, TEXT("version: "))) {
        current->version = text_is(line, "v0") ? REGO_V0 : REGO_V1;
        return text_is(line, "v0") || text_is(line, "v1");
    }
    if (text_take_prefix(&line, TEXT("errors: "))) {
        current->lenient = text_is(line, "lenient");
        return current->lenient || text_is(line, "strict");
    }
    if (text_take_prefix(&line, TEXT("milliseconds: "))) {
        current->milliseconds = strtol(text_to_string(arena, line), NULL, 10);
        return current->milliseconds > 0;
    }
    return !line.length || text_take_prefix(&line, TEXT("#")) || text_take_prefix(&line, TEXT("differs: "));
}

static bool read_line(case_file *file, rego_text line, size_t number, rego_case *defaults, rego_case *current)
{
    bool checked = file->checks.count &&
                   file->checks.items[file->checks.count - 1].within.name.bytes == current->name.bytes;
    if (text_take_prefix(&line, TEXT("== "))) {
        bool complete = checked || !current->name.length;
        *current = *defaults;
        current->name = line;
        return complete;
    }
    if (!current->name.length)
        return read_setting(&file->arena, line, defaults);
    if (text_take_prefix(&line, TEXT("? "))) {
        size_t arrow = text_find(line, TEXT(" => "), 0);
        if (arrow == TEXT_NOT_FOUND)
            return false;
        rego_text wanted = text_slice(line, arrow + strlen(" => "), line.length);
        VECTOR_PUSH(&file->arena, &file->checks,
                    (rego_check){*current, number, text_slice(line, 0, arrow), wanted});
        return true;
    }
    if (checked)
        return !line.length || line.bytes[0] == '#';
    if (text_starts_with(line, TEXT("package")))
        VECTOR_PUSH(&file->arena, &current->modules, line);
    if (!current->modules.count)
        return read_setting(&file->arena, line, current);
    rego_text *module = &current->modules.items[current->modules.count - 1];
    module->length = (size_t)(line.bytes - module->bytes) + line.length;
    return true;
}

static case_file read_cases(const char *path)
{
    case_file file = {.path = path};
    case_lines lines = case_file_read(&file.arena, path);
    rego_case defaults = {.version = REGO_V1, .milliseconds = USUAL_MILLISECONDS};
    rego_case current = defaults;
    for (size_t number = 1; number <= lines.count; number++) {
        if (!read_line(&file, lines.items[number - 1], number, &defaults, &current)) {
            (void)fprintf(stderr, "%s:%zu: this line is out of place, or follows a case with no check\n",
                          path, number);
            exit(EXIT_FAILURE);
        }
    }
    return file;
}

/* Fills in the modules and the one entry. What does not parse is left out, or NULL. */
static rego_compile_options parse_check(rego_arena *arena, const rego_check *check,
                                        rego_diagnostics *diagnostics)
{
    const rego_case *within = &check->within;
    rego_source *source = ARENA_ZEROED(arena, rego_source, within->modules.count + 1);
    const ast_module **modules = ARENA_ARRAY(arena, const ast_module *, within->modules.count);
    size_t count = 0;
    VECTOR_EACH(text, &within->modules) {
        *source = (rego_source){.file = "module", .text = *text, .version = within->version};
        modules[count] = rego_parse_module(arena, source++, diagnostics);
        count += modules[count] != NULL;
    }
    rego_text query = text_of(arena_format(arena, "result := %.*s", TEXT_ARGUMENTS(check->term)));
    *source = (rego_source){.file = "query", .text = query, .version = within->version};
    rego_entry *entry = ARENA_NEW(arena, rego_entry);
    entry->query = rego_parse_query(arena, source, diagnostics);
    return (rego_compile_options){
        .modules = modules, .module_count = count, .entries = entry, .entry_count = 1, .data = within->data};
}

static void write_evaluation(rego_buffer *out, const rego_program *program, const rego_case *within)
{
    rego_request request = {
        .input = within->input,
        .data = within->data,
        .limits = {.duration_ns = within->milliseconds * NS_PER_MILLISECOND, .memory_bytes = MEMORY_LIMIT},
        .strict_builtin_errors = !within->lenient,
        .shared = rego_shared_calls_new(out->arena),
    };
    rego_result result = rego_evaluate(program, out->arena, &request);
    if (result.error_code)
        buffer_format(out, "error %s: %s", result.error_code, result.error_message);
    else if (!value_count(result.value))
        buffer_append_string(out, "undefined");
    for (size_t i = 0; i < value_count(result.value); i++) {
        buffer_append_string(out, i ? " and " : "");
        render_value(out, value_field(value_get(result.value.items[i], value_integer(1)), "result"));
    }
}

typedef enum { UNOPTIMISED, OPTIMISED, SPECIALISED, TUNED, TRACED, TREATMENT_COUNT } treatment;

static const char *const treatment_notes[] = {"", " (when optimised)", " (when specialised)",
                                              " (when specialised on nothing)", " (when traced)"};

static rego_text answer_of(rego_arena *arena, const rego_check *check, treatment how)
{
    rego_buffer answer = {.arena = arena};
    rego_diagnostics diagnostics = {0};
    rego_compile_options options = parse_check(arena, check, &diagnostics);
    options.unoptimised = how == UNOPTIMISED;
    options.trace = how == TRACED;
    rego_program *program = diagnostics.error_count ? NULL : rego_compile(&options, &diagnostics);
    bool specialises = how == SPECIALISED || how == TUNED;
    rego_value known = how == SPECIALISED ? check->within.input : value_undefined();
    rego_program *special = program && specialises ? rego_specialise(program, known) : NULL;
    if (program)
        write_evaluation(&answer, specialises ? special : program, &check->within);
    rego_program_free(special);
    VECTOR_EACH(diagnostic, &diagnostics.list)
        if (diagnostic->severity == SEVERITY_ERROR)
            buffer_format(&answer, "error %s: %s; ", diagnostic->code, diagnostic->message);
    rego_program_free(program);
    diagnostics_free(&diagnostics);
    return buffer_text(&answer);
}

static bool answer_fits(rego_text answer, rego_text wanted)
{
    if (!text_starts_with(wanted, TEXT("error ")))
        return text_equal(answer, wanted);
    size_t colon = size_min(text_find(wanted, TEXT(": "), 0), wanted.length);
    rego_text words = text_slice(wanted, size_min(colon + strlen(": "), wanted.length), wanted.length);
    return text_starts_with(answer, text_slice(wanted, 0, colon)) &&
           text_find(answer, words, 0) != TEXT_NOT_FOUND;
}

static void test_every_check_gets_its_answer(void **state)
{
    const case_file *file = *state;
    size_t failures = 0;
    VECTOR_EACH(check, &file->checks) {
        bool fits = true;
        for (treatment how = UNOPTIMISED; how < TREATMENT_COUNT && fits; how++) {
            rego_arena arena = {0};
            rego_text answer = answer_of(&arena, check, how);
            fits = answer_fits(answer, check->wanted);
            if (!fits)
                (void)fprintf(stderr, "%s:%zu: %.*s%s\n  query:  %.*s\n  wanted: %.*s\n  got:    %.*s\n",
                              file->path, check->line, TEXT_ARGUMENTS(check->within.name),
                              treatment_notes[how], TEXT_ARGUMENTS(check->term),
                              TEXT_ARGUMENTS(check->wanted), TEXT_ARGUMENTS(answer));
            arena_free(&arena);
        }
        failures += !fits;
    }
    assert_int_not_equal(file->checks.count, 0);
    assert_int_equal(failures, 0);
}

/* Too long to write as cases: `opener` and `closer` each stand 100,000 times around the number 1. */
static const struct {
    const char *name, *opener, *closer;
} huge_terms[] = {
    {"brackets left open", "[", ""},
    {"arrays", "[", "]"},
    {"parentheses", "(", ")"},
    {"calls", "abs(", ")"},
    {"a chain of operators", "1 + ", ""},
    {"comprehensions", "[x | x := ", "]"},
    {"template strings", "$\"{", "}\""},
};

static void test_huge_nesting_is_a_clear_error(void **state)
{
    (void)state;
    const size_t repeats = 100000;
    for (size_t row = 0; row < COUNT_OF(huge_terms); row++) {
        rego_arena arena = {0};
        rego_buffer term = {.arena = &arena};
        for (size_t i = 0; i < repeats; i++)
            buffer_append_string(&term, huge_terms[row].opener);
        buffer_append_byte(&term, '1');
        for (size_t i = 0; i < repeats; i++)
            buffer_append_string(&term, huge_terms[row].closer);
        rego_check check = {.within = {.version = REGO_V1}, .term = buffer_text(&term)};
        rego_text answer = answer_of(&arena, &check, OPTIMISED);
        if (!answer_fits(answer, TEXT("error rego_parse_error: nested too deeply")))
            fail_msg("%s gave %.*s", huge_terms[row].name, TEXT_ARGUMENTS(answer));
        arena_free(&arena);
    }
}

static bool note_call(const ast_term *term, void *context)
{
    if (term->kind == AST_CALL)
        *table_slot(context, span_text(term->head->span)) = context;
    else if (term->kind == AST_OPERATOR)
        *table_slot(context, term->name) = context;
    else if (term->kind == AST_TEMPLATE_STRING)
        *table_slot(context, TEXT("internal.template_string")) = context;
    return true;
}

static void note_calls(const rego_check *check, rego_table *called)
{
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    rego_compile_options options = parse_check(&arena, check, &diagnostics);
    if (options.entries->query)
        ast_walk_body(options.entries->query, note_call, called);
    for (size_t i = 0; i < options.module_count; i++)
        VECTOR_EACH(rule, &options.modules[i]->rules)
            ast_walk_rule(*rule, note_call, called);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
}

static void test_every_builtin_has_a_case(void **state)
{
    (void)state;
    rego_table called = {0};
    VECTOR_EACH(file, &files)
        VECTOR_EACH(check, &file->checks)
            if (!text_starts_with(check->wanted, TEXT("error ")))
                note_calls(check, &called);
    size_t missing = 0;
    for (const builtin_family *const *family = builtin_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            if (!table_get(&called, text_of((*family)->builtins[i].name))) {
                print_error("no case gets a value from %s\n", (*family)->builtins[i].name);
                missing++;
            }
        }
    }
    table_free(&called);
    assert_int_equal(missing, 0);
}

#ifdef __SANITIZE_ADDRESS__
/* AddressSanitizer checks all of a text at each search in it, which makes the long ones take minutes. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "intercept_memmem=0";
}
#endif

int main(int argc, char **argv)
{
    static rego_arena arena;
    case_paths paths = case_files_find(&arena, "tests/cases/rego/*.cases", argc, argv);
    VECTOR_EACH(path, &paths)
        VECTOR_PUSH(&arena, &files, read_cases(*path));

    case_tests tests = {0};
    VECTOR_EACH(file, &files)
        VECTOR_PUSH(&arena, &tests,
                    (struct CMUnitTest){file->path, test_every_check_gets_its_answer, NULL, NULL, file});
    if (argc == 1) {
        VECTOR_PUSH(&arena, &tests, (struct CMUnitTest)cmocka_unit_test(test_huge_nesting_is_a_clear_error));
        VECTOR_PUSH(&arena, &tests, (struct CMUnitTest)cmocka_unit_test(test_every_builtin_has_a_case));
    }
    int status = case_files_run(tests);

    VECTOR_EACH(file, &files)
        arena_free(&file->arena);
    arena_free(&arena);
    return status;
}
