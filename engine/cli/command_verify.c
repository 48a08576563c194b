/* portcullis verify: runs Suites, as `gator verify` does. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/report/style.h"
#include "engine/report/suites.h"
#include "rego/base/threads.h"

#include <stdlib.h>

typedef struct {
    const char *run;
    bool verbose;
    bool trace;
} verify_settings;

static const cli_option options[] = {
    {"run", 'r', OPTION_STRING(verify_settings, run), .placeholder = "PATTERN",
     .help = "Run only the cases whose name, or whose test's name, matches this regular expression. "
             "TEST//CASE gives one for each, and both must match."},
    {"verbose", 'v', OPTION_FLAG(verify_settings, verbose),
     .help = "List every test and case, and what the policies print()."},
    {"trace", 't', OPTION_FLAG(verify_settings, trace), .help = "Show the steps of each case's evaluation."},
    CEL_OPTIONS,
};

/* A file, which holds any number of Suites but mostly none. */
typedef struct {
    const char *path;
    suite_vector suites;
    rego_arena arena;
    rego_diagnostics warnings;
} suite_job;

typedef struct {
    suite_job *jobs;
    size_t job_count;
    suite_options options;
} verify_run;

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool find_files(rego_arena *arena, cli_strings arguments, path_vector *files)
{
    static const char *const extensions[] = {".yaml", ".yml", NULL};
    rego_diagnostics diagnostics = {0};
    bool found_all = true;
    VECTOR_EACH(argument, &arguments) {
        rego_text path = text_of(*argument);
        bool recursive = text_ends_with(path, TEXT("/..."));
        if (recursive)
            path.length = size_max(1, path.length - strlen("/..."));
        found_all &=
            files_find(arena, text_to_string(arena, path),
                       (files_search){.extensions = extensions, .shallow = !recursive}, files, &diagnostics);
    }
    if (files->count)
        qsort((void *)files->items, files->count, sizeof *files->items, compare_paths);
    return terminal_report(&diagnostics) && found_all;
}

static void run_job(void *context, size_t worker, size_t index)
{
    (void)worker;
    const verify_run *run = context;
    suite_job *job = &run->jobs[index];
    suites_read(&job->arena, job->path, &job->suites, &job->warnings);
    VECTOR_EACH(suite, &job->suites)
        suite_run(&job->arena, suite, &run->options, &job->warnings);
    if (!job->suites.count)
        arena_free(&job->arena);
}

static void free_jobs(void *resource)
{
    const verify_run *run = resource;
    for (size_t i = 0; i < run->job_count; i++) {
        arena_free(&run->jobs[i].arena);
        diagnostics_free(&run->jobs[i].warnings);
    }
}

typedef struct {
    size_t suite_count;
    size_t cases[SUITE_BROKEN + 1]; /* By status. A test that is `invalid` counts as one. */
    suite_status status;
} verify_totals;

static void count_suite(verify_totals *totals, const test_suite *suite)
{
    totals->suite_count++;
    if (suite->outcome.status > totals->status)
        totals->status = suite->outcome.status;
    VECTOR_EACH(test, &suite->tests) {
        if (test->invalid)
            totals->cases[test->outcome.status]++;
        for (size_t i = 0; !test->invalid && i < test->cases.count; i++)
            totals
                ->cases[test->outcome.problem.length ? SUITE_BROKEN : test->cases.items[i].outcome.status]++;
    }
}

static void tell_totals(rego_arena *arena, const verify_totals *totals)
{
    rego_buffer line = {.arena = arena};
    style_append_count(&line, totals->suite_count, "suite");
    buffer_append_string(&line, ": ");
    style_append_count(&line, totals->cases[SUITE_PASSED], "case");
    buffer_format(&line, " passed, %zu failed", totals->cases[SUITE_FAILED]);
    if (totals->cases[SUITE_BROKEN])
        buffer_format(&line, ", %zu in error", totals->cases[SUITE_BROKEN]);
    if (totals->cases[SUITE_SKIPPED])
        buffer_format(&line, ", %zu skipped", totals->cases[SUITE_SKIPPED]);
    buffer_append_string(&line, totals->status >= SUITE_FAILED ? "\nError: FAIL\n" : "\n");
    terminal_tell(buffer_text(&line));
}

static void explain_empty_run(const verify_settings *settings, const verify_totals *totals, const char *path)
{
    if (!totals->suite_count && text_ends_with(text_of(path), TEXT("/...")))
        terminal_error("no Suite was found");
    else if (!totals->suite_count)
        terminal_error("no Suite was found: to search a folder's folders too, write it as FOLDER/...");
    else if (settings->run && *settings->run)
        terminal_error("no case ran: --run \"%s\" matches none that is not skipped", settings->run);
    else
        terminal_error("no case ran: the Suites have none that is not skipped");
}

static exit_code show_results(rego_arena *arena, const verify_settings *settings, const verify_run *run,
                              const char *first_path)
{
    bool colour = terminal_has_colour(stdout);
    rego_buffer out = {.arena = arena};
    verify_totals totals = {0};
    for (size_t i = 0; i < run->job_count; i++) {
        terminal_report(&run->jobs[i].warnings);
        VECTOR_EACH(suite, &run->jobs[i].suites) {
            report_write_suite(&out, suite, settings->verbose, colour);
            count_suite(&totals, suite);
        }
        terminal_drain(&out);
    }
    if (totals.status < SUITE_FAILED && !totals.cases[SUITE_PASSED]) {
        explain_empty_run(settings, &totals, first_path);
        totals.status = SUITE_BROKEN;
    }
    report_write_suites_verdict(&out, totals.status, colour);
    terminal_drain(&out);
    tell_totals(arena, &totals);
    if (totals.status == SUITE_BROKEN)
        return EXIT_TROUBLE;
    return totals.status == SUITE_FAILED ? EXIT_FINDINGS : EXIT_CLEAN;
}

static exit_code run_verify(rego_arena *arena, const void *given, cli_strings arguments)
{
    const verify_settings *settings = given;
    verify_run *run = ARENA_NEW(arena, verify_run);
    run->options.compile =
        (policy_compile_options){.keep_print = settings->verbose, .trace = settings->trace};
    run->options.explain = settings->trace;
    const char *error = settings->run ? suite_filter_parse(arena, settings->run, &run->options.filter) : NULL;
    if (error) {
        terminal_error("--run cannot be \"%s\": %s", settings->run, error);
        return EXIT_TROUBLE;
    }
    path_vector files = {0};
    if (!find_files(arena, arguments, &files))
        return EXIT_TROUBLE;

    run->jobs = ARENA_ZEROED(arena, suite_job, files.count);
    for (size_t i = 0; i < files.count; i++)
        if (!i || strcmp(files.items[i], files.items[i - 1]) != 0)
            run->jobs[run->job_count++].path = files.items[i];
    *arena_defer(arena, free_jobs) = run;
    budget_status status = parallel_for(thread_core_count(), run->job_count, run_job, run);
    if (status != BUDGET_OK)
        budget_fail(status);
    return show_results(arena, settings, run, arguments.items[0]);
}

const cli_command command_verify = {
    .usage = {.name = "portcullis verify",
              .synopsis = "[OPTION]... PATH...",
              .summary = "Run Suites of tests on templates and constraints.",
              .description =
                  "A PATH is a Suite's file, a folder, or FOLDER/... for a folder and all below it. "
                  "Exits 1 if a case fails, and 2 if something could not be run, or nothing was.",
              .examples = "portcullis verify tests/suites/...\n"
                          "portcullis verify suite.yaml --verbose --run 'registries//^bare-name$'\n",
              USAGE_OPTIONS(options),
              .least_arguments = 1,
              .most_arguments = SIZE_MAX,
              .arguments_hint = "name a Suite's file, a folder, or FOLDER/..."},
    .settings_size = sizeof(verify_settings),
    .run = run_verify,
};
