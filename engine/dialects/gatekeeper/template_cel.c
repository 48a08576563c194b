/* A template's K8sNativeValidation, and a constraint's rule in it. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/review/call.h"

enum { COST_BUDGET = 1000000 };

#define INPUTS                                                                                \
    (CEL_INPUT_BIT(CEL_OBJECT) | CEL_INPUT_BIT(CEL_OLD_OBJECT) | CEL_INPUT_BIT(CEL_REQUEST) | \
     CEL_INPUT_BIT(CEL_NAMESPACE_OBJECT) | CEL_INPUT_BIT(CEL_VARIABLES))

static const validations_dialect dialect = {.conditions_field = "matchCondition",
                                            .condition_inputs = INPUTS,
                                            .variable_inputs = INPUTS | CEL_INPUT_BIT(CEL_PARAMS),
                                            .validation_inputs = INPUTS};

static void define(cel_program *program, const char *name, const char *text)
{
    cel_problem problem = cel_compile(program, (cel_source){text_of(text), text_of(name), .inputs = ~0U});
    assert(!problem.message);
    (void)problem;
}

static void refuse_internal_names(policy_loader *loader, const policy_field *source, const char *list_name)
{
    const policy_field *list = field_member(loader, source, list_name);
    for (size_t i = 0; list->value.kind == VALUE_ARRAY && i < list->value.length; i++) {
        const policy_field *name = field_member(loader, field_at(loader, list, i), "name");
        if (text_starts_with(value_text(name->value), TEXT(INTERNAL_NAME_PREFIX)))
            field_error(loader, name, "must not start with " INTERNAL_NAME_PREFIX);
    }
}

void template_compile_cel(policy_loader *loader, policy_template *template, const policy_field *source)
{
    field_refuse_unknown(loader, source,
                         WORDS("validations", "variables", "matchCondition", "failurePolicy", "generateVAP"));
    (void)field_typed(loader, source, "generateVAP", VALUE_BOOLEAN);
    refuse_internal_names(loader, source, "variables");
    refuse_internal_names(loader, source, "matchCondition");
    cel_policy *policy = ARENA_NEW(loader->arena, cel_policy);
    *policy = (cel_policy){.program.arena = loader->arena,
                           .ignores_errors = template->resource.compile.cel_ignores_errors,
                           .cost_budget = COST_BUDGET};
    define(&policy->program, "anyObject", "anyObject");
    define(&policy->program, "params",
           "has(params.spec) && has(params.spec.parameters) ? params.spec.parameters : null");
    validations_read(loader, source, &dialect, policy);
    template->cel = policy;
}

static void evaluate(const void *rule_code, rule_call *call)
{
    const constraint_cel *code = rule_code;
    const named_expression *unmet = validations_decide(
        &code->cel, call, (validations_input){.request = call->request, .params = code->constraint});
    if (unmet)
        rule_miss(call, unmet->unmet);
}

static void decide(const void *code, rule_call *call)
{
    validations_run(call, evaluate, code);
}

static const rule_language cel_language = {LANGUAGE_CEL, decide, validations_share};

void cel_code_attach(policy_loader *loader, policy_constraint *constraint)
{
    rego_value object = constraint->resource.object, parameters = constraint->code.parameters;
    if (value_count(parameters))
        object = object_with(loader->arena, object, "spec.parameters", parameters);
    policy_rule *rule = &constraint->rule;
    constraint->cel = (constraint_cel){
        validations_prepare(loader, constraint->code.template->cel, object, &rule->reads), object};
    rule->language = &cel_language;
    rule->code = &constraint->cel;
}
