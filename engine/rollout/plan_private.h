/* engine/rollout/plan_private.h: the parts of a plan that have files of their own. */
#ifndef ENGINE_ROLLOUT_PLAN_PRIVATE_H
#define ENGINE_ROLLOUT_PLAN_PRIVATE_H
#include "engine/rollout/plan.h"

/* plan_namespaces.c */

/* Each Namespace's labels (a rego_value), by its name, in `arena`. What cannot be listed is a gap in the
 * source. */
rego_table plan_read_namespaces(rego_arena *arena, audit_source *source, const source_options *where);

/* Whether the API server keeps the namespace's requests from the webhook. */
bool plan_namespace_is_exempt(const rego_table *namespaces, rego_text name);

/* Whether the rule can match something there at the webhook. */
bool plan_namespace_is_covered(const rego_table *namespaces, rego_text name, const policy_set *set,
                               const policy_rule *rule);

/* plan_mutators.c */

/* For each mutator at whose location the two results differ, its kind, its name and a message. Either result
 * is NULL if its set has no mutator for the object. */
plan_changes plan_compare_mutations(rego_arena *arena, const mutation_result *old, const mutation_result *new,
                                    bool show_secrets);

/* Fills in the `mutators` of a plan that has its changes. */
void plan_gather_mutators(rego_arena *arena, policy_plan *plan, const policy_set *from, const policy_set *to);
#endif
