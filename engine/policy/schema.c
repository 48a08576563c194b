/* Applying a schema to a value: its rules, its list of fields, its defaults. */
#include "engine/policy/schema.h"

#include "rego/runtime.h"

#include <arpa/inet.h>
#include <math.h>

#define REFUSE(loader, field, ...) \
    field_report(loader, field, SEVERITY_ERROR, POLICY_SCHEMA_ERROR, __VA_ARGS__)

const rego_pattern *schema_pattern(policy_loader *loader, rego_text source)
{
    void **slot = table_slot(&loader->patterns, source);
    if (!*slot)
        *slot = (void *)pattern_compile(&loader->scratch, source);
    return *slot;
}

static bool has_type(rego_value value, rego_text type)
{
    int64_t integer;
    if (text_is(type, "integer"))
        return number_to_integer(value, &integer);
    return text_is(type, value_kind_name(value.kind));
}

static bool validate_type(policy_loader *loader, rego_value schema, const policy_field *field)
{
    rego_value value = field->value;
    rego_text type = value_text(value_field(schema, "type"));
    if (value_is_true(value_field(schema, INT_OR_STRING))) {
        if (value.kind == VALUE_STRING || has_type(value, TEXT("integer")))
            return true;
        type = TEXT("integer or string");
    } else if (!type.length || has_type(value, type)) {
        return true;
    }
    bool wants_quotes =
        text_is(type, "string") && (value.kind == VALUE_BOOLEAN || value.kind == VALUE_NUMBER);
    REFUSE(loader, field, "must be of type %.*s, not %s%s", TEXT_ARGUMENTS(type),
           value_is_collection(value) ? value_kind_name(value.kind) : loader_show(loader, value),
           wants_quotes ? "; put it in quotes" : "");
    return false;
}

static void validate_enum(policy_loader *loader, rego_value schema, const policy_field *field)
{
    rego_value choices = value_field(schema, "enum");
    text_suggestion suggestion = {.wanted = value_text(field->value)};
    for (size_t i = 0; i < value_count(choices); i++) {
        if (value_equal(choices.items[i], field->value))
            return;
        text_suggest(&suggestion, value_text(choices.items[i]));
    }
    if (value_count(choices))
        REFUSE(loader, field, "must be one of %s, not %s%s", loader_show(loader, choices),
               loader_show(loader, field->value), loader_hint(loader, &suggestion));
}

/* The keywords name the least and the most. */
static void validate_size(policy_loader *loader, rego_value schema, const policy_field *field, size_t size,
                          const char *const keywords[2], const char *noun)
{
    rego_value least = value_field(schema, keywords[0]);
    rego_value most = value_field(schema, keywords[1]);
    if (value_is_defined(least) && number_compare(value_integer((int64_t)size), least) < 0)
        REFUSE(loader, field, "must have at least %s %s, not %zu", loader_show(loader, least), noun, size);
    if (value_is_defined(most) && number_compare(value_integer((int64_t)size), most) > 0)
        REFUSE(loader, field, "must have at most %s %s, not %zu", loader_show(loader, most), noun, size);
}

static void validate_bound(policy_loader *loader, const policy_field *field, rego_value bound,
                           rego_value exclusive, bool is_upper)
{
    if (!value_is_defined(bound))
        return;
    int excess = is_upper ? number_compare(field->value, bound) : number_compare(bound, field->value);
    static const char *const relations[2][2] = {{"at least", "more than"}, {"at most", "less than"}};
    if (excess > 0 || (excess == 0 && value_is_true(exclusive)))
        REFUSE(loader, field, "must be %s %s, not %s", relations[is_upper][value_is_true(exclusive)],
               loader_show(loader, bound), loader_show(loader, field->value));
}

static bool is_multiple(rego_arena *scratch, rego_value number, rego_value factor)
{
    if (number_is_small(number) && number_is_small(factor) && factor.integer > 0)
        return number.integer % factor.integer == 0;
    double quotient = number_to_double(scratch, number) / number_to_double(scratch, factor);
    return fabs(quotient - round(quotient)) < 1e-9;
}

static void validate_number(policy_loader *loader, rego_value schema, const policy_field *field)
{
    validate_bound(loader, field, value_field(schema, "minimum"), value_field(schema, "exclusiveMinimum"),
                   false);
    validate_bound(loader, field, value_field(schema, "maximum"), value_field(schema, "exclusiveMaximum"),
                   true);
    rego_value factor = value_field(schema, "multipleOf");
    if (value_is_defined(factor) && !is_multiple(&loader->scratch, field->value, factor))
        REFUSE(loader, field, "must be a multiple of %s", loader_show(loader, factor));
}

static bool is_address(rego_arena *scratch, int family, rego_text text)
{
    unsigned char address[sizeof(struct in6_addr)];
    const char *string = text_to_string(scratch, text);
    return strlen(string) == text.length && inet_pton(family, string, address) == 1;
}

static bool is_cidr(rego_arena *scratch, rego_text text)
{
    size_t slash = text_find(text, TEXT("/"), 0);
    if (slash == TEXT_NOT_FOUND)
        return false;
    rego_text address = text_slice(text, 0, slash);
    rego_value bits = number_parse(text_slice(text, slash + 1, text.length));
    return number_is_small(bits) && bits.integer >= 0 &&
           ((bits.integer <= 32 && is_address(scratch, AF_INET, address)) ||
            (bits.integer <= 128 && is_address(scratch, AF_INET6, address)));
}

#define DATE_PATTERN "\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])"

/* A format that is not here is left to the API server. */
static bool has_format(policy_loader *loader, rego_text format, rego_text text)
{
    static const struct {
        const char *name;
        const char *pattern;
    } formats[] = {
        {"date", "^" DATE_PATTERN "$"},
        {"date-time",
         "(?i)^" DATE_PATTERN "t([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d+)?(z|[-+]\\d\\d:\\d\\d)$"},
        {"uuid", "(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_is(format, formats[i].name))
            return pattern_matches(&loader->scratch, schema_pattern(loader, text_of(formats[i].pattern)),
                                   text);
    if (text_is(format, "ipv4") || text_is(format, "ipv6"))
        return is_address(&loader->scratch, text_is(format, "ipv4") ? AF_INET : AF_INET6, text);
    return !text_is(format, "cidr") || is_cidr(&loader->scratch, text);
}

static void validate_string(policy_loader *loader, rego_value schema, const policy_field *field)
{
    rego_text text = value_text(field->value);
    validate_size(loader, schema, field, utf8_count(text), (const char *const[]){"minLength", "maxLength"},
                  "characters");
    rego_text pattern = value_text(value_field(schema, "pattern"));
    if (pattern.length && !pattern_matches(&loader->scratch, schema_pattern(loader, pattern), text))
        REFUSE(loader, field, "%s does not match %.*s", loader_show(loader, field->value),
               TEXT_ARGUMENTS(pattern));
    rego_text format = value_text(value_field(schema, "format"));
    if (format.length && !has_format(loader, format, text))
        REFUSE(loader, field, "%s is not of format %.*s", loader_show(loader, field->value),
               TEXT_ARGUMENTS(format));
}

/* The schema of a collection's index-th member or item: undefined if it has none, or a boolean. */
static rego_value schema_at(rego_value schema, rego_value collection, size_t index)
{
    if (collection.kind != VALUE_OBJECT)
        return value_field(schema, "items");
    rego_value declared = value_get(value_field(schema, "properties"), collection.members[index].key);
    return value_is_defined(declared) ? declared : value_field(schema, "additionalProperties");
}

static void validate_collection(policy_loader *loader, rego_value schema, const policy_field *field)
{
    rego_value value = field->value;
    if (value.kind == VALUE_OBJECT) {
        validate_size(loader, schema, field, value.length,
                      (const char *const[]){"minProperties", "maxProperties"}, "fields");
        rego_value required = value_field(schema, "required");
        for (size_t i = 0; i < value_count(required); i++)
            if (!value_is_defined(value_get(value, required.items[i])))
                REFUSE(loader, field, "the field %s is required", loader_show(loader, required.items[i]));
    } else {
        validate_size(loader, schema, field, value.length, (const char *const[]){"minItems", "maxItems"},
                      "items");
    }
    for (size_t i = 0; i < value.length; i++) {
        rego_value inner = schema_at(schema, value, i);
        if (value_is_false(inner))
            REFUSE(loader, field_at(loader, field, i), "is not allowed");
        else if (inner.kind == VALUE_OBJECT)
            schema_validate(loader, inner, field_at(loader, field, i));
    }
}

static bool satisfies(policy_loader *loader, rego_value schema, const policy_field *field)
{
    size_t errors_before = loader->error_count;
    bool was_muted = loader->muted;
    loader->muted = true;
    schema_validate(loader, schema, field);
    bool satisfied = loader->error_count == errors_before;
    loader->muted = was_muted;
    loader->error_count = errors_before;
    return satisfied;
}

static size_t count_satisfied(policy_loader *loader, rego_value schemas, const policy_field *field)
{
    size_t count = 0;
    for (size_t i = 0; i < value_count(schemas); i++)
        count += satisfies(loader, schemas.items[i], field);
    return count;
}

static void validate_conditions(policy_loader *loader, rego_value schema, const policy_field *field)
{
    rego_value all = value_field(schema, "allOf");
    for (size_t i = 0; i < value_count(all); i++)
        schema_validate(loader, all.items[i], field);
    rego_value any = value_field(schema, "anyOf");
    if (value_count(any) && !count_satisfied(loader, any, field))
        REFUSE(loader, field, "must satisfy at least one schema of anyOf");
    rego_value one = value_field(schema, "oneOf");
    if (value_count(one) && count_satisfied(loader, one, field) != 1)
        REFUSE(loader, field, "must satisfy exactly one schema of oneOf");
    rego_value refused = value_field(schema, "not");
    if (value_is_defined(refused) && satisfies(loader, refused, field))
        REFUSE(loader, field, "must not satisfy the schema of `not`");
}

void schema_validate(policy_loader *loader, rego_value schema, const policy_field *field)
{
    bool is_allowed_null = field->value.kind == VALUE_NULL && value_is_true(value_field(schema, "nullable"));
    if (!is_allowed_null && !validate_type(loader, schema, field))
        return;
    validate_enum(loader, schema, field);
    if (field->value.kind == VALUE_NUMBER)
        validate_number(loader, schema, field);
    else if (field->value.kind == VALUE_STRING)
        validate_string(loader, schema, field);
    else if (value_is_collection(field->value))
        validate_collection(loader, schema, field);
    if (!is_allowed_null)
        validate_conditions(loader, schema, field);
}

static void refuse_member(policy_loader *loader, rego_value schema, const policy_field *member)
{
    rego_value properties = value_field(schema, "properties");
    text_suggestion suggestion = {.wanted = value_text(member->key)};
    for (size_t i = 0; i < value_count(properties); i++)
        text_suggest(&suggestion, value_text(properties.members[i].key));
    const char *hint = loader_hint(loader, &suggestion);
    if (text_is(suggestion.wanted, "parameters") && value_is_text(member->parent->key, "spec") &&
        member->parent->parent == loader->root)
        hint = ", because the template has no openAPIV3Schema";
    field_error(loader, member, "unknown field%s", hint);
}

/* An array that keeps unknown fields passes that on to its items. `additionalProperties: true` admits any
 * member, but declares no fields inside it. */
static void refuse_unknown(policy_loader *loader, rego_value schema, const policy_field *field, bool keeps)
{
    static const char *const resource_fields[] = {"apiVersion", "kind", "metadata", NULL};
    rego_value value = field->value;
    keeps |= value_is_true(value_field(schema, PRESERVE_UNKNOWN));
    bool is_resource = !field->parent || value_is_true(value_field(schema, "x-kubernetes-embedded-resource"));
    for (size_t i = 0; i < value_count(value); i++) {
        if (is_resource && words_include(resource_fields, value_text(value_key_at(value, i))))
            continue;
        rego_value inner = schema_at(schema, value, i);
        if (value_is_defined(inner) || (value.kind == VALUE_ARRAY && !keeps))
            refuse_unknown(loader, inner, field_at(loader, field, i), keeps && value.kind == VALUE_ARRAY);
        else if (!keeps)
            refuse_member(loader, schema, field_at(loader, field, i));
    }
}

void schema_refuse_unknown(policy_loader *loader, rego_value schema, const policy_field *field)
{
    refuse_unknown(loader, schema, field, false);
}

static bool same_storage(rego_value left, rego_value right)
{
    return left.kind == right.kind && left.length == right.length && left.integer == right.integer;
}

static rego_value default_items(rego_arena *arena, rego_value schema, rego_value array)
{
    rego_value *items = NULL;
    for (size_t i = 0; i < array.length; i++) {
        rego_value item = schema_apply_defaults(arena, value_field(schema, "items"), array.items[i]);
        if (same_storage(item, array.items[i]))
            continue;
        if (!items)
            items = arena_copy(arena, array.items, array.length, sizeof *items);
        items[i] = item;
    }
    return items ? value_array(items, array.length) : array;
}

static rego_value add_absent_defaults(rego_arena *arena, rego_value properties, rego_value object)
{
    member_vector members = {0};
    for (size_t i = 0; i < value_count(properties); i++) {
        const rego_member *property = &properties.members[i];
        rego_value preset = value_field(property->value, "default");
        if (value_is_defined(preset) && !value_is_defined(value_get(object, property->key)))
            VECTOR_PUSH(arena, &members, {property->key, preset});
    }
    if (!members.count)
        return object;
    for (size_t i = 0; i < object.length; i++)
        VECTOR_PUSH(arena, &members, object.members[i]);
    return value_object(arena, members.items, members.count);
}

static rego_value default_members(rego_arena *arena, rego_value schema, rego_value object)
{
    object = add_absent_defaults(arena, value_field(schema, "properties"), object);
    rego_member *members = NULL;
    for (size_t i = 0; i < object.length; i++) {
        rego_value value =
            schema_apply_defaults(arena, schema_at(schema, object, i), object.members[i].value);
        if (same_storage(value, object.members[i].value))
            continue;
        if (!members)
            members = arena_copy(arena, object.members, object.length, sizeof *members);
        members[i].value = value;
    }
    return members ? value_sorted_object(members, object.length) : object;
}

rego_value schema_apply_defaults(rego_arena *arena, rego_value schema, rego_value value)
{
    if (schema.kind != VALUE_OBJECT)
        return value;
    if (value.kind == VALUE_ARRAY)
        return default_items(arena, schema, value);
    return value.kind == VALUE_OBJECT ? default_members(arena, schema, value) : value;
}

static bool is_kept_by_every_resource(rego_value key)
{
    return value_is_text(key, "apiVersion") || value_is_text(key, "kind") || value_is_text(key, "metadata");
}

static rego_value prune(rego_arena *arena, rego_value schema, rego_value value, bool is_resource,
                        bool keeps_unknown)
{
    keeps_unknown |= value_is_true(value_field(schema, PRESERVE_UNKNOWN));
    is_resource |= value_is_true(value_field(schema, "x-kubernetes-embedded-resource"));
    if (value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = prune(arena, value_field(schema, "items"), value.items[i], false, keeps_unknown);
        return value_array(items, value.length);
    }
    if (value.kind != VALUE_OBJECT)
        return value;
    member_vector kept = {0};
    for (size_t i = 0; i < value.length; i++) {
        rego_member member = value.members[i];
        rego_value inner = schema_at(schema, value, i);
        if (is_resource && is_kept_by_every_resource(member.key))
            VECTOR_PUSH(arena, &kept, member);
        else if (inner.kind != VALUE_OBJECT
                     ? keeps_unknown || value_is_true(value_field(schema, "additionalProperties"))
                     : member.value.kind != VALUE_NULL || value_is_true(value_field(inner, "nullable")))
            VECTOR_PUSH(arena, &kept,
                        {member.key, inner.kind == VALUE_OBJECT
                                         ? prune(arena, inner, member.value, false, false)
                                         : member.value});
    }
    return value_sorted_object(kept.items, kept.count);
}

rego_value schema_prune(rego_arena *arena, rego_value schema, rego_value resource)
{
    return prune(arena, schema, resource, true, false);
}
