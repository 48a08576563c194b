/* engine/audit/kyverno_use.h: which of the Kyverno resources that a cluster stores count for Portcullis.
 * They may be Kyverno's own to enforce, so the webhook says on its registration when it does. */
#ifndef ENGINE_AUDIT_KYVERNO_USE_H
#define ENGINE_AUDIT_KYVERNO_USE_H
#include "engine/kube/client.h"

#define KYVERNO_ANNOTATION "portcullis/kyverno"
#define EXCEPTION_NAMESPACE_ANNOTATION "portcullis/exception-namespace"

typedef struct {
    bool is_enabled;
    const char *exception_namespace; /* "*" for any. With NULL, no exception counts. */
} kyverno_use;

/* Fills in what `use` leaves unsaid from one ValidatingWebhookConfiguration, copying into the arena. */
void kyverno_use_take(kyverno_use *use, rego_arena *arena, rego_value registration);

/* The same from all of a cluster's. Returns NULL, or why they cannot be listed. */
const char *kyverno_use_find(kyverno_use *use, rego_arena *arena, kube_client *client);

bool kyverno_use_has_exception(const kyverno_use *use, rego_value exception);
#endif
