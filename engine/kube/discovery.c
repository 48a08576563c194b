#include "engine/kube/discovery.h"

static const char aggregated[] = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
                                 "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,"
                                 "application/json";

typedef struct {
    kube_client *client;
    rego_arena *arena;
    rego_arena scratch;
    kube_discovery found;
    size_t group_start; /* The first resource of the group that is being read. */
} explorer;

static const char *keep_string(explorer *explore, rego_value string)
{
    return text_to_string(explore->arena, value_text(string));
}

static unsigned read_verbs(rego_value listed)
{
    unsigned verbs = 0;
    for (size_t i = 0; i < value_count(listed); i++) {
        rego_value verb = value_item_at(listed, i);
        verbs |= value_is_text(verb, "list") ? KUBE_CAN_LIST : 0U;
        verbs |= value_is_text(verb, "watch") ? KUBE_CAN_WATCH : 0U;
        verbs |= value_is_text(verb, "create") ? KUBE_CAN_CREATE : 0U;
    }
    return verbs;
}

/* A group's versions arrive best first. */
static void add_resource(explorer *explore, kube_resource resource)
{
    if (!*resource.kind || strchr(resource.name, '/'))
        return;
    resource.preferred = true;
    for (size_t i = explore->group_start; i < explore->found.resources.count; i++)
        if (strcmp(explore->found.resources.items[i].name, resource.name) == 0)
            resource.preferred = false;
    VECTOR_PUSH(explore->arena, &explore->found.resources, resource);
}

static void read_aggregated_version(explorer *explore, const char *group, rego_value described)
{
    const char *version = keep_string(explore, value_field(described, "version"));
    if (value_is_text(value_field(described, "freshness"), "Stale")) {
        VECTOR_PUSH(explore->arena, &explore->found.gaps, {group, version, "its server is not answering"});
        return;
    }
    rego_value resources = value_field(described, "resources");
    for (size_t i = 0; i < value_count(resources); i++) {
        rego_value item = value_item_at(resources, i);
        kube_resource resource = {
            .group = group,
            .version = version,
            .name = keep_string(explore, value_field(item, "resource")),
            .kind = keep_string(explore, value_field(value_field(item, "responseKind"), "kind")),
            .namespaced = value_is_text(value_field(item, "scope"), "Namespaced"),
            .verbs = read_verbs(value_field(item, "verbs")),
        };
        add_resource(explore, resource);
    }
}

static void read_aggregated(explorer *explore, rego_value groups)
{
    for (size_t i = 0; i < value_count(groups); i++) {
        rego_value group = value_item_at(groups, i);
        const char *name = keep_string(explore, value_field(value_field(group, "metadata"), "name"));
        rego_value versions = value_field(group, "versions");
        explore->group_start = explore->found.resources.count;
        for (size_t j = 0; j < value_count(versions); j++)
            read_aggregated_version(explore, name, value_item_at(versions, j));
    }
}

static bool read_root(explorer *explore, const char *path)
{
    kube_response response =
        kube_call(explore->client, &explore->scratch, &(kube_request){.path = path, .accept = aggregated});
    rego_value kind = value_field(response.body, "kind");
    if (response.error)
        explore->found.error = text_to_string(explore->arena, text_of(response.error));
    else if (value_is_text(kind, "APIGroupDiscoveryList"))
        read_aggregated(explore, value_field(response.body, "items"));
    else if (value_is_text(kind, "APIGroupList") || value_is_text(kind, "APIVersions"))
        explore->found.error =
            arena_format(explore->arena, "%s has no aggregated discovery: Kubernetes 1.28 or later is needed",
                         kube_client_server(explore->client));
    else
        explore->found.error = arena_format(explore->arena, "%s is not a Kubernetes API server",
                                            kube_client_server(explore->client));
    return !explore->found.error;
}

kube_discovery kube_discover(kube_client *client, rego_arena *arena)
{
    explorer explore = {.client = client, .arena = arena};
    bool learnt = read_root(&explore, "/api") && read_root(&explore, "/apis");
    arena_free(&explore.scratch);
    return learnt ? explore.found : (kube_discovery){.error = explore.found.error};
}

const kube_resource *kube_find_kind(const kube_discovery *discovery, rego_text group, rego_text version,
                                    rego_text kind)
{
    VECTOR_EACH(resource, &discovery->resources)
        if (text_is(kind, resource->kind) && text_is(group, resource->group) &&
            (version.length ? text_is(version, resource->version) : resource->preferred))
            return resource;
    return NULL;
}

const kube_discovery_gap *kube_find_gap(const kube_discovery *discovery, rego_text group, rego_text version)
{
    VECTOR_EACH(gap, &discovery->gaps)
        if (text_is(group, gap->group) && (!version.length || text_is(version, gap->version)))
            return gap;
    return NULL;
}
