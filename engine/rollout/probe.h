/* engine/rollout/probe.h: a Probe: one good object, and single defects that named constraints must deny.
 * docs/guides/rollout.md has the format. See resource.h for ownership. */
#ifndef ENGINE_ROLLOUT_PROBE_H
#define ENGINE_ROLLOUT_PROBE_H
#include "engine/policy/resource.h"
#include "rego/runtime.h"

#define PROBE_API_VERSION "portcullis/v1"

typedef struct {
    rego_text name;
    uint32_t line;
    rego_value object;         /* The good one, patched. */
    rego_text constraint_kind; /* Empty if only the name was given. */
    rego_text constraint_name;
    rego_text constraint; /* As it was written. A slash in it may also be part of a Kyverno rule's name. */
    rego_text message;
    const rego_pattern *pattern; /* NULL without a message. */
} probe_defect;

typedef struct {
    policy_resource resource;
    rego_value object;
    VECTOR(probe_defect) defects; /* At least one. */
} policy_probe;

const policy_probe *probe_load(const rego_document *document, rego_diagnostics *diagnostics);
#endif
