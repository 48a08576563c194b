/* engine/dialects/kyverno/exceptions_private.h: both kinds of PolicyException. A set that has one gets copies
 * of the rules that it names, whose code knows of it. */
#ifndef ENGINE_DIALECTS_KYVERNO_EXCEPTIONS_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_EXCEPTIONS_PRIVATE_H
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/dialects/kyverno/pod_security.h"

/* The `code` of a rule in LANGUAGE_KYVERNO. */
typedef struct {
    const void *body;
    text_vector names; /* Of the rule and its autogen forms. */
    resource_vector exceptions;
    const scope_index *exception_namespaces; /* Gives positions in those. May be NULL. */
} kyverno_code;

typedef struct {
    const char *keys; /* Of those that apply, joined by commas. NULL if none does. */
    bool is_whole;    /* One of them lifts the whole rule. */

    pod_security_exclusions exclusions;
    value_vector images, values; /* For a ValidatingPolicy's `exceptions`. */
    bool reports_pass;
} exception_effect;

/* For a rule of a ClusterPolicy, inside that rule's context. */
exception_effect exceptions_for_rule(rule_evaluation *evaluation, rego_text rule_name);

/* For a ValidatingPolicy. `request` is as in a rule_call. */
exception_effect exceptions_for_policy(rule_evaluation *evaluation, const resource_vector *exceptions,
                                       rego_value request);

/* The skip, with `words` before the keys. */
rule_result exception_result(const rule_evaluation *evaluation, const exception_effect *effect,
                             const char *words);
#endif
