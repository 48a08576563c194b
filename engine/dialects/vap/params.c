/* A binding's parameters, which are objects of the inventory. */
#include "engine/dialects/vap/vap_private.h"
#include "engine/kube/resource.h"
#include "engine/review/call.h"

static bool has_params(const binding_code *code)
{
    return code->policy->param_kind.length && code->params.is_given;
}

/* An empty name is any. */
static rego_paths *paths_under(rego_arena *arena, rego_text name, rego_paths *inner)
{
    rego_paths *outer = ARENA_NEW(arena, rego_paths);
    if (name.length)
        VECTOR_PUSH(arena, &outer->fields, {name, inner});
    else
        outer->each = inner;
    return outer;
}

void params_add_reads(rego_arena *arena, const binding_code *code, rule_reads *reads)
{
    if (!has_params(code))
        return;
    const vap_policy *policy = code->policy;
    rego_paths *object = paths_merge(arena, NULL, code->cel.params_reads);
    for (const char *const *path = WORDS("metadata.name", "metadata.labels", "metadata.uid"); *path; path++)
        object = paths_add(arena, object, *path);
    rego_paths *of_kind =
        paths_under(arena, policy->param_api_version,
                    paths_under(arena, policy->param_kind, paths_under(arena, code->params.name, object)));
    rego_paths *inventory = paths_under(arena, TEXT("cluster"), of_kind);
    VECTOR_PUSH(arena, &inventory->fields,
                {TEXT("namespace"), paths_under(arena, code->params.namespace_name, of_kind)});
    reads->inventory = inventory;
    VECTOR_PUSH(arena, &reads->needs,
                {policy->param_api_version, policy->param_kind, .must_be_served = true});
}

static rego_value objects_in(const vap_policy *policy, rego_value part)
{
    return value_get(value_get(part, value_string(policy->param_api_version)),
                     value_string(policy->param_kind));
}

/* KIND_NAMESPACED, KIND_CLUSTER, or 0 if nothing tells. A file may leave a namespace out, but a cluster does
 * not. */
static unsigned find_level(const vap_policy *policy, rego_value inventory)
{
    const known_kind *known =
        known_kinds_find(&policy->kinds, (group_version_kind){kube_group_of(policy->param_api_version),
                                                              .kind = policy->param_kind});
    if (known)
        return known->traits & (KIND_NAMESPACED | KIND_CLUSTER);
    rego_value unplaced = objects_in(policy, value_field(inventory, "cluster"));
    if (value_count(unplaced))
        return object_metadata(value_item_at(unplaced, 0), "uid").length ? KIND_CLUSTER : 0;
    rego_value namespaces = value_field(inventory, "namespace");
    for (size_t i = 0; i < value_count(namespaces); i++)
        if (value_count(objects_in(policy, value_item_at(namespaces, i))))
            return KIND_NAMESPACED;
    return 0;
}

static void choose(const param_reference *reference, rego_arena *arena, rego_value objects,
                   value_vector *params)
{
    if (reference->name.length) {
        rego_value named = value_get(objects, value_string(reference->name));
        if (value_is_defined(named))
            VECTOR_PUSH(arena, params, named);
        return;
    }
    budget_tick(value_count(objects));
    for (size_t i = 0; i < value_count(objects); i++)
        if (selector_selects(&reference->selector, value_at(value_item_at(objects, i), "metadata.labels")))
            VECTOR_PUSH(arena, params, value_item_at(objects, i));
}

const char *params_collect(const binding_code *code, rule_call *call, rego_value request,
                           value_vector *params)
{
    if (!has_params(code)) {
        VECTOR_PUSH(call->arena, params, value_null());
        return NULL;
    }
    const param_reference *reference = &code->params;
    rego_value inventory = value_field(call->data, "inventory"), object = value_field(request, "object");
    rego_text home =
        reference->namespace_name.length ? reference->namespace_name : value_text_at(request, "namespace");
    if (!home.length)
        home = object_metadata(object, type_is_namespace(object_type(object)) ? "name" : "namespace");
    choose(reference, call->arena,
           objects_in(code->policy, value_get(value_field(inventory, "namespace"), value_string(home))),
           params);
    if (params->count)
        return NULL;

    choose(reference, call->arena, objects_in(code->policy, value_field(inventory, "cluster")), params);
    unsigned level =
        reference->namespace_name.length || !home.length ? find_level(code->policy, inventory) : 0;
    if (level == KIND_CLUSTER && reference->namespace_name.length)
        return "paramRef.namespace must not be provided for a cluster-scoped `paramKind`";
    if (level == KIND_NAMESPACED && !home.length && !params->count)
        return "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources";
    return params->count || reference->may_be_absent
               ? NULL
               : "no params found for policy binding with `Deny` parameterNotFoundAction";
}
