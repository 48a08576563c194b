/* engine/dialects/validations/validations.h: a policy in CEL, which is the same in a
 * ValidatingAdmissionPolicy and in a template: match conditions, variables, validations and audit
 * annotations.
 *
 * It lives in its resource's arena, and threads share it. */
#ifndef ENGINE_DIALECTS_VALIDATIONS_VALIDATIONS_H
#define ENGINE_DIALECTS_VALIDATIONS_VALIDATIONS_H
#include "engine/cel/cel.h"
#include "engine/policy/fields.h"
#include "engine/policy/rule.h"

/* One of a program's expressions, and where it was written. */
typedef struct {
    size_t index;
    const rego_source *source; /* NULL if there is no such expression. */
} placed_expression;

/* A match condition, or an audit annotation. */
typedef struct {
    rego_text name;
    placed_expression expression;
    const char *unmet; /* Of a condition: why a rule does not apply when it is false. */
} named_expression;

typedef VECTOR(named_expression) named_expressions;

typedef struct {
    placed_expression test;
    placed_expression message;
    rego_text fallback; /* The message, if the expression gives none. */
    rego_text reason;   /* May be empty. */
} cel_validation;

typedef struct {
    cel_program program;
    VECTOR(const rego_source *) variable_sources; /* NULL for those that the dialect defines. */
    VECTOR(const rego_source *) expression_sources;
    named_expressions conditions;
    VECTOR(cel_validation) validations;
    named_expressions annotations;
    bool ignores_errors; /* Its failurePolicy is Ignore. */
    uint64_t cost_budget;
    const char *invalid; /* Why it cannot run, if its dialect `tolerates_invalid` expressions. */
} cel_policy;

/* read.c */

/* How a dialect spells the parts, and which inputs each may name. */
typedef struct {
    const char *conditions_field;
    unsigned condition_inputs;
    unsigned variable_inputs;
    unsigned validation_inputs; /* Messages have these but for the authorizer. */
    bool is_native;         /* It is held to an API server's rules, and may have reasons and annotations. */
    bool tolerates_invalid; /* An expression that does not compile gets just a warning. */
} validations_dialect;

/* Adds what `spec` has to the policy, whose budget and default for `ignores_errors` are set, as are any
 * variables of the dialect's own. */
void validations_read(policy_loader *loader, const policy_field *spec, const validations_dialect *dialect,
                      cel_policy *policy);

/* The same from lists that lie elsewhere. Each has been checked to be a list, and may be NULL or absent. */
typedef struct {
    const policy_field *variables, *conditions, *annotations, *validations;
} validations_lists;

void validations_read_lists(policy_loader *loader, validations_lists lists,
                            const validations_dialect *dialect, cel_policy *policy);

/* The whole expression. */
static inline rego_span placed_span(placed_expression placed)
{
    return (rego_span){placed.source, 0, (uint32_t)placed.source->text.length};
}

/* decide.c */

#define VALIDATIONS_OVER_BUDGET \
    "validation failed due to running out of cost budget, no further validation rules will be run"

/* The `code` of a rule in LANGUAGE_CEL starts with this. */
typedef struct {
    const cel_policy *policy;
    cel_program program; /* The policy's, folded unless it is to be explained. */
    bool is_explained;

    /* All of the policy that a request which passes needs: each pointer that is followed misses the cache. */
    bool has_conditions, has_annotations, reads_namespace;
    uint64_t cost_budget;
    VECTOR(const cel_operation *) tests;

    const rego_paths *params_reads; /* NULL if it reads none. */
} cel_code;

/* Folds the policy's program for `params`, which may be undefined, and says what the rule reads of a
 * request. */
cel_code validations_prepare(policy_loader *loader, const cel_policy *policy, rego_value params,
                             rule_reads *reads);

/* One evaluation, for one object of parameters. */
typedef struct {
    rego_value request; /* As in a rule_call. */
    rego_value params;
    rego_value details; /* For each violation, which adds its own; undefined for none at all. */
} validations_input;

/* Gives the call its violations. Returns NULL if the policy applied, and otherwise a match condition
 * that is false. Run it under the call's limits. */
const named_expression *validations_decide(const cel_code *code, rule_call *call, validations_input input);

/* Tells the call's observer why the expression, of a program that is not folded, gave that value. */
void validations_give_reason(rule_call *call, cel_run run, const char *title, placed_expression placed,
                             rego_value value);

/* Likewise tells it which part let the object go, in a validation that holds or a condition that is false. */
void validations_give_stop(rule_call *call, cel_run run, const cel_policy *policy, placed_expression placed);

/* For a fault in how the policy is set up. It denies whatever the rule's actions, unless errors are
 * ignored. */
void validations_misconfigured(const cel_code *code, rule_call *call, const char *message);

/* Runs the work under the call's limits, and fails the rule if it overspends. */
void validations_run(rule_call *call, void (*work)(const void *code, rule_call *call), const void *code);

/* The `share` of a rule_language. */
void *validations_share(rego_arena *arena);
#endif
