/* A ValidatingAdmissionPolicy. */
#include "engine/dialects/vap/vap_private.h"

enum { COST_BUDGET = 10000000 };

static void read_param_kind(policy_loader *loader, vap_policy *policy, const policy_field *spec)
{
    const policy_field *kind = field_typed(loader, spec, "paramKind", VALUE_OBJECT);
    if (!field_is_set(kind))
        return;
    field_refuse_unknown(loader, kind, WORDS("apiVersion", "kind"));
    policy->param_api_version = value_text(field_required(loader, kind, "apiVersion", VALUE_STRING)->value);
    policy->param_kind = value_text(field_required(loader, kind, "kind", VALUE_STRING)->value);
}

static void read_policy(policy_loader *loader)
{
    vap_policy *policy = (vap_policy *)loader->resource;
    loader_check_long_name(loader);
    const policy_field *spec = field_required(loader, loader->root, "spec", VALUE_OBJECT);
    if (!field_is_set(spec))
        return;
    field_refuse_unknown(loader, spec,
                         WORDS("matchConstraints", "matchConditions", "paramKind", "variables", "validations",
                               "auditAnnotations", "failurePolicy"));
    const policy_field *match = field_required(loader, spec, "matchConstraints", VALUE_OBJECT);
    if (field_is_set(match) && !value_count(value_field(match->value, "resourceRules")))
        (void)field_required(loader, match, "resourceRules", VALUE_ARRAY);
    policy->match = match_read(loader, match);
    policy->kinds = known_kinds_built_in(loader->arena);
    read_param_kind(loader, policy, spec);
    if (loader->is_outline)
        return;

    unsigned inputs = CEL_INPUT_BIT(CEL_OBJECT) | CEL_INPUT_BIT(CEL_OLD_OBJECT) | CEL_INPUT_BIT(CEL_REQUEST) |
                      CEL_INPUT_BIT(CEL_NAMESPACE_OBJECT) | CEL_INPUT_BIT(CEL_AUTHORIZER) |
                      (policy->param_kind.length ? CEL_INPUT_BIT(CEL_PARAMS) : 0);
    unsigned with_variables = inputs | CEL_INPUT_BIT(CEL_VARIABLES);
    policy->cel = (cel_policy){.program.arena = loader->arena, .cost_budget = COST_BUDGET};
    validations_read(
        loader, spec,
        &(validations_dialect){"matchConditions", inputs, with_variables, with_variables, .is_native = true},
        &policy->cel);
}

const resource_kind vap_kind = {
    .group = VAP_GROUP,
    .name = "ValidatingAdmissionPolicy",
    .noun = "policy",
    .versions = {"v1", "v1beta1", "v1alpha1"},
    .plural = "validatingadmissionpolicies",
    .watched_version = "v1",
    .size = sizeof(vap_policy),
    .read = read_policy,
    .gives_verdicts = true,
    .is_native = true,
};
