/* engine/policy/config.h: Gatekeeper's Config. See resource.h for ownership. */
#ifndef ENGINE_POLICY_CONFIG_H
#define ENGINE_POLICY_CONFIG_H
#include "engine/policy/resource.h"

typedef enum { PROCESS_WEBHOOK, PROCESS_AUDIT, PROCESS_SYNC, PROCESS_COUNT } config_process;

typedef struct {
    policy_resource resource;
    text_vector excluded_namespaces[PROCESS_COUNT]; /* Globs. */
    VECTOR(group_version_kind) synced;
} policy_config;

/* Refuses one that is not named "config". */
const policy_config *config_load(const rego_document *document, rego_diagnostics *diagnostics);

/* Only the Config in the engine's own namespace counts. Outside a cluster, this says how likely a namespace
 * is to be that one: 0 for not at all, and more for Portcullis's than for Gatekeeper's. */
int config_rank_namespace(rego_text name);

/* `config` may be NULL. Pass a Namespace's own name, and an empty text for other cluster-scoped objects. */
bool config_excludes(const policy_config *config, config_process process, rego_text namespace_name);
#endif
