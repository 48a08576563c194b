#include "webhook/server/http/connections.h"

#include <stdatomic.h>
#include <sys/socket.h>

/* An honest client gets through a handshake or a transfer well within this. */
static const int64_t prompt_ns = 1000000000;

void connection_enter(tracked_connection *connection, connection_phase phase, int64_t now_ns)
{
    /* Readers take the phase first, so they never pair a new phase with an old start. */
    atomic_store_explicit(&connection->phase_start_ns, now_ns, memory_order_relaxed);
    atomic_store_explicit(&connection->phase, phase, memory_order_release);
}

static void close_connection(tracked_connection *connection)
{
    connection->closing = true;
    (void)shutdown(connection->socket, SHUT_RDWR); /* Fails only if the peer has gone already. */
}

/* Dawdlers go first, and then whoever has waited longest. NULL if there is room. */
static tracked_connection *choose_victim(const connection_list *list, int64_t now_ns)
{
    tracked_connection *victim = NULL;
    bool victim_dawdles = false;
    int64_t longest_wait = INT64_MIN;
    size_t open = 0;
    VECTOR_EACH(entry, &list->open) {
        tracked_connection *candidate = *entry;
        connection_phase phase = candidate->phase;
        open += !candidate->closing;
        if (candidate->closing || phase == PHASE_HANDLING)
            continue;
        int64_t wait = now_ns - candidate->phase_start_ns;
        bool dawdles = phase != PHASE_IDLE && wait > prompt_ns;
        if (dawdles != victim_dawdles ? dawdles : wait > longest_wait) {
            victim = candidate;
            victim_dawdles = dawdles;
            longest_wait = wait;
        }
    }
    return open > list->limit ? victim : NULL;
}

bool connections_add(connection_list *list, tracked_connection *connection, int socket)
{
    int64_t now_ns = budget_now();
    connection->socket = socket;
    connection_enter(connection, PHASE_NEW, now_ns);
    pthread_mutex_lock(&list->lock);
    VECTOR_PUSH(NULL, &list->open, connection);
    tracked_connection *victim = list->open.count > list->limit ? choose_victim(list, now_ns) : NULL;
    if (victim)
        close_connection(victim);
    if (list->closed)
        close_connection(connection);
    pthread_mutex_unlock(&list->lock);
    return victim != NULL;
}

void connections_remove(connection_list *list, const tracked_connection *connection)
{
    pthread_mutex_lock(&list->lock);
    VECTOR_EACH(entry, &list->open) {
        if (*entry == connection) {
            *entry = list->open.items[--list->open.count];
            break;
        }
    }
    pthread_mutex_unlock(&list->lock);
}

connection_census connections_sweep(connection_list *list)
{
    connection_census census = {0};
    int64_t now_ns = budget_now();
    pthread_mutex_lock(&list->lock);
    VECTOR_EACH(entry, &list->open) {
        tracked_connection *connection = *entry;
        if (connection->closing)
            continue;
        connection_phase phase = connection->phase;
        int64_t wait = now_ns - connection->phase_start_ns;
        int64_t timeout = phase == PHASE_IDLE ? list->idle_timeout_ns : list->transfer_timeout_ns;
        if (phase != PHASE_HANDLING && wait > timeout) {
            close_connection(connection);
            census.closed_slow += phase != PHASE_IDLE;
            continue;
        }
        if (phase == PHASE_HANDLING && wait > census.longest_handling_ns)
            census.longest_handling_ns = wait;
        census.open++;
        census.busy += phase == PHASE_NEW ? wait < prompt_ns : phase != PHASE_IDLE;
    }
    pthread_mutex_unlock(&list->lock);
    return census;
}

void connections_close(connection_list *list)
{
    pthread_mutex_lock(&list->lock);
    list->closed = true;
    VECTOR_EACH(entry, &list->open)
        close_connection(*entry);
    pthread_mutex_unlock(&list->lock);
}
