/* engine/policy/set_private.h: the steps of building a policy set that have files of their own. */
#ifndef ENGINE_POLICY_SET_PRIVATE_H
#define ENGINE_POLICY_SET_PRIVATE_H
#include "engine/policy/set.h"

/* Adds any built-in expansions to those that the set holds, and drops those that form a cycle. */
void set_arrange_expansions(policy_set *set, bool expand_workloads, rego_diagnostics *diagnostics);

/* Sorts the mutators, and drops those that conflict. */
void set_arrange_mutators(policy_set *set, rego_diagnostics *diagnostics);

/* Fills in the kind's mutators, and returns what they read of an object, or NULL. */
rego_paths *set_list_mutators(policy_set *set, policy_kind *kind, rego_text name);

/* Fills in the index by kind, and all the paths. */
void set_build_index(policy_set *set);
#endif
