/* webhook/controller/policies/shipped_crds.h: the CRDs of webhook/deploy, which are built into the program.
 *
 * Helm never upgrades a chart's crds/, and a CRD among its templates would be uninstalled with every policy
 * of its kind. So the leader keeps them up to date. Each has a revision, in an annotation, so that an older
 * replica never undoes a newer one's work. No change takes away a version or a field. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_SHIPPED_CRDS_H
#define WEBHOOK_CONTROLLER_POLICIES_SHIPPED_CRDS_H
#include "webhook/controller/replica/view.h"

typedef enum {
    SHIPPED_CHART,   /* Any that exists is upgraded, unless a Gatekeeper may be using it. */
    SHIPPED_KYVERNO, /* For its policies, exceptions and reports. Only those that we made are upgraded. */
} shipped_crds;

/* Creates those that the cluster lacks, and upgrades those that are behind. Returns the response of a call
 * that failed, or else a zeroed one. */
kube_response shipped_crds_write(kube_client *client, rego_arena *arena, const cluster_view *view,
                                 shipped_crds family);

/* A hash of all in the view that calls for another shipped_crds_write(). It is never 0. */
uint64_t shipped_crds_inputs(const cluster_view *view, shipped_crds family);
#endif
