/* portcullis verify: runs Suites as `gator verify` does, and Tests as `kyverno test` does. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/console/style.h"
#include "engine/files/poll.h"
#include "engine/report/mutants.h"
#include "engine/report/report.h"
#include "rego/runtime.h"

#include <stdlib.h>
#include <time.h>

enum { WATCH_INTERVAL_NS = 100000000 };
enum { FORMAT_TEXT, FORMAT_JUNIT };

static const char *const format_names[] = {[FORMAT_TEXT] = "text", [FORMAT_JUNIT] = "junit", NULL};

typedef struct {
    const char *run;
    bool verbose;
    bool trace;
    bool coverage;
    bool mutants;
    bool allow_empty;
    bool watch;
    cli_inputs inputs; /* Only for its choice of engine. */
    provider_settings providers;
    bool expand_workloads;
    int output;
    bool show_secrets;
} verify_settings;

static const cli_option options[] = {
    {"run", 'r', OPTION_STRING(verify_settings, run), .placeholder = "PATTERN",
     .help = "Run only the cases whose name, or whose test's name, matches this regular expression. "
             "TEST//CASE gives one for each, and both must match."},
    {"verbose", 'v', OPTION_FLAG(verify_settings, verbose),
     .help = "List every test and case, and what the policies print()."},
    {"trace", 't', OPTION_FLAG(verify_settings, trace),
     .help = "Explain each case, as `portcullis explain` does."},
    {"output", 'o', OPTION_CHOICE(verify_settings, output, format_names), .placeholder = "FORMAT",
     .preset = "text", .help = "The report's format."},
    {"coverage", 0, OPTION_FLAG(verify_settings, coverage),
     .help = "List each template's lines that no case reaches, and its violation rules that none trips."},
    {"mutants", 0, OPTION_FLAG(verify_settings, mutants),
     .help =
         "If the Suites pass, change each template in small ways, and exit 1 if no case notices a change."},
    {"allow-empty", 0, OPTION_FLAG(verify_settings, allow_empty), .help = "Exit 0 if there are no Suites."},
    {"watch", 'w', OPTION_FLAG(verify_settings, watch),
     .help = "Run again whenever a Suite, or a file that one names, is saved. Ctrl-C ends it."},
    {"expand-workloads", 0, OPTION_FLAG(verify_settings, expand_workloads),
     .help = "Also review the Pod that a case's workload implies, with no ExpansionTemplate."},
    PROVIDER_OPTIONS(verify_settings),
    SHOW_SECRETS_OPTION(verify_settings, show_secrets),
    CEL_OPTIONS(verify_settings),
};

/* A file, which holds any number of Suites but mostly none. */
typedef struct {
    const char *path;
    suite_vector suites;
    rego_arena arena;
    rego_diagnostics warnings;
    suite_coverage coverage;
} suite_job;

typedef struct {
    suite_job *jobs;
    size_t job_count;
    suite_options options;
    bool covers;
} verify_run;

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Without any closing "/...". */
static const char *path_of(rego_arena *arena, const char *argument)
{
    rego_text path = text_of(argument);
    if (text_ends_with(path, TEXT("/...")))
        path.length = size_max(1, path.length - strlen("/..."));
    return text_to_string(arena, path);
}

static bool find_files(rego_arena *arena, cli_strings arguments, path_vector *files,
                       rego_diagnostics *diagnostics)
{
    static const char *const extensions[] = {".yaml", ".yml", NULL};
    bool found_all = true;
    VECTOR_EACH(argument, &arguments) {
        files_search search = {.extensions = extensions,
                               .shallow = !text_ends_with(text_of(*argument), TEXT("/..."))};
        found_all &= files_find(arena, path_of(arena, *argument), search, files, diagnostics);
    }
    if (files->count)
        qsort((void *)files->items, files->count, sizeof *files->items, compare_paths);
    return found_all;
}

static void run_job(void *context, size_t worker, size_t index)
{
    (void)worker;
    const verify_run *run = context;
    suite_job *job = &run->jobs[index];
    suites_read(&job->arena, job->path, &job->suites, &job->warnings);
    suite_options running = run->options;
    job->coverage.lines.arena = &job->arena;
    running.coverage = run->covers ? &job->coverage : NULL;
    VECTOR_EACH(suite, &job->suites)
        suite_run(&job->arena, suite, &running, &job->warnings);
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

/* It is a result, but it has no place in JUnit. */
static void show_coverage(rego_arena *arena, const verify_settings *settings, const verify_run *run)
{
    suite_coverage whole = {.lines.arena = arena};
    for (size_t i = 0; i < run->job_count; i++)
        suite_coverage_merge(&whole, &run->jobs[i].coverage);
    rego_buffer out = {.arena = arena};
    suite_coverage_write(&out, &whole);
    (settings->output == FORMAT_TEXT ? terminal_print : terminal_tell)(buffer_text(&out));
}

static exit_code show_mutants(rego_arena *arena, const verify_settings *settings, const verify_run *run,
                              const suite_vector *suites)
{
    mutant_report report = mutants_run(arena, suites, &run->options);
    if (!report.template_count) {
        terminal_error(
            "--mutants changes templates and ValidatingAdmissionPolicies, and no test that ran has one");
        return EXIT_TROUBLE;
    }
    rego_buffer out = {.arena = arena};
    report_write_survivors(&out, &report);
    (settings->output == FORMAT_TEXT ? terminal_print : terminal_tell)(buffer_text(&out));
    out.length = 0;
    report_write_mutant_totals(&out, &report);
    terminal_tell(buffer_text(&out));
    return report.survivors.count ? EXIT_FINDINGS : EXIT_CLEAN;
}

static exit_code show_results(rego_arena *arena, const verify_settings *settings, const verify_run *run,
                              const char *first_path)
{
    bool colour = terminal_has_colour(stdout);
    rego_buffer out = {.arena = arena};
    suite_vector suites = {0};
    verify_totals totals = {0};
    for (size_t i = 0; i < run->job_count; i++) {
        terminal_report(&run->jobs[i].warnings);
        VECTOR_EACH(suite, &run->jobs[i].suites) {
            if (settings->output == FORMAT_TEXT)
                report_write_suite(&out, suite, settings->verbose, colour);
            VECTOR_PUSH(arena, &suites, *suite);
            count_suite(&totals, suite);
        }
        terminal_drain(&out);
    }
    if (totals.status < SUITE_FAILED && !totals.cases[SUITE_PASSED] &&
        (totals.suite_count || !settings->allow_empty)) {
        explain_empty_run(settings, &totals, first_path);
        totals.status = SUITE_BROKEN;
    }
    if (settings->output == FORMAT_TEXT)
        report_write_suites_verdict(&out, totals.status, colour);
    else
        report_write_suites_junit(&out, &suites);
    terminal_drain(&out);
    if (settings->coverage)
        show_coverage(arena, settings, run);
    tell_totals(arena, &totals);
    if (totals.status == SUITE_BROKEN)
        return EXIT_TROUBLE;
    if (totals.status == SUITE_FAILED)
        return EXIT_FINDINGS;
    return settings->mutants && suites.count ? show_mutants(arena, settings, run, &suites) : EXIT_CLEAN;
}

/* `run` starts with only its options, and lives in `arena`, with which its jobs end. */
static exit_code run_once(rego_arena *arena, const verify_settings *settings, cli_strings arguments,
                          verify_run *run)
{
    path_vector files = {0};
    rego_diagnostics diagnostics = {0};
    bool found_all = find_files(arena, arguments, &files, &diagnostics);
    if (!terminal_report(&diagnostics) || !found_all)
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

/* The set of watched files only grows, so that a Suite that is broken for a while keeps its files watched. */
typedef struct {
    rego_table known;
    path_vector paths;
} watched_paths;

static void watch_path(watched_paths *watched, const char *path)
{
    void **slot = path ? table_slot(&watched->known, text_of(path)) : NULL;
    if (!slot || *slot)
        return;
    *slot = text_to_string(watched->known.arena, text_of(path));
    VECTOR_PUSH(watched->known.arena, &watched->paths, *slot);
}

static void watch_suite(watched_paths *watched, const test_suite *suite)
{
    VECTOR_EACH(file, &suite->files)
        watch_path(watched, file->path);
    VECTOR_EACH(test, &suite->tests) {
        watch_path(watched, test->template.path);
        watch_path(watched, test->constraint.path);
        watch_path(watched, test->expansion.path);
        watch_path(watched, test->mutators.path);
        watch_path(watched, test->answers.path);
        VECTOR_EACH(item, &test->cases) {
            watch_path(watched, item->object.path);
            watch_path(watched, item->answers.path);
            VECTOR_EACH(assertion, &item->assertions)
                watch_path(watched, assertion->expected_file.path);
            VECTOR_EACH(file, &item->inventory)
                watch_path(watched, file->path);
        }
    }
}

/* Reads the Suites beforehand, so that no save falls between a run and the watch on its files. */
static void find_watched(watched_paths *watched, cli_strings arguments)
{
    rego_arena arena = {0};
    rego_diagnostics repeated = {0};
    path_vector files = {0};
    suite_vector suites = {0};
    VECTOR_EACH(argument, &arguments)
        watch_path(watched, path_of(&arena, *argument));
    find_files(&arena, arguments, &files, &repeated);
    VECTOR_EACH(file, &files)
        suites_read(&arena, *file, &suites, &repeated);
    VECTOR_EACH(suite, &suites)
        watch_suite(watched, suite);
    diagnostics_free(&repeated);
    arena_free(&arena);
}

static _Noreturn void run_for_ever(rego_arena *arena, const verify_settings *settings, cli_strings arguments,
                                   const verify_run *plan)
{
    watched_paths watched = {.known.arena = arena};
    for (;;) {
        find_watched(&watched, arguments);
        file_poll watch = {.paths = watched.paths.items, .path_count = watched.paths.count};
        poll_begin_reading(&watch);
        rego_arena round = {0};
        run_once(&round, settings, arguments, arena_copy(&round, plan, 1, sizeof *plan));
        arena_free(&round);
        bool is_current = poll_end_reading(&watch);
        terminal_note("waiting for a file to be saved; Ctrl-C ends this");
        while (is_current && !poll_has_settled_change(&watch))
            nanosleep(&(struct timespec){.tv_nsec = WATCH_INTERVAL_NS}, NULL);
        poll_free(&watch);
        terminal_tell(TEXT("\n"));
    }
}

static exit_code run_verify(rego_arena *arena, const void *given, cli_strings arguments)
{
    const verify_settings *settings = given;
    verify_run *run = ARENA_NEW(arena, verify_run);
    run->covers = settings->coverage;
    run->options = (suite_options){.compile = inputs_compile_options(&settings->inputs, settings->verbose,
                                                                     settings->trace || settings->coverage),
                                   .explain = settings->trace,
                                   .show_secrets = settings->show_secrets,
                                   .expand_workloads = settings->expand_workloads};
    if (!providers_open(arena, &settings->providers, &run->options.providers))
        return EXIT_TROUBLE;
    const char *error = settings->run ? suite_filter_parse(arena, settings->run, &run->options.filter) : NULL;
    if (error) {
        terminal_error("--run cannot be \"%s\": %s", settings->run, error);
        return EXIT_TROUBLE;
    }
    if (settings->watch)
        run_for_ever(arena, settings, arguments, run);
    return run_once(arena, settings, arguments, run);
}

const cli_command command_verify = {
    .usage = {.name = "portcullis verify",
              .synopsis = "[OPTION]... PATH...",
              .summary = "Run Suites of tests on policies, and kyverno-test.yaml files.",
              .description =
                  "A PATH is a Suite's file, a folder, or FOLDER/... for a folder and all below it. "
                  "Exits 1 if a case fails, and 2 if something could not be run, or nothing was.",
              .examples = "portcullis verify tests/suites/... --coverage\n"
                          "portcullis verify suite.yaml --verbose --run 'registries//^bare-name$'\n",
              USAGE_OPTIONS(options),
              .least_arguments = 1,
              .most_arguments = SIZE_MAX,
              .arguments_hint = "name a Suite's file, a folder, or FOLDER/..."},
    .settings_size = sizeof(verify_settings),
    .run = run_verify,
};
