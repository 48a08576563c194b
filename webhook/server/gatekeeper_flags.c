#include "webhook/server/gatekeeper_flags.h"

enum { BACKEND_OPENTELEMETRY = 2, BACKEND_STACKDRIVER = 4 }; /* Bits, by the order of the names. */

static const char *const backend_names[] = {"prometheus", "opentelemetry", "stackdriver", NULL};

const cli_option gatekeeper_options[] = {
    {"enable-referential-rules", 0, OPTION_FLAG(gatekeeper_flags, referential_rules), .preset = "true",
     .hidden = true},
    {"enable-generator-resource-expansion", 0, OPTION_FLAG(gatekeeper_flags, expansion), .preset = "true",
     .hidden = true},
    {"disable-enforcementaction-validation", 0, OPTION_FLAG(gatekeeper_flags, any_enforcement_action),
     .hidden = true},
    {"readiness-retries", 0, OPTION_INTEGER(gatekeeper_flags, readiness_retries, -1, INT64_MAX),
     .hidden = true},
    {"additional-validating-webhook-configs-to-rotate-certs", 0,
     OPTION_STRING(gatekeeper_flags, other_validating_registrations), .preset = "", .hidden = true},
    {"additional-mutating-webhook-configs-to-rotate-certs", 0,
     OPTION_STRING(gatekeeper_flags, other_mutating_registrations), .preset = "", .hidden = true},
    {"metrics-backend", 0, OPTION_CHOICES(gatekeeper_flags, metrics_backends, backend_names), .hidden = true},
    {"metrics-addr", 0, OPTION_STRING(gatekeeper_flags, metrics_address), .preset = "0", .hidden = true},
    {"otlp-endpoint", 0, OPTION_STRING(gatekeeper_flags, otlp_endpoint), .preset = "", .hidden = true},
    {"log-stats-admission", 0, OPTION_FLAG(gatekeeper_flags, admission_statistics), .hidden = true},
    {"log-stats-audit", 0, OPTION_FLAG(gatekeeper_flags, audit_statistics), .hidden = true},
    {"enable-pprof", 0, OPTION_FLAG(gatekeeper_flags, profiler), .hidden = true},

    /* These only tune what is refused above. */
    {"pprof-port", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"otlp-metric-interval", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"stackdriver-metric-interval", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"stackdriver-only-when-available", 0, OPTION_IGNORED_FLAG, .hidden = true},

    {"enable-mutation", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"max-serving-threads", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"enable-tls-healthcheck", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"debug-use-fake-pod", 0, OPTION_IGNORED_FLAG, .hidden = true},

    /* The flags of glog, which one of Gatekeeper's libraries links. Its own log does not use them. */
    {"logtostderr", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"alsologtostderr", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"stderrthreshold", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"v", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"vmodule", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"log_backtrace_at", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"log_dir", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"log_link", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"logbuflevel", 0, OPTION_IGNORED_VALUE, .hidden = true},
};

const size_t gatekeeper_option_count = COUNT_OF(gatekeeper_options);

#define USE_AN_INJECTOR                                                                                   \
    "Have cert-manager issue the certificate (--disable-cert-rotation), and annotate each configuration " \
    "with cert-manager.io/inject-ca-from."
#define USE_A_COLLECTOR "Have an OpenTelemetry Collector scrape /metrics on --prometheus-port."

const char *gatekeeper_flags_check(rego_arena *arena, const gatekeeper_flags *flags)
{
    const struct {
        bool is_asked;
        const char *request, *instead;
    } refusals[] = {
        {!flags->referential_rules, "enable-referential-rules=false",
         "To keep a kind out of data.inventory, leave it out of the chart's rbac.read."},
        {!flags->expansion, "enable-generator-resource-expansion=false",
         "Delete the ExpansionTemplates, or give a constraint match.source: Original."},
        {flags->any_enforcement_action, "disable-enforcementaction-validation",
         "Use the action dryrun, and put a name of your own in an annotation of the constraint."},
        {flags->readiness_retries < 0, "readiness-retries=-1",
         "A policy that does not load never blocks readiness: --failure-policy=Fail refuses what it would "
         "deny."},
        {*flags->other_validating_registrations != '\0',
         "additional-validating-webhook-configs-to-rotate-certs", USE_AN_INJECTOR},
        {*flags->other_mutating_registrations != '\0', "additional-mutating-webhook-configs-to-rotate-certs",
         USE_AN_INJECTOR},
        {(flags->metrics_backends & BACKEND_OPENTELEMETRY) != 0, "metrics-backend=opentelemetry",
         USE_A_COLLECTOR},
        {(flags->metrics_backends & BACKEND_STACKDRIVER) != 0, "metrics-backend=stackdriver",
         USE_A_COLLECTOR},
        {*flags->otlp_endpoint != '\0', "otlp-endpoint", USE_A_COLLECTOR},
        {strcmp(flags->metrics_address, "0") != 0, "metrics-addr",
         "All metrics are at /metrics on --prometheus-port."},
        {flags->admission_statistics, "log-stats-admission",
         "The metric portcullis_constraint_evaluation_seconds_total has each constraint's time."},
        {flags->audit_statistics, "log-stats-audit",
         "The metric gatekeeper_audit_duration_seconds times each pass, and `portcullis bench` the "
         "policies that you give it."},
        {flags->profiler, "enable-pprof",
         "Profile the process with perf, or the policies with `portcullis bench`."},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (refusals[i].is_asked)
            return arena_format(arena, "--%s is not supported. %s", refusals[i].request, refusals[i].instead);
    return NULL;
}
