/* Connections pass between threads, and none waits for a thread that is stuck with another. */
#include "webhook/server/http/relay.h"

#include <errno.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { CORES = 2, CONNECTIONS = 24, PATIENCE_SECONDS = 60, QUICK = 'q', STICK = 's' };

typedef struct {
    relay_member member;
    int client_socket;
    atomic_int holders;
    size_t bytes_read; /* Not atomic, so that ThreadSanitizer checks the passing. */
} connection;

static connection_relay *relay;
static connection connections[CONNECTIONS];
static pthread_t threads[CONNECTIONS];
static sem_t served, unstuck;
static atomic_int faults;

static void *serve(void *context)
{
    connection *held = context;
    for (ssize_t length = 1; length > 0;) {
        held = (connection *)relay_swap(relay, &held->member);
        faults += held->holders++ != 0;
        char order = 0;
        length = recv(held->member.socket, &order, 1, MSG_DONTWAIT);
        faults += length < 0;
        if (length > 0) {
            held->bytes_read++;
            sem_post(&served);
        }
        if (order == STICK)
            sem_wait(&unstuck);
        held->holders--;
    }
    relay_leave(relay, &held->member);
    close(held->member.socket);
    return NULL;
}

static void start(void)
{
    relay = relay_new(CORES);
    assert_non_null(relay);
    assert_int_equal(sem_init(&served, 0, 0) | sem_init(&unstuck, 0, 0), 0);
    for (size_t i = 0; i < CONNECTIONS; i++) {
        int pair[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        connections[i] = (connection){.member.socket = pair[0], .client_socket = pair[1]};
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &connections[i]), 0);
    }
}

static void finish(void)
{
    for (size_t i = 0; i < CONNECTIONS; i++)
        close(connections[i].client_socket);
    for (size_t i = 0; i < CONNECTIONS; i++)
        pthread_join(threads[i], NULL);
    relay_free(relay);
    assert_int_equal(faults, 0);
}

/* Sends the order on each of these connections, and waits until all have been read. */
static void exchange(size_t first, size_t end, char order)
{
    for (size_t i = first; i < end; i++)
        assert_int_equal(write(connections[i].client_socket, &order, 1), 1);
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    for (size_t i = first; i < end; i++)
        assert_int_equal(TEMP_FAILURE_RETRY(sem_timedwait(&served, &deadline)), 0);
}

static void test_each_connection_is_served_by_one_thread_at_a_time(void **state)
{
    (void)state;
    enum { ROUNDS = 200 };
    start();
    for (size_t round = 0; round < ROUNDS; round++)
        exchange(0, CONNECTIONS, QUICK);
    finish();
    for (size_t i = 0; i < CONNECTIONS; i++)
        assert_int_equal(connections[i].bytes_read, ROUNDS);
}

static void test_stuck_threads_hold_up_no_other_connection(void **state)
{
    (void)state;
    start();
    for (size_t stuck = 1; stuck < CONNECTIONS; stuck++) {
        exchange(0, CONNECTIONS, QUICK);
        exchange(0, stuck, STICK);
        exchange(stuck, CONNECTIONS, QUICK);
        for (size_t i = 0; i < stuck; i++)
            sem_post(&unstuck);
    }
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_connection_is_served_by_one_thread_at_a_time),
        cmocka_unit_test(test_stuck_threads_hold_up_no_other_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
