/* webhook/server/http/transport.h: the socket under a TLS session, read and written in few system calls.
 *
 * Left alone, GnuTLS reads each record's header and its payload apart, and a reply's headers and body are a
 * record and a write each. Here a request is one read and its reply one write. A read never waits. A write
 * does, if the client is not reading, until shutdown() of the socket. */
#ifndef WEBHOOK_SERVER_HTTP_TRANSPORT_H
#define WEBHOOK_SERVER_HTTP_TRANSPORT_H
#include "rego/runtime.h"

#include <gnutls/gnutls.h>

/* The most that one TLS record carries. */
enum { TRANSPORT_RECORD_BYTES = 16 << 10 };

/* A zeroed one has no session, and does nothing. */
typedef struct {
    gnutls_session_t session;
    int socket;
    bool is_gathering;
    bool is_starved; /* The last read found nothing. Whoever then waits for the socket clears it. */
    char *bytes;     /* Read ahead of GnuTLS, which has taken some of those received. */
    size_t received;
    size_t taken;
} tls_transport;

/* It borrows the session and the socket, and must not move while the session lasts. */
void transport_attach(tls_transport *transport, gnutls_session_t session, int socket);
void transport_free(tls_transport *transport);

/* Holds back what is written from now on, if a reply with such a body is about one record. */
void transport_gather(tls_transport *transport, size_t body_length);

/* Sends what was held back. Returns NULL, or why it could not, and has then shut the socket down. */
const char *transport_flush(tls_transport *transport);
#endif
