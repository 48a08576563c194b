/* webhook/controller/registration/routing.h: what a registration was made from, which it carries in two
 * annotations.
 *
 * Nobody could tell from the CEL of its matchConditions what a registration sends. From this, any replica
 * can. A digest ties the two together, so that an edit to either shows. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_ROUTING_H
#define WEBHOOK_CONTROLLER_REGISTRATION_ROUTING_H
#include "webhook/controller/registration/routes.h"

#define ROUTING_ANNOTATION "portcullis/routing"
#define ROUTING_DIGEST_ANNOTATION "portcullis/routing-digest"

typedef struct {
    route_vector closed;
    route_vector open;    /* Kinds and operations only. */
    text_vector excluded; /* The Config's namespaces, which the closed lane leaves out. */
    text_vector unsent;   /* The namespaces that the options leave out of both, by name. */
    route_defaults defaults;
} admission_routing;

/* Text that is longer than `limit` may be cut short: only its length means anything. */
rego_text routing_write(rego_arena *arena, const admission_routing *routing, size_t limit);

/* Of that text and the webhooks, leaving aside their authorities and any bypass. */
rego_text routing_digest(rego_arena *arena, rego_text written, rego_value webhooks);

/* False if a stored registration has none, or does not agree with it. The result borrows from the value. */
MUST_USE bool routing_read(rego_arena *arena, rego_value registration, admission_routing *routing);

/* The webhooks with that PEM as each one's caBundle, or with none if it is empty. */
rego_value routing_with_authorities(rego_arena *arena, rego_value webhooks, rego_text authorities);
#endif
