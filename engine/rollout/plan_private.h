/* engine/rollout/plan_private.h: the Namespaces that a plan is about. */
#ifndef ENGINE_ROLLOUT_PLAN_PRIVATE_H
#define ENGINE_ROLLOUT_PLAN_PRIVATE_H
#include "engine/audit/source.h"

/* Each Namespace's labels (a rego_value), by its name, in `arena`. What cannot be listed is a gap in the
 * source. */
rego_table plan_read_namespaces(rego_arena *arena, audit_source *source, const source_options *where);

/* Whether the API server keeps the namespace's requests from the webhook. */
bool plan_namespace_is_exempt(const rego_table *namespaces, rego_text name);

/* Whether the rule can match something there at the webhook. */
bool plan_namespace_is_covered(const rego_table *namespaces, rego_text name, const policy_set *set,
                               const policy_rule *rule);
#endif
