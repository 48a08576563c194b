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
    cli_strings added;
    cli_strings requests;
    bool allows_unreplayable;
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
    {"add", 0, OPTION_LIST(plan_settings, added), .placeholder = "PATH",
     .help = "Policies to lay over the others, as kubectl apply does."},
    {"to", 0, OPTION_LIST(plan_settings, to), .placeholder = "PATH",
     .help = "Or all the policies after the change, templates included."},
    {"from", 0, OPTION_LIST(plan_settings, from), .placeholder = "PATH",
     .help = "All the policies before it. Without this, the cluster's."},
    FILE_OPTIONS(plan_settings, 'f', "the objects, in place of the cluster's"),
    {"requests", 0, OPTION_LIST(plan_settings, requests), .placeholder = "FILE",
     .help = "Replay this audit log, or these AdmissionReviews, in place of creating each object again."},
    {"allow-unreplayable", 0, OPTION_FLAG(plan_settings, allows_unreplayable),
     .help = "Do not exit 2 for requests that the log says too little about."},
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
    const char *error = NULL;
    if (!settings->to.count && !settings->added.count && !settings->now)
        error = "--to must name the policies after the change, or --add those to apply, or --now a time";
    else if (settings->to.count && settings->added.count)
        error = "--to names all the policies after the change, so there is nothing to --add to them";
    else if (settings->allows_unreplayable && !settings->requests.count)
        error = "--allow-unreplayable has no effect without --requests";
    else if (settings->from.count && settings->inputs.paths.count &&
             (settings->cluster.kubeconfig || settings->cluster.context))
        error = "with both --from and -f, nothing would come from the cluster: leave one of them out";
    VECTOR_EACH(path, &settings->requests)
        if (!error && text_ends_with(text_of(*path), TEXT(".gz")))
            error = "--requests does not unpack a file: pipe it through zcat to --requests -";
    if (error)
        terminal_error("%s", error);
    return !error;
}

static bool choose_source(rego_arena *arena, const plan_settings *settings, source_options *where,
                          corpus_options *loading)
{
    /* A dump may hold the cluster's policies as well, which are no part of the plan. */
    corpus_options reading = {.only_expansions = true};
    manifest_settings manifests = settings->manifests;
    if (!inputs_choose_namespaces(arena, settings->namespaces, &where->namespaces, &manifests) ||
        !inputs_aim(arena, manifests, &reading) ||
        !providers_open(arena, &settings->providers, &reading.providers))
        return false;
    where->providers = reading.providers;
    loading->destination = reading.destination;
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

static file_corpus *open_files(rego_arena *arena, const plan_settings *settings, cli_strings paths,
                               const corpus_options *loading)
{
    return inputs_open(arena, &(cli_inputs){.paths = paths, .ignored = settings->inputs.ignored}, loading);
}

/* New policies with no ValidatingAdmissionPolicy among them do not mean that the cluster's are to go. `to` is
 * NULL if they are the old ones. */
static const policy_set *load_old(rego_arena *arena, const plan_settings *settings, audit_source *source,
                                  const policy_load_options *loading, const policy_set *to)
{
    if (settings->from.count) {
        const file_corpus *corpus =
            open_files(arena, settings, settings->from, &(corpus_options){.load = *loading});
        return corpus ? corpus->set : NULL;
    }
    rego_diagnostics diagnostics = {0};
    const policy_set *set = source_cluster_policies(
        source, loading, !to || policy_set_resources_of(to, &vap_kind).count > 0, &diagnostics);
    return terminal_report(&diagnostics) ? set : NULL;
}

static policy_base *read_base(rego_arena *arena, const plan_settings *settings, audit_source *source,
                              rego_diagnostics *diagnostics)
{
    if (!settings->from.count)
        return source_cluster_base(source, diagnostics);
    policy_base *base = ARENA_NEW(arena, policy_base);
    base->errors = diagnostics_new(arena);
    cli_inputs files = {.paths = settings->from, .ignored = settings->inputs.ignored};
    return documents_from_paths(arena, &files, &base->documents) ? base : NULL;
}

/* Sets both sets, or else says on stderr what went wrong. */
static void load_added(rego_arena *arena, const plan_settings *settings, audit_source *source,
                       corpus_options loading, plan_terms *terms)
{
    rego_diagnostics diagnostics = {0};
    policy_base *base = read_base(arena, settings, source, &diagnostics);
    void **from = policy_set_slot(arena);
    if (base)
        *from = (void *)(settings->from.count
                             ? policy_load(base->documents.items, base->documents.count, &loading.load,
                                           &diagnostics)
                             : overlay_load(base, (document_vector){0}, &loading.load, &diagnostics));
    if (!terminal_report(&diagnostics) || !base || !*from)
        return;
    if (loading.destination)
        base->namespace_name = loading.destination->namespace_name;
    loading.base = base;
    loading.load.previous = *from;
    file_corpus *added = open_files(arena, settings, settings->added, &loading);
    if (!added || !inputs_can_work(added))
        return;
    source_take_errors(source, base->errors);
    source_lay_over(source, added);
    terms->from = *from;
    terms->to = added->set;
    terms->adds_objects = added->has_objects;
}

static exit_code show_plan(rego_arena *arena, const plan_settings *settings, const policy_plan *plan)
{
    int format = settings->format;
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
    if (!plan_is_complete(plan) && !settings->allows_unreplayable) {
        terminal_note(
            "the change may deny what is not replayable: --allow-unreplayable exits by the rest alone");
        return EXIT_TROUBLE;
    }
    return plan->object_counts[PLAN_DENIED] ? EXIT_FINDINGS : EXIT_CLEAN;
}

static bool has_effect(const policy_set *set)
{
    return set->parts.rules.count || set->parts.mutators.count;
}

static bool has_kyvernos(const policy_set *set)
{
    VECTOR_EACH(resource, &set->resources)
        if ((*resource)->kind->is_kyvernos)
            return true;
    return false;
}

static void require_subjects(rego_arena *arena, const source_options *where, policy_plan *plan)
{
    if (plan->object_count || !plan_is_complete(plan))
        return;
    if (plan->replay)
        VECTOR_PUSH(arena, &plan->gaps, {"the requests", "none of them is a write that can be replayed"});
    else if (where->files)
        VECTOR_PUSH(arena, &plan->gaps, {"the files", "they hold no objects that a constraint could match"});
}

static exit_code run_plan(rego_arena *arena, const void *given, cli_strings arguments)
{
    (void)arguments;
    const plan_settings *settings = given;
    corpus_options loading = {
        .load = {inputs_compile_options(&settings->inputs, false, false), settings->expand_workloads}};
    if (!check_settings(settings))
        return EXIT_TROUBLE;
    plan_terms terms = {.progress = inputs_progress()};
    VECTOR_EACH(path, &settings->requests)
        VECTOR_PUSH(arena, &terms.requests, *path);
    if (settings->to.count) {
        const file_corpus *to = open_files(arena, settings, settings->to, &loading);
        if (!to || !inputs_can_work(to))
            return EXIT_TROUBLE;
        terms.to = to->set;
    }
    source_options where = {.tolerated_actions = ~(unsigned)ACTION_DENY,
                            .now = settings->now,
                            .show_secrets = settings->show_secrets};
    if (!choose_source(arena, settings, &where, &loading))
        return EXIT_TROUBLE;
    where.kyverno = settings->kyverno;
    where.leaves_out_kyverno = terms.to && !has_kyvernos(terms.to);
    audit_source *source = source_open(arena, &where);
    if (settings->added.count)
        load_added(arena, settings, source, loading, &terms);
    else
        terms.from = load_old(arena, settings, source, &loading.load, terms.to);
    if (!terms.from)
        return EXIT_TROUBLE;
    terms.to = terms.to ? terms.to : terms.from;
    if (!has_effect(terms.from) && !has_effect(terms.to)) {
        terminal_error("there are no constraints before or after, so nothing would be checked");
        return EXIT_TROUBLE;
    }

    policy_plan plan = plan_make(arena, source, &where, &terms);
    inputs_end_progress();
    terminal_report(source_warnings(source));
    require_subjects(arena, &where, &plan);
    return show_plan(arena, settings, &plan);
}

const cli_command command_plan = {
    .usage = {.name = "portcullis plan",
              .synopsis = "[OPTION]... [--add PATH... | --to PATH...] [--now TIME] [--requests FILE]...",
              .summary = "Show what a change of policy would newly deny, and what it would stop denying.",
              .description =
                  "Each object that exists is reviewed before and after the change, as if it were being "
                  "created again; or else each request in an audit log is. A cluster is only read. Exits 1 "
                  "if anything would be newly denied, and "
                  "2 if anything could not be listed, loaded, decided or replayed.",
              .examples = "portcullis plan --add constraint.yaml\n"
                          "portcullis plan --add constraint.yaml --requests audit.log\n"
                          "portcullis plan --now 30d\n"
                          "portcullis plan --from main/policies --to policies -f dump.json -o markdown\n",
              USAGE_OPTIONS(options),
              .arguments_hint = "put --add, --from, --to or -f before each file or folder"},
    .settings_size = sizeof(plan_settings),
    .run = run_plan,
};
