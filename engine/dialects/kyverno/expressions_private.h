/* engine/dialects/kyverno/expressions_private.h: CEL in Kyverno's policies, where the first validation that
 * does not hold is the result. */
#ifndef ENGINE_DIALECTS_KYVERNO_EXPRESSIONS_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_EXPRESSIONS_PRIVATE_H
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/dialects/validations/validations.h"

typedef enum { USE_IN_RULE, USE_IN_POLICY, USE_IN_EXCEPTION } expression_use;

/* `message` is for the validations that have none, and may be empty. NULL for an empty set of lists. */
const cel_code *expressions_read(rule_reader *reader, validations_lists lists, expression_use use,
                                 rego_text message);

/* `request` is as in a rule_call. False, after failing the rule, if the Namespace is needed and not found. */
MUST_USE bool expressions_start(cel_run *run, const cel_code *code, rule_call *call, rego_value request);

/* A pass if all the conditions hold, a skip if one is false, and otherwise an error. */
rule_result expressions_match(cel_run *run, const cel_code *code, rule_call *call);

/* A pass has no message. */
rule_result expressions_validate(cel_run *run, const cel_code *code, rule_call *call);
#endif
