/* engine/dialects/vap/vap.h: ValidatingAdmissionPolicies. A binding gives one rule, whose code is its
 * policy's CEL. The API server enforces it, so it has no action at our webhook. See engine/policy/resource.h
 * for ownership. */
#ifndef ENGINE_DIALECTS_VAP_VAP_H
#define ENGINE_DIALECTS_VAP_VAP_H
#include "engine/dialects/validations/match.h"
#include "engine/dialects/validations/validations.h"
#include "engine/policy/set.h"

#define VAP_GROUP "admissionregistration.k8s.io"

extern const resource_kind vap_kind, binding_kind;

/* An outline of either has its match, and no code. */

typedef struct {
    policy_resource resource;
    resource_match match;
    cel_policy cel;
    kind_vector kinds; /* The built-in ones. */

    rego_text param_api_version; /* Both are empty if it takes no parameters. */
    rego_text param_kind;
} vap_policy;

typedef struct {
    bool is_given;
    rego_text name; /* If it is empty, the selector chooses. */
    rego_text namespace_name;
    label_selector selector;
    bool may_be_absent; /* parameterNotFoundAction is Allow. */
} param_reference;

typedef struct {
    policy_resource resource;
    policy_rule rule;
    struct binding_code {
        cel_code cel;
        const vap_policy *policy;
        resource_match match;
        param_reference params;
    } code;
} vap_binding;

/* A policy or a binding, with the defaults that an API server gives it. */
rego_value vap_as_stored(rego_arena *arena, rego_value object);

/* Whether it is a policy or a binding that no user wrote: one that was generated from a template or a
 * constraint, which then speaks for it, or one of the guards of our own installation. */
bool vap_is_internal(rego_value object);
#endif
