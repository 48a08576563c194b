/* webhook/server/settings.h: the server's command line. */
#ifndef WEBHOOK_SERVER_SETTINGS_H
#define WEBHOOK_SERVER_SETTINGS_H
#include "engine/console/options.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "webhook/certificates/folder.h"

/* Durations are nanoseconds. See the options for what each means. */
typedef struct {
    cli_strings policies;
    int64_t reload_interval;
    bool expand_workloads;
    bool prefers_cel; /* Read this and the next four with settings_compile_options(). */
    int cel_failure_policy_choice;
    cli_strings disabled_builtin_lists; /* As they were given. */
    cli_strings disabled_builtins;      /* From settings_complete(): single names, and then a NULL. */
    bool external_data;
    int64_t provider_cache_lifetime;
    bool mutation_annotations;

    bool is_shadow;
    int failure_policy_choice; /* Read it with settings_failure_policy(). */
    bool enable_delete_operations;
    bool enable_connect_operations;
    cli_strings exempt_namespaces;
    cli_strings exempt_namespace_prefixes;
    cli_strings exempt_namespace_suffixes;

    const char *host;
    int64_t port;
    const char *health_address;
    int64_t prometheus_port;
    int64_t shutdown_delay;
    int64_t stall_timeout;

    const char *certificate_folder;
    cli_strings certificate_names;
    bool disable_certificate_rotation;
    int tls_min_version; /* An index of tls_version_names. */
    const char *client_authority_name;
    const char *client_common_name;

    int64_t constraint_timeout;
    size_t constraint_memory;
    size_t max_request_size;
    size_t max_inflight_memory;
    int64_t max_connections;
    int64_t read_timeout;
    int64_t idle_timeout;

    int log_level; /* A log_level. */
    const char *log_file;
    const char *log_level_key;
    int log_level_style; /* A log_level_style. */
    bool log_denies;
    bool log_mutations;
    bool audit_annotations;
} server_settings;

extern const cli_option server_options[];
extern const size_t server_option_count;

/* What the option table cannot check or work out. Returns NULL, or what is wrong. */
const char *settings_complete(rego_arena *arena, server_settings *settings);

/* Fail or Ignore: the constraint's annotation, or else --failure-policy. `constraint` may be NULL. */
failure_policy settings_failure_policy(const server_settings *settings, const policy_rule *rule);

/* The `extra_operations` of constraint_reviews_operation(). */
unsigned settings_extra_operations(const server_settings *settings);

policy_compile_options settings_compile_options(const server_settings *settings);

certificate_folder settings_certificate_folder(rego_arena *arena, const server_settings *settings);
#endif
