#include "webhook/server/http/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns as recv() does. */
static ssize_t pull(gnutls_transport_ptr_t context, void *out, size_t wanted)
{
    tls_transport *transport = context;
    if (transport->taken == transport->received) {
        ssize_t length = recv(transport->socket, transport->bytes, TRANSPORT_RECORD_BYTES, MSG_DONTWAIT);
        transport->is_starved = length < 0 && errno == EAGAIN;
        if (length <= 0)
            return length;
        transport->received = (size_t)length;
        transport->taken = 0;
    }
    size_t length = size_min(wanted, transport->received - transport->taken);
    memcpy(out, transport->bytes + transport->taken, length);
    transport->taken += length;
    return (ssize_t)length;
}

void transport_attach(tls_transport *transport, gnutls_session_t session, int socket)
{
    if (fcntl(socket, F_SETFL, 0) != 0) /* Then libmicrohttpd's own way still works. */
        return;
    *transport = (tls_transport){session, socket, .bytes = heap_resize(NULL, TRANSPORT_RECORD_BYTES, 1)};
    gnutls_transport_ptr_t reading, writing;
    gnutls_transport_get_ptr2(session, &reading, &writing);
    gnutls_transport_set_ptr2(session, transport, writing);
    gnutls_transport_set_pull_function(session, pull);
}

void transport_free(tls_transport *transport)
{
    free(transport->bytes);
}

void transport_gather(tls_transport *transport, size_t body_length)
{
    /* GnuTLS copies what it holds back, and keeps that room for as long as the session. */
    transport->is_gathering = transport->session && body_length < TRANSPORT_RECORD_BYTES;
    if (transport->is_gathering)
        gnutls_record_cork(transport->session);
}

const char *transport_flush(tls_transport *transport)
{
    if (!transport->is_gathering)
        return NULL;
    transport->is_gathering = false;
    int status = gnutls_record_uncork(transport->session, GNUTLS_RECORD_WAIT);
    if (status < 0) {
        (void)shutdown(transport->socket, SHUT_RDWR);
        return gnutls_strerror(status);
    }
    /* libmicrohttpd may have left TCP_CORK on, which holds a write for 200 ms. This pushes it: see tcp(7). */
    (void)setsockopt(transport->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return NULL;
}
