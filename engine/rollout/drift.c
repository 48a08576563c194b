#include "engine/audit/targets.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/kube/list.h"
#include "engine/kube/object.h"
#include "engine/object/known_kinds.h"
#include "engine/rollout/drift_private.h"

bool drift_compares(rego_value object)
{
    return kinds_has_standing(object, STANDING_LOADED) || kinds_has_standing(object, STANDING_MISSPELT);
}

bool drift_has_drifted(const drift_policy *policy)
{
    VECTOR_EACH(field, &policy->fields)
        if (field->change != FIELD_DEFAULTED)
            return true;
    return policy->not_enforced.count || (policy->state != DRIFT_STORED && policy->state != DRIFT_UNKNOWN);
}

size_t drift_count(const drift_report *report)
{
    size_t count = 0;
    VECTOR_EACH(policy, &report->policies)
        count += drift_has_drifted(policy);
    return count;
}

rego_text drift_namespace(const drift_search *search, const kube_resource *resource, rego_value object)
{
    if (!resource || !resource->namespaced)
        return TEXT("");
    rego_text written = object_metadata(object, "namespace");
    const char *usual = kube_client_namespace(search->client);
    return written.length ? written : text_of(usual ? usual : "default");
}

static const char *title_of(const drift_search *search, const kube_resource *resource, rego_value object)
{
    rego_text space = drift_namespace(search, resource, object);
    return arena_format(search->arena, "%.*s/%.*s%s%.*s", TEXT_ARGUMENTS(object_type(object).kind),
                        TEXT_ARGUMENTS(space), space.length ? "/" : "",
                        TEXT_ARGUMENTS(object_metadata(object, "name")));
}

static const kube_resource *resource_of(const drift_search *search, rego_value object)
{
    group_version_kind type = object_type(object);
    return kube_find_kind(&search->discovery, type.group, type.version, type.kind);
}

/* Undefined, after a gap, if the CRD cannot be read. */
static rego_value find_schema(drift_search *search, const kube_resource *resource)
{
    rego_arena *arena = search->arena;
    const char *name = target_resource_name(arena, resource);
    kube_response *response = table_get(&search->definitions, text_of(name));
    if (!response) {
        response = ARENA_NEW(arena, kube_response);
        *response =
            kube_get(search->client, arena, kube_path(arena, &kube_definitions, TEXT(""), text_of(name)));
        *table_slot(&search->definitions, text_of(name)) = response;
        if (response->error)
            drift_add_gap(
                search, arena_format(arena, "the CRD %s", name),
                arena_format(arena, "is needed to tell a default from a change: %s", response->error));
    }
    return definition_schema(response->body, text_of(resource->version));
}

/* It has no CRD to tell its defaults. */
static difference_vector compare_native(rego_arena *arena, const rego_document *written, rego_value stored)
{
    rego_document completed = *written;
    completed.value = vap_as_stored(arena, written->value);
    return drift_diff_find(arena, &completed, vap_as_stored(arena, stored), value_undefined());
}

void drift_compare(drift_search *search, drift_policy *policy, const kube_resource *resource,
                   rego_value stored)
{
    if (!drift_diff_find(search->arena, policy->written, stored, value_undefined()).count)
        return;
    if (kinds_find(stored)->is_native) {
        policy->fields = compare_native(search->arena, policy->written, stored);
        return;
    }
    rego_value schema = find_schema(search, resource);
    if (value_is_defined(schema))
        policy->fields = drift_diff_find(search->arena, policy->written, stored, schema);
    else
        policy->state = DRIFT_UNKNOWN;
    if (policy->state == DRIFT_UNKNOWN && !search->report.gaps.count)
        drift_add_gap(search, policy->title, "its CRD has no schema for this version");
}

static void take_stored(drift_search *search, const kube_resource *resource, rego_value object)
{
    const char *title = title_of(search, resource, object);
    bool is_written = false;
    VECTOR_EACH(policy, &search->report.policies)
        if (policy->written && !strcmp(policy->title, title) &&
            text_is(object_type(policy->written->value).group, resource->group)) {
            policy->stored = object;
            is_written = true;
        }
    if (!is_written && !search->options->ignore_extra && !vap_is_internal(object))
        VECTOR_PUSH(search->arena, &search->report.policies,
                    {.title = title, .stored = object, .state = DRIFT_EXTRA});
}

/* A ValidatingAdmissionPolicy and a binding count as one kind, and so do all of Kyverno's `as_family`. */
static bool has_written(const drift_search *search, const resource_kind *kind, bool as_family)
{
    VECTOR_EACH(policy, &search->report.policies) {
        const resource_kind *written = policy->written ? kinds_find(policy->written->value) : NULL;
        if (written && (written == kind || (written->is_native && kind->is_native) ||
                        (as_family && written->is_kyvernos && kind->is_kyvernos)))
            return true;
    }
    return false;
}

static void list_stored(drift_search *search, const kube_resource *resource)
{
    rego_arena *arena = search->arena;
    const resource_kind *kind = kinds_of_resource(resource);
    /* Files with none of Kubernetes' own policies, or of Kyverno's, do not mean that the cluster should have
     * none. */
    if (!kind || ((kind->is_native || kind->is_kyvernos) && !has_written(search, kind, true)))
        return;
    kube_list list = {.client = search->client, .selection.resource = *resource};
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++)
            take_stored(search, resource, items.items[i]);
    if (list.status == KUBE_FORBIDDEN && kind_may_be_withheld(kind) && !has_written(search, kind, false)) {
        VECTOR_PUSH(arena, &search->report.withheld, target_resource_name(arena, resource));
    } else if (list.error) {
        *table_slot(&search->unlisted, text_of(resource->kind)) = search;
        drift_add_gap(search, target_resource_name(arena, resource),
                      arena_format(arena, "cannot be listed: %s", list.error));
    }
    kube_list_free(&list);
}

static const char *describe_unserved(rego_arena *arena, rego_value object)
{
    if (kinds_has_standing(object, STANDING_MISSPELT))
        return arena_format(arena, "no cluster serves its apiVersion; did you mean %s?",
                            kind_api_version(arena, kinds_find_intended(object)));
    if (kinds_find(object)->is_native)
        return "the cluster does not serve this apiVersion";
    return kinds_find(object) == &constraint_kind ? "no template in the cluster defines this kind"
                                                  : "the cluster has no CRD for this kind";
}

static void settle(drift_search *search, drift_policy *policy)
{
    rego_value object = policy->written->value;
    group_version_kind type = object_type(object);
    const kube_resource *resource = resource_of(search, object);
    if (table_get(&search->unlisted, type.kind) ||
        (!resource && kube_find_gap(&search->discovery, type.group, type.version))) {
        policy->state = DRIFT_UNKNOWN;
    } else if (search->options->dry_run && drift_try(search, policy, resource)) {
        return;
    } else if (!resource || !value_is_defined(policy->stored)) {
        policy->state = search->options->dry_run ? DRIFT_REFUSED : DRIFT_MISSING;
        policy->remark = resource ? NULL : describe_unserved(search->arena, object);
    } else {
        drift_compare(search, policy, resource, policy->stored);
    }
}

drift_report drift_find(rego_arena *arena, kube_client *client, const document_vector *written,
                        const drift_options *options)
{
    drift_search search = {arena,
                           client,
                           options,
                           kube_discover(client, arena),
                           .definitions.arena = arena,
                           .unlisted.arena = arena,
                           .report.dry_run = options->dry_run};
    if (search.discovery.error) {
        drift_add_gap(&search, kube_client_server(client), search.discovery.error);
        return search.report;
    }
    VECTOR_EACH(document, written)
        VECTOR_PUSH(arena, &search.report.policies,
                    {.written = document,
                     .title = title_of(&search, resource_of(&search, document->value), document->value)});
    VECTOR_EACH(gap, &search.discovery.gaps)
        if (kinds_are_loaded_from(text_of(gap->group), has_written(&search, &cluster_policy_kind, true)))
            drift_add_gap(&search, arena_format(arena, "the API %s/%s", gap->group, gap->version),
                          gap->error);
    VECTOR_EACH(resource, &search.discovery.resources)
        list_stored(&search, resource);
    VECTOR_EACH(policy, &search.report.policies)
        if (policy->written)
            settle(&search, policy);
    if (!options->dry_run)
        drift_check_enforcement(&search);
    return search.report;
}
