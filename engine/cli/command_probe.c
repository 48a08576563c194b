/* portcullis probe: proves that each defect is denied, and by the constraint that is meant to deny it. */
#include "engine/audit/source.h"
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/report/report.h"

enum { FORMAT_TEXT, FORMAT_JSON };

typedef struct {
    cli_strings files;
    cli_inputs inputs; /* Only for its choice of engine. */
    provider_settings providers;
    bool expand_workloads;
    kube_options cluster;
    kyverno_use kyverno;
    const char *user;
    cli_strings groups;
    cli_strings webhooks;
    int format;
} probe_settings;

typedef VECTOR(const policy_probe *) probe_vector;

static const char *const format_names[] = {"text", "json", NULL};

static const cli_option options[] = {
    {"filename", 'f', OPTION_LIST(probe_settings, files), .placeholder = "PATH",
     .help = "Run here, against these policies, and not against a cluster. Other objects are the inventory."},
    {"expand-workloads", 0, OPTION_FLAG(probe_settings, expand_workloads),
     .help = "Apply the constraints on Pods to workloads too, as a webhook with this flag does."},
    CEL_OPTIONS(probe_settings),
    CLUSTER_OPTIONS(probe_settings),
    KYVERNO_OPTIONS(probe_settings),
    {"as", 0, OPTION_STRING(probe_settings, user), .placeholder = "USER",
     .help = "Create the objects as this user, or as system:serviceaccount:NAMESPACE:NAME."},
    {"as-group", 0, OPTION_LIST(probe_settings, groups), .placeholder = "GROUP",
     .help = "A group of that user."},
    {"webhook", 0, OPTION_LIST(probe_settings, webhooks), .placeholder = "NAME",
     .help = "The name under which you registered Portcullis, if it is not validation.gatekeeper.sh."},
    {"output", 'o', OPTION_CHOICE(probe_settings, format, format_names), .preset = "text",
     .help = "The format."},
    PROVIDER_OPTIONS(probe_settings),
};

static bool read_probes(rego_arena *arena, cli_strings paths, probe_vector *probes)
{
    document_vector documents = {0};
    if (!documents_from_paths(arena, &(cli_inputs){.paths = paths}, &documents))
        return false;
    rego_diagnostics diagnostics = {0};
    VECTOR_EACH(document, &documents) {
        void **slot = policy_slot(arena);
        *slot = (void *)probe_load(document, &diagnostics);
        VECTOR_PUSH(arena, probes, *slot);
    }
    if (!documents.count)
        terminal_error("the input has no Probe, so nothing would be proven");
    return terminal_report(&diagnostics) && documents.count;
}

static bool aim_at_files(rego_arena *arena, const probe_settings *settings, const policy_load_options *load,
                         dry_run_target *target)
{
    if (settings->cluster.kubeconfig || settings->cluster.context) {
        terminal_error("-f runs the probes here and --kubeconfig or --context in a cluster: choose one");
        return false;
    }
    const file_corpus *corpus =
        inputs_open(arena, &(cli_inputs){.paths = settings->files}, &(corpus_options){.load = *load});
    if (!corpus || !inputs_have_rules(corpus))
        return false;
    target->set = corpus->set;
    target->inventory = corpus->inventory;
    return true;
}

/* The verdicts come from the cluster. Its policies only explain them, so being unable to read them is no
 * error. */
static void read_cluster_policies(rego_arena *arena, kyverno_use kyverno, const policy_load_options *load,
                                  dry_run_target *target)
{
    audit_source *source =
        source_open(arena, &(source_options){.client = target->client, .kyverno = kyverno});
    rego_diagnostics diagnostics = {0};
    const policy_set *set = source_cluster_policies(source, load, true, &diagnostics);
    diagnostics_free(&diagnostics);
    gap_vector gaps = source_gaps(source);
    terminal_report(source_warnings(source));
    if (gaps.count)
        terminal_warning("%s: %s", gaps.items[0].subject, gaps.items[0].cause);
    if (!set || gaps.count)
        terminal_warning("the cluster's policies cannot all be read, so what has no probe is not listed");
    else
        target->set = set;
}

static bool aim(rego_arena *arena, const probe_settings *settings, dry_run_target *target)
{
    if (settings->user ? !*settings->user : settings->groups.count > 0) {
        terminal_error(settings->user ? "--as needs a user's name" : "--as-group needs --as");
        return false;
    }
    if (!providers_open(arena, &settings->providers, &target->providers))
        return false;
    target->as = (kube_identity){settings->user, settings->groups.items, settings->groups.count};
    VECTOR_EACH(name, &settings->webhooks)
        VECTOR_PUSH(arena, &target->webhooks, text_of(*name));
    policy_load_options load = {.compile = inputs_compile_options(&settings->inputs, false, true),
                                .expand_workloads = settings->expand_workloads};
    if (!settings->files.count)
        target->client = inputs_connect(arena, settings->cluster);
    if (settings->files.count ? !aim_at_files(arena, settings, &load, target) : !target->client)
        return false;
    const char *error = dry_run_prepare(target, arena);
    if (error)
        terminal_error("cannot probe %s: %s", kube_client_server(target->client), error);
    else if (target->client)
        read_cluster_policies(arena, settings->kyverno, &load, target);
    return !error;
}

static exit_code run_probe(rego_arena *arena, const void *given, cli_strings arguments)
{
    const probe_settings *settings = given;
    probe_vector probes = {0};
    dry_run_target target = {0};
    if (!read_probes(arena, arguments, &probes) || !aim(arena, settings, &target))
        return EXIT_TROUBLE;
    probe_run run = {.target = &target};
    size_t check_count = 0;
    VECTOR_EACH(probe, &probes) {
        probe_run_add(&run, arena, *probe);
        check_count += 1 + (*probe)->defects.count;
    }
    if (target.set)
        probe_find_unproven(&run, arena);

    rego_buffer out = {.arena = arena};
    if (settings->format == FORMAT_JSON)
        probes_write_json(&out, &run);
    else
        probes_write_text(&out, &run, terminal_has_colour(stdout));
    terminal_drain(&out);
    probes_write_summary(&out, &run);
    terminal_tell(buffer_text(&out));
    if (run.counts[PROBE_ERROR])
        return EXIT_TROUBLE;
    return run.counts[PROBE_PASSED] == check_count ? EXIT_CLEAN : EXIT_FINDINGS;
}

const cli_command command_probe = {
    .usage =
        {.name = "portcullis probe",
         .synopsis = "[OPTION]... FILE...",
         .summary = "Prove that each defect is denied by the constraint that should deny it.",
         .description =
             "A Probe holds one good object and a list of defects, each a patch and a constraint. The good "
             "object must be admitted, and each defect denied by its own constraint. Without -f they go "
             "to the cluster as server-side dry runs, which store nothing. Exits 1 if one fails, and 2 if "
             "one could not be decided.",
         .examples = "portcullis probe probes/ -f templates -f constraints\n"
                     "portcullis probe probes/jobs.yaml --as system:serviceaccount:ci:runner\n",
         USAGE_OPTIONS(options),
         .least_arguments = 1,
         .most_arguments = SIZE_MAX,
         .arguments_hint = "name a file of Probes, or a folder of them"},
    .settings_size = sizeof(probe_settings),
    .run = run_probe,
};
