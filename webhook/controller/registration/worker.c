#include "webhook/controller/registration/worker.h"

#include "engine/audit/kyverno_use.h"
#include "engine/rollout/bypass.h"
#include "engine/rollout/drift.h"
#include "webhook/controller/registration/registration.h"
#include "webhook/telemetry/log.h"

#include <inttypes.h>

#define ENFORCER_OFF "admissions.enforcer/disabled" /* Or AKS rewrites our namespaceSelectors for ever. */

static const metric_family registered = {
    .name = "portcullis_registered",
    .help = "1 if the ValidatingWebhookConfiguration exists and has webhooks. At 0 nothing is enforced.",
    .type = METRIC_GAUGE};
static const metric_family widened = {
    .name = "portcullis_registration_widened",
    .help = "1 on the leader if the registration sends more than the policies match, in order to stay small.",
    .type = METRIC_GAUGE};
static const metric_family bypasses = {
    .name = "portcullis_bypasses_open",
    .help = "Namespaces that `portcullis bypass` has opened; --all counts as one.",
    .type = METRIC_GAUGE};

typedef struct {
    registration_worker *self;
    rego_arena *arena;
    const cluster_view *view;  /* May be NULL. */
    const kube_object *stored; /* The validating one; NULL if there is none. */
    rego_value value;          /* Its value, or undefined. */
    rego_text authorities;
    int64_t wait_ms;
} registering_turn;

/* What to write. A null annotation is one that must be absent, and undefined `owners` stay as they are. */
typedef struct {
    rego_value annotations;
    rego_value webhooks;
    rego_value owners;
} registration_patch;

static const kube_object *stored_of(const kept_registration *kept)
{
    return kept->keeper.informer ? watched_object(kept->keeper.informer) : NULL;
}

static rego_value webhooks_of(const kube_object *stored)
{
    rego_value webhooks = stored ? value_field(stored->value, "webhooks") : value_undefined();
    return value_count(webhooks) ? webhooks : value_empty(VALUE_ARRAY);
}

static bool is_as_wanted(const kube_object *stored, registration_patch wanted)
{
    if (!stored)
        return !value_count(wanted.webhooks);
    for (size_t i = 0; i < wanted.annotations.length; i++) {
        const rego_member *annotation = &wanted.annotations.members[i];
        rego_value had = value_get(value_at(stored->value, "metadata.annotations"), annotation->key);
        if (!value_equal(value_is_defined(had) ? had : value_null(), annotation->value))
            return false;
    }
    return value_equal(webhooks_of(stored), wanted.webhooks) &&
           (!value_is_defined(wanted.owners) ||
            value_equal(value_at(stored->value, "metadata.ownerReferences"), wanted.owners));
}

/* Paced by content, so that a fight with another writer is a slow one. */
static void send_patch(registering_turn *turn, kept_registration *kept, registration_patch patch)
{
    if (!keeper_may_write(&kept->keeper, value_hash(patch.webhooks) ^ value_hash(patch.annotations),
                          &turn->wait_ms))
        return;
    cJSON *metadata;
    cJSON *document = keeper_begin(&kept->keeper, turn->arena, &metadata);
    cJSON *written = compose_object(metadata, "annotations");
    for (size_t i = 0; i < patch.annotations.length; i++) {
        const rego_member *annotation = &patch.annotations.members[i];
        if (stored_of(kept) || annotation->value.kind != VALUE_NULL)
            compose_value(written, text_to_string(turn->arena, value_text(annotation->key)),
                          annotation->value);
    }
    compose_value(metadata, "ownerReferences", patch.owners);
    compose_value(document, "webhooks", patch.webhooks);
    kube_response response = keeper_finish(&kept->keeper, turn->arena, document);
    kept->may_create &= response.status != KUBE_FORBIDDEN;
    kept->is_refused = response.error && response.status != KUBE_CONFLICT;
}

static void rest(kept_registration *kept, uint64_t agreed)
{
    keeper_rest(&kept->keeper);
    kept->is_refused = false;
    kept->is_widened &= agreed != 0;
    kept->agreed = agreed;
}

static bypass_windows open_windows(registering_turn *turn)
{
    int64_t now = calendar_now().seconds;
    bypass_windows windows = bypass_read(turn->arena, turn->value);
    windows = bypass_unexpired(turn->arena, &windows, now);
    VECTOR_EACH(window, &windows)
        turn->wait_ms = sooner(turn->wait_ms, (window->until - now) * 1000);
    return windows;
}

static rego_value as_owner(rego_arena *arena, const kube_object *validating)
{
    cJSON *owners = compose_array(compose_document(arena), "ownerReferences");
    cJSON *owner = compose_object(owners, NULL);
    compose_string(owner, "apiVersion", kube_api_version(arena, &kube_registrations));
    compose_string(owner, "kind", kube_registrations.kind);
    compose_text(owner, "name", validating->name);
    compose_text(owner, "uid", validating->uid);
    return compose_to_value(arena, owners);
}

static uint64_t hash_version(const kube_object *object)
{
    return object ? text_hash(object->resource_version) : 0;
}

static void write_registration(registering_turn *turn, kept_registration *kept)
{
    const controller_replica *replica = turn->self->replica;
    const cluster_view *view = turn->view;
    rego_arena *arena = turn->arena;
    bypass_windows windows = open_windows(turn);
    uint64_t inputs = text_hash(
        text_of(arena_format(arena, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %zu",
                             view->serial + turn->self->namespaces.serial, text_hash(turn->authorities),
                             hash_version(turn->stored), hash_version(stored_of(kept)), windows.count)));
    if (inputs == kept->agreed)
        return;
    webhook_registration made = registration_make(
        arena, &(registration_input){.set = view->set,
                                     .discovery = &view->survey->discovery,
                                     .defaults = replica_route_defaults(replica, kept->is_mutating),
                                     .settings = replica->settings,
                                     .known_namespaces = turn->self->namespaces.names,
                                     .filter = kept->is_mutating ? replica->mutation_filter : replica->filter,
                                     .namespace = replica->namespace,
                                     .own_user = replica->own_user,
                                     .authorities = turn->authorities,
                                     .is_mutating = kept->is_mutating,
                                     .is_shadow = replica_is_shadow(replica)});
    kept->is_widened = made.is_widened;
    if (made.wants_namespaces)
        namespaces_watch(&turn->self->namespaces, turn->self->worker.watcher);
    if (kept->is_mutating && !turn->stored)
        made.webhooks = value_empty(VALUE_ARRAY);
    bool says_kyverno = replica->settings->runs_kyverno && !kept->is_mutating;
    const char *exceptions = says_kyverno ? replica->settings->exception_namespace : NULL;
    rego_member members[] = {
        {VALUE_TEXT(KYVERNO_ANNOTATION), says_kyverno ? VALUE_TEXT("true") : value_null()},
        {VALUE_TEXT(EXCEPTION_NAMESPACE_ANNOTATION),
         exceptions ? value_string(text_of(exceptions)) : value_null()},
        {VALUE_TEXT(SHADOW_ANNOTATION), replica_is_shadow(replica) ? VALUE_TEXT("true") : value_null()},
        {VALUE_TEXT(ENFORCER_OFF), VALUE_TEXT("true")},
        {VALUE_TEXT(BYPASS_ANNOTATION), bypass_annotation(arena, &windows)},
        {VALUE_TEXT(ROUTING_ANNOTATION), value_string(made.routing)},
        {VALUE_TEXT(ROUTING_DIGEST_ANNOTATION),
         value_string(routing_digest(arena, made.routing, made.webhooks))},
    };
    registration_patch wanted = {
        value_object(arena, members, COUNT_OF(members)), bypass_apply(arena, made.webhooks, &windows),
        kept->is_mutating && turn->stored && made.webhooks.length ? as_owner(arena, turn->stored)
                                                                  : value_undefined()};
    if (is_as_wanted(stored_of(kept), wanted))
        rest(kept, inputs);
    else
        send_patch(turn, kept, wanted);
}

/* Deleting a registration is the emergency switch, so one that has been seen is never made again. */
static void watch_presence(kept_registration *kept, bool is_needed)
{
    kept->may_create &= !stored_of(kept);
    bool is_missing = is_needed && !stored_of(kept) && !kept->may_create;
    if (is_missing && !kept->was_missing)
        log_message(LOG_LEVEL_ERROR, "controller",
                    "the %s %s does not exist, so NOTHING IS %s at admission; apply the installation again "
                    "to restore it",
                    kube_informer_selection(kept->keeper.informer)->resource.kind, kept->keeper.name,
                    kept->is_mutating ? "MUTATED" : "ENFORCED");
    kept->was_missing = is_missing;
}

/* `is_trusting` says whether it has this replica's authorities. */
static void tend(registering_turn *turn, kept_registration *kept, bool can_serve, bool is_trusting)
{
    if (!kept->keeper.informer || !kube_informer_store(kept->keeper.informer)->synced)
        return;
    bool leads = replica_leads(turn->self->replica);
    rego_value webhooks = webhooks_of(stored_of(kept));
    bool may_write = turn->view && can_serve && (stored_of(kept) || (leads && kept->may_create));
    if (may_write && (leads || (!webhooks.length && !kept->is_mutating)))
        write_registration(turn, kept);
    else if (may_write && webhooks.length && !is_trusting)
        send_patch(turn, kept,
                   (registration_patch){
                       value_empty(VALUE_OBJECT),
                       .webhooks = routing_with_authorities(turn->arena, webhooks, turn->authorities)});
    else
        rest(kept, 0);
    watch_presence(kept, !kept->is_mutating || (turn->view && turn->view->set->parts.mutators.count));
}

static void watch_bypasses(const registering_turn *turn)
{
    registration_worker *self = turn->self;
    bypass_windows windows = bypass_read(turn->arena, turn->value);
    metric_set(self->bypasses, (int64_t)windows.count);
    if (windows.count == self->bypass_count)
        return;
    self->bypass_count = windows.count;
    VECTOR_EACH(window, &windows)
        log_message(LOG_LEVEL_WARNING, "controller", "%s", bypass_describe(turn->arena, *window));
    if (!windows.count)
        log_message(LOG_LEVEL_INFO, "controller", "review is no longer bypassed");
}

static int64_t step(void *context, rego_arena *scratch)
{
    registration_worker *self = context;
    controller_replica *replica = self->replica;
    const kube_object *stored = stored_of(&self->validating);
    const cluster_view *view = replica_view(replica, scratch);
    /* One that cannot be kept must not hold up a new certificate, which validation needs too. */
    const kube_object *mutating = self->mutating.is_refused ? NULL : stored_of(&self->mutating);
    trust_state trust = trust_tend(&self->trust, scratch, stored, mutating, view, replica_leads(replica));
    if (!kube_informer_store(self->validating.keeper.informer)->synced)
        return trust.wait_ms;
    registering_turn turn = {
        self, scratch, view, stored, stored ? stored->value : value_undefined(), trust.bundle, trust.wait_ms};
    namespaces_refresh(&self->namespaces, &turn.wait_ms);
    tend(&turn, &self->validating, trust.can_serve, trust.is_registered);
    tend(&turn, &self->mutating, trust.can_serve, trust.is_registered_for_mutation);
    /* Readiness waits only at the start: leaving the Service at each lapse would add an outage. */
    if (trust.is_known)
        server_await(replica->server, NULL);
    metric_set(self->registered, webhooks_of(stored).length > 0);
    metric_set(self->widened, self->validating.is_widened || self->mutating.is_widened);
    watch_bypasses(&turn);
    return turn.wait_ms;
}

static int64_t follow(void *context, rego_arena *scratch)
{
    trust_follow(&((registration_worker *)context)->trust, scratch);
    return WORKER_IDLE_MS;
}

static kept_registration keep(const registration_worker *self, bool is_mutating, const char *name)
{
    kube_informer *informer =
        watch_named(self->worker.watcher, is_mutating ? &kube_mutating_registrations : &kube_registrations,
                    "", name, "webhooks");
    return (kept_registration){
        keeper_new(self->replica, informer, name, is_mutating ? "mutating_registration" : "registration"),
        is_mutating, .may_create = true};
}

void registration_worker_prepare(registration_worker *self, controller_replica *replica)
{
    const controller_settings *settings = replica->settings;
    bool admits = settings_has_duty(settings, DUTY_WEBHOOK);
    self->replica = replica;
    worker_prepare(&self->worker, replica->client, admits ? step : follow, self);
    trust_prepare(&self->trust, replica, self->worker.watcher);
    if (!admits)
        return;
    self->registered = replica_metric(replica, &registered);
    self->widened = replica_metric(replica, &widened);
    self->bypasses = replica_metric(replica, &bypasses);
    self->validating = keep(self, false, settings->registration_name);
    if (settings_has_duty(settings, DUTY_MUTATION_WEBHOOK))
        self->mutating = keep(self, true, settings->mutating_registration_name);
    server_await(replica->server, "the API server is not registered to call this replica yet");
}

void registration_worker_free(registration_worker *self)
{
    worker_free(&self->worker);
    trust_free(&self->trust);
    namespaces_free(&self->namespaces);
}
