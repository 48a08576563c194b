/* webhook/server/hooks.h: what a source of policies gives the server. */
#ifndef WEBHOOK_SERVER_HOOKS_H
#define WEBHOOK_SERVER_HOOKS_H
#include "engine/engine.h"

/* The audit's service account has the webhook's name, and then this. */
#define AUDIT_ACCOUNT_SUFFIX "-audit"

/* For the metrics: the resources that are stored, and of which no version has loaded. */
typedef struct {
    size_t templates, mutators, providers;
} broken_counts;

/* All that a review sees, from start to end. */
typedef struct {
    const policy_set *set;
    const review_inventory *inventory; /* May be NULL. */
    const char *own_user;              /* May be NULL. Its requests, and the audit's, are not reviewed. */
    broken_counts broken;
} server_policies;

/* Any may be NULL. They run on requests' threads, many at once, and outside any budget_run() unless
 * they say so. */
typedef struct {
    void *context;

    /* The cluster's Kyverno resources count, so they are checked when they are applied. */
    bool runs_kyverno;

    /* Whether Kyverno itself is still there to run the policies that we do not support. */
    bool (*shares_with_kyverno)(void *context, rego_arena *arena);

    /* Whether the request is for a subresource that only Kyverno's policies have sent here. It may run inside
     * a budget. */
    bool (*is_only_for_kyverno)(const admission_request *request);

    /* For Providers, and what the inventory lacks. It runs inside the review's budget. */
    review_fetcher fetcher;

    /* Whether a constraint that is in error goes by its own failure policy, though the request took the
     * Ignore lane. It may run inside a budget. */
    bool (*keeps_failure_policy)(void *context, const admission_request *request, const policy_rule *rule);

    /* Whether the cluster needs the request admitted, though that mutator fails closed. Likewise. */
    bool (*spares_for_recovery)(void *context, const admission_request *request,
                                const policy_mutator *mutator);

    /* A warning, in the arena, for whoever applies this valid policy; or NULL. */
    const char *(*warn_of_policy)(void *context, rego_arena *arena, const admission_request *request);

    /* After each review that has results. It must not block, and must copy what it keeps. */
    void (*observe)(void *context, const admission_request *request, const review_verdict *verdict);

    /* Both or neither. If the first says so, the rules that no audit runs make remarks, and if the request is
     * admitted, the second gets them on the terms of `observe`. */
    bool (*wants_remarks)(void *context, const admission_request *request);
    void (*take_remarks)(void *context, const admission_request *request, const review_verdict *verdict);
} server_hooks;
#endif
