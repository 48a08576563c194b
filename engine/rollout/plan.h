/* engine/rollout/plan.h: what a change of policy would do to the objects that exist.
 *
 * Each object is reviewed twice, as admission would review it if it were created again. A plan lives in its
 * arena, and borrows from the source and both sets. It keeps only what changes. */
#ifndef ENGINE_ROLLOUT_PLAN_H
#define ENGINE_ROLLOUT_PLAN_H
#include "engine/audit/findings.h"
#include "engine/audit/source.h"

typedef enum {
    PLAN_DENIED,
    PLAN_WARNED,
    PLAN_RELAXED,
    PLAN_MUTATED,
    PLAN_ERROR,
    PLAN_EFFECT_COUNT
} plan_effect;

/* A violation whose consequence changes, a field that is mutated differently, or an error under the new
 * policies. */
typedef struct {
    /* Of the rule or the mutator: the old one if it is relaxed or gone, and otherwise the new. */
    const char *kind;
    const char *name;
    bool allows_existing;
    const report_object *object;
    rego_text namespace_name; /* Of a Namespace, its own. */
    rego_text workload_kind;  /* Its owner, or else itself. */
    rego_text workload_name;
    rego_text message;
    unsigned before; /* Each is one action, or 0 for none. */
    unsigned after;
} plan_change;

typedef VECTOR(plan_change) plan_changes;

/* A rule under either set or both. */
typedef struct {
    const policy_rule *before; /* Either may be NULL. */
    const policy_rule *after;
    bool differs;

    /* Of a new rule that does not deny yet, the namespaces that it covers, in order. Both are empty if
     * the plan has gaps. */
    text_vector clean;
    text_vector violating;

    /* Of one that denies before and after: where no rule of its kind denies any more. Those may well
     * hold no violator, and so show in no change. */
    text_vector abandoned;

    const char *caveat; /* Why the plan says less of it than it seems to; may be NULL. */
} plan_rule;

/* A mutator that is added, changed or removed. */
typedef struct {
    const policy_mutator *before; /* Either may be NULL. */
    const policy_mutator *after;
    const char *caveat;
} plan_mutator;

typedef struct {
    plan_changes changes[PLAN_EFFECT_COUNT]; /* By rule, namespace, workload, object and message. */
    size_t object_counts[PLAN_EFFECT_COUNT];
    VECTOR(plan_rule) rules;       /* By kind and name. */
    VECTOR(plan_mutator) mutators; /* Likewise. */
    bool has_mutators;             /* Under either set, changed or not. */
    size_t object_count;
    gap_vector gaps;
} policy_plan;

/* `where` is what the source was opened with. `progress` may be NULL. */
policy_plan plan_make(rego_arena *arena, audit_source *source, const source_options *where,
                      const policy_set *from, const policy_set *to, source_progress *progress);

/* How far two changes agree. */
typedef enum { SHARES_NOTHING, SHARES_RULE, SHARES_NAMESPACE, SHARES_WORKLOAD } plan_kinship;
plan_kinship plan_kinship_of(const plan_change *left, const plan_change *right);
#endif
