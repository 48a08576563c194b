/* webhook/controller/registration/resource_rules.h: a webhook's `rules`, which name resources where routes
 * name kinds. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_RESOURCE_RULES_H
#define WEBHOOK_CONTROLLER_REGISTRATION_RESOURCE_RULES_H
#include "engine/kube/kube.h"
#include "webhook/controller/registration/routes.h"

/* Discovery by group and kind. It lives in its arena, and borrows the discovery. */
typedef struct {
    const kube_discovery *discovery;
    rego_table resources;
} served_kinds;

served_kinds resource_rules_index(rego_arena *arena, const kube_discovery *discovery);

/* The usual subresources are sent for any rule on the kind that they carry, and others only for a rule that
 * names them. These give the usual ones' names, but for `status`, which is usual only of a Service; those of
 * `names` that are not among them, sorted; and whether a request is for an unusual one. */
text_vector resource_rules_usual(rego_arena *arena);
text_vector resource_rules_unusual(rego_arena *arena, const text_vector *names);
bool resource_rules_is_unusual(const admission_request *request);

/* Adds `rules` to a webhook. They may cover more kinds than the routes do, never fewer. */
void resource_rules_add(rego_arena *arena, cJSON *webhook, const route_vector *routes,
                        const served_kinds *served);

/* Whether any rule could bring a request of the route's kinds and operations. */
bool resource_rules_can_send(rego_arena *arena, const request_route *route, const served_kinds *served);

/* Whether each of the route's kinds is known to be in a namespace. */
bool resource_rules_are_namespaced(rego_arena *arena, const request_route *route, const served_kinds *served);

/* The rules of stored webhooks that have that failure policy, in the arena. */
rego_table resource_rules_read(rego_arena *arena, rego_value webhooks, const char *on_failure);

/* Whether the stored rules have every resource that serves one of the route's kinds. */
bool resource_rules_cover(rego_arena *arena, const rego_table *stored, const request_route *route,
                          const served_kinds *served);
#endif
