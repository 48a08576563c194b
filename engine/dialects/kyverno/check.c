/* Running a check, and Kyverno's words for what comes of it. */
#include "engine/dialects/kyverno/check_private.h"

typedef struct {
    rule_evaluation *evaluation;
    const rule_wording *wording;
    rego_value element; /* What patterns are tried on in place of the object; may be undefined. */
} check_place;

static rule_result run(check_place place, const rule_check *check);

static rule_result error_in(const rule_evaluation *evaluation, const char *step, const char *cause)
{
    return (rule_result){RESULT_ERROR, .message = arena_format(evaluation->arena, "%s: %s", step, cause)};
}

/* "validation rule 'NAME' passed.", with a capital for some kinds of check. */
static rule_result passed(check_place place, char initial, const char *part)
{
    if (LIKELY(!place.evaluation->is_wordy))
        return (rule_result){.kind = RESULT_PASS};
    return (rule_result){RESULT_PASS,
                         .message = arena_format(place.evaluation->arena, "%calidation rule '%.*s' %spassed.",
                                                 initial, TEXT_ARGUMENTS(place.wording->name), part)};
}

/* Conditions. */

static void append_message(rego_buffer *out, rule_evaluation *evaluation, const text_template *message,
                           rego_text otherwise)
{
    jmespath_result filled = template_fill_message(evaluation, message);
    rego_text text = filled.error ? otherwise : value_text(filled.value);
    if (text.length)
        buffer_format(out, "%s%.*s", out->length ? "; " : "", TEXT_ARGUMENTS(text));
}

static const char *with_messages(rego_buffer out, rule_evaluation *evaluation, const condition_result *result)
{
    VECTOR_EACH(message, &result->messages)
        append_message(&out, evaluation, *message, TEXT(""));
    return buffer_string(&out);
}

rule_result check_enter(rule_evaluation *evaluation, const rule_check *check)
{
    context_enter(evaluation, &check->context);
    if (LIKELY(!check->preconditions.has_any && !check->preconditions.all.count))
        return (rule_result){.kind = RESULT_PASS};
    condition_result met = conditions_test(evaluation, &check->preconditions);
    if (met.error)
        return error_in(evaluation, "failed to evaluate preconditions", met.error);
    if (met.holds)
        return (rule_result){.kind = RESULT_PASS};
    if (UNLIKELY(evaluation->call->is_observed))
        conditions_give_stop(evaluation, &met);
    rego_buffer text = {.arena = evaluation->arena};
    buffer_append_string(&text, "preconditions not met");
    return (rule_result){RESULT_SKIP, evaluation->is_wordy ? with_messages(text, evaluation, &met) : NULL,
                         .why = "its preconditions are not met"};
}

static rule_result run_deny(check_place place, const rule_check *check)
{
    rule_evaluation *evaluation = place.evaluation;
    condition_result denied = conditions_test(evaluation, &check->denied);
    if (denied.error)
        return error_in(evaluation, "failed to check deny conditions", denied.error);
    if (UNLIKELY(evaluation->call->is_observed) && !denied.holds)
        conditions_give_stop(evaluation, &denied);
    if (!denied.holds)
        return passed(place, 'v', "");
    rego_buffer text = {.arena = evaluation->arena};
    append_message(&text, evaluation, &place.wording->message, place.wording->written_message);
    const char *message = with_messages(text, evaluation, &denied);
    return (rule_result){RESULT_FAIL, .message = *message
                                                     ? message
                                                     : arena_format(evaluation->arena,
                                                                    "validation error: rule %.*s failed",
                                                                    TEXT_ARGUMENTS(place.wording->name))};
}

/* Patterns. */

/* `account` says which rule failed where, and `detail` why. */
static const char *word_mismatch(check_place place, const char *account, const char *detail)
{
    rego_arena *arena = place.evaluation->arena;
    jmespath_result filled = template_fill_message(place.evaluation, &place.wording->message);
    if (filled.error)
        return arena_format(arena,
                            "validation error: variables substitution error in rule %.*s execution error: %s",
                            TEXT_ARGUMENTS(place.wording->name), detail);
    rego_text message = value_text(filled.value);
    return arena_format(arena, "validation error: %.*s%s%s", TEXT_ARGUMENTS(message),
                        !place.wording->written_message.length ? ""
                        : text_ends_with(message, TEXT("."))   ? " "
                                                               : ". ",
                        account);
}

static rule_result skipped_by_anchor(const char *detail)
{
    return (rule_result){RESULT_SKIP, detail, .why = "an anchor in its pattern does not hold"};
}

static rule_result try_pattern(check_place place, filled_pattern pattern, rego_value value)
{
    pattern_result result = pattern_test(place.evaluation, pattern, value);
    if (LIKELY(result.outcome == PATTERN_HOLDS))
        return passed(place, 'v', "");
    if (result.outcome == PATTERN_SKIPS)
        return skipped_by_anchor(result.detail);
    bool has_failed = result.outcome == PATTERN_FAILS;
    const char *account = arena_format(
        place.evaluation->arena, "rule %.*s %s %s", TEXT_ARGUMENTS(place.wording->name),
        has_failed ? "failed at path" : "execution error:", has_failed ? result.path : result.detail);
    return (rule_result){has_failed ? RESULT_FAIL : RESULT_ERROR,
                         .message = word_mismatch(place, account, result.detail)};
}

static rule_result try_alternatives(check_place place, const filled_pattern *patterns, size_t count,
                                    rego_value value)
{
    rego_arena *arena = place.evaluation->arena;
    pattern_result *results = ARENA_ARRAY(arena, pattern_result, count);
    bool all_skip = true;
    for (size_t i = 0; i < count; i++) {
        results[i] = pattern_test(place.evaluation, patterns[i], value);
        if (results[i].outcome == PATTERN_HOLDS)
            return passed(place, 'v',
                          place.evaluation->is_wordy ? arena_format(arena, "anyPattern[%zu] ", i) : "");
        all_skip &= results[i].outcome == PATTERN_SKIPS;
    }
    if (all_skip && !place.evaluation->is_wordy)
        return skipped_by_anchor(NULL);
    rego_buffer account = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        bool has_path = results[i].outcome == PATTERN_FAILS;
        if (all_skip || results[i].outcome != PATTERN_SKIPS)
            buffer_format(&account, "%srule %.*s[%zu] %s %s", account.length ? " " : "",
                          TEXT_ARGUMENTS(place.wording->name), i,
                          has_path   ? "failed at path"
                          : all_skip ? "skipped:"
                                     : "failed:",
                          has_path ? results[i].path : results[i].detail);
    }
    const char *text = buffer_string(&account);
    return all_skip ? skipped_by_anchor(text)
                    : (rule_result){RESULT_FAIL, .message = word_mismatch(place, text, text)};
}

static rule_result not_for_deletion(void)
{
    return (rule_result){RESULT_NONE, .why = "it does not judge what is being deleted"};
}

static rule_result run_patterns(check_place place, const rule_check *check)
{
    rule_evaluation *evaluation = place.evaluation;
    bool has_element = value_count(place.element);
    if (!has_element && evaluation->facts.operation == OPERATION_DELETE)
        return not_for_deletion();
    filled_pattern *filled = ARENA_ARRAY(evaluation->arena, filled_pattern, check->patterns.count);
    for (size_t i = 0; i < check->patterns.count; i++) {
        const char *problem = pattern_fill(evaluation, &check->patterns.items[i], &filled[i]);
        if (problem)
            return error_in(evaluation, "variable substitution failed", problem);
    }
    rego_value value = has_element ? place.element : evaluation->facts.object;
    return check->kind == CHECK_PATTERN ? try_pattern(place, *filled, value)
                                        : try_alternatives(place, filled, check->patterns.count, value);
}

/* Loops. */

static rule_result run_element(check_place place, const check_loop *loop, rego_value element, size_t index)
{
    rule_evaluation *evaluation = place.evaluation;
    if (element.kind == VALUE_OBJECT && !value_is_false(loop->element_scope))
        place.element = element;
    else if (value_is_true(loop->element_scope))
        return error_in(evaluation, "failed to process foreach",
                        "cannot use elementScope=true foreach rules for elements that are not maps");
    if (UNLIKELY(evaluation->call->is_observed))
        evaluation_explain(evaluation, "element %zu of %.*s is %s", index,
                           TEXT_ARGUMENTS(loop->list->written), evaluation_show(evaluation, element));
    variable_binding *outer = evaluation->bindings;
    context_bind(evaluation, loop->index_name, value_integer((int64_t)index));
    context_bind(evaluation, TEXT("elementIndex"), value_integer((int64_t)index));
    context_bind(evaluation, loop->element_name, element);
    context_bind(evaluation, TEXT("element"), element);
    rule_result result = check_enter(evaluation, &loop->check);
    if (result.kind == RESULT_PASS) {
        result = run(place, &loop->check);
    } else if (result.kind == RESULT_ERROR) {
        rule_note_lapse(evaluation->call,
                        (rule_lapse){"a precondition in a foreach", "that element is passed over",
                                     evaluation->call->rule->owner->location});
        result.kind = RESULT_SKIP;
    }
    evaluation->bindings = outer;
    if (result.kind == RESULT_FAIL || result.kind == RESULT_ERROR)
        result.message = arena_format(evaluation->arena, "validation failure: %s", result.message);
    return result;
}

static rule_result run_loops(check_place place, const rule_check *check)
{
    rule_result outcome = {RESULT_NONE, .why = "its foreach has no element to check"};
    VECTOR_EACH(loop, &check->loops) {
        jmespath_result list = query_run(place.evaluation, loop->list, value_undefined());
        if (list.error && !text_contains(text_of(list.error), "Unknown key") && outcome.kind != RESULT_PASS)
            outcome = error_in(place.evaluation, "failed to evaluate list", list.error);
        bool is_list = list.value.kind == VALUE_ARRAY;
        if (UNLIKELY(place.evaluation->call->is_observed) &&
            (is_list ? !list.value.length : list.value.kind <= VALUE_NULL))
            rule_observe_stop(place.evaluation->call, (rego_span){0},
                              text_of(arena_format(place.evaluation->arena, "foreach %.*s, which is empty",
                                                   TEXT_ARGUMENTS(loop->list->written))),
                              TEXT(""));
        for (size_t i = 0; i < (is_list ? list.value.length : 1); i++) {
            budget_tick(16);
            rego_value element = is_list ? list.value.items[i] : list.value;
            rule_result result =
                element.kind > VALUE_NULL ? run_element(place, loop, element, i) : (rule_result){0};
            if (result.kind == RESULT_FAIL || result.kind == RESULT_ERROR)
                return result;
            if (result.kind == RESULT_PASS)
                outcome = (rule_result){RESULT_PASS, .message = "rule passed"};
        }
    }
    return outcome;
}

static rule_result run(check_place place, const rule_check *check)
{
    return (check->kind == CHECK_DENY      ? run_deny
            : check->kind == CHECK_FOREACH ? run_loops
                                           : run_patterns)(place, check);
}

/* The checks that no loop has. */

static rule_result run_pod_security(check_place place, const rule_check *check,
                                    const pod_security_exclusions *excepted)
{
    rule_evaluation *evaluation = place.evaluation;
    if (evaluation->facts.operation == OPERATION_DELETE)
        return not_for_deletion();
    pod_security_result result = pod_security_check(evaluation->arena, check->standard, place.wording->name,
                                                    evaluation->facts.object, excepted);
    if (result.error)
        return error_in(evaluation, "Error while getting new resource", result.error);
    if (result.is_allowed)
        return result.is_excepted ? (rule_result){.kind = RESULT_SKIP} : passed(place, 'V', "");
    return (rule_result){RESULT_FAIL, text_to_string(evaluation->arena, result.message),
                         .properties = result.properties};
}

/* As in a ValidatingAdmissionPolicy that fails closed, an error is a failure. */
static rule_result run_cel(check_place place, const cel_code *code)
{
    rule_call *call = place.evaluation->call;
    cel_run run;
    if (!expressions_start(&run, code, call, built_in_cel_request(place.evaluation)))
        return (rule_result){RESULT_ERROR, .message = "Error getting the resource's namespace"};
    rule_result result = expressions_match(&run, code, call);
    if (result.kind == RESULT_SKIP)
        result.message = "cel preconditions not met";
    else if (result.kind == RESULT_PASS)
        result = expressions_validate(&run, code, call);
    if (result.kind == RESULT_ERROR) {
        rule_blame_error(call);
        result.kind = RESULT_FAIL;
    }
    return result.kind == RESULT_PASS ? passed(place, 'V', "") : result;
}

rule_result check_run(rule_evaluation *evaluation, const rule_check *check, const rule_wording *wording,
                      const pod_security_exclusions *excepted)
{
    check_place place = {evaluation, wording, value_undefined()};
    if (check->kind == CHECK_POD_SECURITY)
        return run_pod_security(place, check, excepted);
    return check->kind == CHECK_CEL ? run_cel(place, check->expressions) : run(place, check);
}
