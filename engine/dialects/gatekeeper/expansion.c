/* An ExpansionTemplate. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"

static text_vector read_exact_list(policy_loader *loader, const policy_field *entry, const char *name)
{
    text_vector texts = field_texts(loader, entry, name);
    if (!texts.count || texts_include(&texts, TEXT("*")))
        field_report(
            loader, field_member(loader, entry, name), SEVERITY_WARNING, POLICY_NOT_ENFORCED,
            "matches only the exact values listed: it has no wildcards, and if empty matches nothing");
    return texts;
}

static void read_apply_to(policy_loader *loader, policy_expansion *expansion, const policy_field *entries)
{
    for (size_t i = 0; i < value_count(entries->value); i++) {
        const policy_field *entry = field_at(loader, entries, i);
        if (!field_expect(loader, entry, VALUE_OBJECT))
            continue;
        field_warn_of_unknown(loader, entry, WORDS("groups", "versions", "kinds"));
        expansion_target target;
        target.groups = read_exact_list(loader, entry, "groups");
        target.versions = read_exact_list(loader, entry, "versions");
        target.kinds = read_exact_list(loader, entry, "kinds");
        VECTOR_PUSH(loader->arena, &expansion->apply_to, target);
    }
}

static void read_expansion(policy_loader *loader)
{
    policy_expansion *expansion = (policy_expansion *)loader->resource;
    loader_check_name(loader);
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec,
                          WORDS("applyTo", "templateSource", "generatedGVK", "enforcementAction"));
    read_apply_to(loader, expansion, field_required(loader, spec, "applyTo", VALUE_ARRAY));
    expansion->source = text_to_string(
        loader->arena, value_text(field_required(loader, spec, "templateSource", VALUE_STRING)->value));
    const policy_field *generated = field_typed(loader, spec, "generatedGVK", VALUE_OBJECT);
    expansion->generated = field_type(loader, generated);
    if (!loader->error_count && expansion_applies(expansion, expansion->generated))
        field_error(loader, generated,
                    "is also in applyTo: a template may not apply to the kind it generates");
    const policy_field *action = field_typed(loader, spec, "enforcementAction", VALUE_STRING);
    if (value_text(action->value).length &&
        field_choose(loader, action, WORDS("deny", "dryrun", "warn")) >= 0)
        expansion->action = action_parse(value_text(action->value));
}

static void contribute_expansion(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->expansions, (const policy_expansion *)resource);
}

const resource_kind expansion_kind = {
    .group = "expansion.gatekeeper.sh",
    .name = "ExpansionTemplate",
    .noun = "ExpansionTemplate",
    .versions = {"v1beta1", "v1alpha1"},
    .plural = "expansiontemplate",
    .watched_version = "v1alpha1",
    .status_uid_field = "templateUID",
    .size = sizeof(policy_expansion),
    .read = read_expansion,
    .contribute = contribute_expansion,
};
