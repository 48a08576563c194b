/* engine/object/object.h: what every Kubernetes object has: a type, metadata and a name. Results borrow from
 * the object. */
#ifndef ENGINE_OBJECT_OBJECT_H
#define ENGINE_OBJECT_OBJECT_H
#include "rego/runtime.h"

typedef struct {
    rego_text group;
    rego_text version;
    rego_text kind;
} group_version_kind;

typedef VECTOR(group_version_kind) type_vector;

/* From apiVersion and kind; what is missing is empty. */
group_version_kind object_type(rego_value object);

static inline bool type_is_namespace(group_version_kind type)
{
    return text_is(type.kind, "Namespace") && !type.group.length;
}

static inline bool type_is_definition(group_version_kind type)
{
    return text_is(type.kind, "CustomResourceDefinition") && text_is(type.group, "apiextensions.k8s.io");
}

/* An API server gives every Namespace this label, whose value is its name. */
#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

/* metadata.name, metadata.namespace and so on; empty if it is no string. */
static inline rego_text object_metadata(rego_value object, const char *field)
{
    return value_text(value_field(value_field(object, "metadata"), field));
}

/* Absent, null, "", 0, false, [] or {}: what Go takes for a field that is not set. */
bool object_field_is_empty(rego_value value);

/* The value of some JSON that is written in our own source. */
rego_value object_literal(rego_arena *arena, const char *json);

/* A copy with the field at a dotted path set, or removed if `value` is undefined. */
rego_value object_with(rego_arena *arena, rego_value object, const char *dotted_path, rego_value value);

typedef VECTOR(rego_text) text_vector;

bool texts_include(const text_vector *texts, rego_text text);

/* In order, and each once. */
text_vector texts_sorted(rego_arena *arena, const text_vector *texts);
bool texts_sorted_include(const text_vector *sorted, rego_text text);

/* The items of a list. One that is no string gives an empty text. */
text_vector texts_read(rego_arena *arena, rego_value list);

/* Lower-case letters, digits, '-' and '.', as most names must be. It does not limit the length. */
bool is_dns_subdomain(rego_text name);
#endif
