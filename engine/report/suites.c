#include "engine/console/style.h"
#include "engine/report/junit.h"
#include "engine/report/report.h"

typedef struct {
    rego_buffer *out;
    bool verbose;
    bool colour;
} suite_printer;

static double seconds(const suite_outcome *outcome)
{
    return (double)outcome->duration_ns / 1e9;
}

static void write_status(rego_buffer *out, suite_status status, const char *passed, bool colour)
{
    bool failed = status >= SUITE_FAILED;
    style_append(out, colour, failed ? INK_RED : INK_GREEN, text_of(failed ? "FAIL" : passed));
}

static void write_start(const suite_printer *p, const char *indent, rego_text name,
                        const suite_outcome *outcome)
{
    if (!p->verbose)
        return;
    buffer_format(p->out, "%s=== %s  ", indent, outcome->status == SUITE_SKIPPED ? "SKIP" : "RUN ");
    buffer_append_printable(p->out, name);
    buffer_append_byte(p->out, '\n');
}

static void write_end(const suite_printer *p, const char *indent, rego_text name,
                      const suite_outcome *outcome)
{
    if (outcome->status < (p->verbose ? SUITE_PASSED : SUITE_FAILED))
        return;
    buffer_format(p->out, "%s--- ", indent);
    write_status(p->out, outcome->status, "PASS", p->colour);
    buffer_append_string(p->out, ": ");
    buffer_append_printable(p->out, name);
    buffer_format(p->out, "\t(%.3fs)\n", seconds(outcome));
}

static void write_case(const suite_printer *p, const suite_case *item)
{
    write_start(p, "    ", item->name, &item->outcome);
    if (p->verbose && item->printed.length) {
        buffer_append_string(p->out, "        === PRINT ===\n");
        style_append_lines(p->out, "        ", item->printed);
    }
    write_end(p, "    ", item->name, &item->outcome);
    style_append_lines(p->out, "        ", item->outcome.problem);
    if (item->trace.length) {
        buffer_append_string(p->out, p->verbose ? "    --- TRACE: " : "TRACE: ");
        buffer_append_printable(p->out, item->name);
        buffer_append_byte(p->out, '\n');
        style_append_lines(p->out, "        ", item->trace);
    }
}

static void write_test(const suite_printer *p, const suite_test *test)
{
    write_start(p, "", test->name, &test->outcome);
    bool reached_cases =
        test->outcome.status != SUITE_SKIPPED && !test->outcome.problem.length && !test->invalid;
    for (size_t i = 0; reached_cases && i < test->cases.count; i++)
        write_case(p, &test->cases.items[i]);
    write_end(p, "", test->name, &test->outcome);
    style_append_lines(p->out, "  ", test->outcome.problem);
}

void report_write_suite(rego_buffer *out, const test_suite *suite, bool verbose, bool colour)
{
    suite_printer printer = {out, verbose, colour};
    for (size_t i = 0; !suite->skip && i < suite->tests.count; i++)
        write_test(&printer, &suite->tests.items[i]);
    write_status(out, suite->outcome.status, "ok", colour);
    buffer_append_byte(out, '\t');
    buffer_append_printable(out, text_of(suite->path));
    buffer_format(out, "\t%.3fs\n", seconds(&suite->outcome));
    style_append_lines(out, "  ", suite->outcome.problem);
}

void report_write_suites_verdict(rego_buffer *out, suite_status status, bool colour)
{
    write_status(out, status, "PASS", colour);
    buffer_append_string(out, "\n\n");
}

static junit_case junit_case_of(const char *name, const test_suite *suite, const suite_outcome *outcome)
{
    static const junit_status statuses[] = {[SUITE_SKIPPED] = JUNIT_SKIPPED,
                                            [SUITE_PASSED] = JUNIT_PASSED,
                                            [SUITE_FAILED] = JUNIT_FAILED,
                                            [SUITE_BROKEN] = JUNIT_ERROR};
    rego_text problem = outcome->problem;
    size_t line_end = size_min(text_find(problem, TEXT("\n"), 0), problem.length);
    return (junit_case){.name = name,
                        .status = statuses[outcome->status],
                        .message = text_slice(problem, 0, line_end),
                        .body = problem,
                        .file = suite->path,
                        .duration_ns = outcome->duration_ns};
}

/* A test that ran none of its cases is reported as one JUnit case. */
static void add_junit_cases(rego_arena *arena, junit_suite *report, const test_suite *suite,
                            const suite_test *test)
{
    if (test->invalid || test->outcome.problem.length) {
        VECTOR_PUSH(arena, &report->cases,
                    junit_case_of(text_to_string(arena, test->name), suite, &test->outcome));
        return;
    }
    VECTOR_EACH(item, &test->cases) {
        const char *name =
            arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(test->name), TEXT_ARGUMENTS(item->name));
        junit_case added = junit_case_of(name, suite, &item->outcome);
        rego_buffer body = {.arena = arena};
        style_append_lines(&body, "", item->outcome.problem);
        buffer_append(&body, item->trace.length ? item->trace : item->printed);
        added.body = buffer_text(&body);
        added.line = item->location.line;
        VECTOR_PUSH(arena, &report->cases, added);
    }
}

void report_write_suites_junit(rego_buffer *out, const suite_vector *suites)
{
    junit_suite *reports = ARENA_ZEROED(out->arena, junit_suite, suites->count);
    for (size_t i = 0; i < suites->count; i++) {
        const test_suite *suite = &suites->items[i];
        reports[i].name = suite->path;
        if (suite->outcome.problem.length)
            VECTOR_PUSH(out->arena, &reports[i].cases, junit_case_of(suite->path, suite, &suite->outcome));
        VECTOR_EACH(test, &suite->tests)
            add_junit_cases(out->arena, &reports[i], suite, test);
    }
    junit_write(out, "portcullis verify", reports, suites->count);
}
