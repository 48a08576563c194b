/* engine/dialects/validations/match.h: which requests a policy concerns, when it names resources as an API
 * server's admission policies do. All of it lives in its resource's arena. */
#ifndef ENGINE_DIALECTS_VALIDATIONS_MATCH_H
#define ENGINE_DIALECTS_VALIDATIONS_MATCH_H
#include "engine/object/known_kinds.h"
#include "engine/policy/rule.h"

/* An item of resourceRules. Each list may hold "*". */
typedef struct {
    text_vector groups;
    text_vector versions;
    text_vector resources;
    text_vector names; /* Empty for any. */
    unsigned operations;
    scope_level level;
} resource_rule;

typedef VECTOR(resource_rule) resource_rules;

/* A policy's matchConstraints, or a binding's matchResources. */
typedef struct {
    resource_rules included; /* A binding may have none, and then narrows nothing. */
    resource_rules excluded;
    label_selector namespace_labels;
    label_selector labels;
    bool is_exact; /* Another version of a resource does not match. */
} resource_match;

typedef struct {
    const kind_vector *kinds; /* The built-in ones. */
    const resource_match *own;
    const resource_match *narrowing;
} request_matcher;

/* match_read.c */

resource_match match_read(policy_loader *loader, const policy_field *field);

/* As much of both matches as a scope can state. */
rule_scope match_to_scope(rego_arena *arena, const request_matcher *matcher);

/* Adds the kinds that a request for the subresource may hold, besides its resource's own. It may be "*". */
void match_add_subresource(rego_arena *arena, rule_scope *scope, rego_text subresource);

/* match.c */

/* The request that the API server would evaluate the policy on. Undefined, after telling the call why, if
 * there is none. */
rego_value match_request(const request_matcher *matcher, rule_call *call);
#endif
