/* webhook/controller/registration/registration.h: the webhooks that a policy set needs. It is a pure
 * function.
 *
 * A request that a fail-closed rule could match goes to a `Fail` webhook, and any other that needs a
 * review to an `Ignore` one. The second takes just what the first leaves, by its rules (direct.h) or by the
 * negation of its condition, and both are in one object. So no request falls between them and none goes to
 * both. Past REGION_LIMIT, a namespaceSelector gets a `Fail` webhook of its own, and what that matches may be
 * reviewed twice. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_REGISTRATION_H
#define WEBHOOK_CONTROLLER_REGISTRATION_REGISTRATION_H
#include "engine/kube/kube.h"
#include "webhook/controller/registration/routing.h"
#include "webhook/controller/replica/settings.h"

/* For the webhooks and the routing together. An API server compiles all of their CEL on each write. */
enum { REGISTRATION_BYTES = 128 << 10 };

typedef struct {
    const policy_set *set;
    const kube_discovery *discovery;
    route_defaults defaults;
    const controller_settings *settings;
    request_filter filter;
    text_vector known_namespaces; /* Sorted. Any may be missing, or gone. */
    const char *namespace;
    const char *own_user;
    rego_text authorities; /* PEM. */
    bool is_mutating;      /* It is for the mutators. With none of those, it has no webhooks. */
    bool is_shadow;        /* Every webhook fails open, though each request keeps to its path. */
} registration_input;

typedef struct {
    rego_value webhooks;   /* With every default written out, so that it equals what the API server stores. */
    rego_text routing;     /* See routing.h. */
    bool is_widened;       /* The exact one would have passed REGISTRATION_BYTES. */
    bool wants_namespaces; /* It may be faster for knowing them. */
} webhook_registration;

/* The same input always gives the same registration. It lives in the arena. */
webhook_registration registration_make(rego_arena *arena, const registration_input *input);
#endif
