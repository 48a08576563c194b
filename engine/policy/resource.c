#include "engine/policy/resource.h"

#include <stdlib.h>

typedef struct {
    const char *api_version; /* The usual one. */
    const char *kind;        /* NULL for any. */
    const char *versions[3];
    resource_type type;
} known_resource;

static const known_resource known_resources[] = {
    {"templates.gatekeeper.sh/v1", "ConstraintTemplate", {"v1", "v1beta1", "v1alpha1"}, RESOURCE_TEMPLATE},
    {"expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", {"v1beta1", "v1alpha1"}, RESOURCE_EXPANSION},
    {"config.gatekeeper.sh/v1alpha1", "Config", {"v1alpha1"}, RESOURCE_CONFIG},
    {"syncset.gatekeeper.sh/v1alpha1", "SyncSet", {"v1alpha1"}, RESOURCE_SYNC_SET},
    {"constraints.gatekeeper.sh/v1beta1", NULL, {"v1beta1", "v1alpha1"}, RESOURCE_CONSTRAINT},
};

static const char *const passive_groups[] = {"test.gatekeeper.sh", "status.gatekeeper.sh",
                                             "gvkmanifest.gatekeeper.sh"};

bool group_is_gatekeepers(rego_text group)
{
    return text_ends_with(group, TEXT(".gatekeeper.sh"));
}

static rego_text group_of(const known_resource *known)
{
    return (rego_text){known->api_version, strcspn(known->api_version, "/")};
}

static bool is_served(const known_resource *known, group_version_kind type)
{
    if (!text_equal(type.group, group_of(known)) || (known->kind && !text_is(type.kind, known->kind)))
        return false;
    for (size_t i = 0; i < COUNT_OF(known->versions) && known->versions[i]; i++)
        if (text_is(type.version, known->versions[i]))
            return true;
    return false;
}

/* With no slash in the apiVersion, what was meant as the group is read as the version. */
static rego_text intended_group(group_version_kind type)
{
    return type.group.length ? type.group : type.version;
}

static const known_resource *find_nearest(group_version_kind type)
{
    text_suggestion suggestion = {.wanted = intended_group(type)};
    bool mentions_gatekeeper = text_contains(suggestion.wanted, "gatekeeper");
    for (size_t i = 0; i < COUNT_OF(known_resources); i++) {
        const known_resource *known = &known_resources[i];
        if (text_equal(suggestion.wanted, group_of(known)) ||
            (mentions_gatekeeper && known->kind && text_is(type.kind, known->kind)))
            return known;
        text_suggest(&suggestion, group_of(known));
    }
    for (size_t i = 0; i < COUNT_OF(known_resources); i++)
        if (text_equal(suggestion.best, group_of(&known_resources[i])))
            return &known_resources[i];
    return NULL;
}

static bool is_unimplemented_group(rego_text group)
{
    return text_is(group, "mutations.gatekeeper.sh") || text_is(group, "externaldata.gatekeeper.sh") ||
           text_is(group, "connection.gatekeeper.sh");
}

resource_type resource_classify(rego_value object)
{
    group_version_kind type = object_type(object);
    rego_text group = intended_group(type);
    /* A quick way out for nearly every object; a typo spares at least one of these. */
    if (text_find(group, TEXT("gate"), 0) == TEXT_NOT_FOUND &&
        text_find(group, TEXT("keeper"), 0) == TEXT_NOT_FOUND)
        return RESOURCE_OBJECT;
    for (size_t i = 0; i < COUNT_OF(known_resources); i++)
        if (is_served(&known_resources[i], type))
            return known_resources[i].type;
    for (size_t i = 0; i < COUNT_OF(passive_groups); i++)
        if (text_is(group, passive_groups[i]))
            return RESOURCE_PASSIVE;
    if (!is_unimplemented_group(group) && find_nearest(type))
        return RESOURCE_NEAR_MISS;
    return group_is_gatekeepers(group) ? RESOURCE_UNIMPLEMENTED : RESOURCE_OBJECT;
}

const char *resource_intended_version(rego_value object)
{
    const known_resource *known = find_nearest(object_type(object));
    return known ? known->api_version : "";
}

void policy_retain(const void *resource)
{
    if (resource)
        atomic_fetch_add(&((policy_resource *)resource)->references, 1);
}

void policy_release(const void *resource)
{
    policy_resource *owned = (policy_resource *)resource;
    if (!owned || atomic_fetch_sub(&owned->references, 1) > 1)
        return;
    arena_free(&owned->arena);
    free(owned);
}

static void release_resource(void *resource)
{
    policy_release(resource);
}

void **policy_slot(rego_arena *arena)
{
    return arena_defer(arena, release_resource);
}
