/* webhook/controller/policies/kyverno_crds.h: the CRDs for Kyverno's policies, exceptions and reports. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_KYVERNO_CRDS_H
#define WEBHOOK_CONTROLLER_POLICIES_KYVERNO_CRDS_H
#include "engine/kube/kube.h"

/* Creates those that the cluster lacks, and never changes one that it has. Returns the response of a call
 * that failed, or else a zeroed one. */
kube_response kyverno_crds_create(kube_client *client, rego_arena *arena, const kube_discovery *discovery);
#endif
