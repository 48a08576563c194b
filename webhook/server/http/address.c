#include "webhook/server/http/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool address_parse(rego_arena *arena, const char *text, listen_address *address)
{
    const char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    rego_text host = {text, (size_t)(colon - text)};
    if (text_starts_with(host, TEXT("[")) && text_ends_with(host, TEXT("]")))
        host = text_slice(host, 1, host.length - 1);
    unsigned long port = strtoul(colon + 1, NULL, 10);
    *address = (listen_address){text_to_string(arena, host), (uint16_t)port};
    return port <= UINT16_MAX;
}

/* Leaves errno set on failure. */
static int listen_on(const struct addrinfo *candidate, uint16_t *port)
{
    int listener = socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    const int on = 1;
    const int off = 0;
    bool is_ipv6 = candidate->ai_family == AF_INET6;
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } bound = {.ipv6 = {0}};
    socklen_t length = sizeof bound;
    /* Connections inherit TCP_NODELAY. Without it, each handshake would wait 40 ms for a delayed ACK. */
    if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        (is_ipv6 && setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off)) ||
        bind(listener, candidate->ai_addr, candidate->ai_addrlen) || listen(listener, SOMAXCONN) ||
        getsockname(listener, &bound.any, &length)) {
        int error = errno;
        (void)close(listener);
        errno = error;
        return -1;
    }
    *port = ntohs(is_ipv6 ? bound.ipv6.sin6_port : bound.ipv4.sin_port);
    return listener;
}

/* Returns NULL on success, or else why not. */
static const char *try_family(listen_address *address, int family, int *listener)
{
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(*address->host ? address->host : NULL, port, &hints, &found);
    if (status)
        return gai_strerror(status);
    *listener = listen_on(found, &address->port);
    const char *problem = *listener < 0 ? strerror(errno) : NULL;
    freeaddrinfo(found);
    return problem;
}

int address_listen(listen_address *address, rego_diagnostics *diagnostics)
{
    /* One IPv6 socket takes every address of both families, if the machine has IPv6. Of a name's
     * addresses, IPv4 is the one that clients can be counted on to try. */
    int listener = -1;
    errno = 0;
    const char *problem = try_family(address, *address->host ? AF_INET : AF_INET6, &listener);
    if (problem && errno != EADDRINUSE)
        problem = try_family(address, *address->host ? AF_UNSPEC : AF_INET, &listener);
    if (problem)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot listen on %s:%u: %s",
                        address->host, address->port, problem);
    return listener;
}
