#include "webhook/server/snapshot.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"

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

static const metric_family constraints_family = {"gatekeeper_constraints", "Known constraints.", METRIC_GAUGE,
                                                 .labels = {"enforcement_action", "status"}};
static const metric_family templates_family = {
    "gatekeeper_constraint_templates", "Known ConstraintTemplates.", METRIC_GAUGE, .labels = {"status"}};
static const metric_family expansions_family = {"gatekeeper_expansion_templates", "Known ExpansionTemplates.",
                                                METRIC_GAUGE, .labels = {"status"}};

struct metered_set {
    published_version version;
    metrics_registry *metrics;
    size_t rule_count;
    metric_series *series[][METER_COUNT];
};

static void meters_free(published_version *version)
{
    metered_set *meters = (metered_set *)version;
    for (size_t i = 0; i < meters->rule_count; i++)
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            metrics_release(meters->metrics, meters->series[i][meter]);
    free(meters);
}

static metered_set *meters_new(metrics_registry *metrics, const policy_set *set)
{
    size_t count = set->parts.rules.count;
    metered_set *meters = heap_allocate(1, sizeof *meters + count * sizeof meters->series[0]);
    meters->version.destroy = meters_free;
    meters->metrics = metrics;
    meters->rule_count = count;
    for (size_t i = 0; i < count; i++) {
        const policy_rule *rule = set->parts.rules.items[i];
        for (size_t meter = 0; meter < METER_COUNT; meter++)
            meters->series[i][meter] =
                metrics_series(metrics, &meter_families[meter], METRIC_VALUES(rule->kind, rule->name));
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
    static const policy_action actions[] = {ACTION_DENY, ACTION_DRYRUN, ACTION_SCOPED, ACTION_WARN};
    const policy_parts *parts = &policies->set->parts;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        size_t active = 0;
        size_t broken = 0;
        VECTOR_EACH(rule, &parts->rules)
            if ((*rule)->stated_action == actions[i] && !rule_is_native(*rule))
                ++*((*rule)->broken ? &broken : &active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(action_name(actions[i]), "active"), active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(action_name(actions[i]), "error"), broken);
    }
    set_gauge(metrics, &templates_family, METRIC_VALUES("active"),
              policy_set_resources_of(policies->set, &template_kind).count);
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
    if (same_set)
        count_retain(&snapshot->meters->version.references);
    published_replace(slot, &snapshot->version);
    if (!same_set || old->policies.broken_template_count != policies->broken_template_count)
        update_gauges(metrics, policies);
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
