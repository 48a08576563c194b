/* The loop over all cores. */
#include "rego/base/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

enum { WORKERS = 4, INDEXES = 5000 };

typedef struct {
    atomic_int visits[INDEXES];
    size_t by_worker[WORKERS]; /* Not atomic: no two threads share a worker's number. */
} tally;

static void count_visit(void *context, size_t worker, size_t index)
{
    tally *counts = context;
    counts->visits[index]++;
    counts->by_worker[worker]++;
}

static void test_each_index_is_visited_once(void **state)
{
    (void)state;
    static tally counts;
    assert_int_equal(parallel_for(WORKERS, INDEXES, count_visit, &counts), BUDGET_OK);
    assert_int_equal(parallel_for(WORKERS, 0, count_visit, &counts), BUDGET_OK);
    size_t total = 0;
    for (size_t i = 0; i < WORKERS; i++)
        total += counts.by_worker[i];
    assert_int_equal(total, INDEXES);
    for (size_t i = 0; i < INDEXES; i++)
        assert_int_equal(counts.visits[i], 1);
}

static void fail_at_one_index(void *context, size_t worker, size_t index)
{
    (void)context;
    (void)worker;
    if (index == INDEXES / 2)
        budget_fail(BUDGET_MEMORY);
}

static void test_a_spent_budget_is_returned(void **state)
{
    (void)state;
    assert_int_equal(parallel_for(WORKERS, INDEXES, fail_at_one_index, NULL), BUDGET_MEMORY);
}

static void *measure_stack(void *size)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, size);
        pthread_attr_destroy(&attributes);
    }
    return NULL;
}

static void test_threads_get_a_big_stack(void **state)
{
    (void)state;
    pthread_t thread;
    size_t size = 0;
    assert_int_equal(thread_start(&thread, measure_stack, &size), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(size >= REGO_STACK_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_index_is_visited_once),
        cmocka_unit_test(test_a_spent_budget_is_returned),
        cmocka_unit_test(test_threads_get_a_big_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
