#include "webhook/controller/replica/filter.h"

#include "engine/cel/cel.h"
#include "engine/policy/fields.h"

/* An API server takes 64 conditions, and we need some. Each is repeated in every webhook. */
enum { MOST_CONDITIONS = 48, MOST_FILTER_BYTES = 32 << 10 };

typedef struct {
    rego_arena *arena;
    rego_diagnostics *diagnostics;
    const char *prefix; /* Of the options' names. */
    request_filter filter;
} filter_reader;

typedef void option_reader(policy_loader *loader, const policy_field *value, void *result);

/* An option's JSON is read as a resource's field is, so that its errors name their place in the same way. */
static void read_option(const filter_reader *reader, const char *name, const char *json, option_reader *read,
                        void *result)
{
    rego_arena *arena = reader->arena;
    policy_resource option = {.name = arena_format(arena, "--%s%s", reader->prefix, name)};
    rego_value value = value_undefined();
    json_error error = {0};
    bool is_json = json_decode(arena, text_of(json), &value, &error);
    rego_member members[] = {{VALUE_TEXT("kind"), VALUE_TEXT("option")},
                             {VALUE_TEXT("value"), is_json ? value : value_null()}};
    policy_field root = {.value = value_sorted_object(members, COUNT_OF(members))};
    policy_loader loader = {
        .resource = &option, .arena = arena, .root = &root, .diagnostics = reader->diagnostics};
    const policy_field *field = field_member(&loader, &root, "value");
    if (!is_json)
        field_error(&loader, &root, "not JSON: at byte %zu: %s", error.offset, error.message);
    else if (field_expect(&loader, field, VALUE_OBJECT))
        read(&loader, field, result);
    arena_free(&loader.scratch);
}

/* A misspelt key would leave a selector that selects everything. */
static void read_selector(policy_loader *loader, const policy_field *value, void *selector)
{
    field_refuse_unknown(loader, value, WORDS("matchLabels", "matchExpressions"));
    const policy_field *expressions = field_member(loader, value, "matchExpressions");
    for (size_t i = 0; i < value_count(expressions->value); i++)
        field_refuse_unknown(loader, field_at(loader, expressions, i), WORDS("key", "operator", "values"));
    *(label_selector *)selector = scope_read_selector(loader, loader->root, "value");
}

static void check_expression(policy_loader *loader, const policy_field *expression)
{
    cel_program program = {.arena = &loader->scratch};
    cel_problem problem = cel_compile(
        &program, (cel_source){value_text(expression->value),
                               .inputs = CEL_INPUT_BIT(CEL_OBJECT) | CEL_INPUT_BIT(CEL_OLD_OBJECT) |
                                         CEL_INPUT_BIT(CEL_REQUEST) | CEL_INPUT_BIT(CEL_AUTHORIZER),
                               .wanted = CEL_WANT_BOOL});
    if (problem.message)
        field_error(loader, expression, "at byte %u: %s", problem.offset, problem.message);
}

/* One that an API server refuses would keep the whole registration from being written. */
static void read_condition(policy_loader *loader, const policy_field *value, void *result)
{
    value_vector *conditions = result;
    field_refuse_unknown(loader, value, WORDS("name", "expression"));
    const policy_field *name = field_required(loader, value, "name", VALUE_STRING);
    const policy_field *expression = field_required(loader, value, "expression", VALUE_STRING);
    if (loader->error_count)
        return;
    check_expression(loader, expression);
    rego_text given = value_text(name->value);
    rego_value stored = value_string(text_of(arena_format(
        loader->arena, "%s%.*s", text_contains(given, "/") ? "" : "given/", TEXT_ARGUMENTS(given))));
    if (!is_label_key(given))
        field_error(loader, name, "must be spelt as a label's key is, such as not-leases");
    VECTOR_EACH(other, conditions)
        if (value_equal(value_field(*other, "name"), stored))
            field_error(loader, name, "another condition is named %s", loader_show(loader, name->value));
    VECTOR_PUSH(loader->arena, conditions,
                value_with(loader->arena, value->value, VALUE_TEXT("name"), stored));
}

static void exclude_names(filter_reader *reader, const cli_strings *names)
{
    text_vector texts = {0};
    VECTOR_EACH(name, names)
        VECTOR_PUSH(reader->arena, &texts, text_of(*name));
    if (texts.count)
        VECTOR_PUSH(reader->arena, &reader->filter.namespaces.terms,
                    {TEXT(NAMESPACE_NAME_LABEL), SELECT_NOT_IN, texts_sorted(reader->arena, &texts)});
}

static size_t total_bytes(const cli_strings *strings)
{
    size_t bytes = 0;
    VECTOR_EACH(string, strings)
        bytes += strlen(*string);
    return bytes;
}

request_filter filter_read(rego_arena *arena, const controller_settings *settings, bool is_mutating,
                           rego_diagnostics *diagnostics)
{
    const filter_settings *given = is_mutating ? &settings->mutation_filter : &settings->filter;
    const char *namespaces = given->namespace_selector ? given->namespace_selector : "{}";
    const char *objects = given->object_selector ? given->object_selector : "{}";
    filter_reader reader = {arena, diagnostics, .prefix = is_mutating ? "mutation-" : ""};
    size_t bytes = strlen(namespaces) + strlen(objects) + total_bytes(&given->match_conditions) +
                   total_bytes(&settings->excluded_namespaces);
    if (given->match_conditions.count > MOST_CONDITIONS || bytes > MOST_FILTER_BYTES) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "--%smatch-condition may be given %d times, and with the selectors and "
                        "--exclude-namespace may come to %d KiB",
                        reader.prefix, MOST_CONDITIONS, MOST_FILTER_BYTES >> 10);
        return reader.filter;
    }
    read_option(&reader, "namespace-selector", namespaces, read_selector, &reader.filter.namespaces);
    read_option(&reader, "object-selector", objects, read_selector, &reader.filter.objects);
    VECTOR_EACH(condition, &given->match_conditions)
        read_option(&reader, "match-condition", *condition, read_condition, &reader.filter.conditions);
    exclude_names(&reader, &settings->excluded_namespaces);
    return reader.filter;
}

text_vector filter_excluded_names(rego_arena *arena, const request_filter *filter)
{
    text_vector names = {0};
    VECTOR_EACH(term, &filter->namespaces.terms)
        if (term->test == SELECT_NOT_IN && text_is(term->key, NAMESPACE_NAME_LABEL))
            VECTOR_EACH(name, &term->values)
                VECTOR_PUSH(arena, &names, *name);
    return texts_sorted(arena, &names);
}

void filter_compose_selector(cJSON *parent, const char *name, const label_selector *selector)
{
    static const char *const operators[] = {[SELECT_IN] = "In",
                                            [SELECT_NOT_IN] = "NotIn",
                                            [SELECT_EXISTS] = "Exists",
                                            [SELECT_DOES_NOT_EXIST] = "DoesNotExist"};
    cJSON *composed = compose_object(parent, name);
    cJSON *expressions = selector->terms.count ? compose_array(composed, "matchExpressions") : NULL;
    VECTOR_EACH(term, &selector->terms) {
        cJSON *expression = compose_object(expressions, NULL);
        compose_text(expression, "key", term->key);
        compose_string(expression, "operator", operators[term->test]);
        cJSON *values = term->values.count ? compose_array(expression, "values") : NULL;
        VECTOR_EACH(value, &term->values)
            compose_text(values, NULL, *value);
    }
}
