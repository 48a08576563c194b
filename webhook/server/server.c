#include "webhook/server/server.h"

#include "engine/files/descriptors.h"
#include "webhook/certificates/folder.h"
#include "webhook/server/admission.h"
#include "webhook/server/http/http.h"
#include "webhook/server/http/tls.h"
#include "webhook/server/reload.h"
#include "webhook/telemetry/health.h"
#include "webhook/telemetry/log.h"
#include "webhook/telemetry/metrics.h"

#include <stdlib.h>
#include <time.h>

enum { MONITOR_CONNECTION_LIMIT = 64, MONITOR_BODY_LIMIT = 4096 };

/* Of the connections that the descriptors allow, in sixteenths. The rest is for those that are closing. */
enum { ADMISSION_SIXTEENTHS = 10, MONITOR_SIXTEENTHS = 1, FEWEST_CONNECTIONS = 2 };

static const int64_t sweep_interval_ns = 250000000;

static const metric_family expiry_family = {"portcullis_certificate_expiry_timestamp_seconds",
                                            "When the serving certificate expires.", .type = METRIC_GAUGE};

static const metric_family inflight_family = {
    "portcullis_inflight_memory_bytes", "What is in use of --max-inflight-memory.", .type = METRIC_GAUGE};

struct webhook_server {
    const server_settings *settings;
    rego_arena arena;
    metrics_registry *metrics;
    admission_service admission;
    provider_calls *providers;
    published_slot identity;
    atomic_bool has_policies;
    atomic_bool has_providers;
    atomic_bool has_certificate;
    atomic_bool needs_certificate;
    atomic_bool is_leaving;
    const char *_Atomic awaited;
    _Atomic int64_t longest_review_ns; /* Of those under way at the last sweep. */
    watched_thread main_thread;

    http_listener *admission_listener;
    http_listener *health_listener;
    http_listener *metrics_listener;
    reloader *policy_files;
    reloader *certificate_files;
};

static const char *why_unready(const webhook_server *server)
{
    if (server->is_leaving)
        return "shutting down";
    if (!server->has_policies)
        return "policies are not loaded yet";
    return server->needs_certificate && !server->has_certificate ? "there is no certificate yet"
                                                                 : server->awaited;
}

static const char *why_unhealthy(const webhook_server *server, rego_arena *arena)
{
    int64_t patience_ns = server->settings->stall_timeout;
    const char *stalled = health_find_stalled(patience_ns);
    if (server->longest_review_ns - ADMISSION_LONGEST_TIMEOUT_NS > patience_ns)
        stalled = "a review";
    if (!stalled)
        return NULL;
    const char *problem =
        arena_format(arena, "%s has made no progress for longer than --stall-timeout", stalled);
    log_message(LOG_LEVEL_ERROR, "health", "%s", problem);
    return problem;
}

static bool only_reads(const http_request *request)
{
    return strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
}

static http_reply handle_health(void *server, rego_arena *arena, const http_request *request)
{
    bool asks_readiness = strcmp(request->path, "/readyz") == 0;
    if (!asks_readiness && strcmp(request->path, "/healthz") != 0)
        return http_reply_line(HTTP_NOT_FOUND, "not found: try /healthz or /readyz");
    if (!only_reads(request))
        return http_reply_only("GET, HEAD");
    const char *problem = asks_readiness ? why_unready(server) : why_unhealthy(server, arena);
    return problem ? http_reply_line(HTTP_UNAVAILABLE, problem) : http_reply_line(HTTP_OK, "ok");
}

static http_reply handle_metrics(void *context, rego_arena *arena, const http_request *request)
{
    (void)arena;
    const webhook_server *server = context;
    if (strcmp(request->path, "/metrics") != 0)
        return http_reply_line(HTTP_NOT_FOUND, "not found: try /metrics");
    if (!only_reads(request))
        return http_reply_only("GET, HEAD");
    http_reply reply = {.status = HTTP_OK, .content_type = "text/plain; version=0.0.4; charset=utf-8"};
    process_metrics_update(server->metrics);
    metric_set(metrics_series(server->metrics, &inflight_family, NULL), (int64_t)server->admission.pool.used);
    metrics_write(server->metrics, &reply.body);
    return reply;
}

static size_t connections_allowed(const webhook_server *server, size_t sixteenths, size_t wanted)
{
    descriptor_shares shares = descriptors_share(!server->settings->policies.count);
    return size_min(wanted, size_max(shares.serving / HTTP_DESCRIPTORS_PER_CONNECTION * sixteenths / 16,
                                     FEWEST_CONNECTIONS));
}

static http_options plain_options(webhook_server *server, const char *name, listen_address address,
                                  http_handler *handler)
{
    return (http_options){.name = name,
                          .address = address,
                          .handler = handler,
                          .context = server,
                          .metrics = server->metrics,
                          .connection_limit =
                              connections_allowed(server, MONITOR_SIXTEENTHS, MONITOR_CONNECTION_LIMIT),
                          .transfer_timeout_ns = server->settings->read_timeout,
                          .idle_timeout_ns = server->settings->idle_timeout,
                          .body_limit = MONITOR_BODY_LIMIT,
                          .pool = &server->admission.pool};
}

static bool serve_health(webhook_server *server, rego_diagnostics *diagnostics)
{
    const char *text = server->settings->health_address;
    if (!*text || strcmp(text, "0") == 0)
        return true;
    listen_address address;
    if (!address_parse(&server->arena, text, &address)) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "--health-addr cannot be \"%s\": give HOST:PORT or :PORT", text);
        return false;
    }
    http_options options = plain_options(server, "health", address, handle_health);
    server->health_listener = http_start(&options, diagnostics);
    return server->health_listener != NULL;
}

static bool serve_metrics(webhook_server *server, rego_diagnostics *diagnostics)
{
    listen_address address = {server->settings->host, (uint16_t)server->settings->prometheus_port};
    http_options options = plain_options(server, "metrics", address, handle_metrics);
    server->metrics_listener = http_start(&options, diagnostics);
    return server->metrics_listener != NULL;
}

webhook_server *server_start(const server_settings *settings, rego_diagnostics *diagnostics)
{
    webhook_server *server = heap_allocate(1, sizeof *server);
    server->settings = settings;
    server->metrics = metrics_new();
    server->identity = PUBLISHED_SLOT_EMPTY;
    health_enlist(&server->main_thread, "the main thread, which reads files,");
    server->providers =
        provider_calls_new(&server->arena, server->metrics, settings->provider_cache_lifetime);
    admission_service_init(&server->admission, settings, server->metrics);
    if (serve_health(server, diagnostics) && serve_metrics(server, diagnostics))
        return server;
    server_free(server);
    return NULL;
}

bool server_serve_admission(webhook_server *server, const server_hooks *hooks, rego_diagnostics *diagnostics)
{
    const server_settings *settings = server->settings;
    server->admission.hooks = *hooks;
    server->needs_certificate = true;
    listen_address address = {settings->host, (uint16_t)settings->port};
    http_options options = plain_options(server, "admission", address, admission_handle);
    options.context = &server->admission;
    options.identity = &server->identity;
    options.tls_priorities = tls_priorities(settings->tls_min_version);
    options.connection_limit =
        connections_allowed(server, ADMISSION_SIXTEENTHS, (size_t)settings->max_connections);
    if (options.connection_limit < (size_t)settings->max_connections)
        log_message(LOG_LEVEL_WARNING, "setup",
                    "the limit of %zu open files (ulimit -n) leaves room for only %zu of --max-connections",
                    descriptors_limit(), options.connection_limit);
    options.body_limit = settings->max_request_size;
    server->admission_listener = http_start(&options, diagnostics);
    return server->admission_listener != NULL;
}

bool server_watch_certificate_folder(webhook_server *server, bool may_make, rego_diagnostics *diagnostics)
{
    server->certificate_files = reloader_for_certificate(server, may_make, diagnostics);
    return server->certificate_files != NULL;
}

bool server_watch_policy_files(webhook_server *server, rego_diagnostics *diagnostics)
{
    server->policy_files = reloader_for_policies(server, diagnostics);
    return server->policy_files != NULL;
}

int64_t server_tend(webhook_server *server, bool reload)
{
    pulse_beat();
    server->longest_review_ns = http_sweep(server->admission_listener);
    http_sweep(server->health_listener);
    http_sweep(server->metrics_listener);
    reloader_tend(server->policy_files, reload);
    if (server->has_providers)
        reloader_want_client_use(server->certificate_files);
    reloader_tend(server->certificate_files, reload);
    int64_t interval_ns = server->settings->reload_interval;
    return interval_ns && interval_ns < sweep_interval_ns ? interval_ns : sweep_interval_ns;
}

void server_await(webhook_server *server, const char *reason)
{
    server->awaited = reason;
}

void server_turn_unready(webhook_server *server)
{
    server->is_leaving = true;
    http_discourage(server->admission_listener);
}

void server_drain(webhook_server *server)
{
    server_turn_unready(server);
    http_stop(server->admission_listener);
    server->admission_listener = NULL;
}

void server_free(webhook_server *server)
{
    if (!server)
        return;
    server_drain(server);
    http_stop(server->health_listener);
    http_stop(server->metrics_listener);
    health_leave(&server->main_thread);
    reloader_free(server->policy_files);
    reloader_free(server->certificate_files);
    published_replace(&server->identity, NULL);
    admission_service_free(&server->admission);
    arena_free(&server->arena);
    metrics_free(server->metrics);
    free(server);
}

void server_publish_policies(webhook_server *server, const server_policies *policies)
{
    provider_calls_follow(server->providers, policies->set);
    snapshot_publish(&server->admission.snapshot, server->metrics, policies);
    server->has_providers = policies->set->parts.providers.count > 0;
    server->has_policies = true;
}

static tls_identity *make_identity(const server_settings *settings, certificate_pair pair,
                                   rego_diagnostics *diagnostics)
{
    rego_arena arena = {0};
    const char *path = settings_certificate_folder(&arena, settings).client_authorities;
    rego_text authorities = {0};
    tls_identity *identity = NULL;
    if (!path || files_load(&arena, path, &authorities, diagnostics))
        identity =
            tls_identity_new(pair, authorities, path ? settings->client_common_name : NULL, diagnostics);
    arena_free(&arena);
    return identity;
}

bool server_publish_certificate(webhook_server *server, certificate_pair pair, rego_diagnostics *diagnostics)
{
    tls_identity *identity = make_identity(server->settings, pair, diagnostics);
    if (!identity)
        return false;
    int64_t expiry = identity->validity.not_after;
    if (expiry < time(NULL))
        log_message(LOG_LEVEL_ERROR, "certificate",
                    "the serving certificate has expired, so clients will refuse it");
    published_replace(&server->identity, &identity->version);
    provider_client_set_identity(provider_calls_client(server->providers), pair.certificate, pair.key);
    metric_set(metrics_series(server->metrics, &expiry_family, NULL), expiry);
    server->has_certificate = true;
    return true;
}

provider_calls *server_get_provider_calls(const webhook_server *server)
{
    return server->providers;
}

answer_source server_providers(const webhook_server *server)
{
    return provider_client_source(provider_calls_client(server->providers));
}

const server_settings *server_get_settings(const webhook_server *server)
{
    return server->settings;
}

metrics_registry *server_get_metrics(const webhook_server *server)
{
    return server->metrics;
}
