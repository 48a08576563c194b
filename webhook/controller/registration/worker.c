#include "webhook/controller/registration/worker.h"

#include "engine/rollout/bypass.h"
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
    const kube_object *stored; /* NULL if there is none. */
    rego_value value;          /* Its value, or undefined. */
    rego_text authorities;
    int64_t wait_ms;
} registering_turn;

/* A null annotation is one that must be absent. */
static bool is_as_wanted(rego_value stored, rego_value annotations, rego_value webhooks)
{
    for (size_t i = 0; i < annotations.length; i++) {
        rego_value had = value_get(value_at(stored, "metadata.annotations"), annotations.members[i].key);
        if (!value_equal(value_is_defined(had) ? had : value_null(), annotations.members[i].value))
            return false;
    }
    return value_equal(value_field(stored, "webhooks"), webhooks);
}

/* Paced by content, so that a fight with another writer is a slow one. */
static void send_patch(registering_turn *turn, rego_value annotations, rego_value webhooks)
{
    registration_worker *self = turn->self;
    if (!keeper_may_write(&self->registration, value_hash(webhooks) ^ value_hash(annotations),
                          &turn->wait_ms))
        return;
    cJSON *metadata;
    cJSON *document = keeper_begin(&self->registration, turn->arena, &metadata);
    cJSON *written = compose_object(metadata, "annotations");
    for (size_t i = 0; i < annotations.length; i++)
        if (turn->stored || annotations.members[i].value.kind != VALUE_NULL)
            compose_value(written, text_to_string(turn->arena, value_text(annotations.members[i].key)),
                          annotations.members[i].value);
    compose_value(document, "webhooks", webhooks);
    self->may_create &= keeper_finish(&self->registration, turn->arena, document).status != KUBE_FORBIDDEN;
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

static void write_registration(registering_turn *turn, const cluster_view *view)
{
    registration_worker *self = turn->self;
    const controller_replica *replica = self->replica;
    rego_arena *arena = turn->arena;
    bypass_windows windows = open_windows(turn);
    uint64_t inputs = text_hash(text_of(arena_format(
        arena, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %zu", view->serial, text_hash(turn->authorities),
        turn->stored ? text_hash(turn->stored->resource_version) : 0, windows.count)));
    if (inputs == self->agreed)
        return;
    webhook_registration made =
        registration_make(arena, &(registration_input){.set = view->set,
                                                       .discovery = &view->survey->discovery,
                                                       .defaults = replica_route_defaults(replica),
                                                       .settings = replica->settings,
                                                       .namespace = replica->namespace,
                                                       .own_user = replica->own_user,
                                                       .authorities = turn->authorities});
    metric_set(self->widened, made.is_widened);
    rego_member members[] = {
        {VALUE_TEXT(ENFORCER_OFF), VALUE_TEXT("true")},
        {VALUE_TEXT(BYPASS_ANNOTATION), bypass_annotation(arena, &windows)},
        {VALUE_TEXT(ROUTING_ANNOTATION), value_string(made.routing)},
        {VALUE_TEXT(ROUTING_DIGEST_ANNOTATION),
         value_string(routing_digest(arena, made.routing, made.webhooks))},
    };
    rego_value annotations = value_object(arena, members, COUNT_OF(members));
    rego_value webhooks = bypass_apply(arena, made.webhooks, &windows);
    if (is_as_wanted(turn->value, annotations, webhooks)) {
        self->agreed = inputs;
        keeper_rest(&self->registration);
    } else {
        send_patch(turn, annotations, webhooks);
    }
}

/* Deleting the registration is the emergency switch, so one that has been seen is never made again. */
static void watch_presence(registration_worker *self, const kube_object *stored)
{
    metric_set(self->registered, stored && value_count(value_field(stored->value, "webhooks")));
    self->may_create &= !stored;
    bool is_missing = !stored && !self->may_create;
    if (is_missing && !self->was_missing)
        log_message(
            LOG_LEVEL_ERROR, "controller",
            "the ValidatingWebhookConfiguration %s does not exist, so NOTHING IS ENFORCED at admission; "
            "apply the installation again to restore it",
            self->replica->settings->registration_name);
    self->was_missing = is_missing;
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
    const kube_object *stored = watched_object(self->registration.informer);
    const cluster_view *view = replica_view(replica, scratch);
    bool leads = replica_leads(replica);
    trust_state trust = trust_tend(&self->trust, scratch, stored, view, leads);
    if (!kube_informer_store(self->registration.informer)->synced)
        return trust.wait_ms;
    registering_turn turn = {self,         scratch,      stored, stored ? stored->value : value_undefined(),
                             trust.bundle, trust.wait_ms};
    rego_value webhooks = value_field(turn.value, "webhooks");
    bool may_write = view && trust.can_serve && (stored || (leads && self->may_create));
    if (may_write && (leads || !value_count(webhooks))) {
        write_registration(&turn, view);
    } else if (may_write && !trust.is_registered) {
        send_patch(&turn, value_empty(VALUE_OBJECT),
                   routing_with_authorities(scratch, webhooks, trust.bundle));
    } else {
        keeper_rest(&self->registration);
        metric_set(self->widened, 0);
        self->agreed = 0;
    }
    /* Readiness waits only at the start: leaving the Service at each lapse would add an outage. */
    if (trust.is_known)
        server_await(replica->server, NULL);
    watch_presence(self, stored);
    watch_bypasses(&turn);
    return turn.wait_ms;
}

void registration_worker_prepare(registration_worker *self, controller_replica *replica)
{
    const char *name = replica->settings->registration_name;
    self->replica = replica;
    self->may_create = true;
    self->registered = replica_metric(replica, &registered);
    self->widened = replica_metric(replica, &widened);
    self->bypasses = replica_metric(replica, &bypasses);
    worker_prepare(&self->worker, replica->client, step, self);
    kube_watcher *watcher = self->worker.watcher;
    self->registration = keeper_new(replica, watch_named(watcher, &kube_registrations, "", name, "webhooks"),
                                    name, "registration");
    trust_prepare(&self->trust, replica, watcher);
    server_await(replica->server, "the API server is not registered to call this replica yet");
}

void registration_worker_free(registration_worker *self)
{
    worker_free(&self->worker);
    trust_free(&self->trust);
}
