#include "engine/policy/config.h"
#include "engine/policy/fields.h"
#include "engine/policy/scope.h"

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

static void read_config(policy_loader *loader, const void *context)
{
    (void)context;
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
    for (size_t i = 0; i < value_count(synced->value); i++)
        VECTOR_PUSH(loader->arena, &config->synced, field_type(loader, field_at(loader, synced, i)));
    const policy_field *traces = field_member(loader, field_member(loader, spec, "validation"), "traces");
    if (value_count(traces->value))
        field_report(loader, traces, SEVERITY_WARNING, POLICY_UNIMPLEMENTED,
                     "is not implemented; `portcullis explain` says why a verdict came out as it did");
}

const policy_config *config_load(const rego_document *document, rego_diagnostics *diagnostics)
{
    return resource_load(sizeof(policy_config), document, diagnostics, read_config, NULL);
}

int config_rank_namespace(rego_text name)
{
    return text_is(name, "portcullis-system") ? 2 : text_is(name, "gatekeeper-system");
}

bool config_excludes(const policy_config *config, config_process process, rego_text namespace_name)
{
    return config && match_any_glob(&config->excluded_namespaces[process], namespace_name);
}
