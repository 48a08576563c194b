/* webhook/server/decision.h: what follows from a request or a verdict. These allocate from the arena, under
 * the caller's budget, and have no other effect. */
#ifndef WEBHOOK_SERVER_DECISION_H
#define WEBHOOK_SERVER_DECISION_H
#include "engine/engine.h"
#include "webhook/server/reply.h"
#include "webhook/server/settings.h"

typedef struct {
    admission_response response;
    bool only_by_ignore; /* It is admitted, but under failure policy Fail it would have been denied. */
} admission_decision;

/* Enforcement actions and failure policies. On the Ignore lane, every constraint's policy is Ignore. */
admission_decision decide_verdict(rego_arena *arena, const server_settings *settings, bool ignore_lane,
                                  const review_verdict *verdict);

/* Whether a Namespace may have the label that exempts it from admission. */
admission_response decide_ignore_label(rego_arena *arena, const server_settings *settings,
                                       const admission_request *request);

/* Whether this applies one of Gatekeeper's resources, which must then be valid. Removing one never needs to.
 */
bool applies_own_resource(const admission_request *request);

/* Admits it if it proves valid within the limits. Call it outside any budget. */
admission_response decide_own_resource(rego_arena *arena, const policy_set *set, rego_value object,
                                       budget_limits limits);
#endif
