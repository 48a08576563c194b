/* engine/dialects/kyverno/conditions_private.h: `preconditions`, and the `conditions` of a `deny` or an
 * exception. */
#ifndef ENGINE_DIALECTS_KYVERNO_CONDITIONS_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_CONDITIONS_PRIVATE_H
#include "engine/dialects/kyverno/variables_private.h"

/* operators.c */

typedef struct condition_operator condition_operator;

/* In any case. NULL if there is none, and then `near` may have a suggestion. */
const condition_operator *operator_find(rego_text name, text_suggestion *near);
bool operator_holds(rego_arena *arena, const condition_operator *test, rego_value key, rego_value value);

/* conditions.c */

typedef struct {
    value_template key;
    value_template value;
    const condition_operator *test;
    rego_text test_name;
    text_template message;
} rule_condition;

typedef VECTOR(rule_condition) condition_vector;

/* Zeroed, it holds. */
typedef struct {
    bool has_any; /* Even an empty list, which nothing satisfies. */
    condition_vector any;
    condition_vector all;
} condition_block;

condition_block conditions_read(rule_reader *reader, const policy_field *field);

typedef struct {
    bool holds;
    const char *error;
    VECTOR(const text_template *) messages; /* Of the conditions that decided it. */
    const rule_condition *unmet;            /* The last that was false, or NULL. */
} condition_result;

condition_result conditions_test(rule_evaluation *evaluation, const condition_block *block);

/* For a call that `is_observed`: the rule lets the object go because the conditions did not hold. */
void conditions_give_stop(const rule_evaluation *evaluation, const condition_result *result);
#endif
