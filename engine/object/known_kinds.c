#include "engine/object/known_kinds.h"

#include "engine/object/object.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    const char *fields;
} record_row;

typedef struct {
    const char *group;
    const char *version;
    const char *name;
    const char *plural;
    const char *type;
    unsigned traits;
} kind_row;

/* clang-format off */
#define RELEASE(version) const char *known_kinds_release(void) { return version; }
#define KIND(...)
#define TYPE(...)
#include "engine/object/known_kinds.inc"
#undef RELEASE
#undef TYPE

#define RELEASE(version)
#define TYPE(...) {__VA_ARGS__},
static const record_row records[] = {
#include "engine/object/known_kinds.inc"
};
#undef KIND
#undef TYPE

#define KIND(...) {__VA_ARGS__},
#define TYPE(...)
static const kind_row kind_rows[] = {
#include "engine/object/known_kinds.inc"
    /* Many policies still name these. */
    {"extensions", "v1beta1", "DaemonSet", "daemonsets", "DaemonSet", KIND_NAMESPACED | KIND_RETIRED},
    {"extensions", "v1beta1", "Deployment", "deployments", "Deployment", KIND_NAMESPACED | KIND_RETIRED},
    {"extensions", "v1beta1", "Ingress", "ingresses", "Ingress", KIND_NAMESPACED | KIND_RETIRED},
    {"extensions", "v1beta1", "NetworkPolicy", "networkpolicies", "NetworkPolicy", KIND_NAMESPACED | KIND_RETIRED},
    {"extensions", "v1beta1", "PodSecurityPolicy", "podsecuritypolicies", "any", KIND_CLUSTER | KIND_RETIRED},
    {"extensions", "v1beta1", "ReplicaSet", "replicasets", "ReplicaSet", KIND_NAMESPACED | KIND_RETIRED},
    {"policy", "v1beta1", "PodSecurityPolicy", "podsecuritypolicies", "any", KIND_CLUSTER | KIND_RETIRED},
};

/* What a policy is given, which no OpenAPI document describes. */
static const record_row policy_records[] = {
    {"policy.GroupVersionKind", "group=string kind=string version=string "},
    {"policy.GroupVersionResource", "group=string resource=string version=string "},
    {"policy.Input", "parameters=any review=policy.Review "},
    {"policy.Inventory", "cluster={}{}{}policy.Object namespace={}{}{}{}policy.Object "},
    {"policy.Review", "dryRun=boolean kind=policy.GroupVersionKind name=string namespace=string "
        "namespaceObject=Namespace object=any oldObject=any operation=string options=any "
        "requestKind=policy.GroupVersionKind requestResource=policy.GroupVersionResource "
        "requestSubResource=string resource=policy.GroupVersionResource subResource=string uid=string "
        "userInfo=UserInfo "},
};
/* clang-format on */

static int compare_record(const void *name, const void *row)
{
    const rego_text *wanted = name;
    const char *own = ((const record_row *)row)->name;
    if (wanted->bytes[0] != own[0])
        return wanted->bytes[0] < own[0] ? -1 : 1;
    return text_compare(*wanted, text_of(own));
}

static const record_row *find_record(rego_text name)
{
    if (!name.length || name.bytes[0] == '[' || name.bytes[0] == '{')
        return NULL;
    if (text_starts_with(name, TEXT("policy.")))
        return bsearch(&name, policy_records, COUNT_OF(policy_records), sizeof *records, compare_record);
    return bsearch(&name, records, COUNT_OF(records), sizeof *records, compare_record);
}

static bool has_flag(value_shape shape, const char *keyword)
{
    return value_is_true(value_field(shape.schema, keyword));
}

bool shape_is_open(value_shape shape)
{
    return has_flag(shape, "x-kubernetes-preserve-unknown-fields") ||
           has_flag(shape, "x-kubernetes-embedded-resource") || has_flag(shape, "additionalProperties");
}

static rego_text type_name(value_shape shape)
{
    return shape.type.length ? shape.type : value_text(value_field(shape.schema, "type"));
}

value_kind shape_scalar_kind(value_shape shape)
{
    rego_text type = type_name(shape);
    if (text_is(type, "string"))
        return VALUE_STRING;
    if (text_is(type, "integer") || text_is(type, "number"))
        return VALUE_NUMBER;
    return text_is(type, "boolean") ? VALUE_BOOLEAN : VALUE_UNDEFINED;
}

shape_form shape_form_of(value_shape shape)
{
    rego_text type = type_name(shape);
    if (shape_scalar_kind(shape) || text_is(type, "scalar") || has_flag(shape, "x-kubernetes-int-or-string"))
        return FORM_SCALAR;
    if (text_starts_with(type, TEXT("[]")) || text_is(type, "array"))
        return FORM_LIST;
    if (text_starts_with(type, TEXT("{}")) ||
        value_field(shape.schema, "additionalProperties").kind == VALUE_OBJECT)
        return FORM_MAP;
    if (shape.type.length)
        return find_record(type) ? FORM_RECORD : FORM_ANY;
    if (value_count(value_field(shape.schema, "properties")))
        return FORM_RECORD;
    return text_is(type, "object") && !shape_is_open(shape) ? FORM_RECORD : FORM_ANY;
}

value_shape shape_item(value_shape shape)
{
    shape_form form = shape_form_of(shape);
    if (form != FORM_LIST && form != FORM_MAP)
        return (value_shape){0};
    if (shape.type.length)
        return (value_shape){.type = text_slice(shape.type, 2, shape.type.length)};
    return (value_shape){.schema =
                             value_field(shape.schema, form == FORM_LIST ? "items" : "additionalProperties")};
}

static bool next_listed_field(const char *fields, size_t *cursor, shape_field *field)
{
    const char *start = fields + *cursor;
    const char *equals = strchr(start, '=');
    if (!equals)
        return false;
    size_t type_length = strcspn(equals + 1, " ");
    *field = (shape_field){{start, (size_t)(equals - start)}, {.type = {equals + 1, type_length}}};
    *cursor += field->name.length + type_length + 2;
    return true;
}

bool shape_next_field(value_shape shape, size_t *cursor, shape_field *field)
{
    if (shape.type.length) {
        const record_row *record = find_record(shape.type);
        return record && next_listed_field(record->fields, cursor, field);
    }
    rego_value properties = value_field(shape.schema, "properties");
    if (properties.kind != VALUE_OBJECT || *cursor >= properties.length)
        return false;
    const rego_member *member = &properties.members[(*cursor)++];
    *field = (shape_field){value_text(member->key), {.schema = member->value}};
    return true;
}

static bool find_listed_field(const char *fields, rego_text name, value_shape *member)
{
    shape_field field;
    for (const char *start = fields; name.length && *start; start = strchr(start, ' ') + 1) {
        if (*start == name.bytes[0] && next_listed_field(start, &(size_t){0}, &field) &&
            text_equal(field.name, name)) {
            *member = field.shape;
            return true;
        }
    }
    return false;
}

bool shape_member(value_shape shape, rego_text name, value_shape *member)
{
    const record_row *record = find_record(shape.type);
    if (record)
        return find_listed_field(record->fields, name, member);
    shape_form form = shape_form_of(shape);
    *member = shape_item(shape);
    if (form != FORM_RECORD)
        return form == FORM_ANY || form == FORM_MAP;
    member->schema = value_get(value_field(shape.schema, "properties"), value_string(name));
    return value_is_defined(member->schema) || shape_is_open(shape);
}

void shapes_add(rego_arena *arena, shape_vector *shapes, value_shape shape)
{
    VECTOR_EACH(known, shapes)
        if (text_equal(known->type, shape.type) && value_identical(known->schema, shape.schema))
            return;
    VECTOR_PUSH(arena, shapes, shape);
}

kind_vector known_kinds_built_in(rego_arena *arena)
{
    kind_vector kinds = {0};
    VECTOR_RESERVE(arena, &kinds, COUNT_OF(kind_rows));
    for (const kind_row *row = kind_rows; row < kind_rows + COUNT_OF(kind_rows); row++)
        VECTOR_PUSH(arena, &kinds,
                    {text_of(row->group), text_of(row->version), text_of(row->name), text_of(row->plural),
                     (value_shape){.type = text_of(row->type)}, row->traits});
    return kinds;
}

const known_kind *known_kinds_find(const kind_vector *kinds, group_version_kind type)
{
    VECTOR_EACH(kind, kinds)
        if (text_equal(kind->name, type.kind) && text_equal(kind->group, type.group) &&
            (!type.version.length || text_equal(kind->version, type.version)))
            return kind;
    return NULL;
}

bool plural_may_be_of(rego_text plural, rego_text kind)
{
    size_t stem = kind.length - text_ends_with(kind, TEXT("y"));
    if (plural.length < stem ||
        !text_equal_ignoring_case(text_slice(plural, 0, stem), text_slice(kind, 0, stem)))
        return false;
    return words_include(stem < kind.length ? WORDS("ies", "ys", "y") : WORDS("s", "es", ""),
                         text_slice(plural, stem, plural.length));
}

bool known_kinds_include_group(rego_text group)
{
    for (const kind_row *row = kind_rows; row < kind_rows + COUNT_OF(kind_rows); row++)
        if (text_is(group, row->group))
            return true;
    return false;
}

rego_value definition_schema(rego_value definition, rego_text version)
{
    rego_value versions = value_at(definition, "spec.versions");
    for (size_t i = 0; i < value_count(versions); i++)
        if (text_equal(value_text_at(value_item_at(versions, i), "name"), version))
            return value_at(value_item_at(versions, i), "schema.openAPIV3Schema");
    return value_undefined();
}

void known_kinds_add_definition(rego_arena *arena, kind_vector *kinds, rego_value object)
{
    if (!type_is_definition(object_type(object)))
        return;
    rego_value spec = value_field(object, "spec");
    rego_value names = value_field(spec, "names");
    rego_value versions = value_field(spec, "versions");
    unsigned scope = value_is_text(value_field(spec, "scope"), "Cluster") ? KIND_CLUSTER : KIND_NAMESPACED;
    for (size_t i = 0; i < value_count(versions); i++) {
        rego_value version = value_item_at(versions, i);
        bool scales = value_is_defined(value_field(value_field(version, "subresources"), "scale"));
        bool owns_status = value_is_defined(value_at(version, "subresources.status"));
        known_kind kind = {
            .group = value_text(value_field(spec, "group")),
            .version = value_text(value_field(version, "name")),
            .name = value_text(value_field(names, "kind")),
            .plural = value_text(value_field(names, "plural")),
            .shape.schema = value_field(value_field(version, "schema"), "openAPIV3Schema"),
            .traits = KIND_CUSTOM | scope | (scales ? KIND_SCALES : 0) | (owns_status ? KIND_OWNS_STATUS : 0),
        };
        VECTOR_PUSH(arena, kinds, kind);
    }
}
