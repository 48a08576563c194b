/* portcullis explain: why each verdict came out as it did. */
#include "engine/author/explain.h"
#include "engine/cli/command.h"
#include "engine/cli/inputs_cluster.h"
#include "engine/cli/provider_options.h"

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    int64_t now;
    manifest_settings manifests;
    bool expand_workloads;
    over_cluster_settings over;
    const char *rule;
    const char *object;
    bool show_secrets;
} explain_settings;

static const cli_option options[] = {
    INPUT_OPTIONS(explain_settings, 'f'),
    STARTER_OPTION(explain_settings),
    NAMESPACE_OPTION(explain_settings),
    MANIFEST_OPTIONS(explain_settings),
    OVER_CLUSTER_OPTIONS(explain_settings),
    {"constraint", 0, OPTION_STRING(explain_settings, rule), .placeholder = "NAME",
     .help = "Explain only this constraint. KIND/NAME tells two of one name apart."},
    {"object", 0, OPTION_STRING(explain_settings, object), .placeholder = "KIND/NAME",
     .help = "Explain only this object. KIND/NAMESPACE/NAME tells two of one name apart."},
    NOW_OPTION(explain_settings),
    PROVIDER_OPTIONS(explain_settings),
    SHOW_SECRETS_OPTION(explain_settings, show_secrets),
};

static bool has_rule(const policy_set *set, const char *wanted)
{
    text_suggestion suggestion = {.wanted = text_of(wanted)};
    VECTOR_EACH(rule, &set->parts.rules) {
        if (explain_selects(wanted, *rule))
            return true;
        text_suggest(&suggestion, text_of((*rule)->name));
    }
    if (suggestion.best.length)
        terminal_error("the input has no constraint \"%s\": did you mean %.*s?", wanted,
                       TEXT_ARGUMENTS(suggestion.best));
    else
        terminal_error("the input has no constraint \"%s\"", wanted);
    return false;
}

static exit_code run_explain(rego_arena *arena, const void *given, cli_strings arguments)
{
    const explain_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    if (settings->object && !strchr(settings->object, '/')) {
        terminal_error("--object cannot be \"%s\": write KIND/NAME, as in Pod/web", settings->object);
        return EXIT_TROUBLE;
    }
    corpus_options loading = {.load = {.compile = inputs_compile_options(&inputs, false, true),
                                       .expand_workloads = settings->expand_workloads}};
    inputs.and_stdin = true;
    bool is_ready = inputs_aim(arena, settings->manifests, &loading) &&
                    providers_open(arena, &settings->providers, &loading.providers);
    file_corpus *corpus = is_ready ? inputs_open_over(arena, &inputs, &loading, &settings->over) : NULL;
    if (!corpus || !inputs_have_rules(corpus) || (settings->rule && !has_rule(corpus->set, settings->rule)))
        return EXIT_TROUBLE;

    explain_options wanted = {.rule = settings->rule,
                              .now = settings->now,
                              .show_secrets = settings->show_secrets,
                              .colour = terminal_has_colour(stdout)};
    rego_diagnostics diagnostics = {0};
    explain_totals totals;
    bool complete = explain_corpus(corpus, settings->object, &wanted, terminal_print, &totals, &diagnostics);
    if (!terminal_report(&diagnostics) || !inputs_can_work(corpus) || !complete || totals.undecided ||
        corpus->lacks_policies)
        return EXIT_TROUBLE;
    if (totals.object_count)
        return totals.denied ? EXIT_FINDINGS : EXIT_CLEAN;
    if (settings->object)
        terminal_error("the input has no object \"%s\"", settings->object);
    else
        terminal_error("the input has policies but no objects to explain: add manifests with -f");
    return EXIT_TROUBLE;
}

const cli_command command_explain = {
    .usage = {.name = "portcullis explain",
              .synopsis = "[OPTION]... [-f] PATH...",
              .summary = "Say why an object passed a constraint, or did not.",
              .description =
                  "It reads and reviews as `portcullis test` does, and exits as that would. For each "
                  "object and constraint it shows the field of the match that excluded the object, "
                  "or else the line where each violation rule stopped, with the values there.",
              .examples = "portcullis explain -f templates -f constraints/starter -f pod.yaml\n"
                          "portcullis explain -f policies -f all.yaml --constraint no-mutable-tags "
                          "--object Pod/web\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(explain_settings),
    .run = run_explain,
};
