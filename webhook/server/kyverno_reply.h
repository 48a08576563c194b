/* webhook/server/kyverno_reply.h: denials and warnings in Kyverno's words. It allocates from the arena, under
 * the caller's budget. */
#ifndef WEBHOOK_SERVER_KYVERNO_REPLY_H
#define WEBHOOK_SERVER_KYVERNO_REPLY_H
#include "engine/engine.h"
#include "webhook/server/reply.h"

/* Findings of Kyverno's policies, by what follows from them. */
typedef struct {
    finding_vector denials, warnings;
} kyverno_findings;

/* Call it after the other denials are in: a request that is denied gets none of these warnings. */
void kyverno_reply_add(rego_arena *arena, admission_response *response, const review_subject *subject,
                       const kyverno_findings *findings);

/* Admits a resource that did not load, with a warning, if each of its errors is for something unsupported. */
void kyverno_reply_admit_unsupported(rego_arena *arena, admission_response *response, const policy_set *set,
                                     rego_value object, const rego_diagnostics *diagnostics);
#endif
