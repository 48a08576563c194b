/* webhook/server/http/http.h: an HTTP or HTTPS listener on libmicrohttpd.
 *
 * There is a thread for each connection, with a stack of REGO_STACK_BYTES, so a slow request holds up nothing
 * but its own connection. Over HTTPS they trade connections (relay.h), so that a few serve all the quick
 * requests. */
#ifndef WEBHOOK_SERVER_HTTP_HTTP_H
#define WEBHOOK_SERVER_HTTP_HTTP_H
#include "rego/runtime.h"
#include "webhook/server/http/address.h"
#include "webhook/server/http/exchange.h"
#include "webhook/telemetry/metrics.h"

/* Its socket, and its daemon's epoll. */
enum { HTTP_DESCRIPTORS_PER_CONNECTION = 2 };

typedef struct {
    const char *name; /* In logs and metrics. */
    listen_address address;
    http_handler *handler;
    void *context;
    metrics_registry *metrics;

    /* Of a tls_identity. NULL for plain HTTP. While it is empty, handshakes fail. */
    published_slot *identity;
    const char *tls_priorities;

    size_t connection_limit;
    int64_t transfer_timeout_ns;
    int64_t idle_timeout_ns;
    size_t body_limit;
    request_pool *pool; /* For large bodies. */
} http_options;

typedef struct http_listener http_listener;

/* Copies the options, and borrows what they point to. On failure it records why and returns NULL. */
http_listener *http_start(const http_options *options, rego_diagnostics *diagnostics);

/* The rest are for one thread, and accept NULL. */

/* Closes connections that are past their deadline. Call it a few times a second. Returns how long the oldest
 * call of the handler has been under way, or 0. */
int64_t http_sweep(http_listener *listener);

/* From now on each reply closes its connection, so that clients move to another replica. */
void http_discourage(http_listener *listener);

/* Stops accepting, finishes the requests that are under way, and frees the listener. */
void http_stop(http_listener *listener);
#endif
