/* From Kyverno's results to a review's violations, errors and remarks. */
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/dialects/kyverno/kyverno.h"

static const char *name_result(const kyverno_policy *policy, result_kind kind)
{
    static const char *const names[] = {"no result", "pass", "fail", "skip", "error"};
    return kind == RESULT_FAIL && !policy->is_scored ? "warn" : names[kind];
}

static rego_value with_text(rego_arena *arena, rego_value object, const char *name, rego_text text)
{
    return value_with(arena, object, value_string(text_of(name)), value_string(text));
}

static void violate(const rule_evaluation *evaluation, rego_text rule_name, rule_result result)
{
    rego_arena *arena = evaluation->arena;
    rule_call *call = evaluation->call;
    rego_value details = with_text(arena, value_undefined(), "policy", text_of(call->rule->owner->name));
    if (rule_name.length)
        details = with_text(arena, details, "rule", rule_name);
    if (result.kind == RESULT_ERROR) {
        details = value_with(arena, details, VALUE_TEXT("error"), value_boolean(true));
        rule_blame_error(call);
    }
    rule_violate(call, value_string(text_of(result.message)), details);
}

void tally_add(result_tally *tally, const rule_evaluation *evaluation, rego_text rule_name,
               rule_result result)
{
    rego_arena *arena = evaluation->arena;
    rule_call *call = evaluation->call;
    if (result.kind == RESULT_FAIL || (result.kind == RESULT_ERROR && !rule_name.length))
        violate(evaluation, rule_name, result);
    else if (result.kind == RESULT_ERROR)
        rule_fail(call, (rule_error){.cause = result.message});
    tally->applies |= !result.why;
    tally->why = result.why;
    if (LIKELY(!evaluation->is_wordy))
        return;
    const char *name = name_result(kyverno_policy_of(call->rule->owner), result.kind);
    const char *message = result.message ? result.message : result.why ? result.why : "";
    if (call->is_observed)
        evaluation_explain(evaluation, "%.*s%s%s: %s", TEXT_ARGUMENTS(rule_name),
                           rule_name.length ? " gives " : "", name, message);
    if (!call->wants_remarks || result.kind == RESULT_NONE)
        return;
    rego_value remark = value_with(arena, value_undefined(), VALUE_TEXT("properties"), result.properties);
    remark = with_text(arena, remark, REMARK_RULE, rule_name);
    remark = with_text(arena, remark, REMARK_RESULT, text_of(name));
    VECTOR_PUSH(arena, &tally->remarks, with_text(arena, remark, REMARK_MESSAGE, text_of(message)));
}

void tally_finish(const result_tally *tally, rule_call *call)
{
    if (tally->remarks.count)
        rule_remark(call, value_array(tally->remarks.items, tally->remarks.count));
    if (!tally->applies && tally->why)
        rule_miss(call, tally->why);
}
