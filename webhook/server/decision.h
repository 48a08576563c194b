/* webhook/server/decision.h: what follows from a request or a verdict. These allocate from the arena, under
 * the caller's budget, and have no other effect. */
#ifndef WEBHOOK_SERVER_DECISION_H
#define WEBHOOK_SERVER_DECISION_H
#include "webhook/server/hooks.h"
#include "webhook/server/reply.h"
#include "webhook/server/settings.h"

typedef struct {
    admission_response response;
    bool only_by_ignore; /* It is admitted, but under failure policy Fail it would have been denied. */
} admission_decision;

typedef struct {
    const server_settings *settings;
    const server_hooks *hooks;
    const admission_request *request;
    bool is_ignore_lane; /* Every constraint's failure policy is then Ignore, unless a hook says otherwise. */
} reviewed_call;

/* Enforcement actions and failure policies. */
admission_decision decide_verdict(rego_arena *arena, const reviewed_call *call,
                                  const review_verdict *verdict);

/* Whether a Namespace may have the label that exempts it from admission. */
admission_response decide_ignore_label(rego_arena *arena, const server_settings *settings,
                                       const admission_request *request);

/* Gatekeeper's groups, and our own. */
bool group_is_always_checked(rego_text group);
bool group_is_kyvernos(rego_text group);

/* Whether this applies one of Gatekeeper's resources, or with `runs_kyverno` one of Kyverno's, which must
 * then be valid. Removing one never needs to. */
bool applies_own_resource(const admission_request *request, bool runs_kyverno);

/* Admits it if it proves valid within the limits, or with `leaves_to_kyverno` if its only fault is to be
 * unsupported. Call it outside any budget. */
admission_response decide_own_resource(rego_arena *arena, const server_settings *settings,
                                       const policy_set *set, rego_value object, bool leaves_to_kyverno,
                                       budget_limits limits);
#endif
