/* A pool makes each thing once, keeps what is held, and bounds the rest, whichever threads use it. */
#include "rego/base/intern.h"
#include "rego/base/threads.h"

#include <setjmp.h>
#include <stdatomic.h>

#include <cmocka.h>

enum { THING_BYTES = 64 << 10, IDLE_THINGS = 4 * INTERN_SHARDS, MANY = 20 * IDLE_THINGS };

static intern_pool pool = INTERN_POOL((size_t)IDLE_THINGS * THING_BYTES);
static atomic_int made, alive;

static void count_death(void *counter)
{
    atomic_fetch_sub((atomic_int *)counter, 1);
}

static const void *make_thing(intern_making *making)
{
    made++;
    void **slot = arena_defer(making->arena, count_death);
    alive++;
    *slot = &alive;
    (void)arena_allocate(making->arena, THING_BYTES);
    making->is_private = text_is(making->key, "private");
    if (text_is(making->key, "failing"))
        budget_fail(BUDGET_TIME);
    if (text_is(making->key, "huge"))
        intern_grow(making->entry, (ptrdiff_t)IDLE_THINGS * THING_BYTES);
    return making->key.bytes;
}

static const char *take(rego_arena *holder, const char *key)
{
    return intern(&pool, holder, text_of(key), make_thing, NULL);
}

static void use_once(const char *key)
{
    SCRATCH_ARENA(holder);
    (void)take(holder, key);
}

static void use_many(void *unused)
{
    (void)unused;
    SCRATCH_ARENA(names);
    for (int i = 0; i < MANY; i++)
        use_once(arena_format(names, "%d", i));
}

static int empty_pool(void **state)
{
    (void)state;
    intern_flush(&pool);
    made = 0;
    return alive;
}

static void test_a_thing_is_made_once_and_outlives_its_holders(void **state)
{
    (void)state;
    rego_arena first = {0}, second = {0};
    assert_ptr_equal(take(&first, "a"), take(&second, "a"));
    assert_ptr_not_equal(take(&first, "a"), take(&first, "b"));
    arena_free(&first);
    arena_free(&second);
    use_once("a");
    assert_int_equal(made, 2);
}

static void test_only_what_is_idle_is_bounded(void **state)
{
    (void)state;
    SCRATCH_ARENA(holder);
    const char *held = take(holder, "held");
    use_many(NULL);
    assert_in_range(alive, INTERN_SHARDS, IDLE_THINGS + 1);
    assert_ptr_equal(take(holder, "held"), held);

    int before = alive;
    use_once("huge");
    assert_int_equal(alive, before);
}

static void use_failing(void *unused)
{
    (void)unused;
    use_once("failing");
}

static void test_what_is_private_or_unfinished_is_not_kept(void **state)
{
    (void)state;
    for (int turn = 0; turn < 2; turn++) {
        use_once("private");
        assert_int_equal(budget_run((budget_limits){0}, use_failing, NULL), BUDGET_TIME);
    }
    assert_int_equal(made, 4);
    assert_int_equal(alive, 0);
}

/* Evictions must not pay for what is held. */
static void hold_while_evicting(void *unused)
{
    (void)unused;
    SCRATCH_ARENA(holder);
    for (int i = 0; i < IDLE_THINGS; i++) {
        (void)take(holder, arena_format(holder, "held %d", i));
        use_once(arena_format(holder, "passing %d", i));
    }
}

static void test_a_maker_pays_while_it_holds(void **state)
{
    (void)state;
    budget_limits limits = {.memory_bytes = (size_t)8 * THING_BYTES};
    assert_int_equal(budget_run(limits, use_many, NULL), BUDGET_OK);
    assert_int_equal(budget_run(limits, hold_while_evicting, NULL), BUDGET_MEMORY);
}

static void use_by_number(void *mistakes, size_t worker, size_t index)
{
    (void)worker;
    SCRATCH_ARENA(holder);
    const char *key = arena_format(holder, "%zu", index % 3 ? index % 7 : index % MANY);
    if (strcmp(take(holder, key), key) != 0)
        atomic_fetch_add((atomic_int *)mistakes, 1);
}

static void test_threads_share_a_pool(void **state)
{
    (void)state;
    atomic_int mistakes = 0;
    assert_int_equal(parallel_for(4, (size_t)10 * MANY, use_by_number, &mistakes), BUDGET_OK);
    assert_int_equal(mistakes, 0);
    assert_in_range(alive, 1, IDLE_THINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_a_thing_is_made_once_and_outlives_its_holders, empty_pool),
        cmocka_unit_test_teardown(test_only_what_is_idle_is_bounded, empty_pool),
        cmocka_unit_test_teardown(test_what_is_private_or_unfinished_is_not_kept, empty_pool),
        cmocka_unit_test_teardown(test_a_maker_pays_while_it_holds, empty_pool),
        cmocka_unit_test_teardown(test_threads_share_a_pool, empty_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
