#include "engine/object/secret.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

bool secret_is_read(const rego_paths *paths)
{
    const rego_paths *annotations = paths_member(paths_member(paths, TEXT("metadata")), TEXT("annotations"));
    return paths_member(paths, TEXT("data")) || paths_member(paths, TEXT("stringData")) ||
           paths_member(annotations, TEXT(LAST_APPLIED));
}

static void list_texts(rego_arena *arena, rego_value values, bool in_base64, value_vector *texts)
{
    for (size_t i = 0; texts && i < value_count(values); i++) {
        rego_text text = value_text(value_item_at(values, i));
        VECTOR_PUSH(arena, texts, value_string(text));
        rego_buffer decoded = {.arena = arena};
        if (in_base64 && base64_decode(&decoded, BASE64_STANDARD, text, NULL))
            VECTOR_PUSH(arena, texts, value_string(buffer_text(&decoded)));
    }
}

static rego_value mark_member(rego_arena *arena, rego_value object, const char *name)
{
    rego_value member = value_field(object, name);
    if (member.kind <= VALUE_NULL)
        return object;
    return value_with(arena, object, value_string(text_of(name)), secrets_mark(arena, member, false));
}

rego_value secret_mark(rego_arena *arena, rego_value object, value_vector *texts)
{
    list_texts(arena, value_field(object, "data"), true, texts);
    list_texts(arena, value_field(object, "stringData"), false, texts);
    object = mark_member(arena, mark_member(arena, object, "data"), "stringData");
    rego_value metadata = value_field(object, "metadata");
    rego_value annotations = value_field(metadata, "annotations");
    if (!value_is_defined(value_field(annotations, LAST_APPLIED)))
        return object;
    metadata =
        value_with(arena, metadata, VALUE_TEXT("annotations"), mark_member(arena, annotations, LAST_APPLIED));
    return value_with(arena, object, VALUE_TEXT("metadata"), metadata);
}

/* The API server leaves out the kind of each item of a SecretList. */
static rego_value mark_within(rego_arena *arena, rego_value value, bool is_listed, value_vector *texts)
{
    bool is_object = value.kind == VALUE_OBJECT;
    if (is_object && (is_listed || type_is_secret(object_type(value))))
        return secret_mark(arena, value, texts);
    bool is_list = is_listed || value_is_text(value_field(value, "kind"), "SecretList");
    rego_member *members = NULL;
    rego_value *items = NULL;
    for (size_t i = 0; i < value_count(value); i++) {
        rego_value item = value_item_at(value, i);
        rego_value marked = mark_within(
            arena, item, is_list && (!is_object || value_is_text(value_key_at(value, i), "items")), texts);
        if (value_identical(marked, item))
            continue;
        if (is_object) {
            members = members ? members : arena_copy(arena, value.members, value.length, sizeof *members);
            value = value_with_members(value, members);
            members[i].value = marked;
        } else {
            value.items = items = items ? items : arena_copy(arena, value.items, value.length, sizeof *items);
            items[i] = marked;
        }
    }
    return value;
}

rego_value secret_mark_within(rego_arena *arena, rego_value document, value_vector *texts)
{
    return mark_within(arena, document, false, texts);
}

rego_value secret_hide(rego_arena *arena, group_version_kind type, rego_value object)
{
    if (!type_is_secret(type))
        return object;
    value_vector texts = {0};
    object = secrets_mask(&(rego_secrets){.arena = arena}, secret_mark(arena, object, &texts));

    /* Other tools than kubectl keep a copy of the object in an annotation of their own. */
    rego_secrets copies = {.arena = arena, .watched = secrets_watch_list(arena, texts.items, texts.count)};
    rego_value metadata = value_field(object, "metadata");
    rego_value annotations = value_field(metadata, "annotations");
    if (annotations.kind != VALUE_OBJECT)
        return object;
    metadata = value_with(arena, metadata, VALUE_TEXT("annotations"), secrets_mask(&copies, annotations));
    return value_with(arena, object, VALUE_TEXT("metadata"), metadata);
}
