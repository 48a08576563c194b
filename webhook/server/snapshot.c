#include "webhook/server/snapshot.h"

#include "webhook/server/policy_counts.h"

#include <stdlib.h>

typedef enum {
    METER_MATCHED,
    METER_VIOLATED,
    METER_ERRORED,
    METER_LAPSED,
    METER_TIME,
    METER_COUNT
} rule_meter;

static const metric_family meter_families[METER_COUNT] = {
    [METER_MATCHED] = {"portcullis_constraint_matched_total",
                       "Objects that the constraint matched at admission.", METRIC_COUNTER,
                       .labels = {"kind", "name"}},
    [METER_VIOLATED] = {"portcullis_constraint_violated_total", "Objects that violated the constraint.",
                        METRIC_COUNTER, .labels = {"kind", "name"}},
    [METER_ERRORED] = {"portcullis_constraint_errored_total", "Objects that the constraint could not decide.",
                       METRIC_COUNTER, .labels = {"kind", "name"}},
    [METER_LAPSED] = {"portcullis_constraint_builtin_errors_total",
                      "Objects for which a builtin failed inside the constraint.", METRIC_COUNTER,
                      .labels = {"kind", "name"}},
    [METER_TIME] = {"portcullis_constraint_evaluation_seconds_total", "Time spent on the constraint.",
                    METRIC_COUNTER, .labels = {"kind", "name"}, .in_nanoseconds = true},
};

typedef enum { METER_APPLIED, METER_FAILED, MUTATOR_METER_COUNT } mutator_meter;

static const metric_family mutator_families[MUTATOR_METER_COUNT] = {
    [METER_APPLIED] = {"portcullis_mutator_applied_total", "Objects that the mutator changed at admission.",
                       METRIC_COUNTER, .labels = {"kind", "name"}},
    [METER_FAILED] = {"portcullis_mutator_errored_total",
                      "Objects to which the mutator could not be applied.", METRIC_COUNTER,
                      .labels = {"kind", "name"}},
};

static const metric_family expiry_family = {"portcullis_exemption_expiry_timestamp_seconds",
                                            "When the exemption ends.", METRIC_GAUGE,
                                            .labels = {"name", "owner"}};

struct metered_set {
    published_version version;
    metrics_registry *metrics;
    size_t count;
    metric_series *series[][METER_COUNT]; /* The rules', the mutators', and then the exemptions'. */
};

static void meters_free(published_version *version)
{
    metered_set *meters = (metered_set *)version;
    for (size_t i = 0; i < meters->count; i++)
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            metrics_release(meters->metrics, meters->series[i][meter]);
    free(meters);
}

static metered_set *meters_new(metrics_registry *metrics, const policy_set *set)
{
    size_t rule_count = set->parts.rules.count, mutators_end = rule_count + set->parts.mutators.count;
    size_t count = mutators_end + set->parts.exemptions.count;
    metered_set *meters = heap_allocate(1, sizeof *meters + count * sizeof meters->series[0]);
    meters->version.destroy = meters_free;
    meters->metrics = metrics;
    meters->count = count;
    for (size_t i = mutators_end; i < count; i++) {
        const policy_exemption *exemption = set->parts.exemptions.items[i - mutators_end];
        meters->series[i][0] = metrics_series(metrics, &expiry_family,
                                              METRIC_VALUES(exemption->resource.name, exemption->owner));
        metric_set(meters->series[i][0], exemption->end);
    }
    for (size_t i = rule_count; i < mutators_end; i++) {
        const policy_resource *mutator = &set->parts.mutators.items[i - rule_count]->resource;
        for (size_t meter = 0; meter < MUTATOR_METER_COUNT; meter++)
            meters->series[i][meter] = metrics_series(metrics, &mutator_families[meter],
                                                      METRIC_VALUES(mutator->kind_name, mutator->name));
    }
    for (size_t i = 0; i < rule_count; i++) {
        const policy_rule *rule = set->parts.rules.items[i];
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            meters->series[i][meter] =
                metrics_series(metrics, &meter_families[meter], METRIC_VALUES(rule->kind, rule->name));
    }
    return meters;
}

static void snapshot_free(published_version *version)
{
    policy_snapshot *snapshot = (policy_snapshot *)version;
    published_release(&snapshot->meters->version);
    inventory_release(snapshot->policies.inventory);
    policy_set_release(snapshot->policies.set);
    free((char *)snapshot->policies.own_user);
    free(snapshot);
}

void snapshot_publish(published_slot *slot, metrics_registry *metrics, const server_policies *policies)
{
    policy_snapshot *snapshot = heap_allocate(1, sizeof *snapshot);
    snapshot->version.destroy = snapshot_free;
    snapshot->policies = *policies;
    snapshot->policies.own_user = policies->own_user ? heap_string(policies->own_user) : NULL;
    policy_set_retain(policies->set);
    inventory_retain(policies->inventory);

    policy_snapshot *old = (policy_snapshot *)published_hold(slot);
    bool same_set = old && old->policies.set == policies->set;
    snapshot->meters = same_set ? old->meters : meters_new(metrics, policies->set);
    if (same_set)
        count_retain(&snapshot->meters->version.references);
    published_replace(slot, &snapshot->version);
    if (!same_set || memcmp(&old->policies.broken, &policies->broken, sizeof policies->broken) != 0)
        policy_counts_update(metrics, policies);
    published_release((published_version *)old);
}

void snapshot_count_review(const policy_snapshot *snapshot, const review_verdict *verdict)
{
    VECTOR_EACH(outcome, &verdict->outcomes) {
        if (!outcome_applies(outcome))
            continue;
        metric_series *const *series = snapshot->meters->series[outcome->rule_index];
        metric_add(series[METER_MATCHED], 1);
        metric_add(series[METER_TIME], outcome->duration_ns);
        if (outcome->kind == OUTCOME_VIOLATED)
            metric_add(series[METER_VIOLATED], 1);
        if (outcome->has_error)
            metric_add(series[METER_ERRORED], 1);
        if (outcome->lapse.function)
            metric_add(series[METER_LAPSED], 1);
    }
}

void snapshot_count_mutation(const policy_snapshot *snapshot, rego_arena *arena,
                             const mutation_result *result, bool is_admitted)
{
    const policy_set *set = snapshot->policies.set;
    metric_series *(*series)[METER_COUNT] = snapshot->meters->series + set->parts.rules.count;
    bool *is_counted = ARENA_ZEROED(arena, bool, set->parts.mutators.count);
    for (size_t i = 0; is_admitted && i < result->steps.count; i++) {
        size_t index = policy_set_mutator_index(set, result->steps.items[i].mutator);
        metric_add(series[index][METER_APPLIED], !is_counted[index]);
        is_counted[index] = true;
    }
    VECTOR_EACH(failure, &result->failures)
        metric_add(series[policy_set_mutator_index(set, failure->mutator)][METER_FAILED], 1);
}
