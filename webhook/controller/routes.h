/* webhook/controller/routes.h: the requests that reach each constraint, and the webhook rules that cover
 * them. It does no I/O, and all that it gives lives in the arena or borrows from the policy set. */
#ifndef WEBHOOK_CONTROLLER_ROUTES_H
#define WEBHOOK_CONTROLLER_ROUTES_H
#include "engine/engine.h"
#include "engine/kube/kube.h"
#include "webhook/server/settings.h"

/* One way in which a request needs a review. */
typedef struct {
    match_kinds types;
    unsigned operations;
    const policy_match *match; /* NULL for Gatekeeper's own resources, which are checked for themselves. */
    bool implied;              /* What the constraint matches is something that these kinds expand to. */
    bool fails_closed;         /* It would deny, under the failure policy Fail. */
} admission_route;

typedef VECTOR(admission_route) route_vector;

route_vector routes_find(rego_arena *arena, const policy_set *set, const server_settings *settings);

/* Adds `rules` to a webhook. They may cover more kinds than the routes do, never fewer. */
void routes_add_rules(rego_arena *arena, cJSON *webhook, const route_vector *routes,
                      const kube_discovery *discovery);

/* The names of those review_operation bits. */
text_vector routes_operation_names(rego_arena *arena, unsigned operations);
#endif
