/* Stored is not enforced: the replicas must have loaded this very version, and the API server must call them.
 */
#include "engine/audit/drifting.h"
#include "engine/author/attempt.h"
#include "engine/kube/list.h"
#include "engine/kube/object.h"

static const kube_resource registrations = {.group = "admissionregistration.k8s.io",
                                            .version = "v1",
                                            .name = "validatingwebhookconfigurations",
                                            .kind = "ValidatingWebhookConfiguration"};

static void add_reason(rego_arena *arena, drift_policy *policy, const char *reason)
{
    VECTOR_EACH(known, &policy->not_enforced)
        if (!strcmp(*known, reason))
            return;
    VECTOR_PUSH(arena, &policy->not_enforced, reason);
}

static void check_replica(rego_arena *arena, drift_policy *policy, rego_value entry, bool is_constraint)
{
    rego_text name = kube_text(entry, "id");
    rego_value errors = value_field(entry, "errors");
    for (size_t i = 0; i < value_count(errors); i++)
        add_reason(arena, policy, text_to_string(arena, kube_text(value_item_at(errors, i), "message")));
    if (!value_equal(value_field(entry, "observedGeneration"),
                     kube_field(policy->stored, "metadata.generation")))
        add_reason(arena, policy,
                   arena_format(arena, "%.*s has not loaded this version", TEXT_ARGUMENTS(name)));
    else if (is_constraint && !value_count(errors) && !value_is_true(value_field(entry, "enforced")))
        add_reason(arena, policy, arena_format(arena, "%.*s does not enforce it", TEXT_ARGUMENTS(name)));
}

static bool some_replica_admits(rego_value entries)
{
    for (size_t i = 0; i < value_count(entries); i++) {
        rego_value operations = value_field(value_item_at(entries, i), "operations");
        for (size_t j = 0; j < value_count(operations); j++)
            if (value_is_text(value_item_at(operations, j), "webhook"))
                return true;
    }
    return false;
}

static bool needs_webhook(rego_value constraint)
{
    const policy_constraint *outline = constraint_broken(&(rego_document){.value = constraint}, NULL, "");
    bool needs = outline->actions[POINT_WEBHOOK] & (ACTION_DENY | ACTION_WARN);
    policy_release(outline);
    return needs;
}

static bool calls_us(rego_value registration)
{
    rego_value webhooks = value_field(registration, "webhooks");
    for (size_t i = 0; i < value_count(webhooks); i++)
        if (attempt_is_our_webhook(kube_text(value_item_at(webhooks, i), "name"), NULL) &&
            value_count(value_field(value_item_at(webhooks, i), "rules")))
            return true;
    return false;
}

/* If that cannot be found out, there is a gap, which says more than a guess would. */
static bool is_unregistered(drifting *search)
{
    bool found = false;
    kube_list list = {.client = search->client, .selection.resource = registrations};
    for (rego_value items; kube_list_next(&list, search->arena, &items);)
        for (size_t i = 0; i < items.length; i++)
            found |= calls_us(items.items[i]);
    bool known = !list.error;
    if (!known)
        drifting_add_gap(search, registrations.name,
                         arena_format(search->arena, "cannot be listed: %s", list.error));
    kube_list_free(&list);
    return known && !found;
}

static void check_policy(rego_arena *arena, drift_policy *policy, bool unregistered)
{
    resource_type type = resource_classify(policy->stored);
    if (type != RESOURCE_TEMPLATE && type != RESOURCE_CONSTRAINT && type != RESOURCE_EXPANSION)
        return;
    rego_value entries = kube_field(policy->stored, "status.byPod");
    for (size_t i = 0; i < value_count(entries); i++)
        check_replica(arena, policy, value_item_at(entries, i), type == RESOURCE_CONSTRAINT);
    if (!value_count(entries))
        add_reason(arena, policy, "no replica has reported loading it");
    if (type == RESOURCE_TEMPLATE && !policy->not_enforced.count &&
        !value_is_true(kube_field(policy->stored, "status.created")))
        add_reason(arena, policy, "its CRD has not been created");
    if (type != RESOURCE_CONSTRAINT || !needs_webhook(policy->stored))
        return;
    if (value_count(entries) && !some_replica_admits(entries))
        add_reason(arena, policy, "no replica that serves admission has reported loading it");
    if (unregistered)
        add_reason(arena, policy, "the API server calls no webhook named " ATTEMPT_WEBHOOK);
}

void drifting_check_enforcement(drifting *search)
{
    bool unregistered = is_unregistered(search);
    VECTOR_EACH(policy, &search->report.policies)
        if (policy->written)
            check_policy(search->arena, policy, unregistered);
}
