/* portcullis lint: finds policies that cannot work. */
#include "engine/cli/command.h"
#include "engine/report/report.h"

typedef struct {
    cli_strings files;
    int output;
    bool strict;
} lint_settings;

enum { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_SARIF };
static const char *const output_names[] = {"text", "json", "sarif", NULL};

static const cli_option options[] = {
    {"filename", 'f', OPTION_LIST(lint_settings, files), .placeholder = "PATH",
     .help = "A file of policies or CRDs, a folder of .yaml, .yml and .json files, or - for stdin."},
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
    (void)arguments;
    const lint_settings *settings = given;
    rego_diagnostics unread = {0};
    path_vector files = {0};
    VECTOR_EACH(path, &settings->files)
        if (!files_find(arena, *path, (files_search){0}, &files, &unread))
            continue; /* It is in the diagnostics, and the rest can still be checked. */
    if (!settings->files.count && files_stdin_is_piped())
        VECTOR_PUSH(arena, &files, "-");

    lint_report report = lint_files(arena, files, &unread);
    bool is_empty = !report.template_count && !report.constraint_count && !report.error_count;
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
    if (!is_complete)
        return EXIT_TROUBLE;
    return report.error_count || (settings->strict && report.findings.count) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_lint = {
    .usage =
        {.name = "portcullis lint",
         .synopsis = "[OPTION]... -f PATH [-f PATH]...",
         .summary = "Find templates and constraints that cannot work.",
         .description =
             "Checks the Rego against the schema of its parameters and against the kinds that its "
             "constraints "
             "match, so give templates together with their constraints, and with the CRDs of custom kinds. "
             "The comment `# portcullis:ignore CODE`, on a line or above it, silences a finding there. "
             "Exits 1 if there is an error, and 2 if anything could not be read.",
         .examples = "portcullis lint -f templates -f constraints/starter\n"
                     "portcullis lint -f policies -f crds --strict -o sarif >lint.sarif\n",
         USAGE_OPTIONS(options),
         .arguments_hint = "put -f before each file or folder"},
    .settings_size = sizeof(lint_settings),
    .run = run_lint,
};
