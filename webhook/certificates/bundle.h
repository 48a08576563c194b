/* webhook/certificates/bundle.h: certificate authorities in PEM, one after another. Those that have expired
 * at `now`, in Unix seconds, count as absent. */
#ifndef WEBHOOK_CERTIFICATES_BUNDLE_H
#define WEBHOOK_CERTIFICATES_BUNDLE_H
#include "rego/runtime.h"

/* The first certificate, which is the newest of ours. */
rego_text bundle_first(rego_text bundle);

bool bundle_includes(rego_text bundle, rego_text others, int64_t now);

/* `bundle` as it is, and then those of `others` that it lacks. */
rego_text bundle_join(rego_arena *arena, rego_text bundle, rego_text others, int64_t now);
#endif
