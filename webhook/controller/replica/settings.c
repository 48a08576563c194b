#include "webhook/controller/replica/settings.h"

#include <limits.h>

enum { LONGEST_WEBHOOK_TIMEOUT_SECONDS = 30, LONGEST_NAMESPACE = 63 }; /* The API server's own limits. */

static const char *const operation_names[] = {
    "webhook",  "audit", "mutation-webhook", "mutation-status", "mutation-controller", "status",
    "generate", NULL};

static const char *const report_api_names[] = {"auto", "wgpolicyk8s.io", "openreports.io", NULL};

static const char *const failure_policy_names[] = {"Ignore", "Fail", NULL};
static const char *const reinvocation_names[] = {"Never", "IfNeeded", NULL};

const cli_option controller_options[] = {
    {"kubeconfig", 0, OPTION_STRING(controller_settings, kubeconfig), .placeholder = "FILE",
     .help = "The cluster to run against. By default KUBECONFIG, ~/.kube/config, or the Pod's own."},
    {"context", 0, OPTION_STRING(controller_settings, context), .placeholder = "NAME",
     .help = "The kubeconfig's context to use."},
    {"operation", 0, OPTION_CHOICES(controller_settings, operations, operation_names), .placeholder = "DUTY",
     .help = "What this process does in a cluster. By default, everything."},
    {"service-account", 0, OPTION_STRING(controller_settings, service_account), .placeholder = "NAME",
     .preset = "portcullis",
     .help = "Our own account in POD_NAMESPACE. Its requests, and those of NAME-audit, are not reviewed."},
    {"gatekeeper-namespace", 0, OPTION_STRING(controller_settings, gatekeeper_namespace),
     .placeholder = "NAME", .preset = "gatekeeper-system",
     .help = "Where to look for Gatekeeper's Config and its running Pods."},
    {"leader-lease-duration", 0, OPTION_DURATION(controller_settings, lease_duration), .preset = "15s",
     .help = "How long after a leader dies another replica takes over."},

    {"validating-webhook-configuration-name", 0, OPTION_STRING(controller_settings, registration_name),
     .placeholder = "NAME", .preset = "portcullis", .help = "The ValidatingWebhookConfiguration to fill in."},
    {"mutating-webhook-configuration-name", 0, OPTION_STRING(controller_settings, mutating_registration_name),
     .placeholder = "NAME", .preset = "portcullis", .help = "The MutatingWebhookConfiguration to fill in."},
    {"cert-service-name", 0, OPTION_STRING(controller_settings, service_name), .placeholder = "NAME",
     .preset = "portcullis-webhook", .help = "The Service to register, and to name in the certificate."},
    {"webhook-service-port", 0, OPTION_INTEGER(controller_settings, service_port, 1, UINT16_MAX),
     .preset = "443", .help = "That Service's port."},
    {"webhook-url", 0, OPTION_STRING(controller_settings, webhook_url), .placeholder = "URL",
     .help = "Register https://HOST:PORT in place of the Service, to run outside the cluster."},
    {"webhook-timeout", 0, OPTION_DURATION(controller_settings, webhook_timeout), .preset = "10s",
     .help = "How long the API server waits for a review: whole seconds, from 1 to 30."},
    {"exclude-namespace", 0, OPTION_LIST(controller_settings, excluded_namespaces), .placeholder = "NAME",
     .help = "Have nothing in this namespace sent for review or for mutation."},
    {"namespace-selector", 0, OPTION_STRING(controller_settings, filter.namespace_selector),
     .placeholder = "JSON", .help = "Have only the namespaces that this label selector picks reviewed."},
    {"object-selector", 0, OPTION_STRING(controller_settings, filter.object_selector), .placeholder = "JSON",
     .help = "Have only the objects that this label selector picks reviewed."},
    {"match-condition", 0, OPTION_LIST(controller_settings, filter.match_conditions), .placeholder = "JSON",
     .help = "Have only the requests reviewed that meet this condition: a name, and an expression in CEL."},

    {"mutation-namespace-selector", 0, OPTION_STRING(controller_settings, mutation_filter.namespace_selector),
     .placeholder = "JSON", .help = "As --namespace-selector, for mutation."},
    {"mutation-object-selector", 0, OPTION_STRING(controller_settings, mutation_filter.object_selector),
     .placeholder = "JSON", .help = "As --object-selector, for mutation."},
    {"mutation-match-condition", 0, OPTION_LIST(controller_settings, mutation_filter.match_conditions),
     .placeholder = "JSON", .help = "As --match-condition, for mutation."},
    {"mutation-timeout", 0, OPTION_DURATION(controller_settings, mutation_timeout),
     .help = "How long the API server waits for a mutation. By default, --webhook-timeout."},
    {"mutation-failure-policy", 0, OPTION_CHOICE(controller_settings, mutation_fails, failure_policy_names),
     .placeholder = "POLICY", .preset = "Ignore",
     .help = "What happens to a mutator's requests while we are down, unless its annotation says otherwise."},
    {"mutation-reinvocation-policy", 0,
     OPTION_CHOICE(controller_settings, mutation_is_reinvoked, reinvocation_names), .placeholder = "POLICY",
     .preset = "Never", .help = "Whether the mutators run again after another webhook changes the object."},

    {"ca-lifetime", 0, OPTION_DURATION(controller_settings, rotation.authority_lifetime), .preset = "8760h",
     .help = "How long the cluster's shared certificate authority lasts."},
    {"cert-lifetime", 0, OPTION_DURATION(controller_settings, rotation.certificate_lifetime),
     .preset = "3600h", .help = "How long the shared certificate lasts."},
    {"cert-renew-before", 0, OPTION_DURATION(controller_settings, rotation.renew_before), .preset = "360h",
     .help = "How long before either expires to renew it."},
    {"cert-check-interval", 0, OPTION_DURATION(controller_settings, rotation.certificate_check_interval),
     .preset = "12h", .help = "The longest time between checks of both."},

    {"default-create-vap-for-templates", 0, OPTION_FLAG(controller_settings, generate_policies),
     .help = "Generate a ValidatingAdmissionPolicy from each template that has CEL and no generateVAP."},
    {"default-create-vap-binding-for-constraints", 0, OPTION_FLAG(controller_settings, generate_bindings),
     .help = "Generate a binding for each constraint of a template that gets such a policy."},
    {"default-wait-for-vapb-generation", 0, OPTION_DURATION(controller_settings, binding_delay),
     .preset = "30", .help = "How long after a template's CRD its first binding is generated."},
    {"sync-vap-enforcement-scope", 0, OPTION_IGNORED_FLAG,
     .help = "Changes nothing: a generated policy always keeps within what the webhook reviews."},

    {"enable-kyverno", 0, OPTION_FLAG(controller_settings, runs_kyverno),
     .help = "Run the Kyverno policies that the cluster stores, and write their statuses and reports."},
    {"exception-namespace", 0, OPTION_STRING(controller_settings, exception_namespace), .placeholder = "NAME",
     .help = "The namespace whose PolicyExceptions count, or * for all. By default none does."},

    {"emit-admission-events", 0, OPTION_FLAG(controller_settings, emit_admission_events),
     .help = "Send a Kubernetes Event for each violation at admission."},
    {"admission-events-involved-namespace", 0,
     OPTION_FLAG(controller_settings, admission_events_involved_namespace),
     .help = "Put those Events in the object's namespace, not in ours."},

    {"audit-interval", 0, OPTION_DURATION(controller_settings, audit_interval), .preset = "60",
     .help = "The time between full passes; changes are followed meanwhile. 0 turns the audit off."},
    {"constraint-violations-limit", 0, OPTION_INTEGER(controller_settings, violations_limit, 0, INT32_MAX),
     .preset = "20", .help = "How many violations each constraint's status lists."},
    {"audit-chunk-size", 0, OPTION_INTEGER(controller_settings, audit_chunk_size, 0, INT32_MAX),
     .preset = "500", .help = "How many objects the audit lists at a time; 0 for all at once."},
    {"emit-audit-events", 0, OPTION_FLAG(controller_settings, emit_audit_events),
     .help = "Send a Kubernetes Event for each violation when the audit first finds it."},
    {"audit-events-involved-namespace", 0, OPTION_FLAG(controller_settings, audit_events_involved_namespace),
     .help = "Put those Events in the object's namespace, not in ours."},
    {"emit-policy-reports", 0, OPTION_FLAG(controller_settings, emit_policy_reports),
     .help = "Keep the audit's findings in PolicyReports and ClusterPolicyReports."},
    {"policy-report-api", 0, OPTION_CHOICE(controller_settings, report_api, report_api_names),
     .preset = "auto",
     .help = "Where reports go. With auto it is openreports.io if the cluster serves that."},
    {"violation-series-limit", 0, OPTION_INTEGER(controller_settings, violation_series_limit, 0, INT32_MAX),
     .preset = "1000", .help = "How many series of portcullis_violations may name a namespace."},
    {"enable-violation-export", 0, OPTION_FLAG(controller_settings, export_violations),
     .help = "Write all the violations of each full pass to a file, where a Connection says."},
    {"audit-connection", 0, OPTION_STRING(controller_settings, export_connection), .placeholder = "NAME",
     .preset = "audit-connection",
     .help = "That Connection, in POD_NAMESPACE or else in Gatekeeper's namespace."},
    {"audit-channel", 0, OPTION_STRING(controller_settings, export_channel), .placeholder = "NAME",
     .preset = "audit-channel", .help = "The folder for the files, inside the Connection's path."},
    {"audit-match-kind-only", 0, OPTION_IGNORED_FLAG,
     .help = "Changes nothing: only kinds that a constraint can match are ever listed."},
    {"audit-from-cache", 0, OPTION_IGNORED_FLAG,
     .help = "Changes nothing: every kind that a constraint can match is audited, from watches."},
    {"api-cache-dir", 0, OPTION_IGNORED_VALUE, .hidden = true},
};

const size_t controller_option_count = COUNT_OF(controller_options);

static bool is_whole_seconds(int64_t nanoseconds, int64_t most)
{
    int64_t seconds = nanoseconds / NANOSECONDS_PER_SECOND;
    return nanoseconds % NANOSECONDS_PER_SECOND == 0 && seconds >= 1 && seconds <= most;
}

static bool is_webhook_url(const char *url)
{
    rego_text scheme = TEXT("https://");
    return text_starts_with(text_of(url), scheme) && strcspn(url + scheme.length, ":/") > 0 &&
           !strpbrk(url, "?#@ ");
}

static bool is_one_name(const char *name)
{
    return !words_include(WORDS("", ".", ".."), text_of(name)) && !strchr(name, '/') &&
           strlen(name) <= NAME_MAX;
}

static bool is_namespace_name(const char *name)
{
    size_t length = strlen(name);
    return length && length <= LONGEST_NAMESPACE &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == length && name[0] != '-' &&
           name[length - 1] != '-';
}

const char *controller_settings_check(const controller_settings *settings)
{
    if (!settings_has_duty(settings, DUTY_WEBHOOK | DUTY_AUDIT))
        return "--operation must include webhook or audit";
    if (settings_has_duty(settings, DUTY_MUTATION_WEBHOOK) && !settings_has_duty(settings, DUTY_WEBHOOK))
        return "--operation=mutation-webhook needs --operation=webhook, whose certificate and leader it "
               "shares";
    if (!is_whole_seconds(settings->webhook_timeout, LONGEST_WEBHOOK_TIMEOUT_SECONDS))
        return "--webhook-timeout must be whole seconds, from 1 to 30";
    if (settings->mutation_timeout &&
        !is_whole_seconds(settings->mutation_timeout, LONGEST_WEBHOOK_TIMEOUT_SECONDS))
        return "--mutation-timeout must be whole seconds, from 1 to 30";
    VECTOR_EACH(name, &settings->excluded_namespaces)
        if (!is_namespace_name(*name))
            return "--exclude-namespace must be the name of one namespace; for patterns, use a Config";
    if (!is_whole_seconds(settings->lease_duration, SECONDS_PER_HOUR))
        return "--leader-lease-duration must be whole seconds, from 1 to 3600";
    if (settings->webhook_url && !is_webhook_url(settings->webhook_url))
        return "--webhook-url must be like https://HOST:PORT, with no user, query or fragment";
    if (settings->rotation.renew_before < NANOSECONDS_PER_SECOND ||
        settings->rotation.certificate_check_interval < NANOSECONDS_PER_SECOND)
        return "--cert-renew-before and --cert-check-interval must be at least 1s";
    if (settings->rotation.certificate_lifetime / 2 < settings->rotation.renew_before ||
        settings->rotation.authority_lifetime / 2 < settings->rotation.renew_before)
        return "--ca-lifetime and --cert-lifetime must be at least twice --cert-renew-before";
    const char *exceptions = settings->exception_namespace;
    if (exceptions && !settings->runs_kyverno)
        return "--exception-namespace needs --enable-kyverno";
    if (exceptions && strcmp(exceptions, "*") != 0 && !is_namespace_name(exceptions))
        return "--exception-namespace must be the name of one namespace, or *";
    if (settings->export_violations && !is_one_name(settings->export_connection))
        return "--audit-connection must be the name of a Connection, without its namespace";
    if (settings->export_violations && !is_one_name(settings->export_channel))
        return "--audit-channel must be the name of one folder: up to 255 bytes, with no /, and not . or ..";
    return NULL;
}

static bool is_given(const filter_settings *filter)
{
    return filter->namespace_selector || filter->object_selector || filter->match_conditions.count;
}

bool settings_shape_registrations(const controller_settings *settings)
{
    return settings->excluded_namespaces.count || is_given(&settings->filter) ||
           is_given(&settings->mutation_filter) || settings->mutation_timeout || settings->mutation_fails ||
           settings->mutation_is_reinvoked;
}

bool settings_has_duty(const controller_settings *settings, unsigned duty)
{
    return !settings->operations || (settings->operations & duty);
}
