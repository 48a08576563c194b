/* The Config, and SyncSets. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"

/* The first are in the order of config_process. */
static const char *const process_names[] = {"webhook", "audit", "sync", "mutation-webhook", "*", NULL};

static void read_exclusion(policy_loader *loader, policy_config *config, const policy_field *entry)
{
    if (!field_expect(loader, entry, VALUE_OBJECT))
        return;
    field_warn_of_unknown(loader, entry, WORDS("excludedNamespaces", "processes"));
    text_vector globs = field_texts(loader, entry, "excludedNamespaces");
    text_vector processes = field_texts(loader, entry, "processes");
    VECTOR_EACH(name, &processes)
        if (!words_include(process_names, *name))
            field_report(loader, field_member(loader, entry, "processes"), SEVERITY_WARNING,
                         POLICY_UNKNOWN_FIELD, "unknown process %s, which has no effect%s",
                         loader_show(loader, value_string(*name)),
                         loader_hint_among(loader, *name, process_names));
    for (size_t process = 0; process < PROCESS_COUNT; process++)
        if (texts_include(&processes, TEXT("*")) ||
            texts_include(&processes, text_of(process_names[process])))
            VECTOR_EACH(glob, &globs)
                VECTOR_PUSH(loader->arena, &config->excluded_namespaces[process], *glob);
}

static void read_config(policy_loader *loader)
{
    policy_config *config = (policy_config *)loader->resource;
    if (strcmp(config->resource.name, "config") != 0)
        field_error(loader, loader->root, "config resource must have name 'config'");
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec, WORDS("match", "sync", "validation", "readiness"));
    const policy_field *exclusions = field_typed(loader, spec, "match", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(exclusions->value); i++)
        read_exclusion(loader, config, field_at(loader, exclusions, i));
    const policy_field *synced =
        field_typed(loader, field_typed(loader, spec, "sync", VALUE_OBJECT), "syncOnly", VALUE_ARRAY);
    field_warn_of_unknown(loader, field_member(loader, spec, "sync"), WORDS("syncOnly"));
    for (size_t i = 0; i < value_count(synced->value); i++)
        VECTOR_PUSH(loader->arena, &config->synced, field_type(loader, field_at(loader, synced, i)));
    const policy_field *traces = field_member(loader, field_member(loader, spec, "validation"), "traces");
    if (value_count(traces->value))
        field_report(loader, traces, SEVERITY_WARNING, POLICY_UNIMPLEMENTED,
                     "is not implemented; `portcullis explain` says why a verdict came out as it did");
}

static void contribute_config(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    (void)arena;
    parts->config = (const policy_config *)resource;
}

const resource_kind config_kind = {
    .group = "config.gatekeeper.sh",
    .name = "Config",
    .noun = "Config",
    .versions = {"v1alpha1"},
    .plural = "configs",
    .watched_version = "v1alpha1",
    .status_uid_field = "configUID",
    .size = sizeof(policy_config),
    .read = read_config,
    .contribute = contribute_config,
};

int config_rank_namespace(rego_text name)
{
    return text_is(name, "portcullis-system") ? 2 : text_is(name, "gatekeeper-system");
}

/* An entry that names nothing that is served has no effect, so there is nothing to check. */
static void read_sync_set(policy_loader *loader)
{
    (void)loader;
}

static void contribute_sync_set(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    rego_value listed = value_at(resource->object, "spec.gvks");
    for (size_t i = 0; i < value_count(listed); i++) {
        rego_value type = value_item_at(listed, i);
        VECTOR_PUSH(
            arena, &parts->synced,
            {value_text_at(type, "group"), value_text_at(type, "version"), value_text_at(type, "kind")});
    }
}

const resource_kind sync_set_kind = {
    .group = "syncset.gatekeeper.sh",
    .name = "SyncSet",
    .noun = "SyncSet",
    .versions = {"v1alpha1"},
    .plural = "syncsets",
    .watched_version = "v1alpha1",
    .size = sizeof(policy_resource),
    .read = read_sync_set,
    .contribute = contribute_sync_set,
};
