/* engine/report/report.h: every output format. A format only reads what it is given.
 *
 * Each `out` that is a rego_buffer must live in an arena, which also gets scratch space. */
#ifndef ENGINE_REPORT_REPORT_H
#define ENGINE_REPORT_REPORT_H
#include "engine/audit/findings.h"
#include "engine/author/bench.h"
#include "engine/author/suite.h"
#include "engine/author/unit_runner.h"
#include "engine/console/style.h"
#include "engine/lint/lint.h"
#include "engine/object/compose.h"
#include "engine/rollout/drift.h"
#include "engine/rollout/plan.h"
#include "engine/rollout/probe_run.h"
#include "engine/trace/coverage.h"
#include "rego/rego.h"

#include <cjson/cJSON.h>

/* The findings of `test` and `audit`. */

/* Where a format writes. It calls `drain` between items, so that no report is held whole. */
typedef struct {
    rego_buffer buffer;
    void (*drain)(rego_buffer *buffer); /* Takes the bytes and empties the buffer. */
    bool colour;
    bool stats;        /* Adds the time that each template took, in the formats that have a place for it. */
    unsigned failing;  /* The actions that fail the run, for the formats that tell failures from the rest. */
    bool every_row;    /* The summary leaves nothing out, not even what the baseline has. */
    const char *chart; /* The folder of the chart that `# Source:` comments are about. May be NULL. */
} report_output;

typedef void report_writer(report_output *out, const review_report *report);

/* These show the violations: gator's three formats, then one for people, grouped by object. */
void report_write_gator_lines(report_output *out, const review_report *report);
void report_write_gator_json(report_output *out, const review_report *report); /* Needs whole objects. */
void report_write_gator_yaml(report_output *out, const review_report *report); /* Needs whole objects. */
void report_write_test_text(report_output *out, const review_report *report);

/* These show errors and gaps too. docs/guides/audit.md describes each. */
void report_write_audit_text(report_output *out, const review_report *report);
void report_write_json(report_output *out, const review_report *report);
void report_write_csv(report_output *out, const review_report *report);
void report_write_sarif(report_output *out, const review_report *report);
void report_write_junit(report_output *out, const review_report *report);
void report_write_policy_reports(report_output *out, const review_report *report);
void report_write_html(report_output *out, const review_report *report);

/* The most that GitHub takes in one run. report_write_sarif() keeps the gravest, and says what it left
 * out. */
enum { SARIF_MOST_RESULTS = 25000 };

/* For stderr after an audit: each gap, the first errors, the caveats, and then the totals. */
void report_write_audit_summary(report_output *out, const review_report *report);

/* For stderr after a test: what the policies printed, each error, what was fixed, and then the totals. */
void report_write_test_summary(report_output *out, const review_report *report);

/* `plan`. */

void plans_write_text(rego_buffer *out, const policy_plan *plan, bool colour);
void plans_write_markdown(rego_buffer *out, const policy_plan *plan);
void plans_write_json(rego_buffer *out, const policy_plan *plan);

/* One line of totals. */
void plans_write_summary(rego_buffer *out, const policy_plan *plan);

/* `drift`. */

/* Only the policies that differ. */
void drifts_write_text(rego_buffer *out, const drift_report *report, bool colour);

/* Every policy, and the gaps. */
void drifts_write_json(rego_buffer *out, const drift_report *report);

/* One line of totals. */
void drifts_write_summary(rego_buffer *out, const drift_report *report);

/* `probe`. */

void probes_write_text(rego_buffer *out, const probe_run *run, bool colour);
void probes_write_json(rego_buffer *out, const probe_run *run);

/* One line of totals. */
void probes_write_summary(rego_buffer *out, const probe_run *run);

/* `verify`. */

/* One suite in the lines of `gator verify`. Without `verbose`, only what failed is listed. */
void report_write_suite(rego_buffer *out, const test_suite *suite, bool verbose, bool colour);

/* The last line of the run. */
void report_write_suites_verdict(rego_buffer *out, suite_status status, bool colour);

/* All of them as JUnit XML, with a case named TEST/CASE for each. */
void report_write_suites_junit(rego_buffer *out, const suite_vector *suites);

/* `unit`, in the formats of `opa test`. */

typedef struct {
    bool verbose; /* Shows what passed, too. */
    bool colour;
} unit_style;

void unit_write_result(rego_buffer *out, const unit_result *result, unit_style style);

/* "PASS: 3/4" and so on, from counts that are indexed by verdict. */
void unit_write_summary(rego_buffer *out, const size_t *counts, unit_style style);

void unit_write_json(rego_buffer *out, const unit_result *results, size_t count);
void unit_write_junit(rego_buffer *out, const unit_result *results, size_t count);
void coverage_write_json(rego_buffer *out, const rego_coverage *coverage);

/* `eval`, in the formats of `opa eval`. */

typedef enum { QUERY_JSON, QUERY_VALUES, QUERY_BINDINGS, QUERY_PRETTY, QUERY_RAW } query_format;

/* `rows` is what a query's entry evaluates to. */
void query_write_rows(rego_buffer *out, query_format format, const ast_body *query, rego_value rows);

/* {"errors": [...]}, leaving out warnings and notes. */
void query_write_errors(rego_buffer *out, const rego_diagnostics *diagnostics);

/* `bench`. */

typedef struct {
    const bench_plan *plan;
    const bench_result *result;
    double load_ms; /* To read the files, and compile the policies. */
} timing_report;

/* It lasts as long as the arena. */
cJSON *report_compose_timings(rego_arena *arena, const timing_report *report);

void report_write_timings_table(rego_buffer *out, const timing_report *report);

/* For any JSON report: adds "gaps": [{"subject", "cause"}]. */
void compose_gaps(cJSON *parent, const gap_vector *gaps);

/* `lint`. */

void lint_write_text(rego_buffer *out, const lint_report *report, bool colour);

/* One line of counts. */
void lint_write_summary(rego_buffer *out, const lint_report *report);

/* `unread` says what could not be read, so that a report of part of the input does not pass for a whole
 * one. */
void lint_write_json(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread);
void lint_write_sarif(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread);
#endif
