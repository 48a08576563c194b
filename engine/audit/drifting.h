/* engine/audit/drifting.h: one search for drift under way, shared by its steps. Private to engine/audit. */
#ifndef ENGINE_AUDIT_DRIFTING_H
#define ENGINE_AUDIT_DRIFTING_H
#include "engine/audit/drift.h"
#include "engine/kube/discovery.h"
#include "rego/rego.h"

typedef struct {
    rego_arena *arena;
    kube_client *client;
    const drift_options *options;
    kube_discovery discovery;
    rego_table definitions; /* Responses, by the CRD's name. */
    rego_table unlisted;    /* The kinds that could not be listed. */
    drift_report report;
} drifting;

static inline void drifting_add_gap(drifting *search, const char *subject, const char *cause)
{
    VECTOR_PUSH(search->arena, &search->report.gaps, {subject, cause});
}

/* Where the object is stored: empty at cluster scope. `resource` may be NULL. */
rego_text drifting_namespace(const drifting *search, const kube_resource *resource, rego_value object);

/* Sets the policy's fields from how `stored` differs, by the resource's CRD. */
void drifting_compare(drifting *search, drift_policy *policy, const kube_resource *resource,
                      rego_value stored);

/* Settles a written policy by a dry run. `resource` is NULL if the cluster does not serve its kind. Returns
 * false if nothing would create that kind either. */
bool drifting_try(drifting *search, drift_policy *policy, const kube_resource *resource);

/* Adds the reasons why stored policies are not enforced. */
void drifting_check_enforcement(drifting *search);
#endif
