/* webhook/controller/registration/direct.h: the requests whose lane rules and a namespaceSelector can tell.
 *
 * An API server converts a request for CEL once for each webhook that has matchConditions, which takes
 * longer than the review. So Pods, and the kinds whose lanes follow the same lines, get webhooks with none.
 *
 * No selector can say a pattern such as `kube-*`, but one can list the namespaces that are known to fit. Any
 * namespace that was not known is then left to conditions, so a stale list is as exact as a fresh one.
 *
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
    const admission_routing *routing;
    const served_kinds *served;
    const label_selector *everywhere;
    text_vector known_namespaces; /* Sorted. */
} direct_order;

typedef struct {
    VECTOR(direct_region) regions; /* There are none if Pods need conditions. */
    admission_routing rest;        /* For the other kinds. */

    /* For the regions' kinds in the namespaces that they leave out. It has no routes if there are none. */
    admission_routing elsewhere;
    label_selector unknown_namespaces;
} direct_lanes;

direct_lanes direct_lanes_find(rego_arena *arena, const direct_order *order);

/* Whether the known namespaces could make a difference. */
bool direct_wants_namespaces(const admission_routing *routing);
#endif
