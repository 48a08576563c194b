#include "webhook/server/settings.h"

#include "rego/builtins/builtin.h"
#include "webhook/server/http/tls.h"

enum { CHOICE_FAIL, CHOICE_IGNORE };

static const char *const failure_policy_names[] = {[CHOICE_FAIL] = "Fail", [CHOICE_IGNORE] = "Ignore", NULL};
static const char *const log_level_names[] = {"DEBUG", "INFO", "WARNING", "ERROR", NULL};
static const char *const log_level_style_names[] = {"lower", "capital", "color", "capitalcolor", NULL};

const cli_option server_options[] = {
    {"policies", 0, OPTION_LIST(server_settings, policies), .placeholder = "PATH",
     .help = "Take policies and inventory from this file or folder, not from a cluster."},
    {"reload-interval", 0, OPTION_DURATION(server_settings, reload_interval), .preset = "250ms",
     .help = "Reread policy and certificate files once they have stayed the same for this long. With 0, only "
             "on SIGHUP."},
    {"expand-workloads", 0, OPTION_FLAG(server_settings, expand_workloads),
     .help = "Also review the Pods that Deployments, Jobs and the other built-in workloads imply."},
    {"enable-k8s-native-validation", 0, OPTION_FLAG(server_settings, prefers_cel),
     .help = "Of a template that has both CEL and Rego, run the CEL, as Gatekeeper does."},
    {"default-k8s-native-validation-failure-policy", 0,
     OPTION_CHOICE(server_settings, cel_failure_policy_choice, failure_policy_names), .placeholder = "POLICY",
     .preset = "Fail", .help = "For a template's CEL that has no failurePolicy."},
    {"disable-opa-builtin", 0, OPTION_LIST(server_settings, disabled_builtin_lists), .placeholder = "NAME",
     .help = "Refuse the templates that call this builtin. It may be a list, as in {a,b}."},
    {"enable-external-data", 0, OPTION_FLAG(server_settings, external_data), .preset = "true",
     .help = "Let policies call Providers. With =false, those that would are refused."},
    {"external-data-provider-response-cache-ttl", 0,
     OPTION_DURATION(server_settings, provider_cache_lifetime), .preset = "3m",
     .help = "How long a Provider's answer is kept; 0 for not at all."},
    {"mutation-annotations", 0, OPTION_FLAG(server_settings, mutation_annotations),
     .help = "Annotate each mutated object with the mutators that changed it."},

    {"shadow", 0, OPTION_FLAG(server_settings, is_shadow),
     .help = "Deny and change nothing; log and count what would have been."},
    {"failure-policy", 0, OPTION_CHOICE(server_settings, failure_policy_choice, failure_policy_names),
     .placeholder = "POLICY", .preset = "Fail",
     .help = "What happens when a constraint cannot be decided, unless its annotation says otherwise."},
    {"enable-delete-operations", 0, OPTION_FLAG(server_settings, enable_delete_operations),
     .help = "Review DELETE with templates that list no operations, too."},
    {"enable-connect-operations", 0, OPTION_FLAG(server_settings, enable_connect_operations),
     .help = "Review CONNECT with templates that list no operations, too."},
    {"exempt-namespace", 0, OPTION_LIST(server_settings, exempt_namespaces), .placeholder = "NAME",
     .help = "Let this namespace have the admission.gatekeeper.sh/ignore label."},
    {"exempt-namespace-prefix", 0, OPTION_LIST(server_settings, exempt_namespace_prefixes),
     .placeholder = "TEXT", .help = "Likewise for namespaces whose names start so."},
    {"exempt-namespace-suffix", 0, OPTION_LIST(server_settings, exempt_namespace_suffixes),
     .placeholder = "TEXT", .help = "Likewise for namespaces whose names end so."},

    {"host", 0, OPTION_STRING(server_settings, host), .placeholder = "ADDRESS", .preset = "",
     .help = "Serve admission and metrics on this address only."},
    {"port", 0, OPTION_INTEGER(server_settings, port, 0, UINT16_MAX), .preset = "443",
     .help = "The HTTPS port. With 0, any free one, which the log names."},
    {"health-addr", 0, OPTION_STRING(server_settings, health_address), .placeholder = "HOST:PORT",
     .preset = ":9090", .help = "Where to serve /healthz and /readyz; 0 for nowhere."},
    {"prometheus-port", 0, OPTION_INTEGER(server_settings, prometheus_port, 0, UINT16_MAX), .preset = "8888",
     .help = "The port of /metrics."},
    {"shutdown-delay", 0, OPTION_DURATION(server_settings, shutdown_delay), .preset = "10s",
     .help = "How long to go on serving, unready, after SIGTERM."},
    {"stall-timeout", 0, OPTION_DURATION(server_settings, stall_timeout), .preset = "3m",
     .help = "Fail /healthz when a worker has made no progress for this long."},

    {"cert-dir", 0, OPTION_STRING(server_settings, certificate_folder), .placeholder = "FOLDER",
     .preset = "/certs", .help = "Holds tls.crt and tls.key. With --policies, missing ones are made."},
    {"cert-name", 0, OPTION_LIST(server_settings, certificate_names), .placeholder = "NAME",
     .help = "Another DNS name or address for a certificate that is made here."},
    {"disable-cert-rotation", 0, OPTION_FLAG(server_settings, disable_certificate_rotation),
     .help = "Never make or renew certificates: use those that appear in --cert-dir."},
    {"tls-min-version", 0, OPTION_CHOICE(server_settings, tls_min_version, tls_version_names),
     .placeholder = "VERSION", .preset = "1.3", .help = "The oldest TLS to accept."},
    {"client-ca-name", 0, OPTION_STRING(server_settings, client_authority_name), .placeholder = "FILE",
     .preset = "", .help = "Require client certificates from the authorities in this file of --cert-dir."},
    {"client-cn-name", 0, OPTION_STRING(server_settings, client_common_name), .placeholder = "NAME",
     .preset = "kube-apiserver", .help = "The common name that a client certificate must have."},

    {"constraint-timeout", 0, OPTION_DURATION(server_settings, constraint_timeout), .preset = "5s",
     .help = "The most time for one constraint on one object."},
    {"constraint-memory", 0, OPTION_SIZE(server_settings, constraint_memory), .preset = "256Mi",
     .help = "The most memory for one constraint on one object."},
    {"max-request-size", 0, OPTION_SIZE(server_settings, max_request_size), .preset = "40Mi",
     .help = "Deny a request whose body is larger."},
    {"max-inflight-memory", 0, OPTION_SIZE(server_settings, max_inflight_memory), .preset = "512Mi",
     .help = "The most memory for all large requests together."},
    {"max-connections", 0, OPTION_INTEGER(server_settings, max_connections, 1, 65536), .preset = "1024",
     .help = "Beyond this, a new HTTPS connection displaces a slow or idle one."},
    {"read-timeout", 0, OPTION_DURATION(server_settings, read_timeout), .preset = "10s",
     .help = "Close a connection that takes longer over its first headers, a body or a reply."},
    {"idle-timeout", 0, OPTION_DURATION(server_settings, idle_timeout), .preset = "2m",
     .help = "Close a connection that waits longer between requests."},

    {"log-level", 0, OPTION_CHOICE(server_settings, log_level, log_level_names), .placeholder = "LEVEL",
     .preset = "INFO", .help = "The least severe lines to log."},
    {"log-file", 0, OPTION_STRING(server_settings, log_file), .placeholder = "FILE", .preset = "",
     .help = "Append the log to this file, in place of stderr."},
    {"log-level-key", 0, OPTION_STRING(server_settings, log_level_key), .placeholder = "NAME",
     .preset = "level", .help = "The field of a line that holds its level; empty for none."},
    {"log-level-encoder", 0, OPTION_CHOICE(server_settings, log_level_style, log_level_style_names),
     .placeholder = "STYLE", .preset = "lower", .help = "How the level is written."},
    {"log-denies", 0, OPTION_FLAG(server_settings, log_denies),
     .help = "Log every violation, under warn and dryrun too."},
    {"log-mutations", 0, OPTION_FLAG(server_settings, log_mutations),
     .help = "Log which mutators changed each object."},
    {"audit-annotations", 0, OPTION_FLAG(server_settings, audit_annotations), .preset = "true",
     .help = "Put each violation and error in the API server's audit log. Turn it off with =false."},
};

const size_t server_option_count = COUNT_OF(server_options);

static bool has_empty(const cli_strings *strings)
{
    VECTOR_EACH(string, strings)
        if (!**string)
            return true;
    return false;
}

/* Returns NULL, or what is wrong. A misspelt name would leave its builtin enabled. */
static const char *disable_builtins(rego_arena *arena, const char *list, cli_strings *names)
{
    static const char separators[] = "{}, ";
    for (size_t length; length = strcspn(list += strspn(list, separators), separators), length;
         list += length) {
        rego_text name = {list, length};
        if (!builtin_find(name) && !builtin_is_unsupported(name) && !text_is(name, "print"))
            return arena_format(arena, "--disable-opa-builtin: there is no builtin \"%.*s\"",
                                TEXT_ARGUMENTS(name));
        VECTOR_PUSH(arena, names, text_to_string(arena, name));
    }
    return NULL;
}

const char *settings_complete(rego_arena *arena, server_settings *settings)
{
    VECTOR_EACH(list, &settings->disabled_builtin_lists) {
        const char *problem = disable_builtins(arena, *list, &settings->disabled_builtins);
        if (problem)
            return problem;
    }
    if (!settings->external_data)
        VECTOR_PUSH(arena, &settings->disabled_builtins, "external_data");
    VECTOR_PUSH(arena, &settings->disabled_builtins, NULL);
    if (!settings->constraint_timeout || !settings->read_timeout || !settings->idle_timeout)
        return "--constraint-timeout, --read-timeout and --idle-timeout must be more than 0";
    if (settings->stall_timeout < NANOSECONDS_PER_SECOND)
        return "--stall-timeout must be at least 1s";
    if (!settings->constraint_memory || !settings->max_request_size)
        return "--constraint-memory and --max-request-size must be more than 0";
    if (settings->max_inflight_memory < settings->max_request_size)
        return "--max-inflight-memory must be at least --max-request-size";
    if (has_empty(&settings->exempt_namespace_prefixes) || has_empty(&settings->exempt_namespace_suffixes))
        return "an empty --exempt-namespace-prefix or --exempt-namespace-suffix would fit every namespace";
    if (words_include(WORDS("ts", "logger", "msg"), text_of(settings->log_level_key)))
        return "--log-level-key cannot be ts, logger or msg, which every line already has";
    return NULL;
}

failure_policy settings_failure_policy(const server_settings *settings, const policy_rule *rule)
{
    if (rule && rule->on_failure != FAILURE_POLICY_DEFAULT)
        return rule->on_failure;
    return settings->failure_policy_choice == CHOICE_IGNORE ? FAILURE_POLICY_IGNORE : FAILURE_POLICY_FAIL;
}

unsigned settings_extra_operations(const server_settings *settings)
{
    return (settings->enable_delete_operations ? OPERATION_DELETE : 0U) |
           (settings->enable_connect_operations ? OPERATION_CONNECT : 0U);
}

certificate_folder settings_certificate_folder(rego_arena *arena, const server_settings *settings)
{
    return certificate_folder_paths(arena, (folder_settings){settings->certificate_folder,
                                                             settings->client_authority_name, settings->host,
                                                             settings->certificate_names});
}

policy_compile_options settings_compile_options(const server_settings *settings)
{
    return (policy_compile_options){.prefers_cel = settings->prefers_cel,
                                    .cel_ignores_errors =
                                        settings->cel_failure_policy_choice == CHOICE_IGNORE,
                                    .without_providers = !settings->external_data,
                                    .disabled_builtins = settings->disabled_builtins.items};
}
