#include "engine/dialects/kyverno/conditions_private.h"

/* Reading. */

static value_template read_operand(rule_reader *reader, const policy_field *item, const char *name)
{
    const policy_field *field = field_member(reader->loader, item, name);
    if (!field_is_set(field))
        field_error(reader->loader, field, "is required");
    return template_read(reader, field, NULL);
}

/* A misspelt operation would make the condition the same for every request. */
static void check_operations(policy_loader *loader, const rule_condition *condition,
                             const policy_field *field)
{
    const text_template *key = &condition->key.text;
    if (key->variables.count != 1 || !text_is(key->variables.items[0].query->written, "request.operation") ||
        !condition->value.is_constant)
        return;
    bool is_list = field->value.kind == VALUE_ARRAY;
    for (size_t i = 0; i < (is_list ? field->value.length : 1); i++) {
        const policy_field *item = is_list ? field_at(loader, field, i) : field;
        if (!value_is_text(item->value, "") && !value_is_text(item->value, "BACKGROUND"))
            (void)field_choose(loader, item, operation_names);
    }
}

static condition_vector read_list(rule_reader *reader, const policy_field *list)
{
    policy_loader *loader = reader->loader;
    condition_vector conditions = {0};
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        if (!field_expect(loader, item, VALUE_OBJECT))
            continue;
        field_warn_of_unknown(loader, item, WORDS("key", "operator", "value", "message"));
        rule_condition condition = {.key = read_operand(reader, item, "key")};
        condition.value = read_operand(reader, item, "value");
        const policy_field *field = field_required(loader, item, "operator", VALUE_STRING);
        text_suggestion near = {.wanted = condition.test_name = value_text(field->value)};
        if (!(condition.test = operator_find(condition.test_name, &near)) && condition.test_name.length)
            field_error(loader, field, "there is no operator %s%s", loader_show(loader, field->value),
                        loader_hint(loader, &near));
        field = field_typed(loader, item, "message", VALUE_STRING);
        condition.message = template_read_text(reader, field, value_text(field->value), NULL);
        check_operations(loader, &condition, field_member(loader, item, "value"));
        VECTOR_PUSH(loader->arena, &conditions, condition);
    }
    return conditions;
}

condition_block conditions_read(rule_reader *reader, const policy_field *field)
{
    policy_loader *loader = reader->loader;
    if (field->value.kind == VALUE_ARRAY)
        return (condition_block){.all = read_list(reader, field)};
    if (!field_is_set(field) || !field_expect(loader, field, VALUE_OBJECT))
        return (condition_block){0};
    field_refuse_unknown(loader, field, WORDS("any", "all"));
    const policy_field *any = field_typed(loader, field, "any", VALUE_ARRAY);
    condition_block block = {field_is_set(any), read_list(reader, any), {0}};
    block.all = read_list(reader, field_typed(loader, field, "all", VALUE_ARRAY));
    return block;
}

/* Testing. */

/* False too after an error, which goes to the result. */
static bool test_one(rule_evaluation *evaluation, const rule_condition *condition, condition_result *result)
{
    jmespath_result key = template_fill(evaluation, &condition->key);
    jmespath_result value = key.error ? key : template_fill(evaluation, &condition->value);
    if (value.error) {
        result->error = arena_format(evaluation->arena, "failed to substitute variables in condition %s: %s",
                                     key.error ? "key" : "value", value.error);
        return false;
    }
    bool holds = operator_holds(evaluation->arena, condition->test, key.value, value.value);
    if (UNLIKELY(evaluation->call->is_observed))
        evaluation_explain(evaluation, "%s %.*s %s %s", evaluation_show(evaluation, key.value),
                           TEXT_ARGUMENTS(condition->test_name), evaluation_show(evaluation, value.value),
                           holds                          ? "holds"
                           : key.value.kind == VALUE_NULL ? "is false, as any test of null is"
                                                          : "is false");
    return holds;
}

/* Tests each until one gives `decisive`, and returns whether one did. `by_truth` gets their messages. */
static bool test_until(rule_evaluation *evaluation, const condition_vector *conditions, bool decisive,
                       condition_result by_truth[2])
{
    for (size_t i = 0; i < conditions->count && !by_truth[false].error; i++) {
        const rule_condition *condition = &conditions->items[i];
        bool holds = test_one(evaluation, condition, &by_truth[false]);
        if (condition->message.rest.length || condition->message.variables.count)
            VECTOR_PUSH(evaluation->arena, &by_truth[holds].messages, &condition->message);
        if (!holds)
            by_truth[false].unmet = condition;
        if (holds == decisive)
            return true;
    }
    return false;
}

condition_result conditions_test(rule_evaluation *evaluation, const condition_block *block)
{
    condition_result by_truth[2] = {{.holds = false}, {.holds = true}};
    bool has_one = !block->has_any || test_until(evaluation, &block->any, true, by_truth);
    bool lacks_one = test_until(evaluation, &block->all, false, by_truth);
    return by_truth[has_one && !lacks_one && !by_truth[false].error];
}

void conditions_give_stop(const rule_evaluation *evaluation, const condition_result *result)
{
    const rule_condition *unmet = result->unmet;
    if (!unmet)
        return;
    const char *words =
        arena_format(evaluation->arena, "%s %.*s %s", evaluation_show(evaluation, unmet->key.written),
                     TEXT_ARGUMENTS(unmet->test_name), evaluation_show(evaluation, unmet->value.written));
    rule_observe_stop(evaluation->call, (rego_span){0}, text_of(words), TEXT(""));
}
