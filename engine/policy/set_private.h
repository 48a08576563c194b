/* engine/policy/set_private.h: the steps of building a policy set that have files of their own. */
#ifndef ENGINE_POLICY_SET_PRIVATE_H
#define ENGINE_POLICY_SET_PRIVATE_H
#include "engine/policy/set.h"

/* Adds any built-in expansions to those that the set holds, and drops those that form a cycle. */
void set_arrange_expansions(policy_set *set, bool expand_workloads, rego_diagnostics *diagnostics);

/* Fills in the index by kind, and all the paths. */
void set_build_index(policy_set *set);
#endif
