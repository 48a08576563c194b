#include "engine/policy/expansion.h"
#include "engine/dialects/gatekeeper/constraint.h"
#include "engine/policy/fields.h"

bool expansion_applies(const policy_expansion *expansion, group_version_kind type)
{
    VECTOR_EACH(target, &expansion->apply_to)
        if (texts_include(&target->kinds, type.kind) && texts_include(&target->groups, type.group) &&
            (!type.version.length || texts_include(&target->versions, type.version)))
            return true;
    return false;
}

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

static void read_expansion(policy_loader *loader, const void *context)
{
    (void)context;
    policy_expansion *expansion = (policy_expansion *)loader->resource;
    if (resource_classify(loader->root->value) != RESOURCE_EXPANSION) {
        field_error(loader, loader->root, "expected an ExpansionTemplate of expansion.gatekeeper.sh/v1beta1");
        return;
    }
    loader_check_name(loader);
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec,
                          WORDS("applyTo", "templateSource", "generatedGVK", "enforcementAction"));
    read_apply_to(loader, expansion, field_required(loader, spec, "applyTo", VALUE_ARRAY));
    expansion->source = value_text(field_required(loader, spec, "templateSource", VALUE_STRING)->value);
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

const policy_expansion *expansion_load(const rego_document *document, rego_diagnostics *diagnostics)
{
    return resource_load(sizeof(policy_expansion), document, diagnostics, read_expansion, NULL);
}
