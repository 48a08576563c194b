#include "webhook/server/http/http.h"

#include "engine/files/descriptors.h"
#include "webhook/server/http/acceptor.h"
#include "webhook/server/http/connections.h"
#include "webhook/server/http/relay.h"
#include "webhook/server/http/tls.h"
#include "webhook/server/http/transport.h"
#include "webhook/server/http/workspace.h"
#include "webhook/telemetry/log.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CLOSING_ALLOWANCE = 16, /* Connections that we have closed, and whose threads have yet to notice. */
    DRAIN_FACTOR = 4,       /* A body over this many times the limit is refused without being read. */
    DRAIN_POLL_MICROSECONDS = 10000,
    COMPLAINT_LIMIT = 256,
};

static const int64_t complaint_interval_ns = 1000000000;

static const metric_family open_family = {"portcullis_connections", "Open connections.", METRIC_GAUGE,
                                          .labels = {"listener"}};
static const metric_family dropped_family = {
    "portcullis_connections_dropped_total",
    "Connections closed for being slow, to make room, or for the client's certificate.", METRIC_COUNTER,
    .labels = {"listener", "reason"}};

struct http_listener {
    http_options options;
    acceptor *threads;
    connection_relay *relay; /* NULL for plain HTTP, whose connections keep their threads. */
    connection_list connections;
    workspace_shelf workspaces;
    atomic_bool discouraging;
    _Atomic int64_t next_complaint_ns;
    metric_series *open;
    metric_series *dropped_slow;
    metric_series *dropped_for_room;
    metric_series *dropped_for_certificate;
};

typedef struct {
    relay_member member; /* First, so that a member is its client. */
    http_listener *listener;
    struct MHD_Daemon *daemon;
    bool is_open;
    tracked_connection tracked;
    tls_identity *identity;
    tls_transport transport;
    request_workspace *workspace; /* From a request's headers until it has been handled. */
    int64_t arrival_ns;
} client;

/* Any peer can cause these log lines, so they are rationed. */
static void complain(http_listener *listener, const char *message, const char *cause)
{
    int64_t now_ns = budget_now();
    if (now_ns < listener->next_complaint_ns)
        return;
    listener->next_complaint_ns = now_ns + complaint_interval_ns;
    log_line line = log_begin(LOG_LEVEL_WARNING, "http", text_of(message));
    log_string(&line, "listener", listener->options.name);
    log_text(&line, "error", (rego_text){cause, strcspn(cause, "\n")});
    log_end(&line);
}

PRINTF_LIKE(2, 0) static void on_library_error(void *listener, const char *format, va_list arguments)
{
    char cause[COMPLAINT_LIMIT];
    if (vsnprintf(cause, sizeof cause, format, arguments) >= 0)
        complain(listener, "connection failed", cause);
}

/* GnuTLS's callbacks take no context, but libmicrohttpd hangs its connection on the session. */
static client *client_of_session(gnutls_session_t session)
{
    return MHD_get_connection_info(gnutls_session_get_ptr(session), MHD_CONNECTION_INFO_SOCKET_CONTEXT)
        ->socket_context;
}

static int on_certificate_request(gnutls_session_t session, const gnutls_datum_t *authorities,
                                  int authority_count, const gnutls_pk_algorithm_t *algorithms,
                                  int algorithm_count, gnutls_pcert_st **chain, unsigned *chain_length,
                                  gnutls_privkey_t *key)
{
    (void)authorities, (void)authority_count, (void)algorithms, (void)algorithm_count;
    tls_identity *identity = client_of_session(session)->identity;
    if (!identity)
        return -1;
    *chain = identity->chain;
    *chain_length = identity->chain_length;
    *key = identity->key;
    return 0;
}

static int on_client_certificate(gnutls_session_t session)
{
    client *peer = client_of_session(session);
    const char *problem = tls_check_client(peer->identity, session);
    if (!problem)
        return 0;
    metric_add(peer->listener->dropped_for_certificate, 1);
    complain(peer->listener, "client refused", problem);
    return GNUTLS_E_CERTIFICATE_ERROR;
}

static void prepare_tls(client *peer, struct MHD_Connection *connection, int socket)
{
    gnutls_session_t session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    transport_attach(&peer->transport, session, socket);
    peer->identity = (tls_identity *)published_hold(peer->listener->options.identity);
    if (!peer->identity || !peer->identity->client_name)
        return;
    gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
    gnutls_session_set_verify_function(session, on_client_certificate);
}

/* libmicrohttpd reports the end before it closes the socket. */
static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                          enum MHD_ConnectionNotificationCode event)
{
    client *peer = *socket_context = context;
    http_listener *listener = peer->listener;
    peer->is_open = event == MHD_CONNECTION_NOTIFY_STARTED;
    if (!peer->is_open) {
        connections_remove(&listener->connections, &peer->tracked);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (listener->options.identity)
        prepare_tls(peer, connection, socket);
    if (connections_add(&listener->connections, &peer->tracked, socket))
        metric_add(listener->dropped_for_room, 1);
}

static const char *look_up(struct MHD_Connection *connection, enum MHD_ValueKind kind, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, kind, name);
    return value ? value : "";
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, http_reply reply, bool then_close)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(reply.body.length, reply.body.bytes, free);
    if (!response) {
        buffer_free(&reply.body);
        return MHD_NO;
    }
    bool queued = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type) &&
                  (!reply.allow || MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, reply.allow)) &&
                  (!then_close || MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close")) &&
                  MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}

static void give_back_workspace(client *peer)
{
    workspace_give_back(&peer->listener->workspaces, peer->workspace);
    peer->workspace = NULL;
}

static enum MHD_Result answer(client *peer, struct MHD_Connection *connection, const char *method,
                              const char *path)
{
    http_listener *listener = peer->listener;
    request_workspace *workspace = peer->workspace;
    http_request request = {
        .method = method,
        .path = path,
        .content_type = look_up(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_TYPE),
        .timeout = look_up(connection, MHD_GET_ARGUMENT_KIND, "timeout"),
        .body = buffer_text(&workspace->body.kept),
        .body_state = workspace->body.state,
        .body_charge = workspace->body.charged,
        .arrival_ns = peer->arrival_ns,
    };
    connection_enter(&peer->tracked, PHASE_HANDLING, peer->arrival_ns);
    http_reply reply = listener->options.handler(listener->options.context, &workspace->arena, &request);
    give_back_workspace(peer);
    connection_enter(&peer->tracked, PHASE_TRANSFER, budget_now());
    transport_gather(&peer->transport, reply.body.length);
    return send_reply(connection, reply, listener->discouraging);
}

/* libmicrohttpd calls this after the headers, for each piece of the body, and once more at the end. It takes
 * a reply only at the first call or the last, so a refused body is otherwise read to its end and dropped. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **request_context)
{
    (void)version;
    client *peer = context;
    http_listener *listener = peer->listener;
    if (!*request_context) {
        *request_context = peer;
        peer->arrival_ns = budget_now();
        peer->workspace = workspace_take(&listener->workspaces);
        connection_enter(&peer->tracked, PHASE_TRANSFER, peer->arrival_ns);
        unsigned long long announced =
            strtoull(look_up(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10);
        if (announced > listener->options.body_limit)
            body_refuse(&peer->workspace->body, BODY_TOO_LARGE);
        if (announced / DRAIN_FACTOR <= listener->options.body_limit)
            return MHD_YES;
    } else if (*piece_length) {
        body_append(&peer->workspace->body, (rego_text){piece, *piece_length});
        *piece_length = 0;
        return MHD_YES;
    }
    return answer(peer, connection, method, path);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **request_context,
                           enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    client *peer = context;
    const char *failure = transport_flush(&peer->transport);
    if (failure)
        complain(peer->listener, "connection failed", failure);
    give_back_workspace(peer);
    connection_enter(&peer->tracked, PHASE_IDLE, budget_now());
    *request_context = NULL;
}

/* A daemon with no thread and no listening socket, for one connection. */
static struct MHD_Daemon *start_daemon(client *peer)
{
    const http_options *options = &peer->listener->options;
    unsigned flags =
        MHD_USE_NO_LISTEN_SOCKET | MHD_USE_EPOLL | MHD_USE_ERROR_LOG | (options->identity ? MHD_USE_TLS : 0);
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)on_certificate_request},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)options->tls_priorities},
        {MHD_OPTION_END, 0, NULL},
    };
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, peer,
        MHD_OPTION_EXTERNAL_LOGGER, on_library_error, peer->listener,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, peer,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, peer,
        MHD_OPTION_ARRAY, options->identity ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
}

/* Returns a client whose connection has ended, which need not be the one that it was given. */
static client *serve_until_one_ends(client *peer)
{
    while (peer->is_open && MHD_run_wait(peer->daemon, -1) == MHD_YES) {
        if (peer->is_open && peer->transport.is_starved) {
            peer->transport.is_starved = false;
            peer = (client *)relay_swap(peer->listener->relay, &peer->member);
        }
    }
    return peer;
}

static void serve_connection(void *context, const accepted_connection *connection)
{
    http_listener *listener = context;
    client *peer = heap_allocate(1, sizeof *peer);
    *peer = (client){.member.socket = connection->socket, .listener = listener};
    peer->daemon = start_daemon(peer);
    if (!peer->daemon) {
        if (descriptors_are_spent())
            complain(listener, "connection failed", DESCRIPTORS_SPENT);
        (void)close(connection->socket);
        free(peer);
        return;
    }
    /* On failure it closes the socket and tells on_library_error(). */
    enum MHD_Result status =
        MHD_add_connection(peer->daemon, connection->socket, (const struct sockaddr *)&connection->peer,
                           connection->peer_length);
    /* From version 1.0 on, the connection is only queued until the daemon's first run. */
    if (status == MHD_YES && MHD_run(peer->daemon) == MHD_YES)
        peer = serve_until_one_ends(peer);
    relay_leave(listener->relay, &peer->member);
    MHD_stop_daemon(peer->daemon);
    transport_free(&peer->transport);
    published_release((published_version *)peer->identity);
    give_back_workspace(peer);
    free(peer);
}

static http_listener *listener_new(const http_options *options)
{
    http_listener *listener = heap_allocate(1, sizeof *listener);
    listener->options = *options;
    listener->connections = (connection_list){.limit = options->connection_limit,
                                              .transfer_timeout_ns = options->transfer_timeout_ns,
                                              .idle_timeout_ns = options->idle_timeout_ns,
                                              .lock = PTHREAD_MUTEX_INITIALIZER};
    listener->workspaces.body_limit = options->body_limit;
    listener->workspaces.pool = options->pool;
    metrics_registry *metrics = options->metrics;
    const char *name = options->name;
    listener->open = metrics_series(metrics, &open_family, METRIC_VALUES(name));
    listener->dropped_slow = metrics_series(metrics, &dropped_family, METRIC_VALUES(name, "slow"));
    listener->dropped_for_room = metrics_series(metrics, &dropped_family, METRIC_VALUES(name, "limit"));
    if (options->identity)
        listener->dropped_for_certificate =
            metrics_series(metrics, &dropped_family, METRIC_VALUES(name, "certificate"));
    return listener;
}

http_listener *http_start(const http_options *options, rego_diagnostics *diagnostics)
{
    listen_address address = options->address;
    int socket = address_listen(&address, diagnostics);
    if (socket < 0)
        return NULL;
    http_listener *listener = listener_new(options);
    size_t closing = size_min(options->connection_limit / 4 + 1, CLOSING_ALLOWANCE);
    listener->relay = options->identity ? relay_new(thread_core_count()) : NULL;
    if (options->identity && !listener->relay)
        (void)close(socket);
    else
        listener->threads =
            acceptor_start(socket, options->connection_limit + closing, serve_connection, listener);
    if (!listener->threads) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot start the %s listener",
                        options->name);
        relay_free(listener->relay);
        free(listener);
        return NULL;
    }
    log_line line = log_begin(LOG_LEVEL_INFO, "http", TEXT("listening"));
    log_string(&line, "listener", options->name);
    log_string(&line, "host", address.host);
    log_integer(&line, "port", address.port);
    log_end(&line);
    return listener;
}

int64_t http_sweep(http_listener *listener)
{
    if (!listener)
        return 0;
    connection_census census = connections_sweep(&listener->connections);
    metric_set(listener->open, (int64_t)census.open);
    metric_add(listener->dropped_slow, (int64_t)census.closed_slow);
    return census.longest_handling_ns;
}

void http_discourage(http_listener *listener)
{
    if (listener)
        listener->discouraging = true;
}

void http_stop(http_listener *listener)
{
    if (!listener)
        return;
    http_discourage(listener);
    acceptor_close(listener->threads);
    while (connections_sweep(&listener->connections).busy)
        (void)usleep(DRAIN_POLL_MICROSECONDS);
    connections_close(&listener->connections);
    acceptor_free(listener->threads);
    relay_free(listener->relay);
    free(listener->connections.open.items);
    workspace_shelf_free(&listener->workspaces);
    free(listener);
}
