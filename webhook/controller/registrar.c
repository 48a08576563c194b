#include "webhook/controller/registrar.h"

#include "engine/policy/files.h"
#include "webhook/controller/registration.h"
#include "webhook/controller/rotation.h"
#include "webhook/server/log.h"

#include <inttypes.h>

#define SECRET_NAME "portcullis-webhook-server-cert"
#define ENFORCER_OFF "admissions.enforcer/disabled" /* Or AKS rewrites our namespaceSelectors for ever. */

enum { LONGEST_PAUSE_STEPS = 4, FOLDER_CHECK_MS = 5000 };

static const kube_resource secrets = {.group = "", .version = "v1", .name = "secrets", .kind = "Secret"};
static const kube_resource registrations = {.group = "admissionregistration.k8s.io",
                                            .version = "v1",
                                            .name = "validatingwebhookconfigurations",
                                            .kind = "ValidatingWebhookConfiguration"};

static const metric_family registered = {
    .name = "portcullis_registered",
    .help = "1 if the ValidatingWebhookConfiguration exists and has webhooks. At 0 nothing is enforced.",
    .type = METRIC_GAUGE};

typedef struct {
    webhook_registrar *registrar;
    rego_arena *arena;
    bool leads;
    const kube_object *registration; /* NULL if there is none. */
    rego_text authorities;
    int64_t wait_ms;
} registering_turn;

static const kube_object *only_object(const kube_informer *informer)
{
    const table_entry *entry = table_next(&kube_informer_store(informer)->objects, NULL);
    return entry ? entry->value : NULL;
}

static rego_text decoded(rego_arena *arena, rego_value encoded)
{
    rego_buffer bytes = {.arena = arena};
    return base64_decode(&bytes, BASE64_STANDARD, value_text(encoded), NULL) ? text_of(buffer_string(&bytes))
                                                                             : TEXT("");
}

/* The same write is made again only after a pause, which grows. */
static bool may_write(registering_turn *turn, write_pace *pace, uint64_t write)
{
    if (write != pace->last)
        *pace = (write_pace){.last = write};
    bool is_due = kube_now_ms() >= pace->again_ms;
    if (is_due)
        pace->again_ms = kube_now_ms() + (WORKER_RETRY_MS << sooner(pace->repeats++, LONGEST_PAUSE_STEPS));
    turn->wait_ms = sooner(turn->wait_ms, pace->again_ms - kube_now_ms());
    return is_due;
}

/* Starts a patch of that very version of `stored`, or a whole object if that is NULL. */
static cJSON *begin_write(rego_arena *arena, const kube_resource *resource, const char *name,
                          const kube_object *stored, cJSON **metadata)
{
    if (stored)
        return compose_patch(arena, stored->resource_version, metadata);
    cJSON *document = compose_manifest(arena, kube_api_version(arena, resource), resource->kind);
    *metadata = compose_object(document, "metadata");
    compose_string(*metadata, "name", name);
    return document;
}

static kube_response finish_write(const registering_turn *turn, const kube_informer *informer,
                                  const kube_object *stored, const cJSON *document)
{
    const kube_selection *selection = kube_informer_selection(informer);
    kube_request request = {
        .method = stored ? "PATCH" : "POST",
        .path = kube_path(turn->arena, &selection->resource, text_of(selection->namespace),
                          stored ? stored->name : TEXT("")),
        .body = compose_to_text(turn->arena, document),
        .content_type = stored ? KUBE_MERGE_PATCH : NULL,
        .patience_ms = -1,
    };
    kube_response response = kube_call(turn->registrar->replica->client, turn->arena, &request);
    if (!response.error)
        log_message(LOG_LEVEL_INFO, "controller", "wrote the %s", selection->resource.kind);
    else if (response.status != KUBE_CONFLICT)
        log_message(LOG_LEVEL_ERROR, "controller", "cannot write the %s: %s", selection->resource.kind,
                    response.error);
    return response;
}

/* Certificates. */

static rego_text registered_authorities(const registering_turn *turn)
{
    rego_value webhooks =
        turn->registration ? value_field(turn->registration->value, "webhooks") : value_null();
    return value_count(webhooks)
               ? decoded(turn->arena, kube_field(value_item_at(webhooks, 0), "clientConfig.caBundle"))
               : TEXT("");
}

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

static int64_t trusted_for_ms(const registering_turn *turn, rego_text bundle)
{
    webhook_registrar *registrar = turn->registrar;
    if (!text_equal(registered_authorities(turn), bundle) || registrar->trusted_bundle != text_hash(bundle)) {
        registrar->trusted_bundle = text_hash(bundle);
        registrar->trusted_since_ms = kube_now_ms();
    }
    return kube_now_ms() - registrar->trusted_since_ms;
}

/* Nothing that is made here is used until the watch brings it back, so replicas that race agree on the
 * winner. */
static void renew(registering_turn *turn, const kube_object *secret, shared_certificates held)
{
    webhook_registrar *registrar = turn->registrar;
    rotation_input input = {.settings = registrar->replica->settings,
                            .names = &registrar->names,
                            .now = calendar_now().seconds,
                            .trusted_for_ms = trusted_for_ms(turn, held.authority.certificate)};
    rego_diagnostics diagnostics = {0};
    rotation_result result = rotation_advance(turn->arena, held, &input, &diagnostics);
    log_diagnostics("controller", &diagnostics);
    diagnostics_free(&diagnostics);
    turn->wait_ms = sooner(turn->wait_ms, result.wait_ms);
    if (!result.changed ||
        !may_write(turn, &registrar->secret_pace, text_hash(secret ? secret->resource_version : TEXT(""))))
        return;
    cJSON *metadata;
    cJSON *document = begin_write(turn->arena, &secrets, SECRET_NAME, secret, &metadata);
    cJSON *data = compose_object(document, "data");
    add_encoded(turn->arena, data, "ca.crt", result.certificates.authority.certificate);
    add_encoded(turn->arena, data, "ca.key", result.certificates.authority.key);
    add_encoded(turn->arena, data, "tls.crt", result.certificates.leaf.certificate);
    add_encoded(turn->arena, data, "tls.key", result.certificates.leaf.key);
    (void)finish_write(turn, registrar->secret, secret, document);
}

/* Returns whether the Secret's leaf is what we serve. */
static bool tend_secret(registering_turn *turn)
{
    webhook_registrar *registrar = turn->registrar;
    if (!kube_informer_store(registrar->secret)->synced)
        return false;
    const kube_object *secret = only_object(registrar->secret);
    shared_certificates held = read_secret(turn->arena, secret);
    uint64_t leaf = text_hash(held.leaf.certificate);
    if (leaf != registrar->served_leaf && certificate_matches_key(held.leaf)) {
        rego_diagnostics diagnostics = {0};
        if (server_publish_certificate(registrar->replica->server, held.leaf, &diagnostics))
            registrar->served_leaf = leaf;
        log_diagnostics("controller", &diagnostics);
        diagnostics_free(&diagnostics);
    }
    if (turn->leads)
        renew(turn, secret, held);
    turn->authorities = held.authority.certificate;
    return leaf == registrar->served_leaf;
}

static bool has_injector(const kube_object *registration)
{
    rego_value annotations = kube_field(registration->value, "metadata.annotations");
    for (size_t i = 0; i < value_count(annotations); i++) {
        rego_text key = value_text(value_key_at(annotations, i));
        if (text_starts_with(key, TEXT("cert-manager.io/inject-")) ||
            text_is(key, "service.beta.openshift.io/inject-cabundle"))
            return true;
    }
    return false;
}

/* Someone else makes the certificates. An injector's bundle stands; without one, that in --cert-dir does. */
static void adopt_authorities(registering_turn *turn)
{
    const char *folder = server_get_settings(turn->registrar->replica->server)->certificate_folder;
    rego_diagnostics absence = {0};
    if ((turn->registration && has_injector(turn->registration)) ||
        !files_load(turn->arena, arena_format(turn->arena, "%s/ca.crt", folder), &turn->authorities,
                    &absence))
        turn->authorities = registered_authorities(turn);
    diagnostics_free(&absence);
    turn->wait_ms = sooner(turn->wait_ms, FOLDER_CHECK_MS);
}

/* The registration. */

static bool is_as_wanted(const kube_object *stored, rego_value webhooks)
{
    return stored && value_equal(value_field(stored->value, "webhooks"), webhooks) &&
           value_is_text(value_field(kube_field(stored->value, "metadata.annotations"), ENFORCER_OFF),
                         "true");
}

static void write_registration(registering_turn *turn, const cluster_view *view)
{
    webhook_registrar *registrar = turn->registrar;
    const controller_replica *replica = registrar->replica;
    const kube_object *stored = turn->registration;
    rego_arena *arena = turn->arena;
    uint64_t inputs = text_hash(text_of(arena_format(arena, "%" PRIu64 " %" PRIu64 " %" PRIu64, view->serial,
                                                     text_hash(turn->authorities),
                                                     stored ? text_hash(stored->resource_version) : 0)));
    if (inputs == registrar->agreed)
        return;
    registration_input input = {.set = view->set,
                                .discovery = &view->survey->discovery,
                                .server = server_get_settings(replica->server),
                                .settings = replica->settings,
                                .namespace = replica->namespace,
                                .own_user = replica->own_user,
                                .authorities = turn->authorities};
    rego_value webhooks = registration_webhooks(arena, &input);
    if (is_as_wanted(stored, webhooks)) {
        registrar->agreed = inputs;
        return;
    }
    /* Paced by content, so that a fight with another writer is a slow one. */
    if (!may_write(turn, &registrar->registration_pace, text_hash(json_encode(arena, webhooks))))
        return;
    cJSON *metadata;
    cJSON *document =
        begin_write(arena, &registrations, replica->settings->registration_name, stored, &metadata);
    compose_string(compose_object(metadata, "annotations"), ENFORCER_OFF, "true");
    compose_value(document, "webhooks", webhooks);
    kube_response response = finish_write(turn, registrar->registration, stored, document);
    registrar->may_create &= response.status != KUBE_FORBIDDEN;
    if (response.status == KUBE_CONFLICT && stored && !kube_informer_store(registrar->registration)->error)
        registrar->registration_pace.again_ms = 0; /* The watch is about to bring the newer version. */
}

/* Deleting the registration is the emergency switch, so one that has been seen is never made again. */
static void watch_presence(webhook_registrar *registrar, const kube_object *stored)
{
    metric_set(registrar->registered, stored && value_count(value_field(stored->value, "webhooks")));
    registrar->may_create &= !stored;
    bool is_missing = !stored && !registrar->may_create;
    if (is_missing && !registrar->was_missing)
        log_message(
            LOG_LEVEL_ERROR, "controller",
            "the ValidatingWebhookConfiguration %s does not exist, so NOTHING IS ENFORCED at admission; "
            "apply the installation again to restore it",
            registrar->replica->settings->registration_name);
    registrar->was_missing = is_missing;
}

static int64_t step(void *context, rego_arena *scratch)
{
    webhook_registrar *registrar = context;
    registering_turn turn = {.registrar = registrar,
                             .arena = scratch,
                             .leads = replica_leads(registrar->replica),
                             .registration = only_object(registrar->registration),
                             .wait_ms = WORKER_IDLE_MS};
    if (!registrar->secret)
        adopt_authorities(&turn);
    bool can_serve = !registrar->secret || tend_secret(&turn);
    if (!kube_informer_store(registrar->registration)->synced)
        return turn.wait_ms;
    const cluster_view *view = replica_view(registrar->replica, scratch);
    if (turn.leads && view && can_serve && (turn.registration || registrar->may_create))
        write_registration(&turn, view);
    watch_presence(registrar, turn.registration);
    return turn.wait_ms;
}

static kube_informer *watch_one(webhook_registrar *registrar, const kube_resource *resource,
                                const char *namespace, const char *name, const char *field)
{
    rego_arena *arena = &registrar->arena;
    kube_informer_options options = {
        .selection = {.resource = *resource,
                      .namespace = namespace,
                      .field_selector = arena_format(arena, "metadata.name=%s", name),
                      .keep = paths_add(arena, paths_add(arena, NULL, field), "metadata.annotations")}};
    return kube_informer_start(registrar->worker.watcher, &options);
}

static const char *host_of(rego_arena *arena, const char *url)
{
    const char *host = url + strlen("https://");
    bool is_bracketed = *host == '[';
    host += is_bracketed;
    return text_to_string(arena, (rego_text){host, strcspn(host, is_bracketed ? "]" : ":/")});
}

void registrar_prepare(webhook_registrar *registrar, controller_replica *replica)
{
    const controller_settings *settings = replica->settings;
    const server_settings *server = server_get_settings(replica->server);
    rego_arena *arena = &registrar->arena;
    registrar->replica = replica;
    registrar->may_create = true;
    registrar->registered = replica_metric(replica, &registered);
    VECTOR_PUSH(arena, &registrar->names,
                arena_format(arena, "%s.%s.svc", settings->service_name, replica->namespace));
    if (settings->webhook_url)
        VECTOR_PUSH(arena, &registrar->names, host_of(arena, settings->webhook_url));
    VECTOR_EACH(name, &server->certificate_names)
        VECTOR_PUSH(arena, &registrar->names, *name);

    worker_prepare(&registrar->worker, replica->client, step, registrar);
    registrar->registration =
        watch_one(registrar, &registrations, "", settings->registration_name, "webhooks");
    if (!server->disable_certificate_rotation)
        registrar->secret = watch_one(registrar, &secrets, replica->namespace, SECRET_NAME, "data");
}

void registrar_free(webhook_registrar *registrar)
{
    worker_free(&registrar->worker);
    arena_free(&registrar->arena);
}
