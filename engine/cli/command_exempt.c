/* portcullis exempt: drafts Exemptions for the violations that there are. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/rollout/drafts.h"

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    bool expand_workloads;
    kube_options cluster;
    cli_strings namespaces;
    cli_strings policies;
    cli_strings objects;
    int action;
    const char *owner;
    const char *reason;
    const char *expires;
    int64_t now;
} exempt_settings;

/* In the order of inputs_fail_on_names. */
static const char *const action_choices[] = {"deny", "warn", "dryrun", NULL};

static const cli_option options[] = {
    {"owner", 0, OPTION_STRING(exempt_settings, owner), .placeholder = "TEXT",
     .help = "Who answers for the exemptions. Required."},
    {"reason", 0, OPTION_STRING(exempt_settings, reason), .placeholder = "TEXT",
     .help = "Why they are needed. Required."},
    {"expires", 0, OPTION_STRING(exempt_settings, expires), .placeholder = "TIME",
     .help = "When they end: 2027-01-09, 2027-01-09T12:00:00Z, or 30d from now. Required."},
    {"policy", 0, OPTION_LIST(exempt_settings, policies), .placeholder = "NAME",
     .help = "Only for this constraint or policy. KIND/NAME tells two of one name apart."},
    {"object", 0, OPTION_LIST(exempt_settings, objects), .placeholder = "KIND/NAME",
     .help = "Only for this object, and the Pods of it. KIND/NAMESPACE/NAME tells two of one name apart."},
    {"namespace", 'n', OPTION_LIST(exempt_settings, namespaces), .placeholder = "NAME",
     .help = "Only for this Namespace and what is in it. Manifests that name none go there."},
    {"action", 0, OPTION_CHOICE(exempt_settings, action, action_choices), .preset = "deny",
     .help = "Only for violations with this action or a graver one."},
    INPUT_OPTIONS(exempt_settings, 'f'),
    STARTER_OPTION(exempt_settings),
    CLUSTER_OPTIONS(exempt_settings),
    NOW_OPTION(exempt_settings),
    PROVIDER_OPTIONS(exempt_settings),
};

static const struct {
    const char *why;
    exit_code code;
} undrafted_endings[UNDRAFTED_COUNT] = {
    [UNDRAFTED_MILD] = {"the action is milder than --action", EXIT_CLEAN},
    [UNDRAFTED_EXEMPT] = {"an exemption is in force already", EXIT_CLEAN},
    [UNDRAFTED_NATIVE] = {"a ValidatingAdmissionPolicy cannot be exempted, since the API server enforces it",
                          EXIT_FINDINGS},
    [UNDRAFTED_ERROR] = {"the policy failed to evaluate, and an error is never exempt", EXIT_FINDINGS},
    [UNDRAFTED_UNPLACED] = {"the manifest names no namespace, so say where it goes with --namespace",
                            EXIT_TROUBLE},
    [UNDRAFTED_UNNAMED] = {"the object has no name that a match could single out", EXIT_FINDINGS},
};

static bool read_terms(rego_arena *arena, const exempt_settings *settings, int64_t now, draft_options *terms)
{
    *terms = (draft_options){settings->owner, settings->reason,
                             .actions = inputs_failing_actions(settings->action)};
    VECTOR_EACH(policy, &settings->policies)
        VECTOR_PUSH(arena, &terms->policies, text_of(*policy));
    const char *error = NULL;
    VECTOR_EACH(object, &settings->objects) {
        VECTOR_PUSH(arena, &terms->objects, text_of(*object));
        if (!strchr(*object, '/'))
            error = arena_format(arena, "--object cannot be \"%s\": write KIND/NAME, as in Pod/web", *object);
    }
    if (!settings->owner || !settings->reason || !settings->expires)
        error = "an exemption needs all of --owner, --reason and --expires";
    else if (!option_read_time(arena, settings->expires, now, &terms->end))
        error = arena_format(arena, "--expires cannot be \"%s\": give " OPTION_TIME_FORMS, settings->expires);
    else if (terms->end <= now)
        error = "--expires is not in the future, so the exemptions would cover nothing";
    rego_diagnostics diagnostics = {0};
    if (error)
        terminal_error("%s", error);
    bool is_sound = !error && drafts_check(terms, &diagnostics);
    return terminal_report(&diagnostics) && is_sound;
}

static bool has_policies(const policy_set *set, const text_vector *wanted)
{
    VECTOR_EACH(name, wanted) {
        text_suggestion near = {.wanted = *name};
        bool is_there = false;
        VECTOR_EACH(rule, &set->parts.rules) {
            is_there |= drafts_select(*name, *rule);
            text_suggest(&near, text_of((*rule)->owner->name));
        }
        if (is_there)
            continue;
        terminal_error("there is no policy \"%.*s\"%s%.*s%s", TEXT_ARGUMENTS(*name),
                       near.best.length ? ": did you mean " : "", TEXT_ARGUMENTS(near.best),
                       near.best.length ? "?" : "");
        return false;
    }
    if (!set->parts.rules.count)
        terminal_error("there are no policies, so there is nothing to be exempt from");
    return set->parts.rules.count > 0;
}

static exit_code show_drafts(rego_arena *arena, const exemption_drafts *drafts, gap_vector gaps)
{
    VECTOR_EACH(document, &drafts->documents) {
        terminal_print(TEXT("---\n"));
        terminal_print(*document);
    }
    VECTOR_EACH(error, &drafts->errors)
        VECTOR_PUSH(arena, &gaps, *error);
    if (!drafts->object_count && !gaps.count)
        VECTOR_PUSH(arena, &gaps, {"the objects", "none that a policy could match was found"});
    VECTOR_EACH(gap, &gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
    exit_code code = gaps.count ? EXIT_TROUBLE : EXIT_CLEAN;
    rego_buffer summary = {.arena = arena};
    style_append_count(&summary, drafts->documents.count, "exemption");
    buffer_append_string(&summary, " drafted, for ");
    style_append_count(&summary, drafts->violation_count, "violation");
    for (size_t i = 0; i < UNDRAFTED_COUNT; i++) {
        if (!drafts->undrafted[i])
            continue;
        buffer_append_string(&summary, "\nnone for ");
        style_append_count(&summary, drafts->undrafted[i], "violation");
        buffer_format(&summary, ": %s", undrafted_endings[i].why);
        code = undrafted_endings[i].code > code ? undrafted_endings[i].code : code;
    }
    buffer_append_byte(&summary, '\n');
    terminal_tell(buffer_text(&summary));
    return code;
}

static exit_code run_exempt(rego_arena *arena, const void *given, cli_strings arguments)
{
    const exempt_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    corpus_options loading = {
        .load = {inputs_compile_options(&inputs, false, false), settings->expand_workloads}};
    source_options where = {.now = settings->now ? settings->now : calendar_now().seconds,
                            .tolerated_actions = ~inputs_failing_actions(settings->action)};
    manifest_settings manifests = {0};
    draft_options terms;
    if (!read_terms(arena, settings, where.now, &terms) ||
        !inputs_choose_namespaces(arena, settings->namespaces, &where.namespaces, &manifests) ||
        !inputs_aim(arena, manifests, &loading) ||
        !providers_open(arena, &settings->providers, &loading.providers))
        return EXIT_TROUBLE;
    where.providers = loading.providers;
    bool has_files = inputs.paths.count || inputs.starter;
    file_corpus *corpus = has_files ? inputs_open(arena, &inputs, &loading) : NULL;
    if (has_files && !corpus)
        return EXIT_TROUBLE;
    const policy_set *set = corpus && corpus->has_policies ? corpus->set : NULL;
    where.files = corpus && corpus->has_objects ? corpus : NULL;
    bool needs_cluster = !set || !where.files;
    where.client = needs_cluster ? inputs_connect(arena, settings->cluster) : NULL;
    if (needs_cluster && !where.client)
        return EXIT_TROUBLE;
    audit_source *source = source_open(arena, &where);
    rego_diagnostics diagnostics = {0};
    if (corpus && !corpus->has_policies && corpus->set->parts.exemptions.count)
        terminal_warning("the files' Exemptions are not used, since the policies come from the cluster");
    set = set ? set : source_cluster_policies(source, &loading.load, true, &diagnostics);
    if (!terminal_report(&diagnostics) || !set || !has_policies(set, &terms.policies))
        return EXIT_TROUBLE;

    exemption_drafts drafts = drafts_make(arena, source, set, &terms, inputs_progress());
    inputs_end_progress();
    terminal_report(source_warnings(source));
    return show_drafts(arena, &drafts, source_gaps(source));
}

const cli_command command_exempt = {
    .usage = {.name = "portcullis exempt",
              .synopsis = "--owner TEXT --reason TEXT --expires TIME [OPTION]... [[-f] PATH]...",
              .summary = "Draft Exemptions for the violations that there are now.",
              .description =
                  "Each covers one object, or one workload's Pods, for just the policies that it violates. "
                  "Policies and objects each come from the files if those hold any, and otherwise from the "
                  "cluster, which is only read. Exits 1 if some violation cannot be exempted, and 2 if "
                  "anything could not be listed, loaded or decided.",
              .examples = "portcullis exempt -n legacy --owner platform --reason 'being replaced' "
                          "--expires 30d >exemptions.yaml\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(exempt_settings),
    .run = run_exempt,
};
