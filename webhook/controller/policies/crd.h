/* webhook/controller/policies/crd.h: the CustomResourceDefinition that a template's constraints are stored
 * under. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_CRD_H
#define WEBHOOK_CONTROLLER_POLICIES_CRD_H
#include "webhook/controller/replica/view.h"

rego_text crd_name(rego_arena *arena, rego_text template_name);

/* Creates the template's CRD, or with `may_change`, brings one that exists up to date. It reads first, and
 * writes only if something differs. A template that has never loaded gets a CRD that keeps any parameters,
 * and changes none that exists. Returns the response of the last call, or a zeroed one if none was needed;
 * names that conflict are an error too. */
kube_response crd_write(kube_client *client, rego_arena *arena, const policy_record *template,
                        bool may_change);
#endif
