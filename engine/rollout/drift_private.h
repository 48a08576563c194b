/* engine/rollout/drift_private.h: one search for drift under way, shared by its steps. */
#ifndef ENGINE_ROLLOUT_DRIFT_PRIVATE_H
#define ENGINE_ROLLOUT_DRIFT_PRIVATE_H
#include "engine/audit/kyverno_use.h"
#include "engine/kube/discovery.h"
#include "engine/rollout/drift.h"
#include "rego/runtime.h"

typedef struct {
    rego_arena *arena;
    kube_client *client;
    const drift_options *options;
    kube_discovery discovery;
    rego_table definitions; /* Responses, by the CRD's name. */
    rego_table unlisted;    /* The kinds that could not be listed. */
    kyverno_use kyverno;    /* What the registration says, once that has been read. */
    bool has_read_registration;
    drift_report report;
} drift_search;

static inline void drift_add_gap(drift_search *search, const char *subject, const char *cause)
{
    VECTOR_PUSH(search->arena, &search->report.gaps, {subject, cause});
}

/* Where the object is stored: empty at cluster scope. `resource` may be NULL. */
rego_text drift_namespace(const drift_search *search, const kube_resource *resource, rego_value object);

/* Sets the policy's fields from how `stored` differs, by the resource's CRD. */
void drift_compare(drift_search *search, drift_policy *policy, const kube_resource *resource,
                   rego_value stored);

/* Settles a written policy by a dry run. `resource` is NULL if the cluster does not serve its kind. Returns
 * false if nothing would create that kind either. */
bool drift_try(drift_search *search, drift_policy *policy, const kube_resource *resource);

/* Adds the reasons why stored policies are not enforced. */
void drift_check_enforcement(drift_search *search);
#endif
