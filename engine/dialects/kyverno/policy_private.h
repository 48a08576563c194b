/* engine/dialects/kyverno/policy_private.h: what the four kinds of policy share, and a rule of a
 * ClusterPolicy. */
#ifndef ENGINE_DIALECTS_KYVERNO_POLICY_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_POLICY_PRIVATE_H
#include "engine/dialects/kyverno/check_private.h"
#include "engine/dialects/kyverno/exceptions_private.h"
#include "engine/dialects/kyverno/filters_private.h"
#include "engine/dialects/kyverno/kyverno.h"

/* policy.c */

/* What a policy says for all of its rules. */
typedef struct {
    const policy_field *spec;
    const kind_vector *kinds;
    bool is_admitted; /* It takes part in admission. */
    failure_policy on_failure;
    int64_t timeout_ns;
} policy_terms;

/* Checks the name and the spec's fields. The spec is absent after an error. */
policy_terms policy_start(policy_loader *loader, const char *const *fields);

/* Each sets its part of the terms, if the field is set. */
void policy_read_failure_policy(policy_loader *loader, const policy_field *field, policy_terms *terms);
void policy_read_timeout(policy_loader *loader, const policy_field *field, policy_terms *terms);

bool field_is_not_false(policy_loader *loader, const policy_field *object, const char *name);

/* Completes a rule that has its scope, reads, language and treatment of existing violations, and adds it. */
void policy_add_rule(policy_loader *loader, const policy_terms *terms, policy_rule rule, unsigned actions,
                     kyverno_code code);

void policy_contribute(const policy_resource *resource, rego_arena *arena, policy_parts *parts);

/* Runs the work under the call's limits, and the policy's own. */
void policy_decide(rule_call *call, void (*work)(const void *code, rule_call *call), const void *code);

/* autogen.c */

typedef enum { FORM_AS_WRITTEN, FORM_FOR_WORKLOADS, FORM_FOR_CRON_JOBS, FORM_COUNT } autogen_form;

/* A set of workload_kinds, as bits. */
typedef unsigned workload_set;

workload_set autogen_workloads_of(autogen_form form, workload_set wanted);

/* What a ClusterPolicy's rules on Pods are repeated for, given the `match` and the `exclude` of them all. */
workload_set autogen_choose(policy_loader *loader, const filter_block *blocks, size_t count);

/* Puts the workloads in the place of Pods. False if the rule is not to be repeated. */
bool autogen_redirect(rego_arena *arena, filter_block *match, filter_block *exclude, workload_set workloads);

typedef enum { REWRITE_VARIABLES, REWRITE_CEL_RULE, REWRITE_CEL_POLICY } rewrite_style;

/* The value with each mention of the Pod's spec and metadata made the template's. */
rego_value autogen_rewrite(rego_arena *arena, rego_value value, autogen_form form, rewrite_style style);

/* A ClusterPolicy's rule, rewritten, with its patterns moved down to the template. */
rego_value autogen_rewrite_rule(rego_arena *arena, rego_value rule, autogen_form form);

/* rule.c */

typedef struct {
    bool enforces;
    text_vector namespaces;
    wild_selector namespace_labels;
} action_override;

/* A rule as it was written, or as autogen repeats it. */
typedef struct {
    rule_wording wording;
    filter_block match, exclude;
    rule_check check;
    const value_template *properties; /* May be NULL. */
    bool enforces;
    VECTOR(action_override) overrides;
    bool allows_existing;
} rule_form;

/* The `body` of a kyverno_code. */
typedef struct {
    VECTOR(rule_form) forms;
    const kind_vector *kinds;
    const cel_code *conditions; /* The policy's matchConditions; may be NULL. */
    policy_action mild_action;  /* What Audit does. */
    bool stops_at_first;
} rule_body;

extern const rule_language kyverno_rule_language;
#endif
