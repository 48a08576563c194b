/* Stored is not enforced: the replicas must have loaded this very version, and the API server must call
 * them. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/kube/list.h"
#include "engine/kube/object.h"
#include "engine/rollout/bypass.h"
#include "engine/rollout/drift_private.h"
#include "engine/rollout/dry_run.h"

static void add_reason(rego_arena *arena, drift_policy *policy, const char *reason)
{
    VECTOR_EACH(known, &policy->not_enforced)
        if (!strcmp(*known, reason))
            return;
    VECTOR_PUSH(arena, &policy->not_enforced, reason);
}

static void check_replica(rego_arena *arena, drift_policy *policy, rego_value entry, bool says_enforced)
{
    rego_text name = value_text_at(entry, "id");
    rego_value errors = value_field(entry, "errors");
    for (size_t i = 0; i < value_count(errors); i++)
        add_reason(arena, policy, text_to_string(arena, value_text_at(value_item_at(errors, i), "message")));
    if (!value_equal(value_field(entry, "observedGeneration"),
                     value_at(policy->stored, "metadata.generation")))
        add_reason(arena, policy,
                   arena_format(arena, "%.*s has not loaded this version", TEXT_ARGUMENTS(name)));
    else if (says_enforced && !value_count(errors) && !value_is_true(value_field(entry, "enforced")))
        add_reason(arena, policy, arena_format(arena, "%.*s does not enforce it", TEXT_ARGUMENTS(name)));
}

static bool some_replica_does(rego_value entries, const char *operation)
{
    for (size_t i = 0; i < value_count(entries); i++) {
        rego_value operations = value_field(value_item_at(entries, i), "operations");
        for (size_t j = 0; j < value_count(operations); j++)
            if (value_is_text(value_item_at(operations, j), operation))
                return true;
    }
    return false;
}

static bool needs_webhook(rego_value constraint)
{
    const policy_constraint *outline = constraint_stand_in(&(rego_document){.value = constraint}, NULL, "");
    bool needs = outline->rule.actions[POINT_WEBHOOK] & (ACTION_DENY | ACTION_WARN);
    policy_release(outline);
    return needs;
}

static bool is_ours(rego_text name, bool is_mutating)
{
    return is_mutating
               ? text_is(name, MUTATING_WEBHOOK_NAME) || text_ends_with(name, TEXT("." MUTATING_WEBHOOK_NAME))
               : dry_run_is_our_webhook(name, NULL);
}

static bool calls_us(rego_value registration, bool is_mutating)
{
    rego_value webhooks = value_field(registration, "webhooks");
    for (size_t i = 0; i < value_count(webhooks); i++)
        if (is_ours(value_text_at(value_item_at(webhooks, i), "name"), is_mutating) &&
            value_count(value_field(value_item_at(webhooks, i), "rules")))
            return true;
    return false;
}

typedef VECTOR(const char *) reason_vector;

/* Finds why the API server would not call the webhook, which no status can say while every replica is down.
 * If the registration cannot be read, that is a gap. */
static reason_vector check_registration(drift_search *search, bool is_mutating)
{
    rego_arena *arena = search->arena;
    reason_vector reasons = {0};
    bool found = false, has_shadow = false;
    kube_list list = {.client = search->client,
                      .selection.resource = is_mutating ? kube_mutating_registrations : kube_registrations};
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++) {
            bool is_shadow = registration_is_shadow(items.items[i]);
            has_shadow |= is_shadow;
            found |= !is_shadow && calls_us(items.items[i], is_mutating);
            kyverno_use_take(&search->kyverno, arena, items.items[i]);
            bypass_windows windows = bypass_read(arena, items.items[i]);
            VECTOR_EACH(window, &windows)
                VECTOR_PUSH(arena, &reasons, bypass_describe(arena, *window));
        }
    search->has_read_registration |= !is_mutating && !list.error;
    if (list.error)
        drift_add_gap(search, list.selection.resource.name,
                      arena_format(arena, "cannot be listed: %s", list.error));
    else if (!found && has_shadow)
        VECTOR_PUSH(arena, &reasons, SHADOW_REASON);
    else if (!found)
        VECTOR_PUSH(arena, &reasons,
                    arena_format(arena, "the API server calls no webhook named %s",
                                 is_mutating ? MUTATING_WEBHOOK_NAME : WEBHOOK_NAME));
    kube_list_free(&list);
    return reasons;
}

static void check_policy(rego_arena *arena, drift_policy *policy, const reason_vector *uncalled)
{
    const resource_kind *kind = kinds_find(policy->stored);
    if (!kind || !kind->status_uid_field)
        return;
    rego_value entries = value_at(policy->stored, "status.byPod");
    for (size_t i = 0; i < value_count(entries); i++)
        check_replica(arena, policy, value_item_at(entries, i), kind == &constraint_kind || kind->is_mutator);
    if (!value_count(entries) && kind != &config_kind)
        add_reason(arena, policy, "no replica has reported loading it");
    if (kind == &template_kind && !policy->not_enforced.count &&
        !value_is_true(value_at(policy->stored, "status.created")))
        add_reason(arena, policy, "its CRD has not been created");
    if (kind->is_mutator ? text_is(value_text_at(policy->stored, "spec.match.source"), "Generated")
                         : kind != &constraint_kind || !needs_webhook(policy->stored))
        return;
    if (value_count(entries) &&
        !some_replica_does(entries, kind->is_mutator ? "mutation-webhook" : "webhook"))
        add_reason(arena, policy, "no replica that serves admission has reported loading it");
    VECTOR_EACH(reason, uncalled)
        add_reason(arena, policy, *reason);
}

static void check_binding(const drift_search *search, drift_policy *binding)
{
    rego_text name = binding_kind.parent_key(binding->stored);
    kube_resource policies = {
        .group = vap_kind.group, .version = vap_kind.watched_version, .name = vap_kind.plural};
    if (kube_get(search->client, search->arena, kube_path(search->arena, &policies, TEXT(""), name)).status ==
        KUBE_NOT_FOUND)
        add_reason(search->arena, binding,
                   arena_format(search->arena, "the cluster has no %s \"%.*s\"", vap_kind.name,
                                TEXT_ARGUMENTS(name)));
}

/* Kyverno's kinds have one status for all replicas. */
static const char *find_unreadiness(rego_arena *arena, rego_value stored, const resource_kind *kind)
{
    bool is_validating = kind_is_validating_policy(kind);
    rego_value status = value_at(stored, is_validating ? "status.conditionStatus" : "status");
    rego_value conditions = value_field(status, "conditions");
    bool is_ready = is_validating && value_is_true(value_field(status, "ready"));
    for (size_t i = 0; i < value_count(conditions); i++) {
        rego_value condition = value_item_at(conditions, i),
                   seen = value_field(condition, "observedGeneration");
        if (!is_validating && !value_is_text(value_field(condition, "type"), "Ready"))
            continue;
        if (value_is_defined(seen) && !value_equal(seen, value_at(stored, "metadata.generation")))
            return "no replica has reported loading this version";
        if (!is_ready && !value_is_text(value_field(condition, "status"), "True"))
            return arena_format(arena, "it is not ready: %.*s",
                                TEXT_ARGUMENTS(value_text_at(condition, "message")));
        is_ready |= !is_validating;
    }
    if (is_ready)
        return NULL;
    return value_is_false(value_field(status, "ready"))
               ? arena_format(arena, "it is not ready: %.*s",
                              TEXT_ARGUMENTS(value_text_at(status, "message")))
               : "no replica has reported loading it";
}

static bool acts_at_webhook(rego_value stored, const resource_kind *kind)
{
    SCRATCH_ARENA(arena);
    const policy_resource *loaded = *policy_slot(arena) = (void *)resource_load(
        &(load_order){.kind = kind, .document.value = stored, .is_stored = true}, diagnostics_new(arena));
    if (loaded)
        VECTOR_EACH(rule, &kyverno_policy_of(loaded)->rules)
            if (rule->actions[POINT_WEBHOOK] & (ACTION_DENY | ACTION_WARN))
                return true;
    return false;
}

static void check_kyverno(const drift_search *search, drift_policy *policy, const reason_vector *uncalled)
{
    rego_arena *arena = search->arena;
    const resource_kind *kind = kinds_find(policy->stored);
    const char *home = search->kyverno.exception_namespace, *reason = NULL;
    if (search->has_read_registration && !search->kyverno.is_enabled)
        reason = "no webhook is registered that runs with --enable-kyverno";
    else if (kind->gives_verdicts)
        reason = find_unreadiness(arena, policy->stored, kind);
    else if (search->has_read_registration && !kyverno_use_has_exception(&search->kyverno, policy->stored))
        reason = home ? arena_format(arena, "exceptions count only in the namespace %s", home)
                      : "no exception counts, since the webhook has no --exception-namespace";
    if (reason)
        add_reason(arena, policy, reason);
    else if (kind->gives_verdicts && uncalled->count && acts_at_webhook(policy->stored, kind))
        VECTOR_EACH(each, uncalled)
            add_reason(arena, policy, *each);
}

void drift_check_enforcement(drift_search *search)
{
    bool has_ours[2] = {false, false}; /* Both are by whether it is for mutators. */
    reason_vector uncalled[2] = {{0}, {0}};
    VECTOR_EACH(policy, &search->report.policies) {
        const resource_kind *kind = policy->written ? kinds_find(policy->written->value) : NULL;
        if (!kind || kind->is_native || has_ours[kind->is_mutator])
            continue;
        has_ours[kind->is_mutator] = true;
        uncalled[kind->is_mutator] = check_registration(search, kind->is_mutator);
    }
    VECTOR_EACH(policy, &search->report.policies) {
        const resource_kind *kind = policy->written ? kinds_find(policy->stored) : NULL;
        if (kind == &binding_kind)
            check_binding(search, policy);
        else if (kind && kind->is_kyvernos)
            check_kyverno(search, policy, &uncalled[0]);
        else if (policy->written)
            check_policy(search->arena, policy, &uncalled[kinds_find(policy->written->value)->is_mutator]);
    }
}
