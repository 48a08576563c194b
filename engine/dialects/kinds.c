#include "engine/dialects/kinds.h"

#include "engine/dialects/exemption/exemption.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"

#define UNLOADED(why, group_name, kind_name)                                   \
    &(const resource_kind)                                                     \
    {                                                                          \
        .group = (group_name), .name = (kind_name), .standing = STANDING_##why \
    }

const resource_kind *const resource_kinds[] = {
    &template_kind,
    &expansion_kind,
    &config_kind,
    &sync_set_kind,
    &constraint_kind,
    &assign_kind,
    &assign_image_kind,
    &assign_metadata_kind,
    &modify_set_kind,
    &provider_kind,
    &vap_kind,
    &binding_kind,
    &cluster_policy_kind,
    &namespaced_policy_kind,
    &exception_kind,
    &validating_policy_kind,
    &namespaced_validating_policy_kind,
    &cel_exception_kind,
    &exemption_kind,
    UNLOADED(PASSIVE, KYVERNO_TEST_GROUP, NULL),
    UNLOADED(PASSIVE, "gvkmanifest.gatekeeper.sh", NULL),
    UNLOADED(PASSIVE, "status.gatekeeper.sh", NULL),
    UNLOADED(PASSIVE, "test.gatekeeper.sh", NULL),
    UNLOADED(PASSIVE, "connection.gatekeeper.sh", NULL),
    UNLOADED(REFUSED, "admissionregistration.k8s.io", "MutatingAdmissionPolicy"),
    UNLOADED(REFUSED, "admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding"),
    UNLOADED(REFUSED, "json.kyverno.io", NULL),
    UNLOADED(REFUSED, KYVERNO_GROUP, "CleanupPolicy"),
    UNLOADED(REFUSED, KYVERNO_GROUP, "ClusterCleanupPolicy"),
    UNLOADED(REFUSED, KYVERNO_GROUP, "GlobalContextEntry"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "DeletingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "NamespacedDeletingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "GeneratingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "NamespacedGeneratingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "ImageValidatingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "NamespacedImageValidatingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "MutatingPolicy"),
    UNLOADED(REFUSED, KYVERNO_CEL_GROUP, "NamespacedMutatingPolicy"),
    NULL,
};

/* For what has no row. */
static const resource_kind misspelt = {.standing = STANDING_MISSPELT};
static const resource_kind unknown_policy = {.standing = STANDING_REFUSED};
static const resource_kind unknown_to_us = {.standing = STANDING_INERT};

/* With no slash in the apiVersion, what was meant as the group is read as the version. */
static rego_text intended_group(group_version_kind type)
{
    return type.group.length ? type.group : type.version;
}

static bool has_type(const resource_kind *kind, group_version_kind type)
{
    if (!text_is(intended_group(type), kind->group) || (kind->name && !text_is(type.kind, kind->name)))
        return false;
    return kind->standing != STANDING_LOADED ||
           (type.group.length && words_include(kind->versions, type.version));
}

/* One group may have several kinds. */
static bool is_nearer(const resource_kind *kind, const resource_kind *so_far, rego_text name)
{
    if (!so_far || strcmp(so_far->group, kind->group) != 0)
        return true;
    text_suggestion suggestion = {.wanted = name};
    text_suggest(&suggestion, text_of(so_far->name));
    text_suggest(&suggestion, text_of(kind->name));
    return text_is(name, kind->name) || text_is(suggestion.best, kind->name);
}

static bool mentions_kyverno(rego_text group)
{
    return text_contains(group, "kyv") || text_contains(group, "verno");
}

/* Kyverno has many kinds that are no policies, so here it is the name that must be near. */
static const resource_kind *find_nearest_of_kyverno(group_version_kind type)
{
    text_suggestion suggestion = {.wanted = type.kind};
    const resource_kind *nearest = NULL;
    for (const resource_kind *const *row = resource_kinds; *row; row++) {
        if (!(*row)->is_kyvernos)
            continue;
        if (text_is(type.kind, (*row)->name))
            suggestion = (text_suggestion){type.kind, type.kind, 0};
        text_suggest(&suggestion, text_of((*row)->name));
        bool is_twin = nearest && !strcmp(nearest->name, (*row)->name);
        if (text_is(suggestion.best, (*row)->name) &&
            (!is_twin || text_is(intended_group(type), (*row)->group)))
            nearest = *row;
    }
    return nearest;
}

static const resource_kind *find_nearest(group_version_kind type)
{
    if (mentions_kyverno(intended_group(type)))
        return find_nearest_of_kyverno(type);
    text_suggestion suggestion = {.wanted = intended_group(type)};
    bool mentions_gatekeeper = text_contains(suggestion.wanted, "gatekeeper");
    const resource_kind *nearest = NULL;
    for (const resource_kind *const *row = resource_kinds; *row; row++) {
        const resource_kind *kind = *row;
        if (kind->standing != STANDING_LOADED)
            continue;
        if (kind->is_native && text_is(type.kind, kind->name))
            return kind;
        if (kind->is_exemption && text_starts_with(suggestion.wanted, TEXT("portcullis")) &&
            (text_is(suggestion.wanted, kind->group) || text_is(type.kind, kind->name)))
            return kind;
        if (kind->is_native || kind->is_kyvernos || kind->is_exemption)
            continue;
        if (mentions_gatekeeper && kind->name && text_is(type.kind, kind->name) &&
            !text_is(suggestion.wanted, CONSTRAINT_GROUP))
            return kind;
        if (text_is(suggestion.wanted, kind->group))
            suggestion = (text_suggestion){suggestion.wanted, suggestion.wanted, 0};
        text_suggest(&suggestion, text_of(kind->group));
        if (text_is(suggestion.best, kind->group) && is_nearer(kind, nearest, type.kind))
            nearest = kind;
    }
    return nearest;
}

const resource_kind *kinds_find(rego_value object)
{
    group_version_kind type = object_type(object);
    for (const resource_kind *const *row = resource_kinds; *row; row++)
        if (has_type(*row, type))
            return *row;
    /* Looking for a near miss is slow, and a typo spares at least one of these. */
    rego_text group = intended_group(type);
    if (!text_contains(group, "gate") && !text_contains(group, "keeper") && !mentions_kyverno(group) &&
        !text_starts_with(group, TEXT("portcullis")) && !text_starts_with(type.kind, text_of(vap_kind.name)))
        return NULL;
    if (text_is(group, KYVERNO_CEL_GROUP) && !find_nearest(type))
        return &unknown_policy;
    return find_nearest(type) ? &misspelt : group_is_gatekeepers(group) ? &unknown_to_us : NULL;
}

const resource_kind *kinds_find_intended(rego_value object)
{
    return find_nearest(object_type(object));
}

const char *kind_api_version(rego_arena *arena, const resource_kind *kind)
{
    return arena_format(arena, "%s/%s", kind->group, kind->versions[0]);
}

const cel_policy *validations_of(const policy_resource *resource)
{
    if (resource->kind == &vap_kind)
        return &((const vap_policy *)resource)->cel;
    return resource->kind == &template_kind ? ((const policy_template *)resource)->cel : NULL;
}

const resource_kind *kinds_of_resource(const kube_resource *resource)
{
    for (const resource_kind *const *row = resource_kinds; *row && resource->preferred; row++)
        if ((*row)->standing == STANDING_LOADED && !strcmp(resource->group, (*row)->group) &&
            (!(*row)->name || !strcmp(resource->kind, (*row)->name)))
            return *row;
    return NULL;
}

bool kind_may_be_withheld(const resource_kind *kind)
{
    return kind->is_native || kind->is_kyvernos || kind->is_mutator || kind->is_exemption ||
           kind == &provider_kind;
}

bool kinds_are_loaded_from(rego_text group, bool with_kyverno)
{
    for (const resource_kind *const *row = resource_kinds; *row; row++)
        if ((*row)->standing == STANDING_LOADED && text_is(group, (*row)->group) &&
            (with_kyverno || !(*row)->is_kyvernos))
            return true;
    return false;
}

static void report_misspelling(const rego_document *document, rego_diagnostics *diagnostics)
{
    group_version_kind type = object_type(document->value);
    const resource_kind *meant = find_nearest(type);
    bool is_other_kind = meant->name && !text_is(type.kind, meant->name);
    diagnostics_add(diagnostics, SEVERITY_ERROR, POLICY_NEAR_MISS, document_location(document),
                    "%.*s \"%.*s\" would have no effect: %s has no such kind in apiVersion \"%.*s\"; did "
                    "you mean %s%s%s/%s?",
                    TEXT_ARGUMENTS(type.kind), TEXT_ARGUMENTS(object_metadata(document->value, "name")),
                    kind_maker(meant), TEXT_ARGUMENTS(value_text_at(document->value, "apiVersion")),
                    is_other_kind ? meant->name : "", is_other_kind ? " in " : "", meant->group,
                    meant->versions[0]);
}

void kinds_report_no_effect(const rego_document *document, rego_diagnostics *diagnostics)
{
    kind_standing standing = kinds_find(document->value)->standing;
    group_version_kind type = object_type(document->value);
    rego_text name = object_metadata(document->value, "name");
    if (standing == STANDING_MISSPELT)
        report_misspelling(document, diagnostics);
    else if (standing == STANDING_INERT)
        diagnostics_add(diagnostics, SEVERITY_WARNING, POLICY_UNIMPLEMENTED, document_location(document),
                        "%.*s \"%.*s\" has no effect: Portcullis does not implement this resource of %.*s",
                        TEXT_ARGUMENTS(type.kind), TEXT_ARGUMENTS(name), TEXT_ARGUMENTS(type.group));
    else if (standing == STANDING_REFUSED)
        diagnostics_add(diagnostics, SEVERITY_ERROR, POLICY_UNSUPPORTED, document_location(document),
                        "%.*s \"%.*s\" is refused: Portcullis does not run this kind of policy (%.*s), so "
                        "leave it out of the input",
                        TEXT_ARGUMENTS(type.kind), TEXT_ARGUMENTS(name),
                        TEXT_ARGUMENTS(intended_group(type)));
}
