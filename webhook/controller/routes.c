#include "webhook/controller/routes.h"

#include <stdlib.h>

static const char *const own_groups[] = {"config.gatekeeper.sh", "constraints.gatekeeper.sh",
                                         "expansion.gatekeeper.sh", "syncset.gatekeeper.sh",
                                         "templates.gatekeeper.sh"};

/* The subresources that Gatekeeper registers, and the kind that a request for each carries. */
static const struct {
    const char *group, *name, *sent_group, *sent_kind;
    unsigned operation;
} subresources[] = {
    {"", "pods/ephemeralcontainers", "", "Pod", OPERATION_UPDATE},
    {"", "pods/resize", "", "Pod", OPERATION_UPDATE},
    {"", "pods/binding", "", "Binding", OPERATION_CREATE},
    {"", "pods/eviction", "policy", "Eviction", OPERATION_CREATE},
    {"", "pods/attach", "", "PodAttachOptions", OPERATION_CONNECT},
    {"", "pods/exec", "", "PodExecOptions", OPERATION_CONNECT},
    {"", "pods/log", "", "PodLogOptions", OPERATION_CONNECT},
    {"", "pods/portforward", "", "PodPortForwardOptions", OPERATION_CONNECT},
    {"", "pods/proxy", "", "PodProxyOptions", OPERATION_CONNECT},
    {"", "nodes/proxy", "", "NodeProxyOptions", OPERATION_CONNECT},
    {"", "services/proxy", "", "ServiceProxyOptions", OPERATION_CONNECT},
    {"", "services/status", "", "Service", OPERATION_UPDATE},
    {"", "replicationcontrollers/scale", "autoscaling", "Scale", OPERATION_UPDATE},
    {"apps", "deployments/scale", "autoscaling", "Scale", OPERATION_UPDATE},
    {"apps", "replicasets/scale", "autoscaling", "Scale", OPERATION_UPDATE},
    {"apps", "statefulsets/scale", "autoscaling", "Scale", OPERATION_UPDATE},
};

static const char *const operation_names[] = {"CREATE", "UPDATE", "DELETE", "CONNECT"};

text_vector routes_operation_names(rego_arena *arena, unsigned operations)
{
    text_vector names = {0};
    for (size_t i = 0; i < COUNT_OF(operation_names); i++)
        if (operations & operation_parse(text_of(operation_names[i])))
            VECTOR_PUSH(arena, &names, text_of(operation_names[i]));
    return names;
}

/* Routes. */

/* For each expansion, the actions that the constraint can take on what it generates, directly or in turn. */
static unsigned *implied_actions(rego_arena *arena, const policy_set *set,
                                 const policy_constraint *constraint)
{
    const policy_expansion **expansions = set->parts.expansions.items;
    size_t count = set->parts.expansions.count;
    unsigned *actions = ARENA_ZEROED(arena, unsigned, count);
    for (size_t i = 0; i < count; i++)
        if (match_covers_kind(&constraint->match, expansions[i]->generated.group,
                              expansions[i]->generated.kind))
            actions[i] = expansions[i]->action ? expansions[i]->action : constraint->actions[POINT_WEBHOOK];
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t inner = 0; inner < count; inner++) {
            for (size_t outer = 0; actions[inner] && outer < count; outer++) {
                unsigned passed_on = actions[inner] | expansions[outer]->action;
                if ((passed_on & ~actions[outer]) &&
                    expansion_applies(expansions[inner], expansions[outer]->generated)) {
                    actions[outer] |= passed_on;
                    grew = true;
                }
            }
        }
    }
    return actions;
}

static void add_routes(rego_arena *arena, route_vector *routes, const policy_set *set,
                       const policy_constraint *constraint, const server_settings *settings)
{
    bool fails = settings_failure_policy(settings, constraint) == FAILURE_POLICY_FAIL;
    admission_route route = {.match = &constraint->match,
                             .fails_closed = fails && (constraint->actions[POINT_WEBHOOK] & ACTION_DENY)};
    for (unsigned operation = OPERATION_CREATE; operation <= OPERATION_CONNECT; operation <<= 1)
        if (constraint_reviews_operation(constraint, operation, settings_extra_operations(settings)))
            route.operations |= operation;

    if (constraint->match.source != SOURCE_GENERATED) {
        if (!constraint->match.kinds.count)
            VECTOR_PUSH(arena, routes, route);
        VECTOR_EACH(types, &constraint->match.kinds) {
            route.types = *types;
            VECTOR_PUSH(arena, routes, route);
        }
    }
    if (constraint->match.source == SOURCE_ORIGINAL)
        return;
    const unsigned *actions = implied_actions(arena, set, constraint);
    route.implied = true;
    for (size_t i = 0; i < set->parts.expansions.count; i++) {
        route.fails_closed = fails && (actions[i] & ACTION_DENY);
        VECTOR_EACH(target, &set->parts.expansions.items[i]->apply_to) {
            route.types = (match_kinds){.groups = target->groups, .kinds = target->kinds};
            if (actions[i] && target->groups.count && target->kinds.count)
                VECTOR_PUSH(arena, routes, route);
        }
    }
}

route_vector routes_find(rego_arena *arena, const policy_set *set, const server_settings *settings)
{
    route_vector routes = {0};
    admission_route own = {.operations = OPERATION_CREATE | OPERATION_UPDATE};
    for (size_t i = 0; i < COUNT_OF(own_groups); i++)
        VECTOR_PUSH(arena, &own.types.groups, text_of(own_groups[i]));
    VECTOR_PUSH(arena, &routes, own);
    VECTOR_EACH(constraint, &set->parts.constraints)
        if ((*constraint)->actions[POINT_WEBHOOK])
            add_routes(arena, &routes, set, *constraint, settings);
    return routes;
}

/* Rules. */

typedef struct {
    rego_text group;
    rego_text resource;
    unsigned operations;
} rule_entry;

typedef struct {
    rego_arena *arena;
    const kube_discovery *discovery;
    VECTOR(rule_entry) entries;
} rule_builder;

static rule_entry *find_entry(const rule_builder *builder, rego_text group, rego_text resource)
{
    VECTOR_EACH(entry, &builder->entries)
        if (text_equal(entry->group, group) && text_equal(entry->resource, resource))
            return entry;
    return NULL;
}

static void add_entry(rule_builder *builder, rego_text group, rego_text resource, unsigned operations)
{
    rule_entry *entry = find_entry(builder, group, resource);
    if (entry)
        entry->operations |= operations;
    else if (operations)
        VECTOR_PUSH(builder->arena, &builder->entries, {group, resource, operations});
}

static bool admits(const text_vector *names, const char *name)
{
    VECTOR_EACH(each, names)
        if (text_is(*each, name))
            return true;
    return !names->count;
}

static void add_kind(rule_builder *builder, rego_text group, rego_text kind, unsigned operations)
{
    bool is_served = false;
    VECTOR_EACH(resource, &builder->discovery->resources) {
        if (text_is(kind, resource->kind) && text_is(group, resource->group)) {
            add_entry(builder, group, text_of(resource->name), operations);
            is_served = true;
        }
    }
    /* A CRD could bring the kind at any moment, under a plural that nobody can foretell. Its group has a dot.
     */
    bool could_come = text_contains(group, ".");
    if (!is_served && (could_come || kube_find_gap(builder->discovery, group, TEXT(""))))
        add_entry(builder, group, TEXT("*"), operations);
}

static void add_route(rule_builder *builder, const admission_route *route)
{
    const match_kinds *types = &route->types;
    unsigned operations = route->operations & ~(unsigned)OPERATION_CONNECT; /* Only subresources have that. */
    if (!types->groups.count)
        add_entry(builder, TEXT("*"), TEXT("*"), operations);
    VECTOR_EACH(group, &types->groups) {
        if (!types->kinds.count)
            add_entry(builder, *group, TEXT("*"), operations);
        VECTOR_EACH(kind, &types->kinds)
            add_kind(builder, *group, *kind, operations);
    }
    for (size_t i = 0; i < COUNT_OF(subresources); i++)
        if (admits(&types->groups, subresources[i].sent_group) &&
            admits(&types->kinds, subresources[i].sent_kind))
            add_entry(builder, text_of(subresources[i].group), text_of(subresources[i].name),
                      route->operations & subresources[i].operation);
}

static unsigned operations_of(const rule_builder *builder, const rule_entry *except, rego_text group)
{
    const rule_entry *entry = find_entry(builder, group, TEXT("*"));
    return entry && entry != except ? entry->operations : 0;
}

/* The API server refuses a rule that has "*" beside what it covers, which is everything but subresources. */
static void drop_covered(rule_builder *builder)
{
    VECTOR_EACH(entry, &builder->entries)
        if (text_find(entry->resource, TEXT("/"), 0) == TEXT_NOT_FOUND)
            entry->operations &=
                ~(operations_of(builder, entry, TEXT("*")) | operations_of(builder, entry, entry->group));
}

static int compare_rules(const rule_entry *left, const rule_entry *right)
{
    int order = text_compare(left->group, right->group);
    return order ? order : (int)left->operations - (int)right->operations;
}

static int compare_entries(const void *left, const void *right)
{
    int order = compare_rules(left, right);
    return order ? order
                 : text_compare(((const rule_entry *)left)->resource, ((const rule_entry *)right)->resource);
}

/* Returns the rule's `resources`. */
static cJSON *add_rule(rego_arena *arena, cJSON *rules, const rule_entry *entry)
{
    cJSON *rule = compose_object(rules, NULL);
    compose_text(compose_array(rule, "apiGroups"), NULL, entry->group);
    COMPOSE_STRINGS(rule, "apiVersions", "*");
    cJSON *operations = compose_array(rule, "operations");
    text_vector names = routes_operation_names(arena, entry->operations);
    VECTOR_EACH(name, &names)
        compose_text(operations, NULL, *name);
    compose_string(rule, "scope", "*");
    return compose_array(rule, "resources");
}

void routes_add_rules(rego_arena *arena, cJSON *webhook, const route_vector *routes,
                      const kube_discovery *discovery)
{
    rule_builder builder = {.arena = arena, .discovery = discovery};
    VECTOR_EACH(route, routes)
        add_route(&builder, route);
    if (!builder.entries.count)
        return;
    drop_covered(&builder);
    qsort(builder.entries.items, builder.entries.count, sizeof(rule_entry), compare_entries);

    cJSON *rules = compose_array(webhook, "rules");
    cJSON *resources = NULL;
    const rule_entry *previous = NULL;
    VECTOR_EACH(entry, &builder.entries) {
        if (!entry->operations)
            continue;
        if (!previous || compare_rules(previous, entry) != 0)
            resources = add_rule(arena, rules, entry);
        compose_text(resources, NULL, entry->resource);
        previous = entry;
    }
}
