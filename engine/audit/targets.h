/* engine/audit/targets.h: which of a cluster's resources an audit has to read, and what it cannot see. */
#ifndef ENGINE_AUDIT_TARGETS_H
#define ENGINE_AUDIT_TARGETS_H
#include "engine/audit/findings.h"
#include "engine/kube/discovery.h"
#include "engine/policy/set.h"

static inline group_version_kind target_type_of(const kube_resource *resource)
{
    return (group_version_kind){text_of(resource->group), text_of(resource->version),
                                text_of(resource->kind)};
}

/* Whether a rule that acts at `point` can match such objects, or what they expand to. */
bool targets_include_type(const policy_set *set, enforcement_point point, group_version_kind type);

/* The same, and only at the one version that an audit lists. */
bool targets_include_resource(const policy_set *set, enforcement_point point, const kube_resource *resource);

/* For a group whose kinds discovery could not tell: whether any rule, or one rule, can match something there;
 * and the gap to report. */
bool targets_include_group(const policy_set *set, enforcement_point point, rego_text group);
bool targets_include_group_by(const policy_set *set, const policy_rule *rule, rego_text group);
report_gap target_discovery_gap(rego_arena *arena, const kube_discovery_gap *gap);

/* Adds what an audit decodes of an object: all that the set reads, and what reports say of it. */
rego_paths *target_paths(rego_arena *arena, rego_paths *into, const policy_set *set, rego_text kind);

/* As kubectl spells it: "pods", "deployments.apps". */
const char *target_resource_name(rego_arena *arena, const kube_resource *resource);
#endif
