/* engine/rollout/plan.h: what a change of policy would do to the objects that exist.
 *
 * Each object is reviewed twice, as admission would review it if it were created again; or else each request
 * in a log is. A plan lives in its arena, and borrows from the source and both sets. It keeps only what
 * changes. */
#ifndef ENGINE_ROLLOUT_PLAN_H
#define ENGINE_ROLLOUT_PLAN_H
#include "engine/audit/findings.h"
#include "engine/audit/source.h"
#include "engine/rollout/request_log.h"

typedef enum {
    PLAN_DENIED,
    PLAN_WARNED,
    PLAN_RELAXED,
    PLAN_MUTATED,
    PLAN_ERROR,
    PLAN_EFFECT_COUNT
} plan_effect;

/* Of the requests that have one effect, by one user on one workload under one rule, so many are kept. */
enum { PLAN_EXAMPLES = 5 };

/* See logged_request. */
typedef struct {
    rego_text id;
    rego_text time;
    rego_text user;
    rego_text impersonator;
    const char *operation;
    rego_text subresource;
    int status;
    bool is_dry_run;
    const size_t *alike_count; /* How many it is an example of, itself included. */
} plan_request;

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
    const policy_exemption *exemption; /* NULL, or the one whose coming or going makes the change. */
    bool is_exempt;                    /* After the change. */
    const plan_request *request;       /* Only in a replay. */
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

/* An exemption that is not after the change, and at the plan's time, what it is today. */
typedef struct {
    const policy_exemption *before; /* Either may be NULL. */
    const policy_exemption *after;
    const char *change; /* "added", "expired" and so on. */
    const char *caveat;
} plan_exemption;

typedef struct {
    rego_text user;
    size_t count;
} plan_requester;

/* Requests that cannot be replayed, and that the change could affect. */
typedef struct {
    const char *requests; /* Such as "UPDATE deployments.apps/scale". */
    const char *cause;
    size_t count;
    rego_location first; /* Its file may be NULL. */
} plan_obstacle;

typedef struct {
    VECTOR(plan_requester) denied; /* Those with the most newly denied requests first. */
    VECTOR(plan_obstacle) obstacles;
    size_t unreplayable_count;
    size_t unconcerned_count; /* They have no object, and the change could not affect them. */
    log_totals passed_over;
} plan_replay;

typedef struct {
    plan_changes changes[PLAN_EFFECT_COUNT]; /* By rule, namespace, workload, object and message. */
    size_t object_counts[PLAN_EFFECT_COUNT];
    VECTOR(plan_rule) rules;       /* By kind and name. */
    VECTOR(plan_mutator) mutators; /* Likewise. */
    bool has_mutators;             /* Under either set, changed or not. */
    VECTOR(plan_exemption) exemptions;
    plan_replay *replay; /* NULL unless requests were replayed. The counts of objects are then of requests. */
    size_t object_count;
    gap_vector gaps;
} policy_plan;

typedef struct {
    const policy_set *from;
    const policy_set *to;
    path_vector requests;      /* If there are any, these files are replayed, and no object is reviewed. */
    bool adds_objects;         /* See source_lay_over(). */
    source_progress *progress; /* May be NULL. */
} plan_terms;

/* `where` is what the source was opened with. */
policy_plan plan_make(rego_arena *arena, audit_source *source, const source_options *where,
                      const plan_terms *terms);

/* False if something could not be read, decided or replayed. */
static inline bool plan_is_complete(const policy_plan *plan)
{
    return !plan->gaps.count && !plan->object_counts[PLAN_ERROR] &&
           !(plan->replay && plan->replay->unreplayable_count);
}

/* How far two changes agree. In a replay, those that share a workload share their user and operation too. */
typedef enum { SHARES_NOTHING, SHARES_RULE, SHARES_NAMESPACE, SHARES_WORKLOAD } plan_kinship;
plan_kinship plan_kinship_of(const plan_change *left, const plan_change *right);
#endif
