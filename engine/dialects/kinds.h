/* engine/dialects/kinds.h: the one table of the kinds of policy resource. Files, the controller, audit, drift
 * and lint all read it. */
#ifndef ENGINE_DIALECTS_KINDS_H
#define ENGINE_DIALECTS_KINDS_H
#include "engine/dialects/validations/validations.h"
#include "engine/kube/resource.h"
#include "engine/policy/set.h"

/* Ends in NULL. A kind's parent comes before it. */
extern const resource_kind *const resource_kinds[];

/* By apiVersion and kind alone. NULL for an ordinary object. */
const resource_kind *kinds_find(rego_value object);

static inline bool kinds_has_standing(rego_value object, kind_standing standing)
{
    const resource_kind *kind = kinds_find(object);
    return kind && kind->standing == standing;
}

/* The kind that a misspelt object was meant to be, and that kind's usual apiVersion. */
const resource_kind *kinds_find_intended(rego_value object);
const char *kind_api_version(rego_arena *arena, const resource_kind *kind);

/* The CEL that a template or a ValidatingAdmissionPolicy runs. NULL for Rego, and for any other resource. */
const cel_policy *validations_of(const policy_resource *resource);

/* Whose kind it is, for messages. */
static inline const char *kind_maker(const resource_kind *kind)
{
    if (kind->is_exemption)
        return "Portcullis";
    return kind->is_native ? "Kubernetes" : kind->is_kyvernos ? "Kyverno" : "Gatekeeper";
}

/* The kind of a cluster's policies that is to be listed from this resource, or NULL. */
const resource_kind *kinds_of_resource(const kube_resource *resource);

/* Whether a run goes on, with a warning, for a user who may not list this kind. No constraint is missed for
 * want of it, and roles that were written for constraints leave it out. */
bool kind_may_be_withheld(const resource_kind *kind);

/* Whether the group has a kind that is loaded. */
bool kinds_are_loaded_from(rego_text group, bool with_kyverno);

/* Names an object that is inert, refused or misspelt, with the severity that is due. */
void kinds_report_no_effect(const rego_document *document, rego_diagnostics *diagnostics);
#endif
