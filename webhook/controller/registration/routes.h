/* webhook/controller/registration/routes.h: the requests that reach a rule. It does no I/O, and all
 * that it gives lives in the arena or borrows from the policy set. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_ROUTES_H
#define WEBHOOK_CONTROLLER_REGISTRATION_ROUTES_H
#include "engine/engine.h"
#include "webhook/controller/replica/replica.h"

/* What a route may have in place of one group. */
#define ANY_GROUP "*"
#define CUSTOM_GROUPS "*.*" /* Those with a dot, but for Kubernetes' and Gatekeeper's. */
#define POLICY_GROUPS "*.gatekeeper.sh"

/* One way in which a request needs a review. Every list in it is sorted, and has no text twice. */
typedef struct {
    rego_text group;
    text_vector kinds; /* Empty for all. */
    unsigned operations;

    /* It would deny, under the failure policy Fail. With no kinds, it then leaves out the vital ones
     * (recovery.h), and with ANY_GROUP the policies' groups too. */
    bool fails_closed;
    rule_scope match; /* Only its scope, namespaces and selectors. */

    /* Those that it needs besides the usual ones (resource_rules.h). Each may be "*". */
    text_vector subresources;
} request_route;

typedef VECTOR(request_route) route_vector;

/* Appends those of a rule that acts at the webhook. */
void routes_add(rego_arena *arena, route_vector *routes, const policy_set *set, const policy_rule *rule,
                route_defaults defaults);

/* Appends those for the workloads whose Pods the rule warns of. They fail open, and enforce nothing. */
void routes_add_for_warnings(rego_arena *arena, route_vector *routes, const policy_set *set,
                             const policy_rule *rule);

/* Appends those of a mutator, which are for the other registration. */
void routes_add_for_mutator(rego_arena *arena, route_vector *routes, const policy_set *set,
                            const policy_mutator *mutator, route_defaults defaults);

/* Whether `routes`, which all fail closed or all do not, take every request that `route` does. It may say no
 * where they only do so together. */
bool routes_cover(rego_arena *arena, const route_vector *routes, const request_route *route);

/* Whether the route has nothing in any namespace that fits the glob. */
bool route_avoids(const request_route *route, rego_text glob);

/* Whether the route's group can cover `group`. Either may be a wildcard. */
bool route_reaches_group(const request_route *route, rego_text group);

/* Whether a term holds wherever the selector does; and whether all of `wide`'s do wherever `narrow` does. */
bool selector_implies(const label_selector *selector, const selector_term *term);
bool selector_covers(const label_selector *wide, const label_selector *narrow);

/* A route as JSON, and back. The result of reading borrows from the value. */
void route_write(rego_buffer *out, const request_route *route);
request_route route_read(rego_arena *arena, rego_value value, bool fails_closed);

/* As a list in JSON, or in CEL. */
void texts_write(rego_buffer *out, const text_vector *texts);

/* The names of those review_operation bits. */
text_vector routes_operation_names(rego_arena *arena, unsigned operations);
#endif
