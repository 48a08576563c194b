/* Checking a schema of parameters, and making it structural. */
#include "engine/policy/schema.h"
#include "rego/runtime.h"

enum { SCHEMA_DEPTH_LIMIT = 100 };

/* VALUE_UNDEFINED stands for any kind. */
static const struct {
    const char *name;
    value_kind kind;
} keywords[] = {
    {"additionalProperties", VALUE_UNDEFINED},
    {"allOf", VALUE_ARRAY},
    {"anyOf", VALUE_ARRAY},
    {"default", VALUE_UNDEFINED},
    {"description", VALUE_STRING},
    {"enum", VALUE_ARRAY},
    {"example", VALUE_UNDEFINED},
    {"exclusiveMaximum", VALUE_BOOLEAN},
    {"exclusiveMinimum", VALUE_BOOLEAN},
    {"externalDocs", VALUE_OBJECT},
    {"format", VALUE_STRING},
    {"items", VALUE_UNDEFINED},
    {"maxItems", VALUE_NUMBER},
    {"maxLength", VALUE_NUMBER},
    {"maxProperties", VALUE_NUMBER},
    {"maximum", VALUE_NUMBER},
    {"minItems", VALUE_NUMBER},
    {"minLength", VALUE_NUMBER},
    {"minProperties", VALUE_NUMBER},
    {"minimum", VALUE_NUMBER},
    {"multipleOf", VALUE_NUMBER},
    {"not", VALUE_OBJECT},
    {"nullable", VALUE_BOOLEAN},
    {"oneOf", VALUE_ARRAY},
    {"pattern", VALUE_STRING},
    {"properties", VALUE_OBJECT},
    {"required", VALUE_ARRAY},
    {"title", VALUE_STRING},
    {"type", VALUE_STRING},
    {"uniqueItems", VALUE_BOOLEAN},
    {"x-kubernetes-embedded-resource", VALUE_BOOLEAN},
    {INT_OR_STRING, VALUE_BOOLEAN},
    {"x-kubernetes-list-map-keys", VALUE_ARRAY},
    {"x-kubernetes-list-type", VALUE_STRING},
    {"x-kubernetes-map-type", VALUE_STRING},
    {PRESERVE_UNKNOWN, VALUE_BOOLEAN},
    {"x-kubernetes-validations", VALUE_ARRAY},
};

static const char *const forbidden_keywords[] = {
    "$ref", "$schema", "additionalItems", "definitions", "dependencies", "id", "patternProperties", NULL};
static const char *const types[] = {"array", "boolean", "integer", "number", "object", "string", NULL};

typedef struct {
    policy_loader *loader;
    bool is_legacy;
    bool is_condition;     /* Under allOf, anyOf, oneOf or not, where a schema only adds rules. */
    bool is_int_or_string; /* Of the schema that such rules are added to. */
    unsigned depth;
} completion;

static rego_value complete(completion state, const policy_field *field);

static rego_value with(completion state, rego_value schema, const char *keyword, rego_value value)
{
    return value_with(state.loader->arena, schema, value_string(text_of(keyword)), value);
}

static rego_value anything(completion state)
{
    return with(state, value_undefined(), PRESERVE_UNKNOWN, value_boolean(true));
}

static bool check_keyword(policy_loader *loader, const policy_field *field)
{
    text_suggestion suggestion = {.wanted = value_text(field->key)};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (text_is(suggestion.wanted, keywords[i].name))
            return field_is_set(field) &&
                   (!keywords[i].kind || field_expect(loader, field, keywords[i].kind));
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        text_suggest(&suggestion, text_of(keywords[i].name));
    if (words_include(forbidden_keywords, suggestion.wanted))
        field_error(loader, field, "is not supported in the schema of a custom resource");
    else
        field_report(loader, field, SEVERITY_WARNING, POLICY_UNKNOWN_FIELD,
                     "unknown schema keyword, which has no effect%s", loader_hint(loader, &suggestion));
    return false;
}

static rego_value known_keywords(policy_loader *loader, const policy_field *field)
{
    rego_member *members = ARENA_ARRAY(loader->arena, rego_member, field->value.length);
    size_t count = 0;
    for (size_t i = 0; i < field->value.length; i++)
        if (check_keyword(loader, field_at(loader, field, i)))
            members[count++] = field->value.members[i];
    return value_sorted_object(members, count);
}

static void check_rules(policy_loader *loader, const policy_field *field, rego_value schema)
{
    if (value_is_defined(value_field(schema, "type")))
        (void)field_choose(loader, field_member(loader, field, "type"), types);
    if (value_is_defined(value_field(schema, "required")))
        (void)field_texts(loader, field, "required");
    if (value_is_true(value_field(schema, "uniqueItems")))
        field_error(loader, field_member(loader, field, "uniqueItems"),
                    "cannot be true in a custom resource; use x-kubernetes-list-type: set");
    if (value_is_false(value_field(schema, PRESERVE_UNKNOWN)))
        field_error(loader, field_member(loader, field, PRESERVE_UNKNOWN), "must be true or absent");
    static const char *const counts[] = {"maxItems", "maxLength", "maxProperties",
                                         "minItems", "minLength", "minProperties"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        rego_value count = value_field(schema, counts[i]);
        if (value_is_defined(count) && !number_is_small(count))
            field_error(loader, field_member(loader, field, counts[i]), "must be an integer");
    }
    rego_value additional = value_field(schema, "additionalProperties");
    if (value_is_defined(additional) && !value_is_true(additional) &&
        value_count(value_field(schema, "properties")))
        field_error(loader, field_member(loader, field, "additionalProperties"),
                    "cannot be used beside `properties`");
    rego_text pattern = value_text(value_field(schema, "pattern"));
    const char *error = pattern.length ? pattern_error(schema_pattern(loader, pattern)) : NULL;
    if (error)
        field_error(loader, field_member(loader, field, "pattern"), "%s", error);
}

static void require_type(policy_loader *loader, const policy_field *keyword, const char *type)
{
    if (!value_is_text(value_field(keyword->parent->value, "type"), type))
        field_error(loader, keyword, "needs `type: %s`", type);
}

static void check_extensions(policy_loader *loader, const policy_field *field, rego_value schema)
{
    const policy_field *list = field_member(loader, field, "x-kubernetes-list-type");
    if (list->value.kind == VALUE_STRING && field_choose(loader, list, WORDS("atomic", "set", "map")) >= 0)
        require_type(loader, list, "array");
    if (value_is_text(list->value, "map"))
        (void)field_required(loader, field, "x-kubernetes-list-map-keys", VALUE_ARRAY);
    const policy_field *map = field_member(loader, field, "x-kubernetes-map-type");
    if (map->value.kind == VALUE_STRING && field_choose(loader, map, WORDS("atomic", "granular")) >= 0)
        require_type(loader, map, "object");
    const policy_field *embedded = field_member(loader, field, "x-kubernetes-embedded-resource");
    if (value_is_true(embedded->value))
        require_type(loader, embedded, "object");
    if (value_is_true(value_field(schema, INT_OR_STRING)) &&
        value_is_true(value_field(schema, PRESERVE_UNKNOWN)))
        field_error(loader, field_member(loader, field, PRESERVE_UNKNOWN),
                    "cannot be used beside " INT_OR_STRING);
}

/* The one use of `type` there is to spell out what x-kubernetes-int-or-string means. */
static void check_condition(completion state, const policy_field *field, rego_value schema)
{
    static const char *const structure[] = {
        "additionalProperties", "default", "description", "nullable", "title", "type"};
    for (size_t i = 0; i < COUNT_OF(structure); i++) {
        rego_value value = value_field(schema, structure[i]);
        bool is_spelling = state.is_int_or_string && strcmp(structure[i], "type") == 0;
        if (value_is_defined(value) && !value_is_false(value) && !is_spelling)
            field_error(state.loader, field_member(state.loader, field, structure[i]),
                        "cannot be used under allOf, anyOf, oneOf or not");
    }
}

static rego_value complete_type(completion state, const policy_field *field, rego_value schema)
{
    rego_value type = value_field(schema, "type");
    if (state.is_legacy && (!value_is_defined(type) || value_is_text(type, "object")) &&
        !value_is_true(value_field(schema, INT_OR_STRING)))
        return with(state, schema, PRESERVE_UNKNOWN, value_boolean(true));
    if (value_is_defined(type) || value_is_true(value_field(schema, PRESERVE_UNKNOWN)) ||
        value_is_true(value_field(schema, INT_OR_STRING)))
        return schema;
    if (state.depth > 1) {
        field_error(state.loader, field, "needs a `type`, or " PRESERVE_UNKNOWN ": true");
        return schema;
    }
    field_report(state.loader, field, SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
                 "`type: object` is assumed; Gatekeeper would refuse this template without it");
    return with(state, schema, "type", VALUE_TEXT("object"));
}

static rego_value complete_items(completion state, const policy_field *field, rego_value schema)
{
    const policy_field *items = field_member(state.loader, field, "items");
    if (items->value.kind == VALUE_OBJECT || items->value.kind == VALUE_ARRAY)
        return with(state, schema, "items", complete(state, items));
    /* Anything else, such as the `items: string` of old tutorials, counts as absent. */
    if (state.is_condition || !value_is_text(value_field(schema, "type"), "array"))
        return with(state, schema, "items", value_undefined());
    if (!state.is_legacy)
        field_report(
            state.loader, items, SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
            "any items are accepted; Gatekeeper would refuse this template without a schema for them");
    return with(state, schema, "items", anything(state));
}

/* Each member or item of the keyword's value is a schema. */
static rego_value complete_each(completion state, const policy_field *field, rego_value schema,
                                const char *keyword)
{
    rego_value collection = value_field(schema, keyword);
    if (!value_count(collection))
        return schema;
    const policy_field *parent = field_member(state.loader, field, keyword);
    if (collection.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(state.loader->arena, rego_value, collection.length);
        for (size_t i = 0; i < collection.length; i++)
            items[i] = complete(state, field_at(state.loader, parent, i));
        return with(state, schema, keyword, value_array(items, collection.length));
    }
    rego_member *members = ARENA_ARRAY(state.loader->arena, rego_member, collection.length);
    for (size_t i = 0; i < collection.length; i++)
        members[i] =
            (rego_member){collection.members[i].key, complete(state, field_at(state.loader, parent, i))};
    return with(state, schema, keyword, value_sorted_object(members, collection.length));
}

static rego_value complete_one(completion state, const policy_field *field, rego_value schema,
                               const char *keyword)
{
    value_kind kind = value_field(schema, keyword).kind;
    if (kind == VALUE_UNDEFINED || kind == VALUE_BOOLEAN)
        return schema;
    return with(state, schema, keyword, complete(state, field_member(state.loader, field, keyword)));
}

static rego_value complete(completion state, const policy_field *field)
{
    policy_loader *loader = state.loader;
    if (++state.depth > SCHEMA_DEPTH_LIMIT) {
        field_error(loader, field, "the schema is nested more than %d deep", SCHEMA_DEPTH_LIMIT);
        return value_empty(VALUE_OBJECT);
    }
    size_t errors_before = loader->error_count;
    rego_value schema = value_empty(VALUE_OBJECT);
    if (field_is_set(field)) {
        if (!field_expect(loader, field, VALUE_OBJECT))
            return schema;
        schema = known_keywords(loader, field);
    }
    check_rules(loader, field, schema);
    check_extensions(loader, field, schema);
    if (state.is_condition) {
        check_condition(state, field, schema);
    } else {
        schema = complete_type(state, field, schema);
        state.is_int_or_string = value_is_true(value_field(schema, INT_OR_STRING));
    }
    schema = complete_items(state, field, schema);
    schema = complete_each(state, field, schema, "properties");
    schema = complete_one(state, field, schema, "additionalProperties");
    state.is_condition = true;
    schema = complete_each(state, field, schema, "allOf");
    schema = complete_each(state, field, schema, "anyOf");
    schema = complete_each(state, field, schema, "oneOf");
    schema = complete_one(state, field, schema, "not");
    if (loader->error_count == errors_before && value_is_defined(value_field(schema, "default"))) {
        const policy_field *preset = field_member(loader, field, "default");
        schema_validate(loader, schema, preset);
        schema_refuse_unknown(loader, schema, preset);
    }
    return schema;
}

rego_value schema_complete(policy_loader *loader, const policy_field *schema, bool is_legacy)
{
    completion state = {.loader = loader, .is_legacy = is_legacy};
    if (field_is_set(schema))
        return complete(state, schema);
    return is_legacy ? anything(state) : value_undefined();
}
