/* engine/dialects/gatekeeper/external_data.h: Rego's external_data(), for one turn of one rule. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_EXTERNAL_DATA_H
#define ENGINE_DIALECTS_GATEKEEPER_EXTERNAL_DATA_H
#include "engine/review/call.h"
#include "rego/builtins/builtin.h"

/* Its texts live in the call's arena. */
typedef struct {
    rego_outside outside;
    rule_call *call;
    const char *missing; /* Why some key has no answer at all. */
    const char *outage;  /* Why some call failed, which the Rego was told. */
} provider_asker;

/* The result, for the evaluation's request, points into the asker. */
const rego_outside *asker_start(provider_asker *asker, rule_call *call);

/* Fails the rule if an answer was missing, and then returns false, since its violations mean nothing. It also
 * fails it after an outage, unless the Rego `sees_outages`: one that never looks would take that for a
 * pass. */
MUST_USE bool asker_finish(const provider_asker *asker, bool sees_outages);
#endif
