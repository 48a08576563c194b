/* Who gets a core, and who gives up memory, when requests compete. */
#include "webhook/server/http/pool.h"

#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

static const int64_t hour_ns = 3600 * INT64_C(1000000000);
static const size_t mebibyte = 1 << 20;

typedef struct {
    char name;
    const char *requester;
    int64_t served_ns;
    bool gives_way;
    size_t bytes;

    pool_account share;
    rego_buffer *order;
    budget_status status;
    pthread_t thread;
} request;

/* The hash differs from run to run, and two names may share a bucket. */
static const char *name_unlike(const char *name)
{
    const char *other = "another name";
    while ((text_hash(text_of(other)) - text_hash(text_of(name))) % POOL_REQUESTER_BUCKETS == 0)
        other++;
    return other;
}

/* Pauses as a request does whose turn is over. */
static budget_status end_turn(pool_account *share)
{
    share->turn_start_ns = budget_now() - hour_ns / 3600;
    return share->account.pause(&share->account, budget_now(), budget_now() + hour_ns);
}

static void *take_one_turn(void *context)
{
    request *self = context;
    self->status = end_turn(&self->share);
    if (self->status == BUDGET_OK)
        buffer_append_byte(self->order, self->name);
    pool_close_account(&self->share);
    return NULL;
}

static void start_waiting(request_pool *pool, request *waiter, rego_buffer *order)
{
    pool_open_account(pool, &waiter->share, 0);
    waiter->order = order;
    waiter->share.requester = text_of(waiter->requester);
    waiter->share.served_ns = waiter->served_ns;
    waiter->share.account.gives_way = waiter->gives_way;
    assert_true(!waiter->bytes || waiter->share.account.extend(&waiter->share.account, waiter->bytes, 0));
    waiter->share.account.used = waiter->bytes;
    assert_int_equal(thread_start(&waiter->thread, take_one_turn, waiter), 0);
    for (bool is_waiting = false; !is_waiting; (void)usleep(100)) {
        pthread_mutex_lock(&pool->lock);
        is_waiting = waiter->share.is_waiting;
        pthread_mutex_unlock(&pool->lock);
    }
}

/* One request has the only core until the others all wait for it. It then asks for `bytes`, and leaves.
 * Returns whether it got them. `wanted` has the names of those that then get a turn, in order. */
static bool compete(request *waiters, size_t count, request holder, const char *wanted)
{
    request_pool pool;
    rego_buffer order = {0};
    pool_init(&pool, 10 * mebibyte, 1);
    pool_open_account(&pool, &holder.share, 0);
    holder.share.requester = text_of(holder.requester ? holder.requester : "");
    assert_int_equal(end_turn(&holder.share), BUDGET_OK);
    for (size_t i = 0; i < count; i++)
        start_waiting(&pool, &waiters[i], &order);
    holder.share.account.gives_way = holder.gives_way;
    bool granted = holder.share.account.extend(&holder.share.account, holder.bytes, 0);
    pool_close_account(&holder.share);
    for (size_t i = 0; i < count; i++)
        pthread_join(waiters[i].thread, NULL);
    assert_string_equal(buffer_string(&order), wanted);
    assert_int_equal(pool.used, 0);
    assert_int_equal(pool.idle_cores, 1);
    buffer_free(&order);
    return granted;
}

static void test_whoever_has_had_least_goes_first_and_a_decided_request_last(void **state)
{
    (void)state;
    request waiters[] = {{.name = 'a', .requester = "", .served_ns = 1, .gives_way = true},
                         {.name = 'b', .requester = "", .served_ns = hour_ns},
                         {.name = 'c', .requester = "", .served_ns = hour_ns / 2}};
    compete(waiters, COUNT_OF(waiters), (request){0}, "cba");
}

static void test_many_requests_of_one_user_count_against_each_other(void **state)
{
    (void)state;
    request waiters[] = {{.name = 'a', .requester = "many", .served_ns = 10 * hour_ns},
                         {.name = 'b', .requester = "many", .served_ns = 11 * hour_ns},
                         {.name = 'c', .requester = name_unlike("many"), .served_ns = 15 * hour_ns}};
    compete(waiters, COUNT_OF(waiters), (request){.requester = "many"}, "cab");
}

static void test_memory_is_taken_from_a_user_who_has_many_small_requests(void **state)
{
    (void)state;
    request waiters[] = {{.name = 'a', .requester = "many", .served_ns = 1 * hour_ns, .bytes = 2 * mebibyte},
                         {.name = 'b', .requester = "many", .served_ns = 2 * hour_ns, .bytes = 3 * mebibyte},
                         {.name = 'c', .requester = "many", .served_ns = 3 * hour_ns, .bytes = 2 * mebibyte}};
    assert_true(compete(waiters, COUNT_OF(waiters),
                        (request){.requester = name_unlike("many"), .bytes = 5 * mebibyte}, "ac"));
}

static void test_memory_is_taken_from_the_weakest_claim(void **state)
{
    (void)state;
    static const struct {
        size_t asked;
        bool asker_gives_way, smaller_gives_way;
        bool granted;
        const char *survivors;
    } cases[] = {
        {1, false, false, true, "ls"},  /* There is room. */
        {2, false, false, true, "s"},   /* The largest gives way, */
        {2, false, true, true, "l"},    /* unless another has its verdict already. */
        {7, false, false, false, "ls"}, /* Nobody gives way to a larger request, */
        {2, true, false, false, "ls"},  /* or to one that has its verdict. */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        request waiters[] = {{.name = 'l', .requester = "", .bytes = 6 * mebibyte},
                             {.name = 's',
                              .requester = "",
                              .served_ns = hour_ns,
                              .bytes = 3 * mebibyte,
                              .gives_way = cases[i].smaller_gives_way}};
        request asker = {.bytes = cases[i].asked * mebibyte, .gives_way = cases[i].asker_gives_way};
        assert_int_equal(compete(waiters, COUNT_OF(waiters), asker, cases[i].survivors), cases[i].granted);
        for (size_t j = 0; j < COUNT_OF(waiters); j++)
            assert_int_equal(waiters[j].status,
                             strchr(cases[i].survivors, waiters[j].name) ? BUDGET_OK : BUDGET_MEMORY);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whoever_has_had_least_goes_first_and_a_decided_request_last),
        cmocka_unit_test(test_many_requests_of_one_user_count_against_each_other),
        cmocka_unit_test(test_memory_is_taken_from_a_user_who_has_many_small_requests),
        cmocka_unit_test(test_memory_is_taken_from_the_weakest_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
