#include "webhook/controller/replica/replica.h"

static const metric_family failing_writes = {.name = "portcullis_writes_failing",
                                             .help = "Above 0 while writes of that sort keep failing.",
                                             .type = METRIC_GAUGE,
                                             .labels = {"resource"}};

metric_series *replica_failing_writes(const controller_replica *replica, const char *subject)
{
    return metrics_series(server_get_metrics(replica->server), &failing_writes, METRIC_VALUES(subject));
}

route_defaults replica_route_defaults(const controller_replica *replica, bool is_mutating)
{
    if (is_mutating)
        return (route_defaults){.fails = replica->settings->mutation_fails};
    const server_settings *settings = server_get_settings(replica->server);
    return (route_defaults){settings_failure_policy(settings, NULL) == FAILURE_POLICY_FAIL,
                            settings_extra_operations(settings)};
}

const char *replica_why_config_is_void(const controller_replica *replica, rego_arena *arena,
                                       rego_text namespace, bool has_own_config)
{
    const char *gatekeepers = replica->settings->gatekeeper_namespace;
    if (text_is(namespace, replica->namespace) || (!has_own_config && text_is(namespace, gatekeepers)))
        return NULL;
    return has_own_config
               ? arena_format(arena, "this Config has no effect: the one in %s shadows it; merge the two",
                              replica->namespace)
               : arena_format(arena, "this Config has no effect: only one in %s or %s counts",
                              replica->namespace, gatekeepers);
}
