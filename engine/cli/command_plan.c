/* portcullis plan: what a change of policy would newly deny, and what it would stop denying. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/dialects/vap/vap.h"
#include "engine/report/report.h"

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_MARKDOWN };

typedef struct {
    cli_strings from;
    cli_strings to;
    cli_inputs inputs;
    provider_settings providers;
    int64_t now;
    manifest_settings manifests;
    cli_strings namespaces;
    bool expand_workloads;
    kube_options cluster;
    kyverno_use kyverno;
    int format;
    bool show_secrets;
} plan_settings;

static const char *const format_names[] = {"text", "json", "markdown", NULL};

static const cli_option options[] = {
    {"to", 0, OPTION_LIST(plan_settings, to), .placeholder = "PATH",
     .help = "All the policies after the change, templates included."},
    {"from", 0, OPTION_LIST(plan_settings, from), .placeholder = "PATH",
     .help = "All the policies before it. Without this, the cluster's."},
    FILE_OPTIONS(plan_settings, 'f', "the objects, in place of the cluster's"),
    MANIFEST_OPTIONS(plan_settings),
    {"namespace", 'n', OPTION_LIST(plan_settings, namespaces), .placeholder = "NAME",
     .help = "Look only at this Namespace and what is in it. Manifests that name none go there."},
    {"expand-workloads", 0, OPTION_FLAG(plan_settings, expand_workloads),
     .help = "Apply the constraints on Pods to workloads too, before and after."},
    CEL_OPTIONS(plan_settings),
    CLUSTER_OPTIONS(plan_settings),
    KYVERNO_OPTIONS(plan_settings),
    {"output", 'o', OPTION_CHOICE(plan_settings, format, format_names), .preset = "text",
     .help = "The format."},
    NOW_OPTION(plan_settings),
    PROVIDER_OPTIONS(plan_settings),
    SHOW_SECRETS_OPTION(plan_settings, show_secrets),
};

static bool check_settings(const plan_settings *settings)
{
    const char *error = settings->to.count ? NULL : "--to must name the policies after the change";
    if (settings->from.count && settings->inputs.paths.count &&
        (settings->cluster.kubeconfig || settings->cluster.context))
        error = "with both --from and -f, nothing would come from the cluster: leave one of them out";
    if (error)
        terminal_error("%s", error);
    return !error;
}

static bool choose_source(rego_arena *arena, const plan_settings *settings, source_options *where)
{
    /* A dump may hold the cluster's policies as well, which are no part of the plan. */
    corpus_options reading = {.only_expansions = true};
    manifest_settings manifests = settings->manifests;
    if (!inputs_choose_namespaces(arena, settings->namespaces, &where->namespaces, &manifests) ||
        !inputs_aim(arena, manifests, &reading) ||
        !providers_open(arena, &settings->providers, &reading.providers))
        return false;
    where->providers = reading.providers;
    if (settings->inputs.paths.count) {
        where->files = inputs_open(arena, &settings->inputs, &reading);
        if (!where->files)
            return false;
    }
    if (settings->inputs.paths.count && settings->from.count)
        return true;
    where->client = inputs_connect(arena, settings->cluster);
    if (!where->client)
        terminal_note("without %s come from the cluster",
                      settings->from.count ? "-f, the objects" : "--from, the old policies");
    return where->client != NULL;
}

static const policy_set *load_files(rego_arena *arena, const plan_settings *settings, cli_strings paths,
                                    const corpus_options *loading)
{
    const file_corpus *corpus =
        inputs_open(arena, &(cli_inputs){.paths = paths, .ignored = settings->inputs.ignored}, loading);
    return corpus ? corpus->set : NULL;
}

/* New policies with no ValidatingAdmissionPolicy among them do not mean that the cluster's are to go. */
static const policy_set *load_cluster(audit_source *source, const corpus_options *loading,
                                      const policy_set *to)
{
    rego_diagnostics diagnostics = {0};
    const policy_set *set = source_cluster_policies(
        source, &loading->load, policy_set_resources_of(to, &vap_kind).count > 0, &diagnostics);
    return terminal_report(&diagnostics) ? set : NULL;
}

static exit_code show_plan(rego_arena *arena, int format, const policy_plan *plan)
{
    rego_buffer out = {.arena = arena};
    if (format == FORMAT_JSON)
        plans_write_json(&out, plan);
    else if (format == FORMAT_MARKDOWN)
        plans_write_markdown(&out, plan);
    else
        plans_write_text(&out, plan, terminal_has_colour(stdout));
    terminal_drain(&out);
    VECTOR_EACH(gap, &plan->gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
    plans_write_summary(&out, plan);
    terminal_tell(buffer_text(&out));
    if (plan->gaps.count || plan->object_counts[PLAN_ERROR])
        return EXIT_TROUBLE;
    return plan->object_counts[PLAN_DENIED] ? EXIT_FINDINGS : EXIT_CLEAN;
}

static exit_code run_plan(rego_arena *arena, const void *given, cli_strings arguments)
{
    (void)arguments;
    const plan_settings *settings = given;
    corpus_options loading = {
        .load = {inputs_compile_options(&settings->inputs, false, false), settings->expand_workloads}};
    const policy_set *to =
        check_settings(settings) ? load_files(arena, settings, settings->to, &loading) : NULL;
    source_options where = {.tolerated_actions = ~(unsigned)ACTION_DENY,
                            .now = settings->now,
                            .show_secrets = settings->show_secrets};
    if (!to || !inputs_can_work(to) || !choose_source(arena, settings, &where))
        return EXIT_TROUBLE;
    where.kyverno = settings->kyverno;
    where.leaves_out_kyverno = true;
    VECTOR_EACH(resource, &to->resources)
        where.leaves_out_kyverno &= !(*resource)->kind->is_kyvernos;
    audit_source *source = source_open(arena, &where);
    const policy_set *from = settings->from.count ? load_files(arena, settings, settings->from, &loading)
                                                  : load_cluster(source, &loading, to);
    if (!from)
        return EXIT_TROUBLE;
    if (!(from->parts.rules.count + to->parts.rules.count + from->parts.mutators.count +
          to->parts.mutators.count)) {
        terminal_error("there are no constraints before or after, so nothing would be checked");
        return EXIT_TROUBLE;
    }

    policy_plan plan = plan_make(arena, source, &where, from, to, inputs_progress());
    inputs_end_progress();
    terminal_report(source_warnings(source));
    if (where.files && !plan.object_count && !plan.gaps.count)
        VECTOR_PUSH(arena, &plan.gaps, {"the files", "they hold no objects that a constraint could match"});
    return show_plan(arena, settings->format, &plan);
}

const cli_command command_plan = {
    .usage = {.name = "portcullis plan",
              .synopsis = "[OPTION]... [--from PATH]... --to PATH... [-f PATH]...",
              .summary = "Show what a change of policy would newly deny, and what it would stop denying.",
              .description =
                  "Each object that exists is reviewed before and after the change, as if it were being "
                  "created again. A cluster is only read. Exits 1 if anything would be newly denied, and "
                  "2 if anything could not be listed, loaded or decided.",
              .examples = "portcullis plan --to templates --to constraints\n"
                          "portcullis plan --from main/policies --to policies -f dump.json -o markdown\n",
              USAGE_OPTIONS(options),
              .arguments_hint = "put --from, --to or -f before each file or folder"},
    .settings_size = sizeof(plan_settings),
    .run = run_plan,
};
