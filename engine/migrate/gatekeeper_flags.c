/* What becomes of each flag of Gatekeeper 3.21.1's manager. docs/reference/flags.md has the same list. */
#include "engine/dialects/vap/vap.h"
#include "engine/migrate/migrate_private.h"
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"

typedef enum { FLAG_BOOLEAN, FLAG_TEXT, FLAG_LIST, FLAG_INTEGER, FLAG_DURATION } flag_type;

typedef struct {
    const char *name;
    flag_type type;
    unsigned duties;    /* Those on which it has an effect. */
    const char *preset; /* Gatekeeper's default. */

    /* It is carried over as the chart's value at `path`, or else as one of the `extraArgs`. */
    const char *path;
    const char *chart_preset;   /* Of that value, if it is not Gatekeeper's. */
    const char *const *choices; /* NULL if Portcullis takes any value. */

    /* Or, with a `text`, it has this fate. One that is no loss at its preset is then irrelevant. */
    migration_fate fate;
    const char *text;
} flag_row;

enum { REVIEWS = DOES_ADMISSION | DOES_MUTATION, EITHER = REVIEWS | DOES_AUDIT };

#define OWN_NAMES "Portcullis has a Service, certificates and registrations of its own"
#define OWN_PORTS "Portcullis listens on every address of its Pod, on the chart's ports"
#define SAME_PORTS "the values have the same ports, but for any that are said to differ"
#define OWN_GENERATION "Portcullis generates ValidatingAdmissionPolicies when Gatekeeper does"
#define GLOG "it belongs to glog, which Gatekeeper's own log does not use either"
#define TUNES_AN_EXPORTER "it only tunes a profiler or an exporter that Portcullis does not have"
#define USE_A_COLLECTOR \
    "metrics are only served for Prometheus: have an OpenTelemetry Collector scrape /metrics"
#define USE_AN_INJECTOR                                                            \
    "no other configuration gets a certificate: have cert-manager issue it, with " \
    "cert-manager.io/inject-ca-from"

#define IRRELEVANT(why) .fate = FATE_IRRELEVANT, .text = (why)
#define DIFFERS(how) .fate = FATE_DIFFERS, .text = (how)
#define LOST(what) .fate = FATE_LOST, .text = (what)

/* clang-format off */
static const flag_row rows[] = {
    {"log-level", FLAG_TEXT, EITHER, "INFO", "logLevel", .choices = WORDS("DEBUG", "INFO", "WARNING", "ERROR")},
    {"log-level-key", FLAG_TEXT, EITHER, .preset = "level"},
    {"log-level-encoder", FLAG_TEXT, EITHER, "lower", .choices = WORDS("lower", "capital", "color", "capitalcolor")},
    {"log-denies", FLAG_BOOLEAN, DOES_ADMISSION, "false", .path = "webhook.logDenies"},
    {"log-mutations", FLAG_BOOLEAN, DOES_MUTATION, "false", .path = "logMutations"},
    {"mutation-annotations", FLAG_BOOLEAN, DOES_MUTATION, "false", .path = "mutationAnnotations"},
    {"emit-admission-events", FLAG_BOOLEAN, DOES_ADMISSION, "false", .path = "webhook.emitEvents"},
    {"admission-events-involved-namespace", FLAG_BOOLEAN, DOES_ADMISSION, "false",
     .path = "webhook.eventsInInvolvedNamespace"},
    {"emit-audit-events", FLAG_BOOLEAN, DOES_AUDIT, "false", .path = "audit.emitEvents"},
    {"audit-events-involved-namespace", FLAG_BOOLEAN, DOES_AUDIT, "false",
     .path = "audit.eventsInInvolvedNamespace"},
    {"enable-k8s-native-validation", FLAG_BOOLEAN, DOES_ADMISSION | DOES_AUDIT, "true", "preferCEL",
     .chart_preset = "false"},
    {"enable-external-data", FLAG_BOOLEAN, EITHER, "true", .path = "enableExternalData"},
    {"external-data-provider-response-cache-ttl", FLAG_DURATION, EITHER, "3m0s",
     .path = "externaldataProviderResponseCacheTTL"},
    {"disable-opa-builtin", FLAG_LIST, EITHER, .path = "disabledBuiltins"},
    {"exempt-namespace", FLAG_LIST, DOES_ADMISSION, .path = "webhook.exemptNamespaces"},
    {"exempt-namespace-prefix", FLAG_LIST, .duties = DOES_ADMISSION},
    {"exempt-namespace-suffix", FLAG_LIST, .duties = DOES_ADMISSION},
    {"tls-min-version", FLAG_TEXT, REVIEWS, "1.3", .choices = WORDS("1.0", "1.1", "1.2", "1.3")},
    {"shutdown-delay", FLAG_INTEGER, REVIEWS, .preset = "10"},
    {"audit-interval", FLAG_INTEGER, DOES_AUDIT, .preset = "60"},
    {"audit-chunk-size", FLAG_INTEGER, DOES_AUDIT, .preset = "500"},
    {"constraint-violations-limit", FLAG_INTEGER, DOES_AUDIT, .preset = "20"},
    {"enable-violation-export", FLAG_BOOLEAN, DOES_AUDIT, "false", .path = "enableViolationExport"},
    {"audit-connection", FLAG_TEXT, DOES_AUDIT, "audit-connection", .path = "audit.connection"},
    {"audit-channel", FLAG_TEXT, DOES_AUDIT, "audit-channel", .path = "audit.channel"},
    {"default-wait-for-vapb-generation", FLAG_INTEGER, DOES_GENERATION, .preset = "30"},

    /* The steps below, and placement.c, carry these over. */
    {"operation", FLAG_LIST, .text = "the chart's two Deployments share out the operations"},
    {"default-create-vap-for-templates", FLAG_BOOLEAN, DOES_GENERATION, .text = OWN_GENERATION},
    {"default-create-vap-binding-for-constraints", FLAG_BOOLEAN, DOES_GENERATION,
     .text = OWN_GENERATION},
    {"port", FLAG_INTEGER, REVIEWS, .text = SAME_PORTS},
    {"health-addr", FLAG_TEXT, .text = SAME_PORTS},
    {"prometheus-port", FLAG_INTEGER, .text = SAME_PORTS},

    {"cert-service-name", FLAG_TEXT, IRRELEVANT(OWN_NAMES)},
    {"cert-dir", FLAG_TEXT, IRRELEVANT(OWN_NAMES)},
    {"validating-webhook-configuration-name", FLAG_TEXT, IRRELEVANT(OWN_NAMES)},
    {"mutating-webhook-configuration-name", FLAG_TEXT, IRRELEVANT(OWN_NAMES)},
    {"client-cn-name", FLAG_TEXT, IRRELEVANT("it counts only with --client-ca-name")},
    {"host", FLAG_TEXT, IRRELEVANT(OWN_PORTS)},
    {"audit-match-kind-only", FLAG_BOOLEAN, IRRELEVANT("only kinds that a constraint can match are ever listed")},
    {"api-cache-dir", FLAG_TEXT, IRRELEVANT("the audit keeps no objects on disk")},
    {"sync-vap-enforcement-scope", FLAG_BOOLEAN,
     IRRELEVANT("a generated policy always keeps within what the webhook reviews")},
    {"enable-mutation", FLAG_BOOLEAN, IRRELEVANT("Gatekeeper ignores it too")},
    {"max-serving-threads", FLAG_TEXT, IRRELEVANT("reviews take turns on the cores")},
    {"enable-tls-healthcheck", FLAG_BOOLEAN, IRRELEVANT("a changed certificate is taken up with no restart")},
    {"debug-use-fake-pod", FLAG_BOOLEAN, IRRELEVANT("a replica needs no Pod")},
    {"pprof-port", FLAG_TEXT, IRRELEVANT(TUNES_AN_EXPORTER)},
    {"otlp-metric-interval", FLAG_TEXT, IRRELEVANT(TUNES_AN_EXPORTER)},
    {"stackdriver-metric-interval", FLAG_TEXT, IRRELEVANT(TUNES_AN_EXPORTER)},
    {"stackdriver-only-when-available", FLAG_BOOLEAN, IRRELEVANT(TUNES_AN_EXPORTER)},
    {"logtostderr", FLAG_BOOLEAN, IRRELEVANT(GLOG)},
    {"alsologtostderr", FLAG_BOOLEAN, IRRELEVANT(GLOG)},
    {"stderrthreshold", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"v", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"vmodule", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"log_dir", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"log_link", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"log_backtrace_at", FLAG_TEXT, IRRELEVANT(GLOG)},
    {"logbuflevel", FLAG_TEXT, IRRELEVANT(GLOG)},

    {"audit-from-cache", FLAG_BOOLEAN, DOES_AUDIT, "false",
     DIFFERS("the audit covers every kind that a constraint can match, synced or not")},
    {"enable-generator-resource-expansion", FLAG_BOOLEAN, 0, "true",
     DIFFERS("ExpansionTemplates always apply: delete any that must not")},
    {"disable-cert-rotation", FLAG_BOOLEAN, REVIEWS, "false",
     DIFFERS("Portcullis makes and renews its own certificate, unless you set certificates.existingSecret")},
    {"log-file", FLAG_TEXT, 0, "",
     DIFFERS("the log goes to stderr: for a file, add a volume with extraVolumes, and the flag with extraArgs")},
    {"kubeconfig", FLAG_TEXT, 0, "",
     DIFFERS("Portcullis serves the cluster that it runs in, unless you mount that file and add the flag")},
    {"readiness-retries", FLAG_TEXT, 0, "0", DIFFERS("a policy that does not load never blocks readiness")},
    {"metrics-addr", FLAG_TEXT, 0, "0", DIFFERS("all metrics are on the one metrics port")},
    {"enable-pprof", FLAG_BOOLEAN, 0, "false", DIFFERS("profile with perf, or with `portcullis bench`")},

    {"client-ca-name", FLAG_TEXT, REVIEWS, "",
     LOST("clients are not asked for a certificate: put the authority in certificates.existingSecret, and the "
          "flag in webhook.extraArgs")},
    {"enable-referential-rules", FLAG_BOOLEAN, 0, "true",
     LOST("templates may read data.inventory: narrow the chart's rbac.read to keep a kind out of it")},
    {"disable-enforcementaction-validation", FLAG_BOOLEAN, 0, "false",
     LOST("an action of your own is refused: use dryrun, with its name in an annotation")},
    {"additional-validating-webhook-configs-to-rotate-certs", FLAG_TEXT, 0, "", LOST(USE_AN_INJECTOR)},
    {"additional-mutating-webhook-configs-to-rotate-certs", FLAG_TEXT, 0, "", LOST(USE_AN_INJECTOR)},
    {"metrics-backend", FLAG_LIST, 0, "prometheus", LOST(USE_A_COLLECTOR)},
    {"otlp-endpoint", FLAG_TEXT, 0, "", LOST(USE_A_COLLECTOR)},
    {"log-stats-admission", FLAG_BOOLEAN, DOES_ADMISSION, "false",
     LOST("no such lines are logged: portcullis_constraint_evaluation_seconds_total has each constraint's time")},
    {"log-stats-audit", FLAG_BOOLEAN, DOES_AUDIT, "false",
     LOST("no such lines are logged: gatekeeper_audit_duration_seconds times each pass")},
};
/* clang-format on */

static const flag_row *find_row(rego_text name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_is(name, rows[i].name))
            return &rows[i];
    return NULL;
}

static flag_arity arity_of(rego_text name)
{
    const flag_row *row = find_row(name);
    return !row ? TAKES_UNKNOWN : row->type == FLAG_BOOLEAN ? TAKES_NOTHING : TAKES_VALUE;
}

static unsigned read_duties(migration *move, const former_process *process)
{
    static const char *const names[] = {"webhook",         "audit",  "mutation-webhook",    "generate",
                                        "mutation-status", "status", "mutation-controller", NULL};
    static const unsigned duties[] = {DOES_ADMISSION,       DOES_AUDIT, DOES_MUTATION,       DOES_GENERATION,
                                      DOES_MUTATION_STATUS, 0,          DOES_MUTATION_STATUS};
    unsigned found = 0;
    VECTOR_EACH(flag, &process->flags)
        for (rego_text rest = flag->value;
             rest.length && !flag->unknown && text_is(flag->name, "operation");) {
            rego_text name = ascii_cut(&rest, ',');
            int index = words_find(names, name);
            if (index < 0)
                migration_say(move, FATE_LOST,
                              arena_format(move->arena, "--operation=%.*s", TEXT_ARGUMENTS(name)),
                              "Gatekeeper 3.21.1 has no such operation, so nothing takes its place");
            else
                found |= duties[index];
        }
    return arguments_find(process, "operation") ? found : ~0U;
}

/* One flag. */

/* One spelling for each value. False if Gatekeeper would not start with it. */
static bool normalise(rego_arena *arena, flag_type type, rego_text *value)
{
    bool truth;
    int64_t number;
    rego_buffer duration = {.arena = arena};
    if (type == FLAG_BOOLEAN && arguments_parse_boolean(*value, &truth)) {
        *value = text_of(truth ? "true" : "false");
        return true;
    }
    if (type == FLAG_DURATION && duration_parse(*value, &number) && number >= 0) {
        duration_write(&duration, number);
        *value = buffer_text(&duration);
        return true;
    }
    if (type == FLAG_INTEGER)
        return ascii_to_integer(*value, &number) && number >= 0 && number <= INT32_MAX;
    return type == FLAG_TEXT || type == FLAG_LIST;
}

static const char *spell(rego_arena *arena, rego_text name, rego_text value)
{
    return arena_format(arena, "--%.*s=%.*s", TEXT_ARGUMENTS(name), TEXT_ARGUMENTS(value));
}

/* The kubelet expands the words again. */
static void add_argument(migration *move, const char *list, const char *word)
{
    rego_buffer escaped = {.arena = move->arena};
    for (; *word; word++)
        buffer_repeat(&escaped, *word, *word == '$' ? 2 : 1);
    migration_append(move, list, value_string(buffer_text(&escaped)));
}

/* NULL, or why Portcullis would not start with it. */
static const char *find_refusal(const flag_row *row, rego_text value)
{
    if (row->choices && !words_include(row->choices, value))
        return "Portcullis does not take this value, so it has its default";
    if (!strcmp(row->name, "log-level-key") && words_include(WORDS("ts", "logger", "msg"), value))
        return "every line already has that field, so the level stays in `level`";
    if (!strcmp(row->name, "exempt-namespace") && !can_name_namespace(value))
        return "no namespace can have that name, so it is left out";
    return row->type == FLAG_LIST && !value.length ? "Portcullis takes no empty value, so it is left out"
                                                   : NULL;
}

/* Gatekeeper's chart writes "{http.send}", and means a list. */
static void carry_builtins(migration *move, const flag_row *row, const char *subject, rego_text rest)
{
    while (ascii_take(&rest, text_span(rest, 0, "{}, ")), rest.length) {
        size_t length = strcspn(text_to_string(move->arena, rest), "{}, ");
        rego_text name = ascii_take(&rest, length ? length : 1);
        if (builtin_find(name) || builtin_is_unsupported(name) || text_is(name, "print")) {
            migration_append(move, row->path, value_string(name));
            migration_say(move, FATE_KEPT, subject, "as %s", row->path);
        } else {
            migration_say(move, FATE_IRRELEVANT, subject, "there is no builtin %s",
                          ascii_quote(move->arena, name));
        }
    }
}

static rego_text value_on(const migration *move, const former_process *process, const flag_row *row)
{
    const given_flag *flag = arguments_find(process, row->name);
    rego_text value = flag ? flag->value : text_of(row->preset);
    return normalise(move->arena, row->type, &value) && !find_refusal(row, value) ? value
                                                                                  : text_of(row->preset);
}

static void carry_item(migration *move, const flag_row *row, rego_text value)
{
    const char *subject = spell(move->arena, text_of(row->name), value);
    if (!strcmp(row->name, "disable-opa-builtin")) {
        carry_builtins(move, row, subject, value);
        return;
    }
    if (row->path)
        migration_append(move, row->path, value_string(value));
    else
        add_argument(move, "webhook.extraArgs", subject);
    migration_say(move, FATE_KEPT, subject, "as %s", row->path ? row->path : "webhook.extraArgs");
}

/* The chart has one value for both Deployments, so an audit that differs gets an argument after it. */
static void carry_scalar(migration *move, const flag_row *row)
{
    const former_process *serving = survey_process_for(move, row->duties & ~(unsigned)DOES_AUDIT),
                         *auditing = survey_process_for(move, row->duties & DOES_AUDIT);
    const former_process *sources[] = {serving, auditing};
    rego_text in_force = text_of(row->chart_preset ? row->chart_preset : row->preset);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (!sources[i])
            continue;
        rego_text value = value_on(move, sources[i], row);
        const char *word = spell(move->arena, text_of(row->name), value);
        bool is_given = arguments_find(sources[i], row->name), is_new = !text_equal(value, in_force);
        bool is_value = row->path && (!i || !serving || !is_new);
        const char *path = is_value ? row->path : i ? "audit.extraArgs" : "webhook.extraArgs";
        if (is_new && is_value) {
            migration_set(move, path,
                          row->type == FLAG_BOOLEAN ? value_boolean(text_is(value, "true"))
                                                    : value_string(value));
            in_force = value;
        } else if (is_new) {
            add_argument(move, path, word);
        }
        if (!is_given && !is_new)
            continue;
        const char *subject = is_given ? word : arena_format(move->arena, "%s, Gatekeeper's default", word);
        if (is_new || (is_value && value_is_defined(migration_value(move, path))))
            migration_say(move, FATE_KEPT, subject, "as %s", path);
        else
            migration_say(move, FATE_KEPT, subject, "Portcullis does the same by default");
    }
}

/* Says what becomes of a flag, unless carry_scalar() will. */
static void judge(migration *move, const former_process *process, const given_flag *flag)
{
    const flag_row *row = find_row(flag->name);
    rego_text value = flag->value;
    const char *subject = spell(move->arena, flag->name, value), *refusal;
    if (row && row->text && row->fate == FATE_IRRELEVANT)
        migration_say(move, row->fate, subject, "%s", row->text);
    else if (row && row->duties && !(row->duties & process->duties))
        migration_say(move, FATE_IRRELEVANT, subject, "it has no effect on the operations of %s",
                      process->title);
    else if (flag->unknown)
        migration_add_gap(move, subject, "its value in %s is not known: %s", process->title, flag->unknown);
    else if (!row)
        migration_say(
            move, FATE_LOST, subject,
            "Gatekeeper 3.21.1 has no such flag, so what it does is not known, and is not carried over");
    else if (row->type != FLAG_LIST && flag != arguments_find(process, row->name))
        migration_say(move, FATE_IRRELEVANT, subject, "%s gives the flag again, and the last counts",
                      process->title);
    else if (!normalise(move->arena, row->type, &value))
        migration_add_gap(move, subject, "that is no value for this flag, in %s", process->title);
    else if (row->text && row->preset && text_equal_ignoring_case(value, text_of(row->preset)))
        migration_say(move, FATE_KEPT, subject, "Portcullis does the same by default");
    else if (row->text)
        migration_say(move, row->fate, subject, "%s", row->text);
    else if ((refusal = find_refusal(row, value)))
        migration_say(move, FATE_DIFFERS, subject, "%s", refusal);
    else if (row->type == FLAG_LIST)
        carry_item(move, row, value);
    else if (process != survey_process_for(move, row->duties & ~(unsigned)DOES_AUDIT) &&
             process != survey_process_for(move, row->duties & DOES_AUDIT))
        migration_say(move,
                      text_equal(value, value_on(move, survey_process_for(move, row->duties), row))
                          ? FATE_KEPT
                          : FATE_DIFFERS,
                      subject, "%s shares its operations with another Deployment, whose value is taken",
                      process->title);
}

/* What several flags decide together. */

static bool has_generated_policy(const migration *move)
{
    VECTOR_EACH(document, &move->stored)
        if (vap_is_internal(document->value) &&
            text_starts_with(object_metadata(document->value, "name"), TEXT("gatekeeper-")))
            return true;
    return false;
}

/* A Gatekeeper from before the operation `generate` shows by what it has generated. */
static void carry_generation(migration *move)
{
    const former_process *generating = survey_process_for(move, DOES_GENERATION);
    gatekeeper_habits *habits = &move->habits;
    bool can = generating ? arguments_is_on(generating, "enable-k8s-native-validation", true)
                          : has_generated_policy(move);
    habits->generates_policies = can && arguments_is_on(generating, "default-create-vap-for-templates", true);
    habits->generates_bindings =
        can && arguments_is_on(generating, "default-create-vap-binding-for-constraints", true);
    habits->narrows_generated = arguments_is_on(generating, "sync-vap-enforcement-scope", false);
    if (habits->generates_policies && habits->generates_bindings) {
        migration_set(move, "generateVAPs", value_boolean(true));
        migration_say(move, FATE_KEPT, "generating ValidatingAdmissionPolicies",
                      "as generateVAPs. They outlast an outage, but cost the API server far more than the "
                      "webhook does");
    } else if (habits->generates_policies || habits->generates_bindings) {
        add_argument(move, "webhook.extraArgs",
                     habits->generates_policies ? "--default-create-vap-for-templates=true"
                                                : "--default-create-vap-binding-for-constraints=true");
        migration_say(move, FATE_KEPT, "generating ValidatingAdmissionPolicies", "as webhook.extraArgs");
    }
}

static void carry_duties(migration *move)
{
    const former_process *auditing = survey_process_for(move, DOES_AUDIT),
                         *reviewing = survey_process_for(move, DOES_ADMISSION);
    gatekeeper_habits *habits = &move->habits;
    habits->runs_cel =
        arguments_is_on(reviewing ? reviewing : auditing, "enable-k8s-native-validation", true);
    habits->audit_runs_cel =
        arguments_is_on(auditing ? auditing : reviewing, "enable-k8s-native-validation", true);
    habits->audits_cache = arguments_is_on(auditing, "audit-from-cache", false);
    habits->audits_named_kinds = arguments_is_on(auditing, "audit-match-kind-only", false);
    habits->audit_expands =
        !habits->audits_cache && arguments_is_on(auditing, "enable-generator-resource-expansion", true);
    if (!auditing || text_is(value_on(move, auditing, find_row(TEXT("audit-interval"))), "0")) {
        migration_set(move, "audit.enabled", value_boolean(false));
        migration_say(move, FATE_KEPT, "no audit", "as audit.enabled");
    }
    if (!survey_process_for(move, DOES_MUTATION | DOES_MUTATION_STATUS)) {
        migration_set(move, "disableMutation", value_boolean(true));
        migration_say(move, FATE_KEPT, "no mutation", "as disableMutation");
    }
    if (strcmp(move->report.home, "gatekeeper-system") != 0) {
        const char *word = spell(move->arena, TEXT("gatekeeper-namespace"), text_of(move->report.home));
        add_argument(move, "webhook.extraArgs", word);
        add_argument(move, "audit.extraArgs", word);
        migration_say(move, FATE_KEPT, arena_format(move->arena, "the namespace %s", move->report.home),
                      "as --gatekeeper-namespace, so that its Config counts: do not delete it");
    }
}

void gatekeeper_flags_carry(migration *move)
{
    VECTOR_EACH(process, &move->processes) {
        arguments_read(move, process, arity_of);
        process->duties = read_duties(move, process);
    }
    VECTOR_EACH(process, &move->processes)
        VECTOR_EACH(flag, &process->flags)
            judge(move, process, flag);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!rows[i].text && rows[i].type != FLAG_LIST)
            carry_scalar(move, &rows[i]);
    carry_generation(move);
    carry_duties(move);
}
