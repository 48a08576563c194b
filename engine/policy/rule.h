/* engine/policy/rule.h: what is enforced. Whatever follows loading sees only rules, and so works for every
 * dialect.
 *
 * A rule lives in its owner's arena, or if another resource amends it, in its set's. It never changes. */
#ifndef ENGINE_POLICY_RULE_H
#define ENGINE_POLICY_RULE_H
#include "engine/policy/action.h"
#include "engine/policy/scope.h"

typedef enum { LANGUAGE_REGO, LANGUAGE_CEL, LANGUAGE_KYVERNO, LANGUAGE_COUNT } language_id;

typedef struct rule_call rule_call; /* See engine/review/call.h. */

/* How a rule decides. Tracing and lint keep tables of their own, by `id`. */
typedef struct {
    language_id id;

    /* It keeps to the call's limits, and does no I/O. */
    void (*decide)(const void *code, rule_call *call);

    /* Makes what the language's calls share within one review. May be NULL. */
    void *(*share)(rego_arena *arena);
} rule_language;

typedef enum { FAILURE_POLICY_DEFAULT, FAILURE_POLICY_FAIL, FAILURE_POLICY_IGNORE } failure_policy;

/* What an UPDATE gets for a violation that the old object had too. */
typedef enum {
    EXISTING_MAY_WIND_DOWN,
    EXISTING_ALLOWED,
    EXISTING_ALLOWED_BY_RULE, /* Its own code lets such an UPDATE pass. */
    EXISTING_DENIED,
} existing_violations;

/* A kind that a rule reads from the inventory. An empty text is one that it leaves open. */
typedef struct {
    rego_text api_version;
    rego_text kind;
    bool must_be_served; /* Otherwise a kind that the cluster lacks is just empty. */
} inventory_need;

/* All that a rule can read. It may say too much, never too little. */
typedef struct {
    const rego_paths *request;   /* Of the AdmissionRequest; NULL for nothing. */
    const rego_paths *inventory; /* Likewise. */
    VECTOR(inventory_need) needs;
    /* The author's requires-sync-data, for the needs that are left open: see needs.h. */
    rego_text stated_needs;
    const struct rego_program *joins; /* The program whose joins the inventory should index, or NULL. */
    bool namespace_object;
    bool providers;
    bool api_paths; /* It may ask an API server for a path. */
    bool clock;     /* Or anything else that varies by itself, such as a random number. */
    bool roles;     /* It works out what the requester is bound to, from the inventory. */
} rule_reads;

typedef struct policy_rule {
    const policy_resource *owner;
    const char *kind; /* With the name, unique in a set. */
    const char *name;

    rule_scope scope;
    /* Only for the index, and only if the scope has no such selector. Shown a Namespace that this does not
     * select, the code does nothing but miss. */
    label_selector tested_namespace_labels;
    policy_action stated_action;
    unsigned actions[POINT_COUNT]; /* With none at a point, it is not evaluated there. */
    failure_policy on_failure;
    existing_violations existing;
    int64_t timeout_ns; /* How long its author would have a request wait for it; 0 if that is not said. */
    rule_reads reads;

    const char *broken; /* NULL, or why it is in error for whatever it matches. It then has no code. */
    const rule_language *language;
    const void *code;

    /* Two rules whose definitions are equal have the same scope, actions and code. */
    rego_value definition;
    rego_text description; /* For reports; may be empty. */
    rego_text help;        /* Empty, or an http or https URL of plain ASCII: see HELP_ANNOTATION. */
} policy_rule;

/* By kind, then name. */
static inline int rule_compare(const policy_rule *left, const policy_rule *right)
{
    int order = strcmp(left->kind, right->kind);
    return order ? order : strcmp(left->name, right->name);
}

/* What follows its owner's key in its name. It is empty if the owner gives one rule in all. */
static inline rego_text rule_part(const policy_rule *rule)
{
    rego_text name = text_of(rule->name);
    return text_slice(name, size_min(name.length, rule->owner->key.length + 1), name.length);
}

/* Whether they have their code from one parent, in any of its versions. */
static inline bool rule_is_akin(const policy_rule *left, const policy_rule *right)
{
    const policy_resource *first = left->owner->parent, *second = right->owner->parent;
    return !strcmp(left->kind, right->kind) && (!first || !second || !strcmp(first->name, second->name));
}

/* The API server enforces it, and knows nothing of our Config or our exempt namespaces. */
static inline bool rule_is_native(const policy_rule *rule)
{
    return rule->owner->kind->is_native;
}

/* An exemption cannot lift a denial that only the API server gives. */
static inline bool rule_can_be_exempted(const policy_rule *rule)
{
    return !rule_is_native(rule) &&
           !(rule->actions[POINT_ADMISSION] & ~rule->actions[POINT_WEBHOOK] & ACTION_DENY);
}

static inline bool rule_allows_existing(const policy_rule *rule)
{
    return rule->existing == EXISTING_ALLOWED || rule->existing == EXISTING_ALLOWED_BY_RULE;
}

/* Whether deciding it may take the Namespace of the object. */
static inline bool rule_wants_namespace(const policy_rule *rule)
{
    return rule->reads.namespace_object || value_is_defined(rule->scope.namespace_labels.written);
}
#endif
