#include "webhook/server/snapshot.h"

#include <stdlib.h>

typedef enum { METER_MATCHED, METER_VIOLATED, METER_ERRORED, METER_TIME, METER_COUNT } constraint_meter;

static const metric_family meter_families[METER_COUNT] = {
    [METER_MATCHED] = {"portcullis_constraint_matched_total",
                       "Objects that the constraint matched at admission.", METRIC_COUNTER,
                       .labels = {"kind", "name"}},
    [METER_VIOLATED] = {"portcullis_constraint_violated_total", "Objects that violated the constraint.",
                        METRIC_COUNTER, .labels = {"kind", "name"}},
    [METER_ERRORED] = {"portcullis_constraint_errored_total", "Objects that the constraint could not decide.",
                       METRIC_COUNTER, .labels = {"kind", "name"}},
    [METER_TIME] = {"portcullis_constraint_evaluation_seconds_total", "Time spent on the constraint.",
                    METRIC_COUNTER, .labels = {"kind", "name"}, .in_nanoseconds = true},
};

static const metric_family constraints_family = {"gatekeeper_constraints", "Known constraints.", METRIC_GAUGE,
                                                 .labels = {"enforcement_action", "status"}};
static const metric_family templates_family = {
    "gatekeeper_constraint_templates", "Known ConstraintTemplates.", METRIC_GAUGE, .labels = {"status"}};
static const metric_family expansions_family = {"gatekeeper_expansion_templates", "Known ExpansionTemplates.",
                                                METRIC_GAUGE, .labels = {"status"}};

struct metered_set {
    published_version version;
    metrics_registry *metrics;
    size_t constraint_count;
    metric_series *series[][METER_COUNT];
};

static void meters_free(published_version *version)
{
    metered_set *meters = (metered_set *)version;
    for (size_t i = 0; i < meters->constraint_count; i++)
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            metrics_release(meters->metrics, meters->series[i][meter]);
    free(meters);
}

static metered_set *meters_new(metrics_registry *metrics, const policy_set *set)
{
    size_t count = set->parts.constraints.count;
    metered_set *meters = heap_allocate(1, sizeof *meters + count * sizeof meters->series[0]);
    meters->version.destroy = meters_free;
    meters->metrics = metrics;
    meters->constraint_count = count;
    for (size_t i = 0; i < count; i++) {
        const policy_constraint *constraint = set->parts.constraints.items[i];
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            meters->series[i][meter] = metrics_series(
                metrics, &meter_families[meter], METRIC_VALUES(constraint->kind, constraint->resource.name));
    }
    return meters;
}

static void set_gauge(metrics_registry *metrics, const metric_family *family, const char *const *labels,
                      size_t value)
{
    metric_set(metrics_series(metrics, family, labels), (int64_t)value);
}

static void update_gauges(metrics_registry *metrics, const server_policies *policies)
{
    static const char *const actions[] = {"deny", "dryrun", "scoped", "warn"};
    const policy_parts *parts = &policies->set->parts;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        size_t active = 0;
        size_t broken = 0;
        VECTOR_EACH(constraint, &parts->constraints)
            if (strcmp((*constraint)->enforcement_action, actions[i]) == 0)
                ++*((*constraint)->broken ? &broken : &active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(actions[i], "active"), active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(actions[i], "error"), broken);
    }
    set_gauge(metrics, &templates_family, METRIC_VALUES("active"), parts->templates.count);
    set_gauge(metrics, &templates_family, METRIC_VALUES("error"), policies->broken_template_count);
    set_gauge(metrics, &expansions_family, METRIC_VALUES("active"), parts->expansions.count);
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
    snapshot->meters->version.holders++;
    published_replace(slot, &snapshot->version);
    if (!same_set || old->policies.broken_template_count != policies->broken_template_count)
        update_gauges(metrics, policies);
    published_release((published_version *)old);
}

void snapshot_count_review(const policy_snapshot *snapshot, const review_verdict *verdict)
{
    VECTOR_EACH(outcome, &verdict->outcomes) {
        if (outcome->kind == OUTCOME_NOT_MATCHED)
            continue;
        metric_series *const *series = snapshot->meters->series[outcome->constraint_index];
        metric_add(series[METER_MATCHED], 1);
        metric_add(series[METER_TIME], outcome->duration_ns);
        if (outcome->kind != OUTCOME_PASSED)
            metric_add(series[outcome->kind == OUTCOME_ERROR ? METER_ERRORED : METER_VIOLATED], 1);
    }
}
