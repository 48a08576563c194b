/* webhook/server/http/relay.h: lets a few threads serve many connections in turn, while all turns are short.
 *
 * Waking a connection's own thread for each request costs a switch of threads and a cold stack. So a thread
 * whose connection has run out of bytes leaves it here, and takes whichever has been ready longest. About one
 * thread for each core does that, and the others rest.
 *
 * Every connection brings a thread, so none ever lacks one. Whenever no thread is free, one of those that
 * rest keeps watch. If the turns then stop coming quickly, for whatever reason, it wakes all the
 * others within two milliseconds. The relay is then wide: for a while, a ready connection never waits. */
#ifndef WEBHOOK_SERVER_HTTP_RELAY_H
#define WEBHOOK_SERVER_HTTP_RELAY_H
#include "rego/runtime.h"

typedef struct connection_relay connection_relay;

/* With only its socket set, it is new. It belongs to one thread at a time, or to the relay. */
typedef struct {
    int socket;
    bool has_joined;
} relay_member;

connection_relay *relay_new(size_t core_count); /* NULL if the kernel refuses it an epoll. */
void relay_free(connection_relay *relay);       /* Once all members have left. Accepts NULL. */

/* Gives up `member` until its socket can be read or is shut down, and waits for a member of which that is so.
 * If the kernel has no room to watch the socket, it returns the same member at once. */
relay_member *relay_swap(connection_relay *relay, relay_member *member);

/* The calling thread leaves too, along with this member, which is the one that it holds. */
void relay_leave(connection_relay *relay, const relay_member *member);
#endif
