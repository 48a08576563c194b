#include "engine/inventory/needs.h"

typedef struct {
    rego_arena *arena;
    const type_vector *synced;
    const kube_discovery *discovery;
    inventory_sources sources;

    inventory_need need;
    bool named;         /* Something has said what the need means. */
    size_t found_count; /* How much of that is served. */
} resolver;

static bool fits(inventory_need need, group_version_kind type)
{
    return (!need.kind.length || text_equal(need.kind, type.kind)) &&
           (!need.api_version.length || (text_equal(kube_group_of(need.api_version), type.group) &&
                                         text_equal(kube_version_of(need.api_version), type.version)));
}

static bool is_secret(group_version_kind type)
{
    return !type.group.length && text_is(type.kind, "Secret");
}

static bool may_hold_secrets(const resolver *resolve)
{
    VECTOR_EACH(type, resolve->synced)
        if (is_secret(*type))
            return true;
    return false;
}

/* Returns true if the type is served and fits the need. */
static bool consider(resolver *resolve, group_version_kind type)
{
    if (!type.version.length || !fits(resolve->need, type))
        return false;
    resolve->named = true;
    const kube_resource *resource = kube_find_kind(resolve->discovery, type.group, type.version, type.kind);
    const kube_discovery_gap *gap = kube_find_gap(resolve->discovery, type.group, type.version);
    if (gap)
        resolve->sources.gap = arena_format(resolve->arena, "cannot tell what %s/%s serves: %s", gap->group,
                                            gap->version, gap->error);
    if (!resource)
        return false;
    resolve->found_count++;
    if (is_secret(type) && !may_hold_secrets(resolve))
        resolve->sources.gap = "it reads Secrets, which are watched only when a Config or SyncSet names them";
    else if (!(resource->verbs & KUBE_CAN_LIST))
        resolve->sources.gap =
            arena_format(resolve->arena, "it reads %s, which cannot be listed", resource->name);
    else
        VECTOR_PUSH(resolve->arena, &resolve->sources.resources, resource);
    return true;
}

/* One version of a kind is enough, and two would show each object twice. */
static void consider_product(resolver *resolve, rego_value product)
{
    rego_value groups = value_field(product, "groups");
    rego_value versions = value_field(product, "versions");
    rego_value kinds = value_field(product, "kinds");
    for (size_t i = 0; i < value_count(groups) * value_count(kinds); i++) {
        group_version_kind type = {.group = value_text(value_item_at(groups, i / value_count(kinds))),
                                   .kind = value_text(value_item_at(kinds, i % value_count(kinds)))};
        bool is_covered = false;
        VECTOR_EACH(found, &resolve->sources.resources)
            is_covered |= !resolve->need.api_version.length && text_is(type.group, (*found)->group) &&
                          text_is(type.kind, (*found)->kind) &&
                          (!resolve->need.kind.length || text_equal(resolve->need.kind, type.kind));
        resolve->found_count += is_covered;
        for (size_t j = 0; !is_covered && j < value_count(versions); j++) {
            type.version = value_text(value_item_at(versions, j));
            is_covered = consider(resolve, type);
        }
    }
}

static bool is_wrapping(char byte)
{
    return byte == '"' || byte == '\n' || byte == ' ';
}

/* It is a list of requirements, each a list of alternatives; by custom it is wrapped in quotes. */
static void consider_annotation(resolver *resolve, rego_text text)
{
    while (text.length && is_wrapping(text.bytes[0]))
        text = text_slice(text, 1, text.length);
    while (text.length && is_wrapping(text.bytes[text.length - 1]))
        text.length--;
    rego_value requirements;
    if (!text.length)
        return;
    if (!json_decode(resolve->arena, text, &requirements, NULL) || requirements.kind != VALUE_ARRAY) {
        if (!resolve->found_count)
            resolve->sources.gap = "its template's " NEEDS_ANNOTATION " annotation is not a JSON list";
        return;
    }
    for (size_t i = 0; i < value_count(requirements); i++) {
        rego_value alternatives = value_item_at(requirements, i);
        for (size_t j = 0; j < value_count(alternatives); j++)
            consider_product(resolve, value_item_at(alternatives, j));
    }
}

static bool is_built_in(const kube_resource *resource)
{
    return !strchr(resource->group, '.') || text_ends_with(text_of(resource->group), TEXT(".k8s.io"));
}

static void consider_built_in(resolver *resolve)
{
    bool has_namesake = false;
    VECTOR_EACH(resource, &resolve->discovery->resources) {
        if (!resource->preferred || !text_is(resolve->need.kind, resource->kind))
            continue;
        group_version_kind type = {text_of(resource->group), text_of(resource->version), resolve->need.kind};
        if (is_built_in(resource) && consider(resolve, type))
            return;
        has_namesake = true;
    }
    resolve->named |= !has_namesake && !resolve->discovery->gaps.count; /* Nothing serves it: it is empty. */
}

static void resolve_need(resolver *resolve, rego_text stated)
{
    inventory_need need = resolve->need;
    if (need.api_version.length && need.kind.length) {
        group_version_kind type = {kube_group_of(need.api_version), kube_version_of(need.api_version),
                                   need.kind};
        if (!consider(resolve, type) && need.must_be_served && !resolve->sources.gap)
            resolve->sources.gap =
                arena_format(resolve->arena, "the cluster does not serve %.*s %.*s, which it must read",
                             TEXT_ARGUMENTS(need.api_version), TEXT_ARGUMENTS(need.kind));
        return;
    }
    VECTOR_EACH(type, resolve->synced) /* These are in the inventory whatever the annotation says. */
        consider(resolve, *type);
    consider_annotation(resolve, stated);
    if (!resolve->found_count && need.kind.length)
        consider_built_in(resolve);
    if (!resolve->named && !resolve->found_count && !resolve->sources.gap)
        resolve->sources.gap =
            arena_format(resolve->arena,
                         "cannot tell which %s%.*s it reads from data.inventory: name that in a SyncSet, or "
                         "in its template's "
                         "annotation " NEEDS_ANNOTATION,
                         need.kind.length ? "apiVersion of " : "kinds", TEXT_ARGUMENTS(need.kind));
}

inventory_sources needs_resolve(rego_arena *arena, const policy_rule *rule, const type_vector *synced,
                                const kube_discovery *discovery)
{
    resolver resolve = {.arena = arena, .synced = synced, .discovery = discovery};
    VECTOR_EACH(need, &rule->reads.needs) {
        resolve.need = *need;
        resolve.named = false;
        resolve.found_count = 0;
        resolve_need(&resolve, rule->reads.stated_needs);
    }
    return resolve.sources;
}

bool needs_are_all_kept(const rego_paths *held, const rego_paths *wanted)
{
    if (!wanted || (held && held->whole))
        return true;
    if (!held || wanted->whole)
        return false;
    VECTOR_EACH(field, &wanted->fields)
        if (!needs_are_all_kept(paths_member(held, field->name), field->paths))
            return false;
    return needs_are_all_kept(held->each, wanted->each);
}

/* Both trees start at the apiVersions of one namespace, or of the cluster. */
static bool is_kind_kept(const rego_paths *held, const rego_paths *wanted, rego_text api_version,
                         rego_text kind)
{
    return needs_are_all_kept(paths_member(paths_member(held, api_version), kind),
                              paths_member(paths_member(wanted, api_version), kind));
}

bool needs_are_kept(const rego_paths *held, const rego_paths *wanted, rego_text api_version, rego_text kind)
{
    const rego_paths *held_namespaces = paths_member(held, TEXT("namespace"));
    const rego_paths *wanted_namespaces = paths_member(wanted, TEXT("namespace"));
    if (wanted_namespaces)
        VECTOR_EACH(named, &wanted_namespaces->fields)
            if (!is_kind_kept(paths_member(held_namespaces, named->name), named->paths, api_version, kind))
                return false;
    return is_kind_kept(paths_item(held_namespaces), paths_item(wanted_namespaces), api_version, kind) &&
           is_kind_kept(paths_member(held, TEXT("cluster")), paths_member(wanted, TEXT("cluster")),
                        api_version, kind);
}
