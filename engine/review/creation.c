/* The request that an API server would send if an object were created now. */
#include "engine/review/subject.h"

#define SERVICE_ACCOUNT "system:serviceaccount:"

static rego_value object_of(rego_arena *arena, const rego_member *members, size_t count)
{
    return value_object(arena, arena_copy(arena, members, count, sizeof *members), count);
}

static void add_service_account_groups(rego_arena *arena, rego_text user, text_vector *groups)
{
    size_t start = strlen(SERVICE_ACCOUNT);
    size_t colon =
        text_starts_with(user, TEXT(SERVICE_ACCOUNT)) ? text_find(user, TEXT(":"), start) : TEXT_NOT_FOUND;
    if (colon == TEXT_NOT_FOUND)
        return;
    VECTOR_PUSH(arena, groups, TEXT("system:serviceaccounts"));
    VECTOR_PUSH(arena, groups,
                text_of(arena_format(arena, "system:serviceaccounts:%.*s",
                                     TEXT_ARGUMENTS(text_slice(user, start, colon)))));
}

rego_value creation_user(rego_arena *arena, const char *name, const char *const *groups, size_t group_count)
{
    text_vector names = {0};
    for (size_t i = 0; i < group_count; i++)
        VECTOR_PUSH(arena, &names, text_of(groups[i]));
    if (!group_count)
        add_service_account_groups(arena, text_of(name), &names);
    rego_text implied =
        strcmp(name, "system:anonymous") ? TEXT("system:authenticated") : TEXT("system:unauthenticated");
    if (!texts_include(&names, implied) && !texts_include(&names, TEXT("system:unauthenticated")))
        VECTOR_PUSH(arena, &names, implied);

    rego_value *items = ARENA_ARRAY(arena, rego_value, names.count);
    for (size_t i = 0; i < names.count; i++)
        items[i] = value_string(names.items[i]);
    rego_member user[] = {{VALUE_TEXT("groups"), value_array(items, names.count)},
                          {VALUE_TEXT("username"), value_string(text_of(name))}};
    return object_of(arena, user, COUNT_OF(user));
}

review_subject subject_of_creation(rego_arena *arena, rego_value object, rego_value user, rego_text plural)
{
    group_version_kind type = object_type(object);
    rego_member kind[] = {{VALUE_TEXT("group"), value_string(type.group)},
                          {VALUE_TEXT("kind"), value_string(type.kind)},
                          {VALUE_TEXT("version"), value_string(type.version)}};
    rego_member resource[] = {{VALUE_TEXT("group"), value_string(type.group)},
                              {VALUE_TEXT("resource"), value_string(plural)},
                              {VALUE_TEXT("version"), value_string(type.version)}};
    rego_member options[] = {{VALUE_TEXT("apiVersion"), VALUE_TEXT("meta.k8s.io/v1")},
                             {VALUE_TEXT("kind"), VALUE_TEXT("CreateOptions")}};
    rego_value kind_value = object_of(arena, kind, COUNT_OF(kind));
    rego_value resource_value = plural.length ? object_of(arena, resource, COUNT_OF(resource)) : value_null();
    rego_member request[] = {
        {VALUE_TEXT("dryRun"), value_boolean(false)},
        {VALUE_TEXT("kind"), kind_value},
        {VALUE_TEXT("name"), value_string(object_metadata(object, "name"))},
        {VALUE_TEXT("namespace"),
         value_string(object_metadata(object, type_is_namespace(type) ? "name" : "namespace"))},
        {VALUE_TEXT("object"), object},
        {VALUE_TEXT("operation"), VALUE_TEXT("CREATE")},
        {VALUE_TEXT("options"), object_of(arena, options, COUNT_OF(options))},
        {VALUE_TEXT("requestKind"), kind_value},
        {VALUE_TEXT("requestResource"), resource_value},
        {VALUE_TEXT("resource"), resource_value},
        {VALUE_TEXT("userInfo"), value_is_defined(user) ? user : value_empty(VALUE_OBJECT)},
    };
    review_subject subject;
    const char *error =
        subject_of_request(arena, object_of(arena, request, COUNT_OF(request)), false, &subject);
    return error ? subject_of_object(arena, object) : subject;
}
