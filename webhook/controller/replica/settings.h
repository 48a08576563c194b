/* webhook/controller/replica/settings.h: the part of the command line that concerns a cluster. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_SETTINGS_H
#define WEBHOOK_CONTROLLER_REPLICA_SETTINGS_H
#include "engine/console/options.h"
#include "webhook/certificates/rotation.h"

/* The bits of --operation. Gatekeeper's `status` and `generate` are accepted too, and change nothing. */
enum {
    DUTY_WEBHOOK = 1,
    DUTY_AUDIT = 2,
    DUTY_MUTATION_WEBHOOK = 4,
    DUTY_MUTATORS =
        DUTY_MUTATION_WEBHOOK | 8 | 16, /* Any of these has them loaded, and their statuses written. */
};

/* The options that narrow one registration, each in JSON: see filter.h. The selectors may be NULL. */
typedef struct {
    const char *namespace_selector;
    const char *object_selector;
    cli_strings match_conditions;
} filter_settings;

/* Durations are nanoseconds. See the options for what each means. */
typedef struct {
    const char *kubeconfig;
    const char *context;
    unsigned operations; /* Read it with settings_has_duty(). */
    const char *service_account;
    const char *gatekeeper_namespace;
    int64_t lease_duration;

    const char *registration_name;
    const char *mutating_registration_name;
    const char *service_name;
    int64_t service_port;
    const char *webhook_url;
    int64_t webhook_timeout;
    cli_strings excluded_namespaces;
    filter_settings filter;

    filter_settings mutation_filter;
    int64_t mutation_timeout; /* 0 for webhook_timeout. */
    int mutation_fails;       /* These two are 0 or 1. */
    int mutation_is_reinvoked;

    rotation_settings rotation;

    bool generate_policies;
    bool generate_bindings;
    int64_t binding_delay;

    bool runs_kyverno;
    const char *exception_namespace; /* NULL for none, or "*" for all. */

    bool emit_admission_events;
    bool admission_events_involved_namespace;

    int64_t audit_interval;
    int64_t violations_limit;
    int64_t audit_chunk_size;
    bool emit_audit_events;
    bool audit_events_involved_namespace;
    int report_api; /* 0 to choose by what is served; otherwise one more than an index of report_apis. */
    int64_t violation_series_limit;
    bool emit_policy_reports;
    bool export_violations;
    const char *export_connection;
    const char *export_channel;
} controller_settings;

extern const cli_option controller_options[];
extern const size_t controller_option_count;

/* What the option table cannot check. Returns NULL, or what is wrong. */
const char *controller_settings_check(const controller_settings *settings);

/* Whether an option asks something of the registrations, which nobody writes under --policies. */
bool settings_shape_registrations(const controller_settings *settings);

bool settings_has_duty(const controller_settings *settings, unsigned duty);
#endif
