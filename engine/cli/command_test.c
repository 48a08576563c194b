/* portcullis test: gives the verdict that a cluster would give on manifests. */
#include "engine/author/explain.h"
#include "engine/cli/command.h"
#include "engine/cli/inputs_cluster.h"
#include "engine/cli/provider_options.h"
#include "engine/cli/report_options.h"
#include "engine/lint/lint.h"
#include "rego/library/wildcard.h"

#include <strings.h>

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    int64_t now;
    manifest_settings manifests;
    bool expand_workloads;
    over_cluster_settings over;
    const char *output;
    int fail_on;
    report_settings report;
    bool deny_only;
    bool strict;
    bool trace;
    bool verbose;
    bool stats;
    bool show_secrets;
} test_settings;

typedef struct {
    report_writer *write;
    bool details;
    bool whole_objects;
} test_format;

static const char *const format_names[] = {"default", "text",  "json",   "yaml",
                                           "sarif",   "junit", "report", NULL};

/* In the order of the names. */
static const test_format formats[] = {
    {.write = report_write_gator_lines},
    {.write = report_write_test_text},
    {report_write_gator_json, .details = true, .whole_objects = true},
    {report_write_gator_yaml, .details = true, .whole_objects = true},
    {report_write_sarif, .details = true},
    {.write = report_write_junit},
    {report_write_json, .details = true},
};

static const cli_option options[] = {
    INPUT_OPTIONS(test_settings, 'f'),
    STARTER_OPTION(test_settings),
    NAMESPACE_OPTION(test_settings),
    MANIFEST_OPTIONS(test_settings),
    OVER_CLUSTER_OPTIONS(test_settings),
    {"output", 'o', OPTION_STRING(test_settings, output), .placeholder = "FORMAT", .choices = format_names,
     .help = "Without it, a terminal gets text, with file and line, and anything else gets gator's default."},
    FAIL_ON_OPTION(test_settings),
    REPORT_OPTIONS(test_settings),
    {"deny-only", 0, OPTION_FLAG(test_settings, deny_only), .help = "Show only the violations that deny."},
    {"strict", 0, OPTION_FLAG(test_settings, strict),
     .help = "Exit 1 if a policy matches nothing, lacks a user or skips a workload's Pods, or a builtin "
             "fails."},
    {"trace", 't', OPTION_FLAG(test_settings, trace),
     .help = "Explain each violation beside it, and each pass on stderr, as `portcullis explain` does."},
    {"verbose", 'v', OPTION_FLAG(test_settings, verbose),
     .help = "Show on stderr what the policies print()."},
    {"stats", 0, OPTION_FLAG(test_settings, stats), .help = "Add each template's time to json and yaml."},
    NOW_OPTION(test_settings),
    PROVIDER_OPTIONS(test_settings),
    SHOW_SECRETS_OPTION(test_settings, show_secrets),
};

/* gator takes any name for its default format, so an unknown one is only a warning. */
static test_format choose_format(const char *name)
{
    if (!name || !*name)
        name = terminal_is_interactive(stdout) ? "text" : "default";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcasecmp(name, format_names[i]))
            return formats[i];
    terminal_warning("\"%s\" is no output format, so the default is used: see --help", name);
    return formats[0];
}

static bool has_objects(const review_report *report)
{
    VECTOR_EACH(object, &report->objects)
        if (!(*object)->is_policy)
            return true;

    /* A constraint may be about Gatekeeper's own resources, and then those are the objects. */
    return report->violations.count || report->exempt.count || report->errors.count;
}

static void keep_denials(rego_arena *arena, review_report *report)
{
    finding_vector denied = {0};
    VECTOR_EACH(violation, &report->violations)
        if (violation->actions & ACTION_DENY)
            VECTOR_PUSH(arena, &denied, *violation);
    report->violations = denied;
    report->exempt.count = 0;
    if (!report->changes)
        return;
    report_changes *changes = arena_copy(arena, report->changes, 1, sizeof *changes);
    changes->new_count = report_without_known(arena, &denied).count;
    report->changes = changes;
}

/* gator's formats have a place only for violations. */
static void explain_passes(file_corpus *corpus, bool show_secrets)
{
    rego_diagnostics repeated = {0};
    explain_totals totals;
    explain_options passes = {
        .without_findings = true, .show_secrets = show_secrets, .colour = terminal_has_colour(stderr)};
    if (!explain_corpus(corpus, NULL, &passes, terminal_tell, &totals, &repeated))
        terminal_report(&repeated);
    diagnostics_free(&repeated);
}

/* Says what may have let an object through unchecked. Returns whether there is any such thing. */
static bool tell_omissions(rego_arena *arena, const review_report *report)
{
    rego_diagnostics omissions = {0};
    lint_unchecked(arena, report, &omissions);
    bool found = omissions.list.count > 0;
    terminal_report(&omissions);
    return found || lint_has_idle_rule(report);
}

static exit_code show_report(rego_arena *arena, const test_settings *settings, test_format format,
                             file_corpus *corpus, const review_report *report)
{
    review_report shown = *report;
    if (settings->deny_only)
        keep_denials(arena, &shown);
    report_output results = reporting_output(arena, &settings->report, settings->fail_on);
    results.stats = settings->stats;
    reporting_write(format.write, &results, &shown);

    /* gator's JSON has no closing newline. */
    if (format.write == report_write_gator_json && terminal_is_interactive(stderr))
        terminal_tell(TEXT("\n"));
    if (settings->trace)
        explain_passes(corpus, settings->show_secrets);
    bool has_omissions = tell_omissions(arena, report);
    report_output remarks = {.buffer.arena = arena,
                             .drain = inputs_drain_to_stderr,
                             .colour = terminal_has_colour(stderr),
                             .every_row = settings->report.all};
    report_write_test_summary(&remarks, report);
    exit_code verdict = reporting_verdict(arena, report, settings->fail_on);
    if (verdict != EXIT_CLEAN || !settings->strict || !has_omissions)
        return verdict;
    terminal_error("--strict fails this run, because of what is reported above");
    return EXIT_FINDINGS;
}

/* A namespace's name says where manifests go. A glob cannot, so it narrows the run. */
static bool narrow(rego_arena *arena, const test_settings *settings, scan_options *scanning,
                   corpus_options *loading)
{
    manifest_settings manifests = settings->manifests;
    text_vector globs = {0};
    if (manifests.namespace_name && wildcard_is_in(text_of(manifests.namespace_name))) {
        VECTOR_PUSH(arena, &globs, text_of(manifests.namespace_name));
        manifests.namespace_name = NULL;
    }
    return reporting_prepare(arena, &settings->report, globs, scanning) &&
           inputs_aim(arena, manifests, loading);
}

/* gator's formats have no place for a gap, so one ends the run. Returns whether there is none. */
static bool relate(rego_arena *arena, const scan_options *scanning, file_corpus *corpus,
                   review_report *report)
{
    audit_source *source = source_open(arena, &(source_options){.files = corpus});
    reporting_relate(arena, scanning, source, scanning->details, report);
    VECTOR_EACH(gap, &report->gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
    return !report->gaps.count;
}

static exit_code run_test(rego_arena *arena, const void *given, cli_strings arguments)
{
    const test_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    test_format format = choose_format(settings->output);
    corpus_options loading = {
        .load = {.compile = inputs_compile_options(&inputs, settings->verbose, settings->trace),
                 .expand_workloads = settings->expand_workloads},
        .reviews_once = true};
    scan_options scanning = {.review = {.point = POINT_GATOR,
                                        .invent_namespaces = true,
                                        .as_written = settings->manifests.as_written,
                                        .tolerated_actions = ~inputs_failing_actions(settings->fail_on),
                                        .now = settings->now,
                                        .timed = settings->stats,
                                        .show_secrets = settings->show_secrets},
                             .details = format.details,
                             .whole_objects = format.whole_objects,
                             .transcribe = settings->verbose || settings->trace};
    inputs.and_stdin = true;
    bool is_ready = narrow(arena, settings, &scanning, &loading) &&
                    providers_open(arena, &settings->providers, &loading.providers);
    file_corpus *corpus = is_ready ? inputs_open_over(arena, &inputs, &loading, &settings->over) : NULL;
    if (!corpus || !inputs_can_work(corpus))
        return EXIT_TROUBLE;

    scanning.needs = lint_request_needs(arena, corpus->set, POINT_GATOR);
    rego_diagnostics diagnostics = {0};
    review_report report;
    bool complete = scan_corpus(arena, corpus, &scanning, &report, &diagnostics);
    if (!terminal_report(&diagnostics) || !complete || !inputs_have_rules(corpus) ||
        !relate(arena, &scanning, corpus, &report))
        return EXIT_TROUBLE;
    if (!has_objects(&report)) {
        terminal_error(
            "the input has policies but no objects to review: add manifests with -f, or pipe them in");
        return EXIT_TROUBLE;
    }
    report.origin = reporting_origin(arena, &inputs);
    if (scanning.baseline)
        baseline_compare(scanning.baseline, &report);
    exit_code verdict = show_report(arena, settings, format, corpus, &report);
    return corpus->lacks_policies ? EXIT_TROUBLE : verdict;
}

const cli_command command_test = {
    .usage = {.name = "portcullis test",
              .synopsis = "[OPTION]... [-f] PATH...",
              .summary = "Review manifests against policies.",
              .description =
                  "A manifest is reviewed as a cluster would meet it: as a CREATE, mutated, with its "
                  "defaults and the Pods that it implies. "
                  "Policies and objects may come in any order. Standard input is read too when it is "
                  "piped. Lists and AdmissionReviews are unwrapped, and all objects are the inventory. "
                  "Exits 1 if a violation denies, and 2 if anything could not be read or decided.",
              .examples = "portcullis test -f templates -f constraints/starter deployment.yaml\n"
                          "helm template ./chart | portcullis test -f policies -f - -n shop -o json\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(test_settings),
    .run = run_test,
};
