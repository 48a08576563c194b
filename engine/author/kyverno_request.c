/* A Test's resource and its Values, as a request and the variables that go with it. */
#include "engine/author/kyverno_world.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "rego/library/ascii.h"

enum { MOST_STEPS = 100 };

/* The key is a dotted path, in which a part between double quotes may hold dots. */
static rego_value with_variable(rego_arena *arena, rego_value variables, rego_text key, rego_value value,
                                size_t depth)
{
    if (!key.length || depth == MOST_STEPS)
        return value.kind == VALUE_OBJECT && variables.kind == VALUE_OBJECT
                   ? patch_merge(arena, variables, value)
                   : value;
    bool is_quoted = ascii_accept(&key, "\"");
    rego_value name = value_string(ascii_cut(&key, is_quoted ? '"' : '.'));
    if (is_quoted)
        (void)ascii_accept(&key, ".");
    return value_with(arena, variables, name,
                      with_variable(arena, value_get(variables, name), key, value, depth + 1));
}

/* Of `foreachValues`, only the first item is ever used. */
static rego_value with_values(rego_arena *arena, rego_value variables, rego_value owner, const char *field)
{
    rego_value values = value_field(owner, field);
    for (size_t i = 0; values.kind == VALUE_OBJECT && i < values.length; i++) {
        rego_value value = values.members[i].value;
        if (!strcmp(field, "foreachValues"))
            value = value_count(value) ? value_item_at(value, 0) : value_null();
        if (value_text(values.members[i].key).length)
            variables = with_variable(arena, variables, value_text(values.members[i].key), value, 0);
    }
    return variables;
}

/* Adds the values of a policy's `resources` or `rules` that have the name; with an empty one, of them all. */
static rego_value with_named_values(rego_arena *arena, rego_value variables, const kyverno_world *world,
                                    const policy_rule *rule, const char *list, rego_text name)
{
    rego_value policies = value_field(world->values, "policies");
    for (size_t i = 0; i < value_count(policies); i++) {
        rego_value policy = value_item_at(policies, i), items = value_field(policy, list);
        for (size_t j = 0;
             text_is(value_text_at(policy, "name"), rule->owner->name) && j < value_count(items); j++) {
            rego_value item = value_item_at(items, j);
            if (!name.length || text_equal(value_text_at(item, "name"), name))
                variables =
                    with_values(arena, with_values(arena, variables, item, "values"), item, "foreachValues");
        }
    }
    return variables;
}

/* An object of a subresource's kind stands for a request on that subresource. */
static rego_value with_subresource(rego_arena *arena, rego_value request, rego_value subresources,
                                   group_version_kind type)
{
    for (size_t i = 0; i < value_count(subresources); i++) {
        rego_value own = value_field(value_item_at(subresources, i), "subresource");
        rego_value parent = value_field(value_item_at(subresources, i), "parentResource");
        if (!text_equal(value_text_at(own, "kind"), type.kind) ||
            !text_equal(value_text_at(own, "group"), type.group) ||
            !text_equal(value_text_at(own, "version"), type.version))
            continue;
        rego_text name = value_text_at(own, "name");
        request = object_with(arena, request, "resource.resource", value_string(ascii_cut(&name, '/')));
        request = object_with(arena, request, "resource.group", value_string(value_text_at(parent, "group")));
        request =
            object_with(arena, request, "resource.version", value_string(value_text_at(parent, "version")));
        request = object_with(arena, request, "subResource", value_string(name));
    }
    return request;
}

/* All that `request` has before any values are added. */
static rego_value start_variables(rego_arena *arena, const kyverno_world *world, rego_value resource,
                                  rego_text operation)
{
    rego_value request = object_with(arena, value_undefined(), "object", resource);
    request = object_with(arena, request, "namespace", value_string(object_metadata(resource, "namespace")));
    if (text_is(operation, "UPDATE") || text_is(operation, "DELETE"))
        request = object_with(arena, request, "oldObject", resource);
    for (const char *const *field = WORDS("userInfo", "roles", "clusterRoles"); *field; field++)
        request = object_with(arena, request, *field, value_field(world->user, *field));
    return object_with(arena, value_undefined(), "request", request);
}

static rego_value with_resource_values(rego_arena *arena, rego_value variables, const kyverno_world *world,
                                       const policy_rule *rule, rego_value resource)
{
    variables = with_values(arena, variables, world->values, "globalValues");
    rego_text name = object_metadata(resource, "name");
    return kind_is_validating_policy(rule->owner->kind) || !name.length
               ? variables
               : with_named_values(arena, variables, world, rule, "resources", name);
}

const char *kyverno_request_make(rego_arena *arena, const kyverno_world *world, const policy_rule *rule,
                                 rego_value resource, rego_text operation, kyverno_request *made)
{
    if (!operation.length)
        operation = value_text_at(with_resource_values(arena, value_undefined(), world, rule, resource),
                                  "request.operation");
    operation = operation.length ? operation : TEXT("CREATE");
    rego_value variables = start_variables(arena, world, resource, operation);
    if (!kind_is_validating_policy(rule->owner->kind))
        variables = with_resource_values(arena, variables, world, rule, resource);
    variables = object_with(arena, variables, "request.operation", value_string(operation));

    group_version_kind type = object_type(resource);
    bool is_deletion = text_is(operation, "DELETE"), has_old = is_deletion || text_is(operation, "UPDATE");
    rego_value request =
        object_with(arena, value_undefined(), "operation",
                    operation_parse(operation) ? value_string(operation) : VALUE_TEXT("CREATE"));
    request = object_with(arena, request, "object",
                          is_deletion ? value_null() : value_at(variables, "request.object"));
    request = object_with(arena, request, "oldObject",
                          has_old ? value_at(variables, "request.oldObject") : value_null());
    request = object_with(arena, request, "kind.group", value_string(type.group));
    request = object_with(arena, request, "kind.version", value_string(type.version));
    request = object_with(arena, request, "kind.kind", value_string(type.kind));
    request = object_with(arena, request, "name", value_string(object_metadata(resource, "name")));
    request = object_with(arena, request, "namespace", value_string(object_metadata(resource, "namespace")));
    request = object_with(arena, request, "userInfo", value_field(world->user, "userInfo"));
    request = with_subresource(arena, request, value_field(world->values, "subresources"), type);

    made->given =
        (given_context){with_named_values(arena, variables, world, rule, "rules", kyverno_rule_name(rule)),
                        world->has_objects};
    return subject_of_request(arena, request, false, &made->subject);
}
