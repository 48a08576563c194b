#include "webhook/server/http/acceptor.h"

#include "engine/files/descriptors.h"
#include "webhook/telemetry/log.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RETRY_MICROSECONDS = 10000, STACK_MARGIN = 8192 };

struct acceptor {
    int socket;
    size_t thread_limit;
    connection_server *serve;
    void *context;
    atomic_bool closed;
    atomic_bool is_failing; /* So that each spell is logged once. */

    pthread_mutex_t lock;
    VECTOR(pthread_t) threads;
    size_t spare_count; /* Threads with no connection. */
};

/* A deeply nested request touches megabytes of stack, which a waiting thread should not keep. */
static void release_unused_stack(void)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0) {
        size_t unused = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest - STACK_MARGIN;
        if (unused < size)
            (void)madvise(lowest, unused - unused % (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED);
    }
    pthread_attr_destroy(&attributes);
}

static void *accept_until_closed(void *context);

/* Under the lock. Without a spare thread, the backlog waits for one of those that there are. */
static bool ensure_spare(acceptor *pool)
{
    pthread_t thread;
    if (!pool->spare_count && !pool->closed && pool->threads.count < pool->thread_limit &&
        thread_start(&thread, accept_until_closed, pool) == 0) {
        VECTOR_PUSH(NULL, &pool->threads, thread);
        pool->spare_count++;
    }
    return pool->spare_count != 0;
}

static void count_spare(acceptor *pool, bool is_spare)
{
    pthread_mutex_lock(&pool->lock);
    pool->spare_count = is_spare ? pool->spare_count + 1 : pool->spare_count - 1;
    ensure_spare(pool);
    pthread_mutex_unlock(&pool->lock);
}

static void *accept_until_closed(void *context)
{
    acceptor *pool = context;
    while (!pool->closed) {
        accepted_connection connection = {.peer_length = sizeof connection.peer};
        connection.socket = accept4(pool->socket, (struct sockaddr *)&connection.peer,
                                    &connection.peer_length, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (connection.socket >= 0) {
            pool->is_failing = false;
            count_spare(pool, false);
            pool->serve(pool->context, &connection);
            release_unused_stack();
            count_spare(pool, true);
        } else if (errno != ECONNABORTED && !pool->closed) {
            const char *cause = errno == EMFILE ? DESCRIPTORS_SPENT : strerror(errno);
            if (!atomic_exchange(&pool->is_failing, true))
                log_message(LOG_LEVEL_ERROR, "http", "cannot accept a connection: %s", cause);
            (void)usleep(RETRY_MICROSECONDS); /* Out of files or memory, until some connection ends. */
        }
    }
    return NULL;
}

acceptor *acceptor_start(int socket, size_t thread_limit, connection_server *serve, void *context)
{
    acceptor *pool = heap_allocate(1, sizeof *pool);
    *pool = (acceptor){.socket = socket,
                       .thread_limit = thread_limit,
                       .serve = serve,
                       .context = context,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&pool->lock);
    bool started = ensure_spare(pool);
    pthread_mutex_unlock(&pool->lock);
    if (started)
        return pool;
    acceptor_free(pool);
    return NULL;
}

void acceptor_close(acceptor *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    pthread_mutex_unlock(&pool->lock);
    (void)shutdown(pool->socket, SHUT_RDWR); /* Wakes the threads that wait in accept(). */
}

void acceptor_free(acceptor *pool)
{
    VECTOR_EACH(thread, &pool->threads)
        pthread_join(*thread, NULL);
    (void)close(pool->socket);
    free(pool->threads.items);
    free(pool);
}
