/* webhook/controller/audit/kyverno_merge.h: one object's report has two kinds of writer. The audit owns the
 * results of background scans, and admission replicas add those of policies that are not scanned. Each reads
 * the report, replaces its own part, and writes on condition that nobody else has meanwhile. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_KYVERNO_MERGE_H
#define WEBHOOK_CONTROLLER_AUDIT_KYVERNO_MERGE_H
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/engine.h"
#include "engine/kube/kube.h"

/* A result's `properties.process`. */
#define PROCESS_OF_SCAN "background scan"
#define PROCESS_OF_ADMISSION "admission review"

/* Results carry the time of their writing, so it is this that says whether the audit's part is current. */
#define DIGEST_ANNOTATION "portcullis/results-digest"

/* A key for each result from admission, so that a list of metadata shows which reports need pruning. */
#define ADMISSION_RULES_ANNOTATION "portcullis/admission-rules"

static inline const char *kyverno_result_source(const policy_resource *policy)
{
    return kind_is_validating_policy(policy->kind) ? "KyvernoValidatingPolicy" : "kyverno";
}

/* Whether only admission can report on the rule. */
static inline bool rule_is_reported_at_admission(const policy_rule *rule)
{
    const kyverno_policy *policy = kyverno_policy_of(rule->owner);
    return policy && !policy->is_scanned && rule->actions[POINT_WEBHOOK];
}

/* The keys of such rules in one set. It starts zeroed, and belongs to one thread. */
typedef struct {
    rego_arena arena;
    const policy_set *set; /* Held. */
    rego_table keys;
    uint64_t hash;
} admission_rules;

/* Returns whether the keys have changed. */
bool admission_rules_update(admission_rules *rules, const policy_set *set);
void admission_rules_free(admission_rules *rules);

/* Whether each key in a report's ADMISSION_RULES_ANNOTATION is still a rule's. */
bool admission_rules_cover(const admission_rules *rules, rego_text keys);

typedef struct {
    kube_client *client;
    const admission_rules *rules; /* Results from admission are dropped unless they are of these. */
    const char *path;
    rego_text report; /* As if it had no other writer. Empty if the audit has no results left. */
    bool is_from_admission;
} report_part;

/* Creates, changes or deletes the report. Returns the last call's response, which is in `arena`. */
kube_response kyverno_merge(rego_arena *arena, const report_part *part);
#endif
