/* engine/policy/expansion.h: an ExpansionTemplate. See resource.h for ownership. */
#ifndef ENGINE_POLICY_EXPANSION_H
#define ENGINE_POLICY_EXPANSION_H
#include "engine/policy/resource.h"

/* Exact values, with no wildcards. */
typedef struct {
    text_vector groups;
    text_vector versions;
    text_vector kinds;
} expansion_target;

typedef struct {
    policy_resource resource;
    VECTOR(expansion_target) apply_to;
    rego_text source; /* templateSource, such as "spec.template". */
    group_version_kind generated;
    unsigned action; /* A policy_action that replaces the constraint's, or 0. */
} policy_expansion;

const policy_expansion *expansion_load(const rego_document *document, rego_diagnostics *diagnostics);

/* An empty version stands for any. */
bool expansion_applies(const policy_expansion *expansion, group_version_kind type);
#endif
