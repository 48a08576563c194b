#include "webhook/controller/registration/resource_rules.h"

#include "engine/policy/subresource.h"
#include "rego/library/ascii.h"

#include <stdlib.h>

/* No webhook is called for these, so that none can stand in the way of its own removal. */
#define EXEMPT_GROUP "admissionregistration.k8s.io"
static const char *const exempt_kinds[] = {
    "MutatingAdmissionPolicy",   "MutatingAdmissionPolicyBinding",   "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration"};

typedef VECTOR(const kube_resource *) served_resources;

typedef struct {
    rego_text group;
    rego_text resource;
    unsigned operations;
} rule_entry;

typedef struct {
    rego_arena *arena;
    const served_kinds *served;
    rego_table entries; /* By group and resource. */
} rule_builder;

static rego_text pair_key(rego_arena *arena, rego_text group, rego_text name)
{
    return text_of(arena_format(arena, "%.*s %.*s", TEXT_ARGUMENTS(group), TEXT_ARGUMENTS(name)));
}

served_kinds resource_rules_index(rego_arena *arena, const kube_discovery *discovery)
{
    served_kinds served = {discovery, {.arena = arena}};
    VECTOR_EACH(resource, &discovery->resources) {
        void **slot =
            table_slot(&served.resources, pair_key(arena, text_of(resource->group), text_of(resource->kind)));
        if (!*slot)
            *slot = ARENA_NEW(arena, served_resources);
        VECTOR_PUSH(arena, (served_resources *)*slot, resource);
    }
    return served;
}

static const served_resources *resources_of(rego_arena *arena, const served_kinds *served, rego_text group,
                                            rego_text kind)
{
    static const served_resources none = {0};
    const served_resources *found = table_get(&served->resources, pair_key(arena, group, kind));
    return found ? found : &none;
}

/* Subresources. */

static bool is_usual(const known_subresource *subresource)
{
    return subresource->traits & SUBRESOURCE_USUAL;
}

text_vector resource_rules_usual(rego_arena *arena)
{
    text_vector names = {0};
    SUBRESOURCE_EACH(row)
        if (is_usual(row) && strcmp(row->name, "status") != 0)
            VECTOR_PUSH(arena, &names, text_of(row->name));
    return texts_sorted(arena, &names);
}

text_vector resource_rules_unusual(rego_arena *arena, const text_vector *names)
{
    if (!names->count)
        return *names;
    text_vector usual = resource_rules_usual(arena), unusual = {0};
    VECTOR_EACH(name, names)
        if (!texts_sorted_include(&usual, *name))
            VECTOR_PUSH(arena, &unusual, *name);
    return texts_sorted(arena, &unusual);
}

bool resource_rules_is_unusual(const admission_request *request)
{
    if (!request->sub_resource.length)
        return false;
    SUBRESOURCE_EACH(row)
        if (is_usual(row) && text_is(request->sub_resource, row->name) &&
            text_is(request->request_type.kind, row->sent_kind))
            return false;
    return true;
}

/* Building. */

static void add_entry(rule_builder *builder, rego_text group, rego_text resource, unsigned operations)
{
    if (!operations || text_is(group, EXEMPT_GROUP))
        return;
    void **slot = table_slot(&builder->entries, pair_key(builder->arena, group, resource));
    if (!*slot)
        *slot = arena_copy(builder->arena, &(rule_entry){group, resource, 0}, 1, sizeof(rule_entry));
    ((rule_entry *)*slot)->operations |= operations;
}

static bool is_never_a_resource(rego_text kind)
{
    for (size_t i = 0; i < COUNT_OF(exempt_kinds); i++)
        if (text_is(kind, exempt_kinds[i]))
            return true;
    SUBRESOURCE_EACH(row)
        if (row->operation == OPERATION_CONNECT && text_is(kind, row->sent_kind))
            return true;
    return false;
}

static void add_resource(rule_builder *builder, const request_route *route, rego_text group,
                         const char *plural)
{
    /* Only subresources have CONNECT. */
    add_entry(builder, group, text_of(plural), route->operations & ~(unsigned)OPERATION_CONNECT);
    VECTOR_EACH(name, &route->subresources)
        add_entry(builder, group,
                  text_of(arena_format(builder->arena, "%s/%.*s", plural, TEXT_ARGUMENTS(*name))),
                  route->operations);
}

static void add_kind(rule_builder *builder, const request_route *route, rego_text group, rego_text kind)
{
    const served_resources *resources = resources_of(builder->arena, builder->served, group, kind);
    VECTOR_EACH(resource, resources)
        add_resource(builder, route, group, (*resource)->name);
    /* A CRD, whose group has a dot, could bring the kind at any moment under a plural that nobody knows. */
    bool could_come = text_is(group, ANY_GROUP) ? !is_never_a_resource(kind) : text_contains(group, ".");
    if (!resources->count && (could_come || kube_find_gap(builder->served->discovery, group, TEXT(""))))
        add_resource(builder, route, group, "*");
}

static void add_route(rule_builder *builder, const request_route *route)
{
    rego_text group = text_contains(route->group, "*") ? TEXT(ANY_GROUP) : route->group;
    if (!route->kinds.count)
        add_resource(builder, route, group, "*");
    VECTOR_EACH(kind, &route->kinds)
        add_kind(builder, route, group, *kind);
    SUBRESOURCE_EACH(row)
        if (is_usual(row) && route_reaches_group(route, text_of(row->sent_group)) &&
            (!route->kinds.count || texts_include(&route->kinds, text_of(row->sent_kind))))
            add_entry(builder, text_of(row->group),
                      text_of(arena_format(builder->arena, "%s/%s", row->resource, row->name)),
                      route->operations & row->operation);
}

/* The operations for which wildcard entries cover this entry's resource: none for a wildcard itself. */
static unsigned wildcard_operations(rego_arena *arena, const rego_table *entries, const rule_entry *entry)
{
    const rego_text groups[] = {TEXT(ANY_GROUP), entry->group};
    unsigned operations = 0;
    rego_text subresource = entry->resource;
    (void)ascii_cut(&subresource, '/');
    rego_text any =
        text_of(arena_format(arena, "*%s%.*s", subresource.length ? "/" : "", TEXT_ARGUMENTS(subresource)));
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const rule_entry *wildcard = table_get(entries, pair_key(arena, groups[i], any));
        operations |= wildcard && wildcard != entry ? wildcard->operations : 0;
    }
    return operations;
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

/* The API server refuses many a neighbour for a subresource that has a wildcard. */
static bool stands_alone(const rule_entry *entry)
{
    return text_contains(entry->resource, "/") && text_contains(entry->resource, "*");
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

void resource_rules_add(rego_arena *arena, cJSON *webhook, const route_vector *routes,
                        const served_kinds *served)
{
    rule_builder builder = {arena, served, {.arena = arena}};
    VECTOR_EACH(route, routes)
        add_route(&builder, route);

    /* The API server refuses a rule that has "*" beside what it covers. */
    VECTOR(rule_entry) entries = {0};
    TABLE_EACH(item, &builder.entries) {
        rule_entry entry = *(const rule_entry *)item->value;
        entry.operations &= ~wildcard_operations(arena, &builder.entries, item->value);
        if (entry.operations)
            VECTOR_PUSH(arena, &entries, entry);
    }
    if (!entries.count)
        return;
    qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);

    cJSON *rules = compose_array(webhook, "rules");
    cJSON *resources = NULL;
    VECTOR_EACH(entry, &entries) {
        if (!resources || compare_rules(entry - 1, entry) != 0 || stands_alone(entry) ||
            stands_alone(entry - 1))
            resources = add_rule(arena, rules, entry);
        compose_text(resources, NULL, entry->resource);
    }
}

/* Checking. */

bool resource_rules_can_send(rego_arena *arena, const request_route *route, const served_kinds *served)
{
    rule_builder builder = {arena, served, {.arena = arena}};
    add_route(&builder, route);
    return builder.entries.count > 0;
}

bool resource_rules_are_namespaced(rego_arena *arena, const request_route *route, const served_kinds *served)
{
    VECTOR_EACH(kind, &route->kinds) {
        const served_resources *resources = resources_of(arena, served, route->group, *kind);
        if (!resources->count || !resources->items[0]->namespaced)
            return false;
    }
    return route->kinds.count > 0;
}

static void read_rule(rule_builder *builder, rego_value rule)
{
    unsigned operations = 0;
    text_vector names = texts_read(builder->arena, value_field(rule, "operations"));
    VECTOR_EACH(name, &names)
        operations |= operation_parse(*name);
    rego_text group = value_text(value_get(value_field(rule, "apiGroups"), value_integer(0)));
    names = texts_read(builder->arena, value_field(rule, "resources"));
    VECTOR_EACH(name, &names)
        add_entry(builder, group, *name, operations);
}

rego_table resource_rules_read(rego_arena *arena, rego_value webhooks, const char *on_failure)
{
    rule_builder builder = {.arena = arena, .entries.arena = arena};
    for (size_t i = 0; i < value_count(webhooks); i++) {
        rego_value webhook = value_item_at(webhooks, i);
        rego_value rules = value_field(webhook, "rules");
        if (value_is_text(value_field(webhook, "failurePolicy"), on_failure))
            for (size_t j = 0; j < value_count(rules); j++)
                read_rule(&builder, value_item_at(rules, j));
    }
    return builder.entries;
}

bool resource_rules_cover(rego_arena *arena, const rego_table *stored, const request_route *route,
                          const served_kinds *served)
{
    rule_builder needed = {arena, served, {.arena = arena}};
    add_route(&needed, route);
    TABLE_EACH(item, &needed.entries) {
        const rule_entry *entry = item->value, *same = table_get(stored, item->key);
        unsigned operations = (same ? same->operations : 0) | wildcard_operations(arena, stored, entry);
        /* Whoever wrote the rules may already know the plural for which this is a wildcard. */
        bool is_guess = route->subresources.count ? text_starts_with(entry->resource, TEXT("*"))
                                                  : text_is(entry->resource, "*");
        if (!is_guess && (entry->operations & ~operations))
            return false;
    }
    return true;
}
