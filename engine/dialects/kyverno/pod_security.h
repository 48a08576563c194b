/* engine/dialects/kyverno/pod_security.h: Kyverno's `podSecurity` rule, which holds a Pod to a level of the
 * Pod Security Standards. What is read lives in the loader's arena and never changes, so threads share it. */
#ifndef ENGINE_DIALECTS_KYVERNO_POD_SECURITY_H
#define ENGINE_DIALECTS_KYVERNO_POD_SECURITY_H
#include "engine/policy/fields.h"

/* A rule's level, version and exclusions. */
typedef struct pod_security pod_security;

/* To join the lists of several exceptions, push the items of each onto one. */
typedef struct pod_security_exclusion pod_security_exclusion;
typedef VECTOR(const pod_security_exclusion *) pod_security_exclusions;

/* Reads `validate.podSecurity`. The result is never NULL, but is of no use once the loader has an error. */
const pod_security *pod_security_read(policy_loader *loader, const policy_field *field);

/* Reads a PolicyException's `spec.podSecurity`, which may be absent. */
pod_security_exclusions pod_security_read_exclusions(policy_loader *loader, const policy_field *list);

typedef struct {
    const char *error; /* NULL, or why it cannot be decided, such as a kind that holds no Pod. */
    bool is_allowed;
    bool is_excepted; /* It is allowed only thanks to the `excepted` exclusions. */

    /* These two are set if it is neither allowed nor in error. */
    rego_text message;     /* Kyverno's whole text, from "Validation rule" on. */
    rego_value properties; /* For a report: the strings standard, version, controls and controlsJSON. */
} pod_security_result;

/* `object` is a Pod or a built-in workload. `excepted` may be NULL. It runs under the caller's budget, and
 * the result borrows from the arena and the rule. */
pod_security_result pod_security_check(rego_arena *arena, const pod_security *rule, rego_text rule_name,
                                       rego_value object, const pod_security_exclusions *excepted);

/* As paths_merge(), covering all that a check reads of an object of any of those kinds. */
rego_paths *pod_security_add_reads(rego_arena *arena, rego_paths *into);
#endif
