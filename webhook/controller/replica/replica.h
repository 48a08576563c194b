/* webhook/controller/replica/replica.h: what all of a controller's workers share. Any thread may use all of
 * it. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_REPLICA_H
#define WEBHOOK_CONTROLLER_REPLICA_REPLICA_H
#include "webhook/controller/replica/filter.h"
#include "webhook/controller/replica/view.h"
#include "webhook/controller/replica/worker.h"
#include "webhook/server/server.h"

typedef struct {
    const controller_settings *settings;
    webhook_server *server;
    kube_client *client;
    const char *namespace; /* POD_NAMESPACE */
    const char *name;      /* POD_NAME: this replica's id in statuses and Leases. */
    const char *own_user;
    request_filter filter, mutation_filter;

    kube_election *election; /* Among those that serve admission; NULL if this one does not. */
    published_slot view;     /* Empty until all that was stored at the start has been loaded. */
    atomic_bool has_view;
} controller_replica;

static inline bool replica_leads(const controller_replica *replica)
{
    return replica->election && kube_election_is_leading(replica->election);
}

static inline bool replica_is_shadow(const controller_replica *replica)
{
    return server_get_settings(replica->server)->is_shadow;
}

/* The newest view, held until that part of `arena` ends. NULL if there is none yet. */
static inline const cluster_view *replica_view(controller_replica *replica, rego_arena *arena)
{
    return (const cluster_view *)version_hold(arena, &replica->view);
}

/* A series that has no labels. */
static inline metric_series *replica_metric(const controller_replica *replica, const metric_family *family)
{
    return metrics_series(server_get_metrics(replica->server), family, NULL);
}

/* How many objects of one sort ("registration", "crd" and so on) cannot be written. */
metric_series *replica_failing_writes(const controller_replica *replica, const char *subject);

/* The defaults that the flags give to every rule, or to every mutator. */
typedef struct {
    bool fails;
    unsigned extra_operations;
} route_defaults;

route_defaults replica_route_defaults(const controller_replica *replica, bool is_mutating);

/* Only one Config counts: ours or, failing that, Gatekeeper's. Returns NULL for the Config that counts. */
const char *replica_why_config_is_void(const controller_replica *replica, rego_arena *arena,
                                       rego_text namespace, bool has_own_config);
#endif
