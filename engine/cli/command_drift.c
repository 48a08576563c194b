/* portcullis drift: compares the policies that were written with those that a cluster stores. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/report/report.h"

#include <time.h>

enum { FORMAT_TEXT, FORMAT_JSON };
enum { PAUSE_NS = 500000000 };

typedef struct {
    cli_inputs inputs;
    kube_options cluster;
    drift_options search;
    int64_t wait_ns;
    int format;
} drift_settings;

static const char *const format_names[] = {"text", "json", NULL};

static const cli_option options[] = {
    FILE_OPTIONS(drift_settings, 'f', "policies"),
    CLUSTER_OPTIONS(drift_settings),
    {"dry-run", 0, OPTION_FLAG(drift_settings, search.dry_run),
     .help = "Compare with what the cluster would store if the files were applied, by server-side dry runs."},
    {"ignore-extra", 0, OPTION_FLAG(drift_settings, search.ignore_extra),
     .help = "Pass over policies that are only in the cluster."},
    {"wait", 0, OPTION_DURATION(drift_settings, wait_ns),
     .help =
         "While there is drift, go on looking for this long: replicas report a change a moment after it."},
    {"output", 'o', OPTION_CHOICE(drift_settings, format, format_names), .preset = "text",
     .help = "The format."},
};

static bool read_policies(rego_arena *arena, const cli_inputs *inputs, document_vector *policies)
{
    document_vector documents = {0};
    if (!documents_from_paths(arena, inputs, &documents))
        return false;
    rego_diagnostics refusals = {0};
    VECTOR_EACH(document, &documents)
        if (drift_compares(document->value))
            VECTOR_PUSH(arena, policies, *document);
        else if (kinds_has_standing(document->value, STANDING_REFUSED))
            kinds_report_no_effect(document, &refusals);
        else if (kinds_has_standing(document->value, STANDING_INERT))
            terminal_warning("%s:%u: Portcullis does not implement %.*s, so it is not compared",
                             document->file, document->line,
                             TEXT_ARGUMENTS(object_type(document->value).kind));
    if (!terminal_report(&refusals))
        return false;
    if (!policies->count)
        terminal_error("the input has no policies, so nothing would be compared: name them with -f");
    return policies->count > 0;
}

static drift_report await_agreement(rego_arena *arena, kube_client *client, const document_vector *policies,
                                    const drift_settings *settings)
{
    int64_t start = budget_now();
    for (arena_mark mark = arena_save(arena);; arena_rewind(arena, mark)) {
        drift_report report = drift_find(arena, client, policies, &settings->search);
        if ((!report.gaps.count && !drift_count(&report)) || budget_now() - start >= settings->wait_ns)
            return report;
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

static exit_code run_drift(rego_arena *arena, const void *given, cli_strings arguments)
{
    const drift_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    document_vector policies = {0};
    kube_client *client =
        read_policies(arena, &inputs, &policies) ? inputs_connect(arena, settings->cluster) : NULL;
    if (!client)
        return EXIT_TROUBLE;
    drift_report report = await_agreement(arena, client, &policies, settings);

    rego_buffer out = {.arena = arena};
    if (settings->format == FORMAT_JSON)
        drifts_write_json(&out, &report);
    else
        drifts_write_text(&out, &report, terminal_has_colour(stdout));
    terminal_drain(&out);
    VECTOR_EACH(resource, &report.withheld)
        terminal_warning("%s: you may not list them, so an extra one would not be seen", *resource);
    VECTOR_EACH(gap, &report.gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
    if (report.policies.count)
        drifts_write_summary(&out, &report);
    terminal_tell(buffer_text(&out));
    if (report.gaps.count)
        return EXIT_TROUBLE;
    return drift_count(&report) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_drift = {
    .usage = {.name = "portcullis drift",
              .synopsis = "[OPTION]... [-f] PATH...",
              .summary = "Compare the policies that were written with those that the cluster stores.",
              .description =
                  "Names each field that was pruned, defaulted or changed, each policy that is missing or "
                  "extra, and each that is stored but not enforced. It changes nothing in the cluster. "
                  "Exits 1 on drift, which defaults alone are not, and 2 if anything could not be read.",
              .examples = "portcullis drift -f templates -f constraints\n"
                          "portcullis drift -f policies --dry-run --context staging\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(drift_settings),
    .run = run_drift,
};
