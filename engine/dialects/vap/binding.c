/* A ValidatingAdmissionPolicyBinding: from its spec to a rule, and how that rule decides. */
#include "engine/dialects/vap/vap_private.h"
#include "engine/review/call.h"

/* Deciding. */

static rego_value details_for(const binding_code *code, rule_call *call, rego_value params)
{
    rego_value details = value_with(call->arena, value_undefined(), VALUE_TEXT("policy"),
                                    value_string(text_of(code->policy->resource.name)));
    return value_with(call->arena, details, VALUE_TEXT("params"),
                      value_field(value_field(params, "metadata"), "name"));
}

static request_matcher matcher_of(const binding_code *code)
{
    return (request_matcher){&code->policy->kinds, &code->policy->match, &code->match};
}

static void evaluate(const void *rule_code, rule_call *call)
{
    const binding_code *code = rule_code;
    request_matcher matcher = matcher_of(code);
    rego_value request = match_request(&matcher, call);
    if (!value_is_defined(request) || (call->rule->reads.inventory && !rule_read_inventory(call)))
        return;
    value_vector all_params = {0};
    const char *problem = params_collect(code, call, request, &all_params);
    if (problem) {
        validations_misconfigured(&code->cel, call,
                                  arena_format(call->arena, "failed to configure binding: %s", problem));
        return;
    }
    const char *miss = "its paramRef finds no object, and parameterNotFoundAction is Allow";
    VECTOR_EACH(params, &all_params) {
        const named_expression *unmet = validations_decide(
            &code->cel, call, (validations_input){request, *params, details_for(code, call, *params)});
        miss = unmet && miss ? unmet->unmet : NULL;
    }
    if (miss)
        rule_miss(call, miss);
}

static void decide(const void *code, rule_call *call)
{
    validations_run(call, evaluate, code);
}

static const rule_language cel_language = {LANGUAGE_CEL, decide, validations_share};

/* Reading. */

static unsigned read_actions(policy_loader *loader, const policy_field *spec)
{
    const policy_field *list = field_required(loader, spec, "validationActions", VALUE_ARRAY);
    unsigned actions = 0;
    for (size_t i = 0; i < value_count(list->value); i++) {
        int index = field_choose(loader, field_at(loader, list, i), WORDS("Deny", "Audit", "Warn"));
        unsigned action = index < 0 ? 0 : 1U << index;
        if (actions & action)
            field_error(loader, field_at(loader, list, i), "is in the list already");
        actions |= action;
    }
    if ((actions & ACTION_DENY) && (actions & ACTION_WARN))
        field_error(loader, list, "must not contain both Deny and Warn");
    return actions;
}

static param_reference read_param_reference(policy_loader *loader, const policy_field *spec)
{
    const policy_field *field = field_typed(loader, spec, "paramRef", VALUE_OBJECT);
    if (!field_is_set(field))
        return (param_reference){0};
    field_refuse_unknown(loader, field, WORDS("name", "namespace", "selector", "parameterNotFoundAction"));
    param_reference reference = {.is_given = true};
    reference.name = value_text(field_typed(loader, field, "name", VALUE_STRING)->value);
    reference.namespace_name = value_text(field_typed(loader, field, "namespace", VALUE_STRING)->value);
    reference.selector = scope_read_selector(loader, field, "selector");
    if ((reference.name.length > 0) == field_is_set(field_member(loader, field, "selector")))
        field_error(loader, field, "must have exactly one of name and selector");
    const policy_field *action = field_member(loader, field, "parameterNotFoundAction");
    if (field_is_set(action) || !text_is(object_type(loader->root->value).version, "v1alpha1"))
        reference.may_be_absent = field_choose(loader, action, WORDS("Allow", "Deny")) == 0;
    return reference;
}

/* With an API server's defaults, so that what is written and what is stored compare as equal. */
static rego_value stored_spec(rego_arena *arena, const policy_resource *resource)
{
    return value_field(vap_as_stored(arena, resource->object), "spec");
}

static void make_rule(policy_loader *loader, vap_binding *binding, unsigned actions)
{
    const policy_resource *resource = &binding->resource;
    const vap_policy *policy = binding->code.policy;
    policy_rule *rule = &binding->rule;
    request_matcher matcher = matcher_of(&binding->code);
    *rule = (policy_rule){
        .owner = resource,
        .kind = resource->kind_name,
        .name = resource->name,
        .scope = match_to_scope(loader->arena, &matcher),
        .stated_action = action_gravest(actions),
        .actions = {[POINT_AUDIT] = actions,
                    [POINT_GATOR] = actions,
                    [POINT_VAP] = actions,
                    [POINT_ADMISSION] = actions},
        .on_failure = policy->cel.ignores_errors ? FAILURE_POLICY_IGNORE : FAILURE_POLICY_FAIL,
        .existing = EXISTING_DENIED,
        .language = &cel_language,
        .code = &binding->code,
        .definition = value_with(loader->arena, stored_spec(loader->arena, resource), VALUE_TEXT("policy"),
                                 stored_spec(loader->arena, &policy->resource)),
        .description = resource_description(resource),
    };
    binding->code.cel = validations_prepare(loader, &policy->cel, value_undefined(), &rule->reads);
    params_add_reads(loader->arena, &binding->code, &rule->reads);
}

static void read_binding(policy_loader *loader)
{
    vap_binding *binding = (vap_binding *)loader->resource;
    loader_check_long_name(loader);
    const policy_field *spec = field_required(loader, loader->root, "spec", VALUE_OBJECT);
    if (!field_is_set(spec))
        return;
    field_refuse_unknown(loader, spec,
                         WORDS("policyName", "validationActions", "matchResources", "paramRef"));
    const policy_field *name = field_required(loader, spec, "policyName", VALUE_STRING);
    unsigned actions = read_actions(loader, spec);
    const vap_policy *policy = binding->code.policy = (const vap_policy *)binding->resource.parent;
    binding->code.match = match_read(loader, field_typed(loader, spec, "matchResources", VALUE_OBJECT));
    binding->code.params = read_param_reference(loader, spec);
    if (loader->is_outline || loader->error_count)
        return;
    if (policy && value_is_text(name->value, policy->resource.name))
        make_rule(loader, binding, actions);
    else
        field_error(loader, name, "must be \"%s\", the name of its policy",
                    policy ? policy->resource.name : "");
}

static rego_text policy_name_of(rego_value object)
{
    return value_text_at(object, "spec.policyName");
}

static void contribute_rule(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    if (!vap_is_internal(resource->object))
        VECTOR_PUSH(arena, &parts->rules, &((const vap_binding *)resource)->rule);
}

const resource_kind binding_kind = {
    .group = VAP_GROUP,
    .name = "ValidatingAdmissionPolicyBinding",
    .noun = "binding",
    .versions = {"v1", "v1beta1", "v1alpha1"},
    .plural = "validatingadmissionpolicybindings",
    .watched_version = "v1",
    .parent = &vap_kind,
    .parent_key = policy_name_of,
    .size = sizeof(vap_binding),
    .read = read_binding,
    .contribute = contribute_rule,
    .gives_verdicts = true,
    .is_native = true,
};
