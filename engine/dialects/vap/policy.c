/* A ValidatingAdmissionPolicy. */
#include "engine/dialects/vap/vap_private.h"
#include "engine/object/server_fields.h"

enum { COST_BUDGET = 10000000 };

#define GUARD_FINALIZER "portcullis.internal/keep" /* See webhook/deploy/guards.yaml. */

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
    validations_read(loader, spec, &(validations_dialect){"matchConditions", inputs, with_variables, with_variables, true},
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

rego_value vap_as_stored(rego_arena *arena, rego_value object)
{
    object = value_with(arena, object, VALUE_TEXT("apiVersion"), VALUE_TEXT(VAP_GROUP "/v1"));
    const server_record *record = server_record_of(object);
    return record ? server_decode(arena, record, object) : object;
}

bool vap_is_internal(rego_value object)
{
    if (!text_is(object_type(object).group, VAP_GROUP))
        return false;
    rego_value finalizers = value_at(object, "metadata.finalizers");
    if (value_count(finalizers) && value_is_text(value_item_at(finalizers, 0), GUARD_FINALIZER))
        return true;
    rego_value owners = value_at(object, "metadata.ownerReferences");
    for (size_t i = 0; i < value_count(owners); i++)
        if (text_ends_with(object_type(value_item_at(owners, i)).group, TEXT(".gatekeeper.sh")))
            return true;
    return false;
}
