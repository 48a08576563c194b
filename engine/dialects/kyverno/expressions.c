#include "engine/cel/secrets.h"
#include "engine/dialects/kyverno/expressions_private.h"
#include "rego/library/unicode.h"

enum { RULE_COST_BUDGET = 10000000 };

static bool has_items(const policy_field *list)
{
    return list && value_count(list->value);
}

static void choose_messages(policy_loader *loader, cel_policy *policy, const policy_field *list,
                            rego_text message)
{
    for (size_t i = 0; i < policy->validations.count; i++) {
        rego_text *fallback = &policy->validations.items[i].fallback;
        if (value_text_at(value_item_at(list->value, i), "message").length)
            continue;
        if (policy->program.environment == CEL_OF_KYVERNO_POLICY)
            *fallback =
                text_of(arena_format(loader->arena, "CEL expression validation failed at index %zu", i));
        else if (message.length)
            *fallback = unicode_trim(message);
    }
}

const cel_code *expressions_read(rule_reader *reader, validations_lists lists, expression_use use,
                                 rego_text message)
{
    policy_loader *loader = reader->loader;
    if (!has_items(lists.conditions) && !has_items(lists.validations) && !has_items(lists.annotations))
        return NULL;
    unsigned inputs = CEL_INPUT_BIT(CEL_OBJECT) | CEL_INPUT_BIT(CEL_OLD_OBJECT) | CEL_INPUT_BIT(CEL_REQUEST) |
                      CEL_INPUT_BIT(CEL_NAMESPACE_OBJECT) |
                      (use == USE_IN_POLICY ? CEL_INPUT_BIT(CEL_EXCEPTIONS) : 0);
    unsigned with_variables = inputs | CEL_INPUT_BIT(CEL_VARIABLES);
    /* Kyverno stores a rule whose CEL does not compile, and fails whatever it matches. */
    validations_dialect dialect = {
        NULL, use == USE_IN_RULE ? with_variables : inputs, with_variables, with_variables,
        .tolerates_invalid = use == USE_IN_RULE && (loader->is_stored || loader->muted)};
    cel_policy *policy = ARENA_NEW(loader->arena, cel_policy);
    *policy =
        (cel_policy){.program = {loader->arena, .environment = use == USE_IN_RULE ? CEL_OF_KYVERNO_RULE
                                                                                  : CEL_OF_KYVERNO_POLICY},
                     .cost_budget = use == USE_IN_RULE ? RULE_COST_BUDGET : UINT64_MAX};
    size_t errors_before = loader->error_count;
    validations_read_lists(loader, lists, &dialect, policy);
    choose_messages(loader, policy, lists.validations, message);
    cel_code code = {.policy = policy};
    if (loader->error_count > errors_before && !policy->invalid)
        policy->invalid = "an expression is not valid";
    if (!policy->invalid) {
        rule_reads reads;
        code = validations_prepare(loader, policy, value_undefined(), &reads);
        reader_add_request_paths(reader, reads.request);
        reader->reads.namespace_object |= reads.namespace_object;
    }
    return arena_copy(loader->arena, &code, 1, sizeof code);
}

bool expressions_start(cel_run *run, const cel_code *code, rule_call *call, rego_value request)
{
    cel_start(run, &code->program, call->arena);
    cel_set_request(run, request);
    run->secrets = call->secrets;
    rego_value found = value_undefined();
    if (code->reads_namespace && !rule_namespace(call, &found))
        return false;
    run->inputs[CEL_NAMESPACE_OBJECT] = value_is_defined(found) ? found : value_null();
    return true;
}

static rego_value evaluate(cel_run *run, placed_expression placed)
{
    return cel_evaluate(run, run->program->expressions.items[placed.index].operations);
}

/* A rule has Kubernetes' words for it. */
static rule_result describe_error(const cel_run *run, placed_expression placed, rego_value error)
{
    if (run->program->environment == CEL_OF_KYVERNO_POLICY)
        return (rule_result){RESULT_ERROR, .message = text_to_string(run->arena, cel_text(error))};
    return (rule_result){RESULT_ERROR,
                         .message = arena_format(run->arena, "expression '%.*s' resulted in error: %.*s",
                                                 TEXT_ARGUMENTS(placed.source->text),
                                                 TEXT_ARGUMENTS(cel_text(error)))};
}

static rule_result describe_invalid(const cel_code *code, rule_call *call)
{
    return (rule_result){RESULT_ERROR,
                         .message = arena_format(call->arena, "compilation error: compilation failed: %s",
                                                 code->policy->invalid)};
}

rule_result expressions_match(cel_run *run, const cel_code *code, rule_call *call)
{
    if (code->policy->invalid)
        return describe_invalid(code, call);
    rule_result result = {RESULT_PASS, .message = NULL};
    VECTOR_EACH(condition, &code->policy->conditions) {
        rego_value value = evaluate(run, condition->expression);
        if (UNLIKELY(call->is_observed) && code->is_explained && !value_is_true(value))
            validations_give_reason(
                call, *run,
                arena_format(run->arena, "the match condition %.*s", TEXT_ARGUMENTS(condition->name)),
                condition->expression, value);
        if (UNLIKELY(call->is_observed) && code->is_explained && value_is_false(value))
            validations_give_stop(call, *run, code->policy, condition->expression);
        if (value_is_false(value))
            return (rule_result){RESULT_SKIP, .why = condition->unmet};
        if (!value_is_true(value) && result.kind == RESULT_PASS)
            result = describe_error(run, condition->expression, value);
    }
    return result;
}

static const char *word_message(cel_run *run, const cel_validation *validation)
{
    rego_value value = validation->message.source ? evaluate(run, validation->message) : value_null();
    rego_text text = value.kind == CEL_STRING ? value_text(cel_mask(run->secrets, value)) : TEXT("");
    if (run->program->environment == CEL_OF_KYVERNO_RULE)
        text = text_contains(text = unicode_trim(text), "\n") ? TEXT("") : text;
    else if (cel_is_error(value))
        return arena_format(run->arena, "failed to evaluate message expression: %.*s",
                            TEXT_ARGUMENTS(cel_text(value)));
    return text_to_string(run->arena, text.length ? text : validation->fallback);
}

static rule_result annotate(cel_run *run, const cel_policy *policy, rule_result result)
{
    VECTOR_EACH(annotation, &policy->annotations) {
        rego_value value = evaluate(run, annotation->expression);
        if (cel_is_error(value))
            return (rule_result){
                RESULT_ERROR,
                .message = arena_format(run->arena, "failed to evaluate auditAnnotation '%.*s': %.*s",
                                        TEXT_ARGUMENTS(annotation->name), TEXT_ARGUMENTS(cel_text(value)))};
        if (value.kind == CEL_STRING && value.length)
            result.properties = value_with(run->arena, result.properties, value_string(annotation->name),
                                           cel_mask(run->secrets, value));
    }
    return result;
}

rule_result expressions_validate(cel_run *run, const cel_code *code, rule_call *call)
{
    rule_result result = {RESULT_PASS, .message = NULL};
    for (size_t i = 0; i < code->tests.count && result.kind == RESULT_PASS; i++) {
        const cel_validation *validation = &code->policy->validations.items[i];
        rego_value value = cel_evaluate(run, code->tests.items[i]);
        if (UNLIKELY(call->is_observed) && code->is_explained)
            validations_give_reason(call, *run, arena_format(run->arena, "validation %zu", i + 1),
                                    validation->test, value);
        if (UNLIKELY(call->is_observed) && code->is_explained && value_is_true(value))
            validations_give_stop(call, *run, code->policy, validation->test);
        if (cel_has_spent_over(run, code->cost_budget))
            return (rule_result){RESULT_ERROR, .message = VALIDATIONS_OVER_BUDGET};
        if (cel_is_error(value))
            return describe_error(run, validation->test, value);
        if (!value_is_true(value))
            result = (rule_result){RESULT_FAIL, .message = word_message(run, validation)};
    }
    return code->has_annotations ? annotate(run, code->policy, result) : result;
}
