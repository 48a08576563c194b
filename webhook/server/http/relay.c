#include "webhook/server/http/relay.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    WATCH_MICROSECONDS = 1000,
    FEWEST_TURNS = 5, /* For each core, in one watch. Slower turns dwarf the cost of switching threads. */
    WIDE_NS = 50000000,
    SMALLEST_WIDTH = 2, /* With one thread, every request would wake the watcher. */
};

struct connection_relay {
    int epoll;
    size_t width; /* How many threads take turns, unless it is wide. */

    pthread_mutex_t lock; /* Guards the rest. */
    size_t polling;       /* Threads that wait for a member to be ready. */
    size_t serving;       /* Threads that hold one. */
    uint64_t turns;
    int64_t wide_until_ns; /* Until then no thread rests. */
    bool has_watcher;
    bool watcher_sleeps; /* Only while some thread is polling. */
    pthread_cond_t none_polling;
    pthread_cond_t watcher_left;
};

connection_relay *relay_new(size_t core_count)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return NULL;
    connection_relay *relay = heap_allocate(1, sizeof *relay);
    *relay = (connection_relay){.epoll = epoll,
                                .width = size_max(core_count, SMALLEST_WIDTH),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .none_polling = PTHREAD_COND_INITIALIZER,
                                .watcher_left = PTHREAD_COND_INITIALIZER};
    return relay;
}

void relay_free(connection_relay *relay)
{
    if (!relay)
        return;
    (void)close(relay->epoll);
    free(relay);
}

/* Under the lock. Returns when one more thread is needed, or true if all are. */
static bool watch(connection_relay *relay)
{
    for (;;) {
        relay->watcher_sleeps = relay->polling > 0;
        while (relay->watcher_sleeps)
            pthread_cond_wait(&relay->none_polling, &relay->lock);
        if (!relay->polling && relay->serving < relay->width)
            return false;
        uint64_t turns_before = relay->turns;
        pthread_mutex_unlock(&relay->lock);
        (void)usleep(WATCH_MICROSECONDS);
        pthread_mutex_lock(&relay->lock);
        if (!relay->polling && relay->turns - turns_before < FEWEST_TURNS * relay->width)
            return true;
    }
}

/* Under the lock. Returns when this thread is needed. */
static void rest(connection_relay *relay)
{
    int64_t last_wide_ns = relay->wide_until_ns;
    while (relay->has_watcher) {
        pthread_cond_wait(&relay->watcher_left, &relay->lock);
        if (relay->wide_until_ns != last_wide_ns)
            return;
    }
    relay->has_watcher = true;
    if (watch(relay)) {
        /* All at once: if each woke the next, it would first have to win a core from the slow requests. */
        relay->wide_until_ns = budget_now() + WIDE_NS;
        pthread_cond_broadcast(&relay->watcher_left);
    } else {
        pthread_cond_signal(&relay->watcher_left);
    }
    relay->has_watcher = false;
}

static relay_member *take_ready(connection_relay *relay)
{
    struct epoll_event event;
    while (epoll_wait(relay->epoll, &event, 1, -1) != 1)
        continue; /* Only a signal interrupts it. */
    pthread_mutex_lock(&relay->lock);
    relay->polling--;
    relay->serving++;
    relay->turns++;
    bool wakes_watcher = !relay->polling && relay->watcher_sleeps;
    if (wakes_watcher)
        relay->watcher_sleeps = false;
    pthread_mutex_unlock(&relay->lock);
    if (wakes_watcher)
        pthread_cond_signal(&relay->none_polling);
    return event.data.ptr;
}

relay_member *relay_swap(connection_relay *relay, relay_member *member)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = member}};
    pthread_mutex_lock(&relay->lock);
    if (epoll_ctl(relay->epoll, member->has_joined ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, member->socket, &event)) {
        pthread_mutex_unlock(&relay->lock);
        return member;
    }
    relay->serving -= member->has_joined;
    member->has_joined = true;
    if (relay->polling && relay->polling + relay->serving >= relay->width &&
        budget_now() > relay->wide_until_ns)
        rest(relay);
    relay->polling++;
    pthread_mutex_unlock(&relay->lock);
    return take_ready(relay);
}

/* Closing the socket takes it out of the epoll. */
void relay_leave(connection_relay *relay, const relay_member *member)
{
    if (!member->has_joined)
        return;
    pthread_mutex_lock(&relay->lock);
    relay->serving--;
    pthread_mutex_unlock(&relay->lock);
}
