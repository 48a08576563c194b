/* engine/dialects/kyverno/check_private.h: a rule's `validate`, or an item of its `foreach`. */
#ifndef ENGINE_DIALECTS_KYVERNO_CHECK_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_CHECK_PRIVATE_H
#include "engine/dialects/kyverno/conditions_private.h"
#include "engine/dialects/kyverno/expressions_private.h"
#include "engine/dialects/kyverno/pattern_private.h"
#include "engine/dialects/kyverno/pod_security.h"

/* A `foreach` may have those before CHECK_POD_SECURITY. */
typedef enum {
    CHECK_PATTERN,
    CHECK_ANY_PATTERN,
    CHECK_DENY,
    CHECK_FOREACH,
    CHECK_POD_SECURITY,
    CHECK_CEL
} check_kind;

typedef struct {
    context_entries context;
    condition_block preconditions;
    check_kind kind;
    VECTOR(object_pattern) patterns;
    condition_block denied;
    VECTOR(struct check_loop) loops;
    const pod_security *standard;
    const cel_code *expressions;
} rule_check;

typedef struct check_loop {
    const variable_query *list;
    rego_value element_scope;           /* A boolean, or undefined. */
    rego_text element_name, index_name; /* With the loop's depth. */
    rule_check check;
} check_loop;

/* check_read.c */

/* The context's names stay declared. */
rule_check check_read(rule_reader *reader, const policy_field *rule);

/* check.c */

typedef struct {
    rego_text name;
    text_template message;
    rego_text written_message;
} rule_wording;

/* Enters the context, and gives a pass if the preconditions hold. */
rule_result check_enter(rule_evaluation *evaluation, const rule_check *check);

/* After check_enter(). `excepted` may be NULL. */
rule_result check_run(rule_evaluation *evaluation, const rule_check *check, const rule_wording *wording,
                      const pod_security_exclusions *excepted);
#endif
