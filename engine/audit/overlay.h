/* engine/audit/overlay.h: policies laid over others, as `kubectl apply` would leave them. One of the same
 * kind and name is replaced, and all the rest stay. */
#ifndef ENGINE_AUDIT_OVERLAY_H
#define ENGINE_AUDIT_OVERLAY_H
#include "engine/dialects/load.h"

/* The policies that are there already. All of it is borrowed. */
typedef struct {
    document_vector documents; /* Each names a file, or has a title in its place. */
    bool config_is_chosen;     /* See policy_load_options. */
    rego_text namespace_name;  /* For the new ones that need a namespace and name none; may be empty. */
    rego_diagnostics *errors;  /* Gets those of the documents that stay, and do not load. */
} policy_base;

/* As policy_load(), for the new documents. What is wrong only with the base does not fail it. */
const policy_set *overlay_load(const policy_base *base, document_vector added,
                               const policy_load_options *options, rego_diagnostics *diagnostics);
#endif
