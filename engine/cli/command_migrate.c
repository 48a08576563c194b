/* portcullis migrate: what a move from the cluster's Gatekeeper or Kyverno would keep, change and lose. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/report/migration.h"

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_VALUES, FORMAT_BACKUP };

typedef struct {
    kube_options cluster;
    int engine;
    const char *home;
    cli_strings install;
    provider_settings providers;
    int format;
} migrate_settings;

static const char *const format_names[] = {"text", "json", "values", "backup", NULL};
static const char *const engine_names[] = {
    [FORMER_ANY] = "auto", [FORMER_GATEKEEPER] = "gatekeeper", [FORMER_KYVERNO] = "kyverno", NULL};

static const cli_option options[] = {
    CLUSTER_OPTIONS(migrate_settings),
    {"from", 0, OPTION_CHOICE(migrate_settings, engine, engine_names), .preset = "auto",
     .help = "The engine to move from, if the cluster runs both."},
    {"namespace", 'n', OPTION_STRING(migrate_settings, home), .placeholder = "NAME",
     .help = "Where that engine runs. By default every namespace is searched."},
    {"install", 0, OPTION_LIST(migrate_settings, install), .placeholder = "PATH",
     .help =
         "The manifests that will install Portcullis, as `helm template` prints them, to try the cluster's "
         "policies on. By default, install.yaml."},
    {"output", 'o', OPTION_CHOICE(migrate_settings, format, format_names), .preset = "text",
     .help = "The report; the Helm values that keep the present behaviour; or every policy, as manifests."},
    PROVIDER_OPTIONS(migrate_settings),
};

static void tell_gaps(const gap_vector *gaps)
{
    VECTOR_EACH(gap, gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
}

static exit_code back_up(rego_arena *arena, const migration_options *move)
{
    gap_vector gaps;
    value_vector backup = migration_back_up(arena, move, &gaps);
    tell_gaps(&gaps);
    if (gaps.count || !backup.count) {
        terminal_error("%s, so no backup was written",
                       gaps.count ? "it would not be whole" : "the cluster has no policies");
        return EXIT_TROUBLE;
    }
    rego_buffer out = {.arena = arena};
    VECTOR_EACH(manifest, &backup) {
        migration_write_manifest(&out, *manifest);
        terminal_drain(&out);
    }
    return EXIT_CLEAN;
}

static exit_code show(rego_arena *arena, const migration_report *report, int format)
{
    rego_buffer out = {.arena = arena};
    if (format == FORMAT_VALUES)
        migration_write_values(&out, report);
    else if (format == FORMAT_JSON)
        migration_write_json(&out, report);
    else
        migration_write_text(&out, report, FATE_KEPT, terminal_has_colour(stdout));
    terminal_drain(&out);
    if (format == FORMAT_VALUES)
        migration_write_text(&out, report, FATE_DIFFERS, terminal_has_colour(stderr));
    inputs_drain_to_stderr(&out);
    tell_gaps(&report->gaps);
    if (report->counts[FATE_BLOCKS])
        terminal_note("exclude the install's namespace from those policies, or suit the chart's values to "
                      "them and try those with --install");
    migration_write_summary(&out, report);
    inputs_drain_to_stderr(&out);
    if (report->gaps.count)
        return EXIT_TROUBLE;
    return report->counts[FATE_LOST] || report->counts[FATE_BLOCKS] ? EXIT_FINDINGS : EXIT_CLEAN;
}

/* False, after saying why, if the run cannot start. */
static bool prepare(rego_arena *arena, const migrate_settings *settings, migration_options *move)
{
    if (settings->home && !is_dns_subdomain(text_of(settings->home))) {
        terminal_error("--namespace needs a namespace's name");
        return false;
    }
    if (settings->install.count && settings->format >= FORMAT_VALUES) {
        terminal_error("-o %s does not review the install: leave out --install",
                       format_names[settings->format]);
        return false;
    }
    if (settings->install.count) {
        document_vector *install = ARENA_NEW(arena, document_vector);
        cli_inputs inputs = inputs_with_arguments(arena, (cli_inputs){0}, settings->install);
        if (!documents_from_paths(arena, &inputs, install))
            return false;
        if (!install->count) {
            terminal_error("--install names no manifests, so nothing would be tried");
            return false;
        }
        move->install = install;
    }
    return providers_open(arena, &settings->providers, &move->providers) &&
           (move->client = inputs_connect(arena, settings->cluster));
}

static exit_code run_migrate(rego_arena *arena, const void *given, cli_strings arguments)
{
    (void)arguments;
    const migrate_settings *settings = given;
    migration_options move = {.engine = (former_engine)settings->engine,
                              .home = settings->home,
                              .only_values = settings->format == FORMAT_VALUES,
                              .progress = inputs_progress()};
    if (!prepare(arena, settings, &move)) {
        rego_buffer out = {.arena = arena};
        if (move.only_values)
            migration_write_values(&out, NULL);
        terminal_drain(&out);
        return EXIT_TROUBLE;
    }
    if (settings->format == FORMAT_BACKUP)
        return back_up(arena, &move);
    migration_report report = migration_assess(arena, &move);
    inputs_end_progress();
    return show(arena, &report, settings->format);
}

const cli_command command_migrate = {
    .usage =
        {.name = "portcullis migrate",
         .synopsis = "[OPTION]...",
         .summary = "Say what a move from Gatekeeper or Kyverno would keep, change and lose.",
         .description =
             "Reads the engine's flags, registrations and policies. Audits the cluster and explains each "
             "difference from that engine's totals, and tries the cluster's policies on our own install. It "
             "changes nothing. Exits 1 if anything would be lost or the install refused, and 2 if anything "
             "could not be read.",
         .examples = "portcullis migrate\n"
                     "portcullis migrate -o backup >policies.yaml\n"
                     "portcullis migrate -o values >values.yaml\n",
         USAGE_OPTIONS(options)},
    .settings_size = sizeof(migrate_settings),
    .run = run_migrate,
};
