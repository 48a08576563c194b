#include "webhook/controller/generation/documents.h"

#include "engine/dialects/vap/vap.h"
#include "webhook/controller/generation/conditions.h"
#include "webhook/controller/generation/wishes.h"
#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/regions.h"

static const char *generated_name(rego_arena *arena, const char *name)
{
    return arena_format(arena, GENERATED_NAME_PREFIX "%s", name);
}

/* The garbage collector deletes it with its owner, even while we are down. Returns its spec. */
static cJSON *add_outline(rego_arena *arena, cJSON *document, const policy_record *record, const char *name)
{
    cJSON *metadata = compose_object(document, "metadata");
    compose_string(metadata, "name", name);
    compose_string(compose_object(metadata, "labels"), "app.kubernetes.io/managed-by", "portcullis");
    compose_text(compose_object(metadata, "annotations"), SOURCE_GENERATION_ANNOTATION,
                 json_encode(arena, value_at(record->loaded->object, "metadata.generation")));
    record_add_as_owner(metadata, record);
    return compose_object(document, "spec");
}

/* What a policy matches. While its constraints' CRD is not served, an API server denies all of that, whatever
 * the conditions say. So it is as little as can be, and nothing that recovery needs. */

static route_vector routes_of(rego_arena *arena, const controller_replica *replica,
                              const record_vector *constraints)
{
    route_vector routes = {0};
    unsigned usual =
        OPERATION_CREATE | OPERATION_UPDATE | replica_route_defaults(replica, false).extra_operations;
    VECTOR_EACH(record, constraints) {
        const rule_scope *scope = &record_rule(record)->scope;
        request_route route = {TEXT(ANY_GROUP), .operations = scope->operations ? scope->operations : usual};
        if (!scope->kinds.count)
            VECTOR_PUSH(arena, &routes, route);
        VECTOR_EACH(entry, &scope->kinds) {
            route.kinds = entry->kinds;
            for (size_t i = 0; i < entry->groups.count || !i; i++) {
                route.group = entry->groups.count ? entry->groups.items[i] : TEXT(ANY_GROUP);
                VECTOR_PUSH(arena, &routes, route);
            }
        }
    }
    return routes;
}

static bool is_named(const route_vector *routes, rego_text group, rego_text kind)
{
    VECTOR_EACH(route, routes)
        if (texts_include(&route->kinds, kind) ||
            (text_equal(route->group, group) && group_is_gatekeepers(group)))
            return true;
    return false;
}

static cJSON *add_exclusion(cJSON *rules, const kube_resource *resource)
{
    cJSON *rule = compose_object(rules, NULL);
    COMPOSE_STRINGS(rule, "apiGroups", resource->group);
    COMPOSE_STRINGS(rule, "apiVersions", "*");
    COMPOSE_STRINGS(rule, "operations", "*");
    COMPOSE_STRINGS(rule, "resources", resource->name);
    return rule;
}

/* As on the webhook's closed lane, a wildcard does not reach these, and only a constraint that names one
 * does. */
static void add_exclusions(rego_arena *arena, cJSON *rules, const controller_replica *replica,
                           const route_vector *routes, const kube_discovery *discovery,
                           const policy_record *template)
{
    const char *own_crd = arena_format(arena, "%s." CONSTRAINT_GROUP, template->loaded->name);
    if (!is_named(routes, TEXT(CONSTRAINT_GROUP), TEXT("")))
        add_exclusion(rules, &(kube_resource){CONSTRAINT_GROUP, .name = "*"});
    VECTOR_EACH(resource, &discovery->resources) {
        rego_text group = text_of(resource->group), kind = text_of(resource->kind);
        if (!resource->preferred || text_is(group, CONSTRAINT_GROUP))
            continue;
        bool is_crd = text_is(group, "apiextensions.k8s.io");
        if ((is_crd || group_is_gatekeepers(group) || recovery_is_vital(group, kind)) &&
            !is_named(routes, group, kind)) {
            add_exclusion(rules, resource);
            continue;
        }
        cJSON *names = NULL;
        for (const recovery_object *own = recovery_own_objects; own->group; own++) {
            if (!text_is(group, own->group) || !text_is(kind, own->kind))
                continue;
            names = names ? names : compose_array(add_exclusion(rules, resource), "resourceNames");
            compose_string(names, NULL, own->name ? own->name : replica->settings->service_account);
        }
        if (names && is_crd)
            compose_string(names, NULL, own_crd);
    }
}

static void add_selectors(rego_arena *arena, cJSON *match, const controller_replica *replica)
{
    text_vector names = recovery_namespace_names(arena);
    VECTOR_PUSH(arena, &names, text_of(replica->namespace));
    selector_term terms[] = {{TEXT(NAMESPACE_NAME_LABEL), SELECT_NOT_IN, names},
                             {TEXT(IGNORE_LABEL), .test = SELECT_DOES_NOT_EXIST}};
    label_selector namespaces =
        region_narrow(arena, &(label_selector){.terms = {terms, 2, 2}}, &replica->filter.namespaces);
    filter_compose_selector(match, "namespaceSelector", &namespaces);
    filter_compose_selector(match, "objectSelector", &replica->filter.objects);
}

static rego_value resource_rules_of(rego_arena *arena, const route_vector *routes, const served_kinds *served)
{
    cJSON *holder = compose_document(arena);
    resource_rules_add(arena, holder, routes, served);
    rego_value rules = value_field(compose_to_value(arena, holder), "rules");
    if (value_count(rules))
        return rules;

    /* A policy must have a rule, and an API server shows none a policy. */
    holder = compose_document(arena);
    cJSON *only = compose_array(holder, "rules");
    add_exclusion(only, &(kube_resource){VAP_GROUP, .name = vap_kind.plural});
    return compose_to_value(arena, only);
}

/* The rest of a policy. */

static void write_literal(rego_buffer *out, rego_value value)
{
    if (!value_is_collection(value)) {
        json_write(out, value, JSON_COMPACT);
        return;
    }
    bool is_map = value.kind == VALUE_OBJECT;
    buffer_append_byte(out, is_map ? '{' : '[');
    for (size_t i = 0; i < value.length; i++) {
        buffer_append_string(out, i ? ", " : "");
        if (is_map)
            json_write(out, value.members[i].key, JSON_COMPACT);
        buffer_append_string(out, is_map ? ": dyn(" : "dyn(");
        write_literal(out, is_map ? value.members[i].value : value.items[i]);
        buffer_append_byte(out, ')');
    }
    buffer_append_byte(out, is_map ? '}' : ']');
}

/* An API server gives the schema's defaults only to a constraint that has `parameters`. */
static const char *params_expression(rego_arena *arena, const record_vector *constraints)
{
    rego_value absent = value_null();
    VECTOR_EACH(record, constraints) {
        rego_value parameters = ((const policy_constraint *)record->loaded)->code.parameters;
        if (value_count(parameters) &&
            !value_is_defined(value_at(record->loaded->written, "spec.parameters")))
            absent = parameters;
    }
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, "params.?spec.?parameters.orValue(dyn(");
    write_literal(&out, absent);
    buffer_append_string(&out, "))");
    return buffer_string(&out);
}

static void add_variable(cJSON *variables, const char *name, const char *expression)
{
    cJSON *variable = compose_object(variables, NULL);
    compose_string(variable, "name", name);
    compose_string(variable, "expression", expression);
}

static void add_items(cJSON *list, rego_value items)
{
    for (size_t i = 0; i < value_count(items); i++)
        compose_value(list, NULL, value_item_at(items, i));
}

rego_value generated_policy(rego_arena *arena, const controller_replica *replica, const cluster_view *view,
                            const served_kinds *served, const policy_record *record)
{
    const policy_template *template = (const policy_template *)record->loaded;
    record_vector constraints = wishes_constraints_of(view, record);
    cJSON *policy = compose_manifest(arena, VAP_GROUP "/v1", vap_kind.name);
    cJSON *spec = add_outline(arena, policy, record, generated_name(arena, template->resource.name));
    cJSON *param_kind = compose_object(spec, "paramKind");
    compose_string(param_kind, "apiVersion", CONSTRAINT_GROUP "/v1beta1");
    compose_string(param_kind, "kind", template->kind);
    rego_value on_failure = value_field(template->cel_source, "failurePolicy");
    compose_text(spec, "failurePolicy",
                 value_text(on_failure).length
                     ? value_text(on_failure)
                     : text_of(template->resource.compile.cel_ignores_errors ? "Ignore" : "Fail"));

    route_vector routes = routes_of(arena, replica, &constraints);
    cJSON *match = compose_object(spec, "matchConstraints");
    compose_value(match, "resourceRules", resource_rules_of(arena, &routes, served));
    add_exclusions(arena, compose_array(match, "excludeResourceRules"), replica, &routes, served->discovery,
                   record);
    add_selectors(arena, match, replica);

    cJSON *conditions = compose_array(spec, "matchConditions");
    add_items(conditions, value_field(template->cel_source, "matchCondition"));
    generated_conditions_add(arena, conditions, replica, view, &constraints);
    add_items(conditions, value_array(replica->filter.conditions.items, replica->filter.conditions.count));
    cJSON *variables = compose_array(spec, "variables");
    add_variable(variables, "anyObject", "object != null ? object : oldObject");
    add_variable(variables, "params", params_expression(arena, &constraints));
    add_items(variables, value_field(template->cel_source, "variables"));
    compose_value(spec, "validations", value_field(template->cel_source, "validations"));
    return vap_as_stored(arena, compose_to_value(arena, policy));
}

/* Bindings. */

/* Constraints of two kinds may share a name. The first keeps the short one. */
static const char *binding_name(rego_arena *arena, const cluster_view *view, const policy_record *record)
{
    if (record->generated.object)
        return text_to_string(arena, record->generated.object->name);
    const char *name = generated_name(arena, record->loaded->name);
    return table_get(&view->generated_bindings, text_of(name))
               ? arena_format(arena, GENERATED_NAME_PREFIX "%s-%s", record->loaded->parent->name,
                              record->loaded->name)
               : name;
}

rego_value generated_binding(rego_arena *arena, const cluster_view *view, const policy_record *record)
{
    const policy_rule *rule = record_rule(record);
    cJSON *binding = compose_manifest(arena, VAP_GROUP "/v1", binding_kind.name);
    cJSON *spec = add_outline(arena, binding, record, binding_name(arena, view, record));
    compose_string(spec, "policyName", generated_name(arena, record->loaded->parent->name));
    cJSON *reference = compose_object(spec, "paramRef");
    compose_string(reference, "name", rule->name);
    compose_string(reference, "parameterNotFoundAction", "Allow");
    cJSON *match = compose_object(spec, "matchResources");
    compose_value(match, "objectSelector", rule->scope.labels.written);
    compose_value(match, "namespaceSelector", rule->scope.namespace_labels.written);

    /* An API server refuses Warn beside Deny. */
    unsigned actions = rule->actions[POINT_VAP];
    cJSON *names = compose_array(spec, "validationActions");
    if (actions & (ACTION_DENY | ACTION_WARN))
        compose_string(names, NULL, actions & ACTION_DENY ? "Deny" : "Warn");
    if (actions & ACTION_DRYRUN)
        compose_string(names, NULL, "Audit");
    return vap_as_stored(arena, compose_to_value(arena, binding));
}
