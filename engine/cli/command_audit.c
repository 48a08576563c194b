/* portcullis audit: every violation in files or in a live cluster. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/cli/report_options.h"
#include "engine/lint/lint.h"

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    int64_t now;
    manifest_settings manifests;
    bool expand_workloads;
    kube_options cluster;
    kyverno_use kyverno;
    bool live;
    cli_strings namespaces;
    int64_t chunk_size;
    int output;
    int fail_on;
    report_settings report;
    bool show_secrets;
} audit_command_settings;

static const char *const format_names[] = {"text",  "json",         "csv",  "sarif",
                                           "junit", "policyreport", "html", NULL};

/* In the order of the names. */
static const struct {
    report_writer *write;
    bool details;
} formats[] = {{report_write_audit_text, false}, {report_write_json, true},
               {report_write_csv, true},         {report_write_sarif, true},
               {report_write_junit, false},      {report_write_policy_reports, false},
               {report_write_html, true}};

static const cli_option options[] = {
    INPUT_OPTIONS(audit_command_settings, 'f'),
    STARTER_OPTION(audit_command_settings),
    MANIFEST_OPTIONS(audit_command_settings),
    CLUSTER_OPTIONS(audit_command_settings),
    KYVERNO_OPTIONS(audit_command_settings),
    {"cluster", 0, OPTION_FLAG(audit_command_settings, live),
     .help = "Audit the cluster's objects even though the files hold some."},
    {"namespace", 'n', OPTION_LIST(audit_command_settings, namespaces), .placeholder = "NAME",
     .help = "Audit only this Namespace, or those like 'team-*'. Manifests that name none go there."},
    {"chunk-size", 0, OPTION_INTEGER(audit_command_settings, chunk_size, 0, INT32_MAX), .preset = "500",
     .help = "List this many objects at a time; 0 for all at once."},
    {"output", 'o', OPTION_CHOICE(audit_command_settings, output, format_names), .preset = "text",
     .help = "The report's format."},
    FAIL_ON_OPTION(audit_command_settings),
    REPORT_OPTIONS(audit_command_settings),
    NOW_OPTION(audit_command_settings),
    PROVIDER_OPTIONS(audit_command_settings),
    SHOW_SECRETS_OPTION(audit_command_settings, show_secrets),
};

/* Files that hold only objects are always what is audited. With policies beside them, naming a cluster
 * wins. */
static bool objects_are_in_files(const audit_command_settings *settings, const file_corpus *corpus)
{
    if (!corpus || !corpus->has_objects)
        return false;
    bool names_cluster = settings->cluster.kubeconfig || settings->cluster.context;
    if (!settings->live && !(names_cluster && corpus->has_policies))
        return true;
    terminal_note("the cluster's objects are audited, and those in the files are not");
    return false;
}

/* False, after saying why, if the run needs a cluster and has none. */
static bool choose_source(rego_arena *arena, const audit_command_settings *settings, file_corpus *corpus,
                          source_options *chosen)
{
    chosen->files = objects_are_in_files(settings, corpus) ? corpus : NULL;
    if (chosen->files && corpus->has_policies)
        return true;
    chosen->client = inputs_connect(arena, settings->cluster);
    if (!chosen->client && corpus)
        terminal_note("the files hold no %s, so a cluster was needed for those",
                      corpus->has_policies ? "objects" : "templates or constraints");
    return chosen->client != NULL;
}

static const policy_set *choose_policies(audit_source *source, const file_corpus *corpus,
                                         const policy_load_options *loading)
{
    if (corpus && corpus->has_policies)
        return corpus->set;
    if (corpus && corpus->set->parts.exemptions.count)
        terminal_warning("the files' Exemptions are not used, since the policies come from the cluster");
    rego_diagnostics diagnostics = {0};
    const policy_set *set = source_cluster_policies(source, loading, true, &diagnostics);
    return terminal_report(&diagnostics) ? set : NULL;
}

/* An audit that could find nothing, whatever the objects were like, must not look clean. */
static void add_gap_if_idle(rego_arena *arena, review_report *report, bool from_files)
{
    if (report->gaps.count)
        return;
    const char *noun = report_rule_noun(report->set);
    if (!report->set->parts.rules.count)
        VECTOR_PUSH(arena, &report->gaps,
                    {"the policies", arena_format(arena, "there are no %ss, so nothing was checked", noun)});
    else if (from_files && !report->object_count && !report->excluded_count)
        VECTOR_PUSH(arena, &report->gaps,
                    {"the files", arena_format(arena, "they hold no objects that a %s could match", noun)});
}

static exit_code show_report(rego_arena *arena, const audit_command_settings *settings,
                             const review_report *report)
{
    report_output out = reporting_output(arena, &settings->report, settings->fail_on);
    reporting_write(formats[settings->output].write, &out, report);
    out.drain = inputs_drain_to_stderr;
    out.colour = terminal_has_colour(stderr);
    report_write_audit_summary(&out, report);
    return reporting_verdict(arena, report, settings->fail_on);
}

static void free_diagnostics(void *diagnostics)
{
    diagnostics_free(diagnostics);
}

static bool narrow(rego_arena *arena, const audit_command_settings *settings, scan_options *scanning,
                   source_options *chosen, corpus_options *loading)
{
    manifest_settings manifests = settings->manifests;
    text_vector namespaces = {0};
    if (!inputs_choose_namespaces(arena, settings->namespaces, &namespaces, &manifests) ||
        !reporting_prepare(arena, &settings->report, namespaces, scanning))
        return false;
    if (narrowing_has_globs(scanning->narrowing))
        manifests.namespace_name = NULL;
    else
        chosen->namespaces = namespaces;
    return inputs_aim(arena, manifests, loading);
}

static exit_code run_audit(rego_arena *arena, const void *given, cli_strings arguments)
{
    const audit_command_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    corpus_options loading = {
        .load = {inputs_compile_options(&inputs, false, false), settings->expand_workloads}};
    rego_diagnostics *remarks = ARENA_NEW(arena, rego_diagnostics);
    *arena_defer(arena, free_diagnostics) = remarks;
    source_options chosen = {.page_size = settings->chunk_size ? settings->chunk_size : -1,
                             .tolerated_actions = ~inputs_failing_actions(settings->fail_on),
                             .now = settings->now,
                             .show_secrets = settings->show_secrets};
    scan_options scanning = {.details = formats[settings->output].details};
    if (!narrow(arena, settings, &scanning, &chosen, &loading) ||
        !providers_open(arena, &settings->providers, &loading.providers))
        return EXIT_TROUBLE;
    chosen.providers = loading.providers;
    chosen.kyverno = settings->kyverno;
    bool has_files = inputs.paths.count || inputs.starter;
    file_corpus *corpus = has_files ? inputs_open_partly(arena, &inputs, &loading, remarks) : NULL;
    if ((has_files && !corpus) || !choose_source(arena, settings, corpus, &chosen)) {
        terminal_report(remarks);
        return EXIT_TROUBLE;
    }
    audit_source *source = source_open(arena, &chosen);
    source_take_errors(source, remarks);
    terminal_report(remarks);
    const policy_set *set = choose_policies(source, corpus, &loading.load);
    if (!set)
        return EXIT_TROUBLE;
    lint_loaded(set, remarks);
    source_take_errors(source, remarks);

    scanning.needs = lint_request_needs(arena, set, POINT_AUDIT);
    review_report report = scan_source(arena, source, set, &scanning, inputs_progress());
    inputs_end_progress();
    lint_unchecked(arena, &report, source_warnings(source));
    terminal_report(source_warnings(source));
    report.origin = chosen.files ? reporting_origin(arena, &inputs) : kube_client_server(chosen.client);
    reporting_relate(arena, &scanning, source, true, &report);
    add_gap_if_idle(arena, &report, chosen.files != NULL);
    if (scanning.baseline)
        baseline_compare(scanning.baseline, &report);
    return show_report(arena, settings, &report);
}

const cli_command command_audit = {
    .usage = {.name = "portcullis audit",
              .synopsis = "[OPTION]... [[-f] PATH]...",
              .summary = "Report every violation in files or in a live cluster.",
              .description =
                  "Policies and objects each come from the files if those hold any, and otherwise from the "
                  "cluster, which is only read and needs nothing installed. Exits 1 as --fail-on says, and 2 "
                  "if anything could not be listed, loaded or decided.",
              .examples = "portcullis audit\n"
                          "portcullis audit --starter --context staging -n shop\n"
                          "portcullis audit --baseline last-week.json --group-by team\n"
                          "portcullis audit -f policies -f dump.json -o html >report.html\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(audit_command_settings),
    .run = run_audit,
};
