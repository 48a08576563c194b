/* A rule's context entries, which load when they are first named. */
#include "engine/dialects/kyverno/variables_private.h"

/* Loading one entry may load the one before it, and so on. */
enum { ENTRY_LIMIT = 1000 };

void context_declare(rule_reader *reader, rego_text name)
{
    declared_name declared = {reader->names, name};
    reader->names = arena_copy(&reader->loader->scratch, &declared, 1, sizeof declared);
}

static const value_template *read_value(rule_reader *reader, const policy_field *owner, const char *name)
{
    const policy_field *field = field_member(reader->loader, owner, name);
    if (!field_is_set(field))
        return NULL;
    value_template template = template_read(reader, field, NULL);
    return arena_copy(reader->loader->arena, &template, 1, sizeof template);
}

static void read_source(rule_reader *reader, const policy_field *field, context_entry *entry)
{
    policy_loader *loader = reader->loader;
    if (entry->kind == ENTRY_CONFIG_MAP) {
        lookup_read_config_map(reader, field, entry);
        return;
    }
    if (entry->kind == ENTRY_API_CALL) {
        lookup_read_api_call(reader, field, entry);
    } else {
        field_refuse_unknown(loader, field, WORDS("value", "jmesPath", "default"));
        entry->value = read_value(reader, field, "value");
    }
    entry->fallback = read_value(reader, field, "default");
    entry->query =
        query_read(reader, field_typed(loader, field, "jmesPath", VALUE_STRING),
                   entry->kind == ENTRY_VARIABLE && !entry->value ? QUERY_ON_VARIABLES : QUERY_ON_VALUE);
    if (entry->kind == ENTRY_VARIABLE && !entry->value && !entry->query)
        field_error(loader, field, "needs a `value` or a `jmesPath`");
}

static context_entry read_entry(rule_reader *reader, const policy_field *item)
{
    static const char *const sources[] = {"variable", "configMap", "apiCall"};
    policy_loader *loader = reader->loader;
    context_entry entry = {0};
    if (!field_expect(loader, item, VALUE_OBJECT))
        return entry;
    field_refuse_unknown(
        loader, item, WORDS("name", "variable", "configMap", "apiCall", "imageRegistry", "globalReference"));
    size_t count = refuse_unsupported(loader, item, WORDS("imageRegistry", "globalReference"));
    const policy_field *name = field_required(loader, item, "name", VALUE_STRING);
    entry.name = value_text(name->value);
    if (built_in_is_named(entry.name))
        field_error(loader, name, "is the name of a built-in variable");
    for (size_t kind = 0; kind < COUNT_OF(sources); kind++) {
        const policy_field *field = field_typed(loader, item, sources[kind], VALUE_OBJECT);
        if (field_is_set(field) && !count++) {
            entry.kind = (entry_kind)kind;
            read_source(reader, field, &entry);
        }
    }
    if (count != 1)
        field_error(loader, item, "needs exactly one of `variable`, `configMap` and `apiCall`");
    return entry;
}

context_entries context_read(rule_reader *reader, const policy_field *owner)
{
    policy_loader *loader = reader->loader;
    const policy_field *list = field_typed(loader, owner, "context", VALUE_ARRAY);
    context_entries entries = {0};
    if (value_count(list->value) > ENTRY_LIMIT)
        field_error(loader, list, "has more than %d entries", ENTRY_LIMIT);
    for (size_t i = 0; i < size_min(value_count(list->value), ENTRY_LIMIT); i++) {
        VECTOR_PUSH(loader->arena, &entries, read_entry(reader, field_at(loader, list, i)));
        context_declare(reader, entries.items[i].name);
    }
    return entries;
}

/* Evaluating. */

void context_bind(rule_evaluation *evaluation, rego_text name, rego_value value)
{
    variable_binding binding = {evaluation->bindings, name, .result.value = value};
    evaluation->bindings = arena_copy(evaluation->arena, &binding, 1, sizeof binding);
}

void context_enter(rule_evaluation *evaluation, const context_entries *entries)
{
    const given_context *given = evaluation->call->given;
    VECTOR_EACH(entry, entries) {
        if (entry->kind != ENTRY_VARIABLE && given && !given->has_objects)
            continue;
        context_bind(evaluation, entry->name, value_undefined());
        evaluation->bindings->pending = entry;
    }
}

jmespath_result context_fall_back(rule_evaluation *evaluation, const context_entry *entry, const char *cause)
{
    if (UNLIKELY(evaluation->call->is_observed))
        evaluation_explain(evaluation, "%.*s takes its default: %s", TEXT_ARGUMENTS(entry->name), cause);
    return template_fill(evaluation, entry->fallback);
}

static jmespath_result load_variable(rule_evaluation *evaluation, const context_entry *entry)
{
    jmespath_result result = entry->value ? template_fill(evaluation, entry->value) : (jmespath_result){0};
    if (result.error)
        return result;
    if (entry->query)
        result = query_run(evaluation, entry->query, result.value);
    if (entry->fallback && (result.error || (!entry->value && result.value.kind == VALUE_NULL)))
        result = context_fall_back(evaluation, entry, result.error ? result.error : "it is null");
    return result.error || result.value.kind != VALUE_NULL ? result
                                                           : (jmespath_result){.error = "it is null"};
}

/* It sees the entries before it. */
static void load(rule_evaluation *evaluation, variable_binding *binding)
{
    const context_entry *entry = binding->pending;
    variable_binding *all = evaluation->bindings;
    evaluation->bindings = binding->outer;
    jmespath_result result = (entry->kind == ENTRY_VARIABLE ? load_variable : lookup_load)(evaluation, entry);
    evaluation->bindings = all;
    if (result.error)
        result.error = arena_format(evaluation->arena, "the context entry %.*s does not load: %s",
                                    TEXT_ARGUMENTS(entry->name), result.error);
    else if (UNLIKELY(evaluation->call->is_observed))
        evaluation_explain(evaluation, "%.*s is %s", TEXT_ARGUMENTS(entry->name),
                           evaluation_show(evaluation, result.value));
    binding->result = result;
    binding->pending = NULL;
}

jmespath_result context_look_up(rule_evaluation *evaluation, rego_text name)
{
    for (variable_binding *binding = evaluation->bindings; binding; binding = binding->outer) {
        budget_tick(1);
        if (!text_equal(binding->name, name))
            continue;
        if (binding->pending)
            load(evaluation, binding);
        return binding->result;
    }
    return built_in_variable(evaluation, name);
}
