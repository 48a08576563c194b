/* webhook/server/http/acceptor.h: gives each accepted connection a thread, with a stack of REGO_STACK_BYTES.
 *
 * Threads are started as needed and then reused, never ended: GnuTLS keeps some 200 bytes for every thread
 * that has ever used it, so a new thread for each connection would leak without bound. */
#ifndef WEBHOOK_SERVER_HTTP_ACCEPTOR_H
#define WEBHOOK_SERVER_HTTP_ACCEPTOR_H
#include "rego/runtime.h"

#include <sys/socket.h>

typedef struct {
    int socket;
    struct sockaddr_storage peer;
    socklen_t peer_length;
} accepted_connection;

/* Takes over the socket. Returns once it has served a connection to its end: this, or one traded for it. */
typedef void connection_server(void *context, const accepted_connection *connection);

typedef struct acceptor acceptor;

/* Takes over the listening socket, even on failure, when it returns NULL. While `thread_limit` connections
 * are being served, further ones wait in the socket's backlog. */
acceptor *acceptor_start(int socket, size_t thread_limit, connection_server *serve, void *context);

/* Refuses new connections from now on. */
void acceptor_close(acceptor *pool);

/* After acceptor_close(). Waits for the connections that are being served to end. */
void acceptor_free(acceptor *pool);
#endif
