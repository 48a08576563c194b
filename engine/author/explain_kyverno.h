/* engine/author/explain_kyverno.h: what `explain` says of a Kyverno rule, whose scope is not written as
 * such. */
#ifndef ENGINE_AUTHOR_EXPLAIN_KYVERNO_H
#define ENGINE_AUTHOR_EXPLAIN_KYVERNO_H
#include "engine/author/explain.h"

/* The policy's side of a miss that the scope found. */
void explain_kyverno_scope(rego_buffer *out, const review_outcome *outcome);

/* Whether Kyverno's result is `skip`, and not none. The review must have kept remarks. */
bool explain_kyverno_skips(const review_outcome *outcome);

/* The transcript without the messages that were already shown, and what the object has where a pattern
 * failed. */
void explain_kyverno_reasons(rego_buffer *out, const finished_review *review, const review_outcome *outcome,
                             bool show_secrets);
#endif
