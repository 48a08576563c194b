#include "webhook/server/policy_counts.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"

static const metric_family constraints_family = {"gatekeeper_constraints", "Known constraints.", METRIC_GAUGE,
                                                 .labels = {"enforcement_action", "status"}};
static const metric_family templates_family = {
    "gatekeeper_constraint_templates", "Known ConstraintTemplates.", METRIC_GAUGE, .labels = {"status"}};
static const metric_family expansions_family = {"gatekeeper_expansion_templates", "Known ExpansionTemplates.",
                                                METRIC_GAUGE, .labels = {"status"}};
static const metric_family mutators_family = {"gatekeeper_mutators", "Known mutators.", METRIC_GAUGE,
                                              .labels = {"status"}};
static const metric_family conflicts_family = {"gatekeeper_mutator_conflicting_count",
                                               "Mutators that do nothing, since their locations conflict.",
                                               .type = METRIC_GAUGE};
static const metric_family providers_family = {"gatekeeper_providers", "Known Providers.", METRIC_GAUGE,
                                               .labels = {"status"}};

static const double ingestion_bounds[] = {0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1,
                                          0.2,  0.3,  0.4,  0.5,  1,    2,    3,    4,    5};
static const metric_family ingestion_count_family = {"gatekeeper_constraint_template_ingestion_count_total",
                                                     "ConstraintTemplates that were compiled.",
                                                     METRIC_COUNTER, .labels = {"status"}};
static const metric_family ingestion_time_family = {
    "gatekeeper_constraint_template_ingestion_duration_seconds",
    "Time to compile a ConstraintTemplate.",
    METRIC_HISTOGRAM,
    .labels = {"status"},
    .bounds = ingestion_bounds,
    .bound_count = COUNT_OF(ingestion_bounds)};

static const double mutator_bounds[] = {0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007,
                                        0.008, 0.009, 0.01,  0.02,  0.03,  0.04,  0.05};
static const metric_family mutator_count_family = {"gatekeeper_mutator_ingestion_count_total",
                                                   "Mutators that were loaded.", METRIC_COUNTER,
                                                   .labels = {"status"}};
static const metric_family mutator_time_family = {"gatekeeper_mutator_ingestion_duration_seconds",
                                                  "Time to load a mutator.",
                                                  METRIC_HISTOGRAM,
                                                  .labels = {"status"},
                                                  .bounds = mutator_bounds,
                                                  .bound_count = COUNT_OF(mutator_bounds)};
static const metric_family provider_errors_family = {"gatekeeper_provider_error_count_total",
                                                     "Versions of Providers that did not load.",
                                                     .type = METRIC_COUNTER};

static void set_gauge(metrics_registry *metrics, const metric_family *family, const char *const *labels,
                      size_t value)
{
    metric_set(metrics_series(metrics, family, labels), (int64_t)value);
}

void policy_counts_update(metrics_registry *metrics, const server_policies *policies)
{
    static const policy_action actions[] = {ACTION_DENY, ACTION_DRYRUN, ACTION_SCOPED, ACTION_WARN};
    const policy_parts *parts = &policies->set->parts;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        size_t active = 0;
        size_t broken = 0;
        VECTOR_EACH(rule, &parts->rules)
            if ((*rule)->stated_action == actions[i] && !rule_is_native(*rule) &&
                !(*rule)->owner->kind->is_kyvernos)
                ++*((*rule)->broken ? &broken : &active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(action_name(actions[i]), "active"), active);
        set_gauge(metrics, &constraints_family, METRIC_VALUES(action_name(actions[i]), "error"), broken);
    }
    set_gauge(metrics, &templates_family, METRIC_VALUES("active"),
              policy_set_resources_of(policies->set, &template_kind).count);
    set_gauge(metrics, &templates_family, METRIC_VALUES("error"), policies->broken.templates);
    set_gauge(metrics, &expansions_family, METRIC_VALUES("active"), parts->expansions.count);
    size_t conflicting = 0;
    VECTOR_EACH(each, &policies->set->left_out)
        conflicting += each->resource->kind->is_mutator;
    set_gauge(metrics, &conflicts_family, NULL, conflicting);
    set_gauge(metrics, &mutators_family, METRIC_VALUES("active"), parts->mutators.count);
    set_gauge(metrics, &mutators_family, METRIC_VALUES("error"), policies->broken.mutators + conflicting);
    set_gauge(metrics, &providers_family, METRIC_VALUES("active"), parts->providers.count);
    set_gauge(metrics, &providers_family, METRIC_VALUES("error"), policies->broken.providers);
}

void policy_counts_note_load(metrics_registry *metrics, const resource_kind *kind, bool loaded,
                             int64_t duration_ns)
{
    const char *const status[] = {loaded ? "active" : "error"};
    if (kind == &provider_kind)
        metric_add(metrics_series(metrics, &provider_errors_family, NULL), !loaded);
    if (kind != &template_kind && !kind->is_mutator)
        return;
    metric_add(
        metrics_series(metrics, kind->is_mutator ? &mutator_count_family : &ingestion_count_family, status),
        1);
    metric_observe(
        metrics_series(metrics, kind->is_mutator ? &mutator_time_family : &ingestion_time_family, status),
        duration_ns);
}
