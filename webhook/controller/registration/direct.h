/* webhook/controller/registration/direct.h: the requests whose lane rules and a namespaceSelector can tell.
 *
 * An API server converts a request for CEL once for each webhook that has matchConditions, which takes
 * longer than the review. So Pods, and the kinds whose lanes follow the same lines, get webhooks with none.
 * All of it lives in the arena, and borrows from the routing. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_DIRECT_H
#define WEBHOOK_CONTROLLER_REGISTRATION_DIRECT_H
#include "webhook/controller/registration/resource_rules.h"
#include "webhook/controller/registration/routing.h"

/* Its routes have only kinds and operations, and no request is in both lists. */
typedef struct {
    label_selector namespaces;
    route_vector closed, open;
} direct_region;

typedef struct {
    VECTOR(direct_region) regions; /* They divide `everywhere`. There are none if Pods need conditions. */
    admission_routing rest;        /* For the other kinds. */
} direct_lanes;

direct_lanes direct_lanes_find(rego_arena *arena, const admission_routing *routing,
                               const served_kinds *served, const label_selector *everywhere);
#endif
