/* Which connection is closed when there are too many. */
#include "webhook/server/http/connections.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static void test_who_makes_room_for_a_newcomer(void **state)
{
    (void)state;
    enum { NEWCOMER = 2 };
    static const struct {
        const char *name;
        connection_phase phases[NEWCOMER];
        int64_t ages_in_seconds[NEWCOMER];
        size_t victim;
    } cases[] = {
        {"the one idle longest", {PHASE_IDLE, PHASE_IDLE}, {5, 9}, 1},
        {"a dawdler before an idle one", {PHASE_IDLE, PHASE_TRANSFER}, {9, 5}, 1},
        {"the slowest dawdler", {PHASE_NEW, PHASE_TRANSFER}, {9, 5}, 0},
        {"not one under review", {PHASE_HANDLING, PHASE_IDLE}, {9, 5}, 1},
        {"the newcomer, if all are under review", {PHASE_HANDLING, PHASE_HANDLING}, {9, 5}, NEWCOMER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        connection_list list = {.limit = NEWCOMER, .lock = PTHREAD_MUTEX_INITIALIZER};
        tracked_connection *connections = heap_allocate(NEWCOMER + 1, sizeof *connections);
        for (size_t j = 0; j < NEWCOMER; j++) {
            assert_false(connections_add(&list, &connections[j], -1));
            connection_enter(&connections[j], cases[i].phases[j],
                             budget_now() - cases[i].ages_in_seconds[j] * 1000000000);
        }
        assert_true(connections_add(&list, &connections[NEWCOMER], -1));
        for (size_t j = 0; j <= NEWCOMER; j++)
            if (connections[j].closing != (j == cases[i].victim))
                fail_msg("%s: wrong about connection %zu", cases[i].name, j);
        free(list.open.items);
        free(connections);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_who_makes_room_for_a_newcomer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
