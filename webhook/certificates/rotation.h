/* webhook/certificates/rotation.h: when and how the shared certificates are renewed. It does no I/O.
 *
 * A new authority first joins the bundle beside the old one. Only once the API servers have had time to learn
 * that bundle does it sign a leaf, so at every moment they trust whichever leaf a replica holds. */
#ifndef WEBHOOK_CERTIFICATES_ROTATION_H
#define WEBHOOK_CERTIFICATES_ROTATION_H
#include "engine/console/options.h"
#include "webhook/certificates/certificate.h"

/* What the Secret holds. The authority's certificate is the bundle, the newest first. */
typedef struct {
    certificate_pair authority;
    certificate_pair leaf;
} shared_certificates;

/* In nanoseconds. */
typedef struct {
    int64_t authority_lifetime;
    int64_t certificate_lifetime;
    int64_t renew_before;
    int64_t certificate_check_interval;
} rotation_settings;

typedef struct {
    const rotation_settings *settings;
    const cli_strings *names; /* That the leaf must have. */
    bool needs_client_use;    /* The leaf is offered to Providers. */
    int64_t now;              /* Unix seconds. */
    int64_t trusted_for_ms;   /* How long the registration has carried this bundle; 0 if it does not. */
} rotation_input;

typedef struct {
    bool changed;
    shared_certificates certificates; /* In the arena, or borrowed from those given. */
    int64_t wait_ms;                  /* Until something will next be due. */
} rotation_result;

/* Whatever is missing, unreadable or expired is made anew. If that fails it records why, and changes
 * nothing. */
rotation_result rotation_advance(rego_arena *arena, shared_certificates held, const rotation_input *input,
                                 rego_diagnostics *diagnostics);
#endif
