/* portcullis unit: runs Rego's `test_` rules, as `opa test` does. */
#include "engine/cli/command.h"
#include "engine/cli/rego_settings.h"
#include "engine/report/report.h"

enum { FORMAT_PRETTY, FORMAT_JSON, FORMAT_JUNIT };

typedef struct {
    rego_settings rego;
    const char *run;
    bool verbose;
    int format;
    bool coverage;
    double threshold;
    bool exit_zero_on_skipped;
} unit_settings;

static const char *const formats[] = {
    [FORMAT_PRETTY] = "pretty", [FORMAT_JSON] = "json", [FORMAT_JUNIT] = "junit", NULL};

static const cli_option options[] = {
    {"run", 'r', OPTION_STRING(unit_settings, run), .placeholder = "REGEX",
     .help = "Run only the tests whose full names, such as data.labels.test_denies, match."},
    {"verbose", 'v', OPTION_FLAG(unit_settings, verbose),
     .help = "Show the tests that pass too, with what they print. With --threshold, list the lines missed."},
    {"format", 'f', OPTION_CHOICE(unit_settings, format, formats), .preset = "pretty",
     .help = "How to print the results."},
    {"coverage", 'c', OPTION_FLAG(unit_settings, coverage),
     .help = "If no test fails, print which lines ran, as JSON, in place of the results."},
    {"threshold", 0, OPTION_REAL(unit_settings, threshold, 0, 100), .placeholder = "PERCENT",
     .help = "Exit with 1 if less of the lines ran. Implies --coverage."},
    {"exit-zero-on-skipped", 'z', OPTION_FLAG(unit_settings, exit_zero_on_skipped),
     .help = "Do not exit with 1 because of todo_test_ rules."},
    REGO_OPTIONS(unit_settings, "5s"),
    /* These ask `opa test` for what is always done here, or for a way of running that changes no result. */
    {"var-values", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"fail-on-empty", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"explain", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"parallel", 'p', OPTION_IGNORED_VALUE, .hidden = true},
    {"max-errors", 'm', OPTION_IGNORED_VALUE, .hidden = true},
};

typedef struct {
    const unit_settings *settings;
    unit_style style;
    unit_runner runner;
    VECTOR(unit_result) results;
    size_t counts[UNIT_VERDICT_COUNT];
    rego_buffer out;
} test_run;

static void run_tests(test_run *job, const rego_pattern *filter)
{
    rego_arena *arena = job->runner.arena;
    for (size_t i = 0; i < job->runner.plan->tests.count; i++) {
        const unit_test *test = &job->runner.plan->tests.items[i];
        if (!pattern_matches(arena, filter, text_of(arena_format(arena, "%s.%s", test->package, test->name))))
            continue;
        unit_result result = unit_runner_run(&job->runner, i);
        VECTOR_PUSH(arena, &job->results, result);
        unit_count(&result, job->counts);
        unit_write_result(&job->out, &result, job->style);
        if (job->settings->format == FORMAT_PRETTY && !job->runner.coverage)
            terminal_drain(&job->out);
    }
}

static bool meets_threshold(test_run *job)
{
    double percent = coverage_percent(coverage_count_all(job->runner.coverage));
    if (percent >= job->settings->threshold)
        return true;
    buffer_format(&job->out, "Code coverage threshold not met: got %.2f instead of %.2f\n", percent,
                  job->settings->threshold);
    if (job->settings->verbose) {
        buffer_append_string(&job->out, "Lines not covered:\n");
        coverage_write_missed(&job->out, job->runner.coverage);
    }
    terminal_tell(buffer_text(&job->out));
    return false;
}

static exit_code report(test_run *job)
{
    bool shows_coverage = job->runner.coverage && !job->counts[UNIT_FAIL] && !job->counts[UNIT_ERROR];
    if (shows_coverage) {
        job->out.length = 0;
        coverage_write_json(&job->out, job->runner.coverage);
    } else if (job->settings->format != FORMAT_PRETTY) {
        job->out.length = 0;
        (job->settings->format == FORMAT_JSON ? unit_write_json : unit_write_junit)(
            &job->out, job->results.items, job->results.count);
    } else {
        unit_write_summary(&job->out, job->counts, job->style);
    }
    terminal_drain(&job->out);
    if (job->counts[UNIT_ERROR])
        return EXIT_TROUBLE;
    if (job->counts[UNIT_FAIL] || (shows_coverage && !meets_threshold(job)))
        return EXIT_FINDINGS;
    bool minds_skipped = !job->settings->exit_zero_on_skipped && !shows_coverage;
    return job->counts[UNIT_SKIPPED] && minds_skipped ? EXIT_FINDINGS : EXIT_CLEAN;
}

static exit_code run_and_report(test_run *job, const rego_pattern *filter)
{
    run_tests(job, filter);
    if (job->results.count)
        return report(job);
    if (job->runner.plan->tests.count)
        terminal_error("no tests were run: none of the %zu matches --run", job->runner.plan->tests.count);
    else
        terminal_error("no tests were found: a test is a rule whose name starts with test_");
    return EXIT_TROUBLE;
}

static exit_code run(rego_arena *arena, const void *options_given, cli_strings paths)
{
    const unit_settings *settings = options_given;
    const rego_pattern *filter = pattern_compile(arena, text_of(settings->run ? settings->run : ""));
    if (pattern_error(filter)) {
        terminal_error("--run: %s", pattern_error(filter));
        return EXIT_TROUBLE;
    }
    rego_diagnostics diagnostics = {0};
    rego_workspace workspace;
    workspace_options files = rego_settings_workspace(&settings->rego, paths);
    bool loaded = workspace_load(arena, &files, &workspace, &diagnostics);
    if (!terminal_report(&diagnostics) || !loaded)
        return EXIT_TROUBLE;

    unit_plan plan = unit_plan_make(arena, &workspace.modules);
    rego_coverage coverage = {.arena = arena};
    test_run job = {
        .settings = settings,
        .style = {.verbose = settings->verbose, .colour = terminal_has_colour(stdout)},
        .runner = {.arena = arena,
                   .plan = &plan,
                   .data = workspace.data,
                   .limits = rego_settings_limits(&settings->rego),
                   .coverage = settings->coverage || settings->threshold > 0 ? &coverage : NULL},
        .out = {.arena = arena},
    };
    job.runner.watched =
        rego_settings_mark_secrets(&settings->rego, arena, (rego_value *[]){&job.runner.data}, 1);
    bool compiled = unit_runner_start(&job.runner, &diagnostics);
    exit_code code = terminal_report(&diagnostics) && compiled ? run_and_report(&job, filter) : EXIT_TROUBLE;
    unit_runner_free(&job.runner);
    return code;
}

const cli_command command_unit = {
    .usage =
        {
            .name = "portcullis unit",
            .synopsis = "[OPTION]... PATH...",
            .summary = "Run Rego's test_ rules, as `opa test` does.",
            .description =
                "It loads the Rego, the ConstraintTemplates and the JSON or YAML data in each PATH, "
                "so tests can sit beside the template that they test. A failure shows the expression "
                "that failed, with the values of its variables.",
            .examples = "portcullis unit --v0-compatible template.yaml template_test.rego\n"
                        "portcullis unit --threshold 90 -v policies/\n",
            USAGE_OPTIONS(options),
            .least_arguments = 1,
            .most_arguments = SIZE_MAX,
            .arguments_hint = "name the files or folders that hold the Rego and its tests",
        },
    .settings_size = sizeof(unit_settings),
    .run = run,
};
