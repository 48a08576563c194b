/* engine/policy/exemption.h: leave, until some time, for the objects in a scope to violate some policies. See
 * engine/review/exempt.c for how it acts on a review's results.
 *
 * An exemption errs the other way from a rule: it matches exactly, on the new object alone, and one that is
 * broken or cannot be decided does nothing. It never changes, so threads share it. Times are in seconds since
 * 1970. */
#ifndef ENGINE_POLICY_EXEMPTION_H
#define ENGINE_POLICY_EXEMPTION_H
#include "engine/policy/rule.h"
#include "engine/policy/scope_index.h"

/* An item of spec.policies. */
typedef struct {
    rego_text kind;
    rego_text name;
    rego_text namespace_name; /* Only of a namespaced policy. */
    rego_text rule;           /* Empty for all of the policy's. */
    text_vector forms;        /* What a violation's details may call that rule. */
} exempted_policy;

typedef struct policy_exemption {
    policy_resource resource;
    VECTOR(exempted_policy) policies;
    rule_scope scope;
    text_vector users; /* Globs. With none, who asks does not matter. */

    /* The owner and the reason are their author's text, with no control characters. */
    const char *owner;
    const char *reason;
    const char *expires; /* `end` in RFC 3339, in UTC. */
    int64_t end;         /* The first second in which it covers nothing. */
} policy_exemption;

typedef VECTOR(const policy_exemption *) exemption_vector;

static inline bool exemption_has_expired(const policy_exemption *exemption, int64_t now)
{
    return now >= exemption->end;
}

/* As much of a generateName as the generated name is sure to start with. */
static inline rego_text exemption_generated_stem(rego_text generate_name)
{
    enum { KEPT_BYTES = 58 };
    return utf8_truncate(generate_name, KEPT_BYTES);
}

/* Whether the item names the rule, or a part of it. */
bool exempted_policy_names(const exempted_policy *policy, const policy_rule *rule);

/* A violation, as an exemption sees it. It borrows all that it points to. */
typedef struct {
    const policy_rule *rule;
    rego_value details;
    match_facts facts; /* With a name or a generate_name, never both. */
    rego_text user;    /* Empty if it is not known. */
    bool is_unplaced;  /* Its namespace is only supposed. */
} exemption_case;

typedef struct {
    const policy_exemption *covering; /* Of those in force, the one that ends last. May be NULL. */
    const policy_exemption *expired;  /* Likewise of those that have ended. */
    bool needs_namespace;             /* One in force might cover it, if the Namespace were known. */
} exemption_choice;

typedef struct {
    const policy_exemption *exemption;
    const exempted_policy *policy; /* The item that names the rule. */
} exemption_entry;

/* The exemptions that name one rule, arranged so that a choice tries few of them. */
typedef struct {
    exemption_vector all;    /* By name. */
    bool selects_namespaces; /* Some have a namespaceSelector. */
    VECTOR(exemption_entry) entries;
    const scope_index *scopes; /* Gives positions in `entries`. May be NULL. */
} exemption_index;

/* For each of the rules, its index or NULL. They live in the arena, and borrow from the exemptions. */
const exemption_index **exemptions_index(rego_arena *arena, const exemption_vector *exemptions,
                                         const rule_vector *rules);

/* The arena is for scratch space. */
exemption_choice exemptions_choose(const exemption_index *index, rego_arena *arena,
                                   const exemption_case *violation, int64_t now);
#endif
