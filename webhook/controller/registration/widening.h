/* webhook/controller/registration/widening.h: fewer and shorter routes, which take all that the given ones
 * do.
 *
 * Each step is meant for the result of the one before. The last of both leave a few dozen routes, whatever
 * they are given. Results live in the arena, borrow texts, and depend on nothing but the routes' order. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_WIDENING_H
#define WEBHOOK_CONTROLLER_REGISTRATION_WIDENING_H
#include "engine/kube/kube.h"
#include "webhook/controller/registration/routes.h"

typedef enum {
    TYPES_EXACT,
    TYPES_BY_GROUP, /* A custom group's kinds become all of them. */
    TYPES_CUSTOM,   /* Custom groups become all of those. */
    TYPES_ANY,
    TYPES_STEP_COUNT
} types_step;

typedef enum {
    MATCHES_EXACT,
    MATCHES_SHORT,         /* A long list of namespaces becomes their prefix, and one of values their key. */
    MATCHES_BY_SHAPE,      /* Routes that differ only in such lists join. */
    MATCHES_BY_EXCLUSIONS, /* So do all that have the same kinds and exclusions. */
    MATCHES_BY_TYPES,      /* So do all that have the same kinds, keeping the exclusions that all can. */
    MATCHES_ANY,
    MATCHES_STEP_COUNT
} matches_step;

/* The routes all fail closed, or none does. */
route_vector widen_types(rego_arena *arena, const route_vector *routes, types_step step,
                         const kube_discovery *discovery);
route_vector widen_matches(rego_arena *arena, const route_vector *routes, matches_step step);
#endif
