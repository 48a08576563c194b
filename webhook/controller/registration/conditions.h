/* webhook/controller/registration/conditions.h: the CEL of the registration's matchConditions, each made in
 * the arena.
 *
 * None of it can fail on any request: an error would refuse the request on one lane and skip it on the
 * other. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_CONDITIONS_H
#define WEBHOOK_CONTROLLER_REGISTRATION_CONDITIONS_H
#include "webhook/controller/registration/routes.h"

rego_text condition_not_from(rego_arena *arena, const char *user);

/* The request is from neither the webhook's service account nor the audit's. */
rego_text condition_not_from_us(rego_arena *arena, const char *own_user);

/* The request is for a Namespace, or for something in one. */
rego_text condition_has_namespace(void);

/* A Namespace is being given IGNORE_LABEL. */
rego_text condition_gains_ignore_label(void);

/* Some route has the request's kind and operation. */
rego_text condition_on_route(rego_arena *arena, const route_vector *routes);

/* Of a request in that region (see regions.h): one of the routes could match it, it is in none of the
 * excluded namespaces, and nothing needs it in order to recover (recovery.h). `service_account` names our own
 * objects; it is NULL for a webhook that gets nothing at cluster scope. */
rego_text condition_fails_closed(rego_arena *arena, const route_vector *routes, const text_vector *excluded,
                                 const label_selector *region, const char *service_account);
#endif
