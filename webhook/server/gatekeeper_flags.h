/* webhook/server/gatekeeper_flags.h: Gatekeeper's flags that set nothing here. Each is accepted as long as it
 * asks for what Portcullis does anyway, and is otherwise refused with what to use instead. Gatekeeper's chart
 * passes several at their defaults, so it is the value that is refused, and not the flag. */
#ifndef WEBHOOK_SERVER_GATEKEEPER_FLAGS_H
#define WEBHOOK_SERVER_GATEKEEPER_FLAGS_H
#include "engine/console/options.h"

/* Only for gatekeeper_flags_check(). */
typedef struct {
    bool referential_rules;
    bool expansion;
    bool any_enforcement_action;
    int64_t readiness_retries;
    const char *other_validating_registrations;
    const char *other_mutating_registrations;

    unsigned metrics_backends;
    const char *metrics_address;
    const char *otlp_endpoint;
    bool admission_statistics;
    bool audit_statistics;
    bool profiler;
} gatekeeper_flags;

extern const cli_option gatekeeper_options[];
extern const size_t gatekeeper_option_count;

/* Returns NULL, or the first refusal, which lives in `arena`. */
const char *gatekeeper_flags_check(rego_arena *arena, const gatekeeper_flags *flags);
#endif
