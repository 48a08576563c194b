/* engine/dialects/vap/vap_private.h: what the readers of policies and bindings, and their rule, share. */
#ifndef ENGINE_DIALECTS_VAP_VAP_PRIVATE_H
#define ENGINE_DIALECTS_VAP_VAP_PRIVATE_H
#include "engine/dialects/vap/vap.h"

typedef struct binding_code binding_code;

/* match_read.c */

resource_match match_read(policy_loader *loader, const policy_field *field);

/* As much of both matches as a scope can state. */
rule_scope match_to_scope(rego_arena *arena, const vap_policy *policy, const resource_match *narrowing);

/* match.c */

/* The request that the API server would evaluate the policy on. Undefined, after telling the call why, if
 * there is none. */
rego_value match_request(const binding_code *code, rule_call *call);

/* The built-in kind, in that version if it is not empty. NULL if there is none. */
const known_kind *vap_find_kind(const vap_policy *policy, group_version_kind type);

/* params.c */

/* What the binding reads of the inventory. */
void params_add_reads(rego_arena *arena, const binding_code *code, rule_reads *reads);

/* The objects to evaluate with, which are just a null if the policy takes none. Returns NULL, or the API
 * server's words for what is wrong. */
const char *params_collect(const binding_code *code, rule_call *call, rego_value request,
                           value_vector *params);
#endif
