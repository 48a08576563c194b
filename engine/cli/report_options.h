/* engine/cli/report_options.h: what `test` and `audit` share: baselines, groups and narrowing. */
#ifndef ENGINE_CLI_REPORT_OPTIONS_H
#define ENGINE_CLI_REPORT_OPTIONS_H
#include "engine/audit/scan.h"
#include "engine/cli/inputs.h"

typedef struct {
    const char *baseline;
    const char *group_label;
    const char *selector;
    const char *chart;
    bool all;
} report_settings;

/* Rows for the table of a command whose settings have a report_settings named `report`. */
/* clang-format off */
#define REPORT_OPTIONS(settings) \
    {"selector", 'l', OPTION_STRING(settings, report.selector), .placeholder = "LABELS", \
     .help = "Review only the objects whose own labels match, as kubectl's -l does."}, \
    {"baseline", 0, OPTION_STRING(settings, report.baseline), .placeholder = "FILE", \
     .help = "An earlier run's JSON. Only the violations that it lacks count for the exit code."}, \
    {"group-by", 0, OPTION_STRING(settings, report.group_label), .placeholder = "LABEL", \
     .help = "Group the findings by this label of the object, or else of its Namespace."}, \
    {"chart", 0, OPTION_STRING(settings, report.chart), .placeholder = "FOLDER", \
     .help = "For SARIF: where the chart is whose `helm template` output is the input."}, \
    {"all", 0, OPTION_FLAG(settings, report.all), \
     .help = "In text, cut no list short, and show what the baseline has too."}
/* clang-format on */

/* Sets the scan's narrowing, group label and baseline, which end with the arena. `namespaces` are names and
 * globs. False, with a message on stderr, if the settings make no sense. */
MUST_USE bool reporting_prepare(rego_arena *arena, const report_settings *settings, text_vector namespaces,
                                scan_options *options);

/* The paths that were given, as a report's origin. */
const char *reporting_origin(rego_arena *arena, const cli_inputs *inputs);

/* After the scan: finds the objects' groups, and with `names_workloads` or a baseline their top owners. What
 * cannot be read for that, and a narrowing that met nothing, become gaps or notes. */
void reporting_relate(rego_arena *arena, const scan_options *options, audit_source *source, bool names_workloads,
                      review_report *report);

/* Where a format writes to stdout. */
report_output reporting_output(rego_arena *arena, const report_settings *settings, int fail_on);

/* Calls the writer, and warns on stderr if the format could not hold all of the report. */
void reporting_write(report_writer *write, report_output *out, const review_report *report);

/* As inputs_verdict(), of what the baseline lacks. */
exit_code reporting_verdict(rego_arena *arena, const review_report *report, int fail_on);
#endif
