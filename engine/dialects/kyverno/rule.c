/* How a rule of a ClusterPolicy decides: match, exclude, context, preconditions, exceptions, and then its
 * check. */
#include "engine/dialects/kyverno/policy_private.h"

/* NULL, or why the form does not apply. */
static const char *find_miss(rule_evaluation *evaluation, const rule_form *form)
{
    const char *miss = filters_test(evaluation, &form->match, BLOCK_MATCH);
    return miss || filters_test(evaluation, &form->exclude, BLOCK_EXCLUDE) ? miss
                                                                           : "its exclude has this request";
}

static bool fits_override(const rule_evaluation *evaluation, const action_override *override)
{
    bool is_named = wildcards_include(&override->namespaces, built_in_namespace(evaluation));
    if (!override->namespace_labels.is_set || (is_named && !override->enforces))
        return is_named;
    return (is_named || !override->namespaces.count || !override->enforces) &&
           wild_selector_selects_namespace(evaluation, &override->namespace_labels);
}

static bool is_enforced(const rule_evaluation *evaluation, const rule_form *form)
{
    VECTOR_EACH(override, &form->overrides)
        if (fits_override(evaluation, override))
            return override->enforces;
    return form->enforces;
}

static rule_result run_form(rule_evaluation *evaluation, const rule_form *form, bool with_exceptions)
{
    evaluation->bindings = NULL;
    rule_result result = check_enter(evaluation, &form->check);
    if (result.kind != RESULT_PASS)
        return result;
    if (LIKELY(!with_exceptions))
        return check_run(evaluation, &form->check, &form->wording, NULL);
    exception_effect effect = exceptions_for_rule(evaluation, form->wording.name);
    bool is_by_control = form->check.kind == CHECK_POD_SECURITY;
    if (effect.keys && (effect.is_whole || !is_by_control))
        return exception_result(evaluation, &effect, is_by_control ? "exception " : "exceptions");
    result = check_run(evaluation, &form->check, &form->wording, &effect.exclusions);
    return is_by_control && result.kind == RESULT_SKIP ? exception_result(evaluation, &effect, "exceptions ")
                                                       : result;
}

/* Only the verdicts are compared, so a violator may get worse. */
static bool failed_before(rule_evaluation old, const rule_form *form, bool has_exceptions)
{
    old.facts.object = value_field(old.call->request, "oldObject");
    old.facts.operation = OPERATION_CREATE;
    old.facts.is_stranger = true;
    old.request = value_undefined();
    if (old.call->is_observed)
        evaluation_explain(&old, "allowExistingViolations tries the old object");
    return old.facts.object.kind == VALUE_OBJECT && !find_miss(&old, form) &&
           run_form(&old, form, has_exceptions && form->check.kind == CHECK_POD_SECURITY).kind == RESULT_FAIL;
}

static rego_value add_properties(rule_evaluation *evaluation, const rule_form *form, rego_value properties)
{
    for (size_t i = 0; i < value_count(form->properties->written); i++) {
        const value_template *item = &form->properties->items[i];
        jmespath_result filled = template_fill_message(evaluation, &item->text);
        properties = value_with(evaluation->arena, properties, value_key_at(form->properties->written, i),
                                filled.error ? item->written : filled.value);
    }
    return properties;
}

static rule_result judge(rule_evaluation *evaluation, const kyverno_code *code, const rule_form *form)
{
    const rule_body *body = code->body;
    rule_call *call = evaluation->call;
    if (UNLIKELY(body->conditions)) {
        cel_run run;
        rule_result met = {RESULT_ERROR, .message = "its matchConditions need the Namespace"};
        if (expressions_start(&run, body->conditions, call, built_in_cel_request(evaluation)))
            met = expressions_match(&run, body->conditions, call);
        met.kind = met.kind == RESULT_SKIP ? RESULT_NONE : met.kind;
        if (met.kind != RESULT_PASS)
            return met;
    }
    rule_result result = run_form(evaluation, form, code->exceptions.count > 0);
    if (UNLIKELY(result.kind == RESULT_FAIL) && form->allows_existing &&
        evaluation->facts.operation == OPERATION_UPDATE &&
        failed_before(*evaluation, form, code->exceptions.count > 0))
        result =
            (rule_result){RESULT_SKIP, "skipping the rule evaluation as pre-existing violations are allowed",
                          .why = "the old object failed it too, and allowExistingViolations lets that pass"};
    if (UNLIKELY(form->properties) && call->wants_remarks)
        result.properties = add_properties(evaluation, form, result.properties);
    return result;
}

static void evaluate(const void *rule_code, rule_call *call)
{
    const kyverno_code *code = rule_code;
    const rule_body *body = code->body;
    rule_evaluation evaluation = evaluation_start(call, body->kinds, call->rule->owner->kind->is_namespaced);
    result_tally tally = {0};
    if (evaluation.is_confined && !built_in_namespace(&evaluation).length) {
        rule_miss(call, "a Policy sees only what is in its namespace");
        return;
    }
    VECTOR_EACH(form, &body->forms) {
        const char *miss = find_miss(&evaluation, form);
        if (miss) {
            tally.why = tally.why && tally.why != filters_other_kind ? tally.why : miss;
            continue;
        }
        if (call->rule->stated_action == ACTION_DENY)
            rule_soften(call, is_enforced(&evaluation, form) ? 0 : body->mild_action);
        rule_result result = judge(&evaluation, code, form);
        tally_add(&tally, &evaluation, form->wording.name, result);
        if (body->stops_at_first && !result.why)
            break;
    }
    tally_finish(&tally, call);
}

static void decide(const void *code, rule_call *call)
{
    policy_decide(call, evaluate, code);
}

const rule_language kyverno_rule_language = {LANGUAGE_KYVERNO, decide, NULL};
