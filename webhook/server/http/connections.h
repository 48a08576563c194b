/* webhook/server/http/connections.h: keeps idle and slow clients from using up a listener's connections.
 *
 * libmicrohttpd would time out only a silent client, and at its limit turn away the newcomer. Here each phase
 * of a connection has a deadline however its bytes trickle in, and a newcomer displaces a connection that is
 * merely waiting. Closing means shutdown(), which a serving thread then notices. */
#ifndef WEBHOOK_SERVER_HTTP_CONNECTIONS_H
#define WEBHOOK_SERVER_HTTP_CONNECTIONS_H
#include "rego/runtime.h"

#include <pthread.h>

typedef enum {
    PHASE_NEW,      /* The handshake, and the first request's headers. */
    PHASE_TRANSFER, /* A request's body, or its reply. */
    PHASE_HANDLING, /* The handler has its own deadline. */
    PHASE_IDLE,     /* Between requests, up to the end of the next one's headers. */
} connection_phase;

typedef struct {
    int socket;
    bool closing; /* Guarded by the list's lock. */
    _Atomic connection_phase phase;
    _Atomic int64_t phase_start_ns;
} tracked_connection;

typedef struct {
    size_t limit;
    int64_t transfer_timeout_ns;
    int64_t idle_timeout_ns;
    pthread_mutex_t lock;
    VECTOR(tracked_connection *) open;
    bool closed;
} connection_list;

/* Borrows the connection until it is removed, which must come before its socket is closed.
 * Returns true if the list was full, so that one had to be closed. */
bool connections_add(connection_list *list, tracked_connection *connection, int socket);
void connections_remove(connection_list *list, const tracked_connection *connection);

void connection_enter(tracked_connection *connection, connection_phase phase, int64_t now_ns);

typedef struct {
    size_t open;
    size_t busy;        /* Those with a request under way, or about to have one. */
    size_t closed_slow; /* By this sweep. */
    int64_t longest_handling_ns;
} connection_census;

/* Closes those that are past their deadline. */
connection_census connections_sweep(connection_list *list);

/* Closes them all, and any that are added later. */
void connections_close(connection_list *list);
#endif
