#include "webhook/controller/registration/trust.h"

#include "engine/files/files.h"
#include "webhook/certificates/bundle.h"
#include "webhook/certificates/rotation.h"
#include "webhook/telemetry/log.h"

#define SECRET_NAME "portcullis-webhook-server-cert"

enum {
    FOLDER_CHECK_MS = 5000,
    LEARNING_MS = 250,    /* What the API servers' watches get to bring them a new bundle. */
    LINGERING_LEASES = 8, /* By default two minutes, in which a kubelet brings a mounted Secret up to date. */
    PODLESS_LINGER_MS = 3600000,
};

static const kube_resource secrets = {.group = "", .version = "v1", .name = "secrets", .kind = "Secret"};

typedef struct {
    replica_trust *trust;
    rego_arena *arena;
    const kube_object *registration;
    bool has_webhooks;
    rego_text registered;
    rego_value mutating_webhooks;
    bool has_providers;
    int64_t now;
    int64_t wait_ms;
} trust_turn;

static rego_text decoded(rego_arena *arena, rego_value encoded)
{
    rego_buffer bytes = {.arena = arena};
    return base64_decode(&bytes, BASE64_STANDARD, value_text(encoded), NULL) ? text_of(buffer_string(&bytes))
                                                                             : TEXT("");
}

static rego_text bundle_of(rego_arena *arena, rego_value webhooks)
{
    return decoded(arena, value_at(value_get(webhooks, value_integer(0)), "clientConfig.caBundle"));
}

static int64_t trusted_for_ms(trust_turn *turn, rego_text bundle)
{
    replica_trust *trust = turn->trust;
    if (!turn->has_webhooks || !bundle_includes(turn->registered, bundle, turn->now) ||
        (value_count(turn->mutating_webhooks) &&
         !bundle_includes(bundle_of(turn->arena, turn->mutating_webhooks), bundle, turn->now))) {
        trust->trusted_bundle = 0;
        return 0;
    }
    if (trust->trusted_bundle != text_hash(bundle)) {
        trust->trusted_bundle = text_hash(bundle);
        trust->trusted_since_ms = kube_now_ms();
    }
    int64_t age_ms = kube_now_ms() - trust->trusted_since_ms;
    if (age_ms < LEARNING_MS)
        turn->wait_ms = sooner(turn->wait_ms, LEARNING_MS - age_ms);
    return age_ms;
}

/* The shared Secret. */

static shared_certificates read_secret(rego_arena *arena, const kube_object *secret)
{
    rego_value data = secret ? value_field(secret->value, "data") : value_undefined();
    return (shared_certificates){
        {decoded(arena, value_field(data, "ca.crt")), decoded(arena, value_field(data, "ca.key"))},
        {decoded(arena, value_field(data, "tls.crt")), decoded(arena, value_field(data, "tls.key"))}};
}

static void add_encoded(rego_arena *arena, cJSON *data, const char *name, rego_text bytes)
{
    rego_buffer encoded = {.arena = arena};
    base64_encode(&encoded, BASE64_STANDARD, bytes);
    compose_text(data, name, buffer_text(&encoded));
}

/* A new certificate is used only once the watch brings it back, so replicas that race agree on one. */
static void renew(trust_turn *turn, const kube_object *secret, shared_certificates held, int64_t trusted_ms)
{
    replica_trust *trust = turn->trust;
    rotation_input input = {.settings = &trust->replica->settings->rotation,
                            .names = &trust->names,
                            .needs_client_use = turn->has_providers,
                            .now = turn->now,
                            .trusted_for_ms = trusted_ms};
    rego_diagnostics diagnostics = {0};
    rotation_result result = rotation_advance(turn->arena, held, &input, &diagnostics);
    log_diagnostics("controller", &diagnostics);
    diagnostics_free(&diagnostics);
    turn->wait_ms = sooner(turn->wait_ms, result.wait_ms);
    if (!result.changed)
        keeper_rest(&trust->secret);
    if (!result.changed ||
        !keeper_may_write(&trust->secret, text_hash(secret ? secret->resource_version : TEXT("")),
                          &turn->wait_ms))
        return;
    cJSON *metadata;
    cJSON *document = keeper_begin(&trust->secret, turn->arena, &metadata);
    cJSON *data = compose_object(document, "data");
    add_encoded(turn->arena, data, "ca.crt", result.certificates.authority.certificate);
    add_encoded(turn->arena, data, "ca.key", result.certificates.authority.key);
    add_encoded(turn->arena, data, "tls.crt", result.certificates.leaf.certificate);
    add_encoded(turn->arena, data, "tls.key", result.certificates.leaf.key);
    (void)keeper_finish(&trust->secret, turn->arena, document);
}

static void serve(replica_trust *trust, shared_certificates held)
{
    rego_diagnostics diagnostics = {0};
    uint64_t leaf = text_hash(held.leaf.certificate);
    if (leaf == trust->served_leaf ||
        server_publish_certificate(trust->replica->server, held.leaf, &diagnostics)) {
        trust->served_leaf = leaf;
        trust->served_authorities.length = 0;
        buffer_append(&trust->served_authorities, held.authority.certificate);
    }
    log_diagnostics("controller", &diagnostics);
    diagnostics_free(&diagnostics);
}

/* Returns this replica's authorities. Any replica that has loaded fills an empty Secret, since a leader that
 * serves an existingSecret never will. */
static rego_text tend_secret(trust_turn *turn, bool leads, trust_state *state)
{
    replica_trust *trust = turn->trust;
    if (!kube_informer_store(trust->secret.informer)->synced)
        return TEXT("");
    const kube_object *secret = watched_object(trust->secret.informer);
    shared_certificates held = read_secret(turn->arena, secret);
    bool has_leaf = certificate_matches_key(held.leaf);
    int64_t trusted_ms = has_leaf ? trusted_for_ms(turn, held.authority.certificate) : 0;
    state->is_known = trusted_ms >= LEARNING_MS;
    if (has_leaf && (state->is_known || !trust->served_leaf || !turn->has_webhooks))
        serve(trust, held);
    if (leads || (!has_leaf && trust->replica->has_view))
        renew(turn, secret, held, trusted_ms);
    else
        keeper_rest(&trust->secret);
    state->can_serve = trust->served_leaf != 0;
    return bundle_join(turn->arena, held.authority.certificate, buffer_text(&trust->served_authorities),
                       turn->now);
}

/* Someone else's certificates. */

static bool has_injector(const kube_object *registration)
{
    rego_value annotations = value_at(registration->value, "metadata.annotations");
    for (size_t i = 0; i < value_count(annotations); i++) {
        rego_text key = value_text(value_key_at(annotations, i));
        if (text_starts_with(key, TEXT("cert-manager.io/inject-")) ||
            text_is(key, "service.beta.openshift.io/inject-cabundle"))
            return true;
    }
    return false;
}

/* Returns this replica's authorities. An injector's bundle stands; without one, that in --cert-dir does. */
static rego_text adopt_authorities(trust_turn *turn, trust_state *state)
{
    const char *folder = server_get_settings(turn->trust->replica->server)->certificate_folder;
    bool is_injected = turn->registration && has_injector(turn->registration);
    rego_text own;
    rego_diagnostics absence = {0};
    if (is_injected ||
        !files_load(turn->arena, arena_format(turn->arena, "%s/ca.crt", folder), &own, &absence))
        own = turn->registered;
    diagnostics_free(&absence);
    turn->wait_ms = sooner(turn->wait_ms, FOLDER_CHECK_MS);
    state->can_serve = true;
    state->is_known = trusted_for_ms(turn, own) >= LEARNING_MS && (own.length || !is_injected);
    return own;
}

/* The bundle. */

static bool keeps_others(trust_turn *turn, rego_text own, const cluster_view *view, bool leads)
{
    replica_trust *trust = turn->trust;
    if (!leads || !view || view->pods.mounts_differ || bundle_includes(own, turn->registered, turn->now)) {
        trust->others_idle_since_ms = 0;
        return true;
    }
    const controller_replica *replica = trust->replica;
    int64_t linger_ms =
        view->pods.known && table_get(&view->pods.names, text_of(replica->name))
            ? LINGERING_LEASES * replica->settings->lease_duration / NANOSECONDS_PER_MILLISECOND
            : PODLESS_LINGER_MS;
    if (!trust->others_idle_since_ms)
        trust->others_idle_since_ms = kube_now_ms();
    int64_t left_ms = trust->others_idle_since_ms + linger_ms - kube_now_ms();
    turn->wait_ms = sooner(turn->wait_ms, left_ms > 0 ? left_ms : WORKER_IDLE_MS);
    return left_ms > 0;
}

trust_state trust_tend(replica_trust *trust, rego_arena *arena, const kube_object *registration,
                       const kube_object *mutating, const cluster_view *view, bool leads)
{
    rego_value webhooks = registration ? value_field(registration->value, "webhooks") : value_undefined();
    trust_turn turn = {.trust = trust,
                       .arena = arena,
                       .registration = registration,
                       .has_webhooks = value_count(webhooks) > 0,
                       .registered = bundle_of(arena, webhooks),
                       .mutating_webhooks =
                           mutating ? value_field(mutating->value, "webhooks") : value_undefined(),
                       .has_providers = view && view->set->parts.providers.count,
                       .now = calendar_now().seconds,
                       .wait_ms = WORKER_IDLE_MS};
    trust_state state = {0};
    rego_text own =
        trust->secret.informer ? tend_secret(&turn, leads, &state) : adopt_authorities(&turn, &state);
    state.is_registered = turn.has_webhooks && bundle_includes(turn.registered, own, turn.now);
    state.is_registered_for_mutation =
        mutating && bundle_includes(bundle_of(arena, turn.mutating_webhooks), own, turn.now);
    state.bundle =
        keeps_others(&turn, own, view, leads) ? bundle_join(arena, own, turn.registered, turn.now) : own;
    state.wait_ms = turn.wait_ms;
    return state;
}

void trust_follow(replica_trust *trust, rego_arena *arena)
{
    shared_certificates held =
        read_secret(arena, trust->secret.informer ? watched_object(trust->secret.informer) : NULL);
    if (certificate_matches_key(held.leaf))
        serve(trust, held);
}

static const char *host_of(rego_arena *arena, const char *url)
{
    const char *host = url + strlen("https://");
    bool is_bracketed = *host == '[';
    host += is_bracketed;
    return text_to_string(arena, (rego_text){host, strcspn(host, is_bracketed ? "]" : ":/")});
}

void trust_prepare(replica_trust *trust, controller_replica *replica, kube_watcher *watcher)
{
    const controller_settings *settings = replica->settings;
    const server_settings *server = server_get_settings(replica->server);
    rego_arena *arena = &trust->arena;
    trust->replica = replica;
    VECTOR_PUSH(arena, &trust->names,
                arena_format(arena, "%s.%s.svc", settings->service_name, replica->namespace));
    if (settings->webhook_url)
        VECTOR_PUSH(arena, &trust->names, host_of(arena, settings->webhook_url));
    VECTOR_EACH(name, &server->certificate_names)
        VECTOR_PUSH(arena, &trust->names, *name);
    if (!server->disable_certificate_rotation)
        trust->secret =
            keeper_new(replica, watch_named(watcher, &secrets, replica->namespace, SECRET_NAME, "data"),
                       SECRET_NAME, "certificate");
}

void trust_free(replica_trust *trust)
{
    buffer_free(&trust->served_authorities);
    arena_free(&trust->arena);
}
