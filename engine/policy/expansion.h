/* engine/policy/expansion.h: how one kind of object implies another, as a Deployment implies a Pod. */
#ifndef ENGINE_POLICY_EXPANSION_H
#define ENGINE_POLICY_EXPANSION_H
#include "engine/policy/action.h"
#include "engine/policy/resource.h"

/* Exact values, with no wildcards. */
typedef struct {
    text_vector groups;
    text_vector versions;
    text_vector kinds;
} expansion_target;

/* In Gatekeeper's words. */
#define EXPANSION_CYCLE "template forms expansion cycle"

typedef struct {
    policy_resource resource;
    VECTOR(expansion_target) apply_to;
    const char *source; /* The dotted path of the implied object. */
    group_version_kind generated;
    policy_action action; /* It replaces the rule's, unless it is 0. */
    bool is_implicit;     /* Nobody asked for it: it is one of a set's `workloads`. */
} policy_expansion;

/* An empty version stands for any. */
bool expansion_target_has(const expansion_target *target, group_version_kind type);
bool expansion_applies(const policy_expansion *expansion, group_version_kind type);
#endif
