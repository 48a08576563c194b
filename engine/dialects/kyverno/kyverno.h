/* engine/dialects/kyverno/kyverno.h: Kyverno's validation policies and their exceptions.
 *
 * A rule of a ClusterPolicy gives one policy_rule, which also holds the forms that autogen makes of it. A
 * ValidatingPolicy gives one in all. A violation's details have `policy`, and for a ClusterPolicy the `rule`
 * under its autogen name. */
#ifndef ENGINE_DIALECTS_KYVERNO_KYVERNO_H
#define ENGINE_DIALECTS_KYVERNO_KYVERNO_H
#include "engine/dialects/validations/match.h"
#include "engine/dialects/validations/validations.h"

#define KYVERNO_GROUP "kyverno.io"
#define KYVERNO_CEL_GROUP "policies.kyverno.io"
#define KYVERNO_TEST_GROUP "cli.kyverno.io"

extern const resource_kind cluster_policy_kind, namespaced_policy_kind, exception_kind;
extern const resource_kind validating_policy_kind, namespaced_validating_policy_kind, cel_exception_kind;

/* A policy of any of the four kinds. */
typedef struct {
    policy_resource resource;
    VECTOR(policy_rule) rules;
    bool is_scanned; /* Its `background`. */
    bool is_scored;  /* Otherwise its reports say `warn` for `fail`. */

    /* For lint: the CEL of each rule as it was written, or NULL; and a ValidatingPolicy's match. */
    VECTOR(const cel_code *) expressions;
    const resource_match *match;
} kyverno_policy;

/* NULL for an exception, and for any resource that is not Kyverno's. */
static inline const kyverno_policy *kyverno_policy_of(const policy_resource *resource)
{
    return resource->kind->is_kyvernos && resource->kind->gives_verdicts ? (const kyverno_policy *)resource
                                                                         : NULL;
}

static inline bool kind_is_validating_policy(const resource_kind *kind)
{
    return kind == &validating_policy_kind || kind == &namespaced_validating_policy_kind;
}

/* As it is written. It is empty for a rule that stands for a whole policy. */
static inline rego_text kyverno_rule_name(const policy_rule *rule)
{
    rego_text name = text_of(rule->name);
    return text_slice(name, size_min(rule->owner->key.length + 1, name.length), name.length);
}

/* An outcome's `remarks` are a list of Kyverno's results, and are undefined where it has none. Each is an
 * object with these members, and perhaps `properties`, an object of strings. */
#define REMARK_RULE "rule"     /* Empty for a ValidatingPolicy. */
#define REMARK_RESULT "result" /* pass, fail, warn, error or skip. */
#define REMARK_MESSAGE "message"

/* An item of a filter's `kinds`. */
typedef struct {
    rego_text written;
    rego_text group, version, kind, subresource;
    bool is_wild; /* Its kind is. */
} kind_selector;

kind_selector kind_selector_parse(rego_text written);

/* What autogen calls a rule's form for workloads, or for CronJobs. */
rego_text autogen_name(rego_arena *arena, rego_text rule_name, bool for_cron_jobs);
#endif
