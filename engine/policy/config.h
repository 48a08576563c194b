/* engine/policy/config.h: the namespaces that are left alone, and the kinds to keep in the inventory. */
#ifndef ENGINE_POLICY_CONFIG_H
#define ENGINE_POLICY_CONFIG_H
#include "engine/policy/scope.h"

/* The label that keeps a Namespace's requests from the webhook. */
#define IGNORE_LABEL "admission.gatekeeper.sh/ignore"

typedef enum { PROCESS_WEBHOOK, PROCESS_AUDIT, PROCESS_SYNC, PROCESS_MUTATION, PROCESS_COUNT } config_process;

typedef struct {
    policy_resource resource;
    text_vector excluded_namespaces[PROCESS_COUNT]; /* Globs. */
    type_vector synced;
} policy_config;

/* `config` may be NULL. Pass a Namespace's own name, and an empty text for other cluster-scoped objects. */
static inline bool config_excludes(const policy_config *config, config_process process,
                                   rego_text namespace_name)
{
    return config && match_any_glob(&config->excluded_namespaces[process], namespace_name);
}
#endif
