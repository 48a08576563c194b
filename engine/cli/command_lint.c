/* portcullis lint: finds policies that cannot work. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/report/report.h"

typedef struct {
    cli_inputs inputs;
    int output;
    bool strict;
    int64_t now;
} lint_settings;

enum { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_SARIF };
static const char *const output_names[] = {"text", "json", "sarif", NULL};

static const cli_option options[] = {
    FILE_OPTIONS(lint_settings, 'f', "policies or CRDs"),
    CEL_OPTIONS(lint_settings),
    STARTER_OPTION(lint_settings),
    NOW_OPTION(lint_settings),
    {"output", 'o', OPTION_CHOICE(lint_settings, output, output_names), .placeholder = "FORMAT",
     .preset = "text", .help = "How to show the findings."},
    {"strict", 0, OPTION_FLAG(lint_settings, strict), .help = "Exit 1 for warnings too."},
};

static void show_findings(rego_arena *arena, int output, const lint_report *report,
                          const rego_diagnostics *unread)
{
    rego_buffer out = {.arena = arena};
    if (output == OUTPUT_JSON)
        lint_write_json(&out, report, unread);
    else if (output == OUTPUT_SARIF)
        lint_write_sarif(&out, report, unread);
    else
        lint_write_text(&out, report, terminal_has_colour(stdout));
    terminal_drain(&out);
}

static exit_code run_lint(rego_arena *arena, const void *given, cli_strings arguments)
{
    const lint_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    rego_diagnostics unread = {0};
    inputs.and_stdin = !inputs.paths.count && !inputs.starter;
    found_inputs found;
    bool found_all = inputs_find(arena, &inputs, &found, &unread); /* What was found can still be checked. */

    lint_report report = lint_files(arena, found.files, found.starters,
                                    inputs_compile_options(&inputs, false, false), settings->now, &unread);
    bool is_empty = !report.template_count && !report.constraint_count && !report.mutator_count &&
                    !report.kyverno_policies.count && !report.exception_count && !report.exemption_count &&
                    !report.error_count;
    if (is_empty && !unread.error_count)
        diagnostics_add(
            &unread, SEVERITY_ERROR, NULL, (rego_location){0},
            "the input has no templates and no constraints, so nothing was checked: name them with -f");
    show_findings(arena, settings->output, &report, &unread);
    bool is_complete = terminal_report(&unread);
    rego_buffer summary = {.arena = arena};
    if (!is_empty)
        lint_write_summary(&summary, &report);
    terminal_tell(buffer_text(&summary));
    if (!is_complete || !found_all)
        return EXIT_TROUBLE;
    return report.error_count || (settings->strict && report.findings.count) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_lint = {
    .usage =
        {.name = "portcullis lint",
         .synopsis = "[OPTION]... [-f] PATH...",
         .summary = "Find policies that cannot work.",
         .description =
             "Checks the Rego or the CEL against the schema of its parameters and against the kinds that its "
             "constraints "
             "match, so give templates together with their constraints, and with the CRDs of custom kinds. "
             "Of Kyverno's policies it also tells which would run, and why the others would not. "
             "The comment `# portcullis:ignore CODE`, on a line or above it, silences a finding there. "
             "Exits 1 if there is an error, and 2 if anything could not be read.",
         .examples = "portcullis lint -f templates -f constraints/starter\n"
                     "portcullis lint -f policies -f crds --strict -o sarif >lint.sarif\n",
         USAGE_OPTIONS(options),
         .most_arguments = SIZE_MAX},
    .settings_size = sizeof(lint_settings),
    .run = run_lint,
};
