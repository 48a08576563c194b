/* webhook/controller/rotation.h: when and how the shared certificates are renewed. It does no I/O.
 *
 * A new authority first joins the bundle beside the old one. Only once the API servers have had time to learn
 * that bundle does it sign a leaf, so at every moment they trust whichever leaf a replica holds. */
#ifndef WEBHOOK_CONTROLLER_ROTATION_H
#define WEBHOOK_CONTROLLER_ROTATION_H
#include "webhook/controller/settings.h"
#include "webhook/server/certificate.h"

/* What the Secret holds. The authority's certificate is the bundle, the newest first. */
typedef struct {
    certificate_pair authority;
    certificate_pair leaf;
} shared_certificates;

typedef struct {
    const controller_settings *settings;
    const cli_strings *names; /* That the leaf must have. */
    int64_t now;              /* Unix seconds. */
    int64_t trusted_for_ms;   /* How long the registration has carried this bundle; 0 if it does not. */
} rotation_input;

typedef struct {
    bool changed;
    shared_certificates certificates; /* In the arena, or borrowed from those given. */
    int64_t wait_ms;                  /* Until something will next be due. */
} rotation_result;

/* Whatever is missing, unreadable or expired is made anew. If that fails it records why, and changes nothing.
 */
rotation_result rotation_advance(rego_arena *arena, shared_certificates held, const rotation_input *input,
                                 rego_diagnostics *diagnostics);
#endif
