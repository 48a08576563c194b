/* The variables that every rule has: `request`, `images`, and those of a service account. */
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/object/image.h"
#include "engine/object/workloads.h"
#include "rego/library/ascii.h"

#define ACCOUNT_PREFIX "system:serviceaccount:"

bool built_in_is_named(rego_text name)
{
    return words_include(WORDS("request", "images", "serviceAccountName", "serviceAccountNamespace"), name);
}

static rego_value given_request(const rule_evaluation *evaluation)
{
    const given_context *given = evaluation->call->given;
    return given ? value_field(given->variables, "request") : value_undefined();
}

rule_evaluation evaluation_start(rule_call *call, const kind_vector *kinds, bool is_confined)
{
    rego_value request = call->request, kind = value_field(request, "kind");
    request_facts facts = {.object = value_field(request, "object"),
                           .operation = operation_parse(value_text(value_field(request, "operation"))),
                           .type = {value_text(value_field(kind, "group")),
                                    value_text(value_field(kind, "version")),
                                    value_text(value_field(kind, "kind"))},
                           .subresource = value_text(value_field(request, "subResource"))};
    facts.is_scan = !facts.operation;
    facts.operation = facts.is_scan ? OPERATION_CREATE : facts.operation;
    if (!facts.type.kind.length)
        facts.type = object_type(facts.object);
    if (facts.subresource.length && (facts.plural = value_text_at(request, "resource.resource")).length) {
        rego_text group = value_text_at(request, "resource.group");
        bool is_own_kind = text_equal(group, facts.type.group) && text_is(facts.subresource, "status");
        facts.type = (group_version_kind){group, value_text_at(request, "resource.version"),
                                          is_own_kind ? facts.type.kind : TEXT("")};
        VECTOR_EACH(known, kinds)
            if (text_equal(known->plural, facts.plural) && text_equal(known->group, group))
                facts.type.kind = known->name;
    }
    return (rule_evaluation){call,  call->arena, kinds,
                             facts, is_confined, .is_wordy = call->wants_remarks || call->is_observed};
}

/* Namespaces. */

rego_text built_in_namespace(const rule_evaluation *evaluation)
{
    if (type_is_namespace(evaluation->facts.type))
        return TEXT("");
    rego_text name = value_text(value_field(evaluation->call->request, "namespace"));
    return name.length ? name : object_metadata(evaluation->facts.object, "namespace");
}

rego_value built_in_namespace_labels(const rule_evaluation *evaluation, const label_selector *selector)
{
    rego_text name = built_in_namespace(evaluation);
    if (name.length && selector && !evaluation->call->given && selector_reads_only_name(selector))
        return selector_name_label(evaluation->arena, name);
    rego_value found;
    if (!rule_namespace(evaluation->call, &found))
        return value_undefined();
    if (name.length && !value_is_defined(found) && !text_is(name, "default"))
        rule_fail(evaluation->call,
                  (rule_error){
                      .cause = arena_format(evaluation->arena,
                                            "the policy needs the Namespace \"%.*s\", which cannot be found",
                                            TEXT_ARGUMENTS(name))});
    return value_at(found, "metadata.labels");
}

/* The requester. */

rego_value built_in_user(const rule_evaluation *evaluation)
{
    rego_value user = value_field(evaluation->call->request, "userInfo"), given = given_request(evaluation);
    bool is_known = value_text_at(user, "username").length || value_count(value_field(user, "groups")) ||
                    value_count(value_field(given, "roles")) ||
                    value_count(value_field(given, "clusterRoles"));
    return !is_known ? value_undefined() : user.kind == VALUE_OBJECT ? user : value_empty(VALUE_OBJECT);
}

static bool is_subject(rego_value subject, rego_text home, rego_value user)
{
    rego_text kind = value_text_at(subject, "kind"), name = value_text_at(subject, "name");
    rego_text username = value_text_at(user, "username");
    if (text_is(kind, "ServiceAccount")) {
        rego_text own = value_text_at(subject, "namespace");
        return text_take_prefix(&username, TEXT(ACCOUNT_PREFIX)) &&
               text_equal(ascii_cut(&username, ':'), own.length ? own : home) && text_equal(username, name);
    }
    rego_value groups = value_field(user, "groups");
    for (size_t i = 0; text_is(kind, "Group") && i < value_count(groups); i++)
        if (text_equal(value_text(groups.items[i]), name))
            return true;
    return text_is(kind, "User") && text_equal(username, name);
}

typedef struct {
    rego_arena *arena;
    rego_value user;
    bool of_cluster;
    value_vector roles;
} role_search;

/* A RoleBinding gives a ClusterRole only within its namespace, but Kyverno counts it all the same. */
static void search_bindings(role_search *search, rego_value part, const char *kind, rego_text home)
{
    rego_value bindings = value_field(value_field(part, "rbac.authorization.k8s.io/v1"), kind);
    for (size_t i = 0; i < value_count(bindings); i++) {
        rego_value binding = value_item_at(bindings, i), subjects = value_field(binding, "subjects");
        budget_tick(value_count(subjects) + 1);
        if (text_is(value_text_at(binding, "roleRef.kind"), "ClusterRole") != search->of_cluster)
            continue;
        bool is_bound = false;
        for (size_t j = 0; !is_bound && j < value_count(subjects); j++)
            is_bound = is_subject(value_item_at(subjects, j), home, search->user);
        rego_text name = value_text_at(binding, "roleRef.name");
        if (is_bound && !search->of_cluster)
            name =
                text_of(arena_format(search->arena, "%.*s:%.*s", TEXT_ARGUMENTS(home), TEXT_ARGUMENTS(name)));
        if (is_bound)
            VECTOR_PUSH(search->arena, &search->roles, value_string(name));
    }
}

rego_value built_in_roles(rule_evaluation *evaluation, bool of_cluster)
{
    rule_call *call = evaluation->call;
    if (call->given)
        return value_field(given_request(evaluation), of_cluster ? "clusterRoles" : "roles");
    role_search search = {evaluation->arena, built_in_user(evaluation), of_cluster, {0}};
    if (!value_is_defined(search.user) || !rule_read_inventory(call))
        return value_null();
    search_bindings(&search, value_at(call->data, "inventory.cluster"), "ClusterRoleBinding", TEXT(""));
    rego_value namespaces = value_at(call->data, "inventory.namespace");
    for (size_t i = 0; i < value_count(namespaces); i++)
        search_bindings(&search, value_item_at(namespaces, i), "RoleBinding",
                        value_text(value_key_at(namespaces, i)));
    rego_value distinct = value_set(evaluation->arena, search.roles.items, search.roles.count);
    return distinct.length ? value_array(distinct.items, distinct.length) : value_null();
}

static rego_value service_account(const rule_evaluation *evaluation, bool wants_name)
{
    rego_text rest = value_text_at(evaluation->call->request, "userInfo.username");
    if (!text_take_prefix(&rest, TEXT(ACCOUNT_PREFIX)))
        return VALUE_TEXT("");
    rego_text home = ascii_cut(&rest, ':');
    return value_string(wants_name ? rest : home);
}

/* The request. */

static rego_value request_as_it_came(rule_evaluation *evaluation)
{
    rego_arena *arena = evaluation->arena;
    const request_facts *facts = &evaluation->facts;
    rego_value request = evaluation->call->request;
    if (evaluation->call->given)
        return given_request(evaluation);
    if (facts->is_scan) {
        request = value_with(arena, value_undefined(), VALUE_TEXT("object"), facts->object);
        request = value_with(arena, request, VALUE_TEXT("operation"), VALUE_TEXT("CREATE"));
        return value_with(arena, request, VALUE_TEXT("namespace"),
                          value_string(built_in_namespace(evaluation)));
    }
    if (type_is_namespace(facts->type))
        request = value_with(arena, request, VALUE_TEXT("namespace"), value_field(request, "name"));
    if (evaluation->call->rule->reads.roles) {
        request = value_with(arena, request, VALUE_TEXT("roles"), built_in_roles(evaluation, false));
        request = value_with(arena, request, VALUE_TEXT("clusterRoles"), built_in_roles(evaluation, true));
    }
    return request;
}

static rego_value make_request(rule_evaluation *evaluation)
{
    rego_arena *arena = evaluation->arena;
    rego_value request = request_as_it_came(evaluation);
    if (evaluation->facts.operation == OPERATION_DELETE)
        return value_with(arena, request, VALUE_TEXT("object"), value_null());
    if (!evaluation->facts.is_stranger)
        return request;
    request = value_with(arena, request, VALUE_TEXT("operation"), VALUE_TEXT("CREATE"));
    request = value_with(arena, request, VALUE_TEXT("object"), evaluation->facts.object);
    return value_with(arena, request, VALUE_TEXT("oldObject"), value_null());
}

rego_value built_in_cel_request(const rule_evaluation *evaluation)
{
    rego_value request = evaluation->call->request;
    if (evaluation->facts.is_scan)
        request = object_with(evaluation->arena, request, "operation", VALUE_TEXT("CREATE"));
    if (!value_count(value_field(request, "userInfo")))
        request = object_with(evaluation->arena, request, "userInfo",
                              creation_user(evaluation->arena, "", NULL, 0));
    return request;
}

/* Images. */

static rego_value describe_image(rego_arena *arena, rego_text reference, const char *pointer)
{
    image_description image;
    if (!image_describe(arena, reference, &image))
        return value_undefined();
    const struct {
        const char *name;
        rego_text text;
    } parts[] = {{"digest", image.digest},       {"jsonPointer", text_of(pointer)},
                 {"name", image.name},           {"path", image.path},
                 {"reference", image.reference}, {"referenceWithTag", image.reference_with_tag},
                 {"registry", image.registry},   {"tag", image.tag}};
    member_vector members = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].text.length)
            VECTOR_PUSH(arena, &members, {value_string(text_of(parts[i].name)), value_string(parts[i].text)});
    return value_sorted_object(members.items, members.count);
}

static jmespath_result describe_images(const rule_evaluation *evaluation)
{
    rego_arena *arena = evaluation->arena;
    const workload_kind *workload = workload_find(evaluation->facts.type);
    if (!workload && !text_is(evaluation->facts.type.kind, "Pod"))
        return (jmespath_result){0};
    char *pod = workload ? text_to_string(arena, text_of(workload->pod_path)) : NULL;
    rego_value spec =
        value_field(pod ? value_at(evaluation->facts.object, pod) : evaluation->facts.object, "spec");
    for (char *dot = pod; dot && (dot = strchr(dot, '.'));)
        *dot = '/';
    rego_value images = value_undefined();
    for (const char *const *list = WORDS("containers", "initContainers", "ephemeralContainers"); *list;
         list++) {
        rego_value containers = value_field(spec, *list);
        member_vector members = {0};
        for (size_t i = 0; i < value_count(containers); i++) {
            budget_tick(64);
            rego_value container = value_item_at(containers, i);
            rego_text reference = value_text_at(container, "image");
            const char *pointer =
                arena_format(arena, "%s%s/spec/%s/%zu/image", pod ? "/" : "", pod ? pod : "", *list, i);
            rego_value image = describe_image(arena, reference, pointer);
            if (value_is_defined(image))
                VECTOR_PUSH(arena, &members, {value_string(value_text_at(container, "name")), image});
            else if (reference.length)
                return (jmespath_result){.error =
                                             arena_format(arena, "the image at %s is not valid", pointer)};
        }
        if (members.count)
            images = value_with(arena, images, value_string(text_of(*list)),
                                value_object(arena, members.items, members.count));
    }
    return (jmespath_result){.value = images};
}

jmespath_result built_in_variable(rule_evaluation *evaluation, rego_text name)
{
    if (text_is(name, "request")) {
        if (!value_is_defined(evaluation->request))
            evaluation->request = make_request(evaluation);
        return (jmespath_result){.value = evaluation->request};
    }
    const given_context *given = evaluation->call->given;
    jmespath_result result = {0};
    if (text_is(name, "images"))
        result = describe_images(evaluation);
    else if (built_in_is_named(name))
        result.value = service_account(evaluation, text_is(name, "serviceAccountName"));
    rego_value more = given ? value_get(given->variables, value_string(name)) : value_undefined();
    if (value_is_defined(more) && !result.error)
        result.value =
            value_is_defined(result.value) ? patch_merge(evaluation->arena, result.value, more) : more;
    return result;
}
