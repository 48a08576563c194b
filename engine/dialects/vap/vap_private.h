/* engine/dialects/vap/vap_private.h: what the readers of policies and bindings, and their rule, share. */
#ifndef ENGINE_DIALECTS_VAP_VAP_PRIVATE_H
#define ENGINE_DIALECTS_VAP_VAP_PRIVATE_H
#include "engine/dialects/vap/vap.h"

typedef struct binding_code binding_code;

/* params.c */

/* What the binding reads of the inventory. */
void params_add_reads(rego_arena *arena, const binding_code *code, rule_reads *reads);

/* The objects to evaluate with, which are just a null if the policy takes none. Returns NULL, or the API
 * server's words for what is wrong. */
const char *params_collect(const binding_code *code, rule_call *call, rego_value request,
                           value_vector *params);
#endif
