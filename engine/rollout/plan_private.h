/* engine/rollout/plan_private.h: the parts of a plan that have files of their own. */
#ifndef ENGINE_ROLLOUT_PLAN_PRIVATE_H
#define ENGINE_ROLLOUT_PLAN_PRIVATE_H
#include "engine/rollout/plan.h"

enum { FROM, TO, SET_COUNT };

/* What one worker saw of one of the new rules. */
typedef struct {
    bool matched;
    rego_table clean;     /* The namespaces in which something passed. */
    rego_table violating; /* And those in which something did not. */
} rule_survey;

typedef struct {
    rego_arena arena;
    plan_changes changes[PLAN_EFFECT_COUNT];
    size_t object_counts[PLAN_EFFECT_COUNT];
    rule_survey *surveys;
    bool *undecided; /* For each of the old rules. */
} plan_worker;

typedef struct {
    rego_arena *arena;
    const policy_set *sets[SET_COUNT];
    rego_table namespaces;
    plan_worker *workers;
    size_t worker_count;
    const source_options *where;

    /* Only of a replay, which has one worker. */
    bool is_replay;
    size_t request_count;
    rego_table request_groups;
    rego_table requesters;
    rego_table obstacles;
} planning;

/* One object or request under both sets. */
typedef struct {
    planning *state;
    plan_worker *worker;
    const rego_document *document;
    const review_subject *subject;
    rego_arena *scratch;
    const logged_request *request; /* Only in a replay, as are the next two. */
    size_t serial;                 /* 0 until it has a change. */
    bool only_denials;             /* Part of the verdict is not known, so nothing else is certain. */
    rego_text namespace_name;
    const report_object *description; /* Made for its first change. */
    bool is_exempt;   /* From the webhook, which leaves only the rules that the API server enforces. */
    unsigned effects; /* A bit for each that it has. */
} comparison;

/* plan.c */

/* Whether the rule is asked about it at all. */
bool plan_concerns(const comparison *compared, const policy_rule *rule);
void plan_compare(comparison *compared, const review_verdict *old, const review_verdict *new);

/* Either may be NULL. */
bool plan_rules_differ(const policy_rule *before, const policy_rule *after);

/* plan_digest.c */

typedef enum { BY_RULE, BY_WORDING, LIKENESS_COUNT } likeness;

/* It lives in an arena, and borrows the verdict. */
typedef struct {
    const review_verdict *verdict;
    rego_table groups[LIKENESS_COUNT];
} verdict_digest;

/* What a verdict does about a violation, which may be another verdict's. */
typedef struct {
    unsigned action;                   /* The gravest, or 0. */
    const policy_exemption *exemption; /* Under which it is admitted, or NULL. */
} violation_fate;

verdict_digest plan_digest(rego_arena *arena, const review_verdict *verdict);
violation_fate plan_find_fate(const verdict_digest *digest, const review_finding *violation);

/* plan_exemptions.c */

void plan_gather_exemptions(const planning *state, policy_plan *plan);

/* plan_requests.c */

/* In place of visiting the source's objects. The plan has its exemptions. */
void plan_replay_requests(planning *state, policy_plan *plan, audit_source *source, const plan_terms *terms);

/* plan_requesters.c */

/* Counts the change. Returns whether it is to be kept as an example, and then gives it its request. */
bool plan_count_request(comparison *compared, plan_effect effect, plan_change *change);
void plan_note_obstacle(planning *state, plan_replay *replay, const logged_request *request,
                        const char *cause);
void plan_gather_requests(const planning *state, plan_replay *replay);

/* plan_namespaces.c */

/* Each Namespace's labels (a rego_value), by its name, in `arena`. What cannot be listed is a gap in the
 * source. */
rego_table plan_read_namespaces(rego_arena *arena, audit_source *source, const source_options *where);

/* Whether the API server keeps the namespace's requests from the webhook. */
bool plan_namespace_is_exempt(const rego_table *namespaces, rego_text name);

/* plan_coverage.c */

/* Fills in the lists of namespaces of a plan that has its rules. */
void plan_gather_coverage(const planning *state, policy_plan *plan);

/* plan_mutators.c */

/* For each mutator at whose location the two results differ, its kind, its name and a message. Either result
 * is NULL if its set has no mutator for the object. */
plan_changes plan_compare_mutations(rego_arena *arena, const mutation_result *old, const mutation_result *new,
                                    bool show_secrets);

/* Fills in the `mutators` of a plan that has its changes. */
void plan_gather_mutators(rego_arena *arena, policy_plan *plan, const policy_set *from, const policy_set *to);
#endif
