#include "webhook/server/http/pool.h"

#include <time.h>
#include <unistd.h>

enum {
    STAGE_ALLOWANCE = 256 << 10,
    TURN_NS = 2000000,
    EVICTION_PATIENCE_NS = 1000000000,
    EVICTION_POLL_MICROSECONDS = 500,
};

void pool_init(request_pool *pool, size_t memory_limit, size_t core_count)
{
    *pool =
        (request_pool){.limit = memory_limit, .lock = PTHREAD_MUTEX_INITIALIZER, .idle_cores = core_count};
}

/* Takes the lock, and brings up to date what other threads see of the account. */
static void check_in(pool_account *share)
{
    request_pool *pool = share->pool;
    unsigned *count = &pool->requester_counts[text_hash(share->requester) % POOL_REQUESTER_BUCKETS];
    pthread_mutex_lock(&pool->lock);
    if (share->is_member) {
        --*share->requester_count;
    } else {
        share->is_member = true;
        share->woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        LIST_INSERT_HEAD(&pool->members, share, in_pool);
    }
    ++*count;
    share->requester_count = count;
    share->gives_way = share->account.gives_way;
}

/* Memory. */

/* A request's rank when memory is short: its bytes, times its user's count of requests. */
typedef struct {
    bool gives_way;
    size_t bytes;
} memory_claim;

/* Under the lock. */
static memory_claim claim_of(const pool_account *member, size_t further_bytes)
{
    return (memory_claim){member->gives_way,
                          (member->body_bytes + member->drawn + further_bytes) * *member->requester_count};
}

static bool is_weaker(memory_claim left, memory_claim right)
{
    return left.gives_way != right.gives_way ? left.gives_way : left.bytes > right.bytes;
}

static bool take_if_free(request_pool *pool, size_t bytes)
{
    size_t used = pool->used;
    while (bytes <= pool->limit - used)
        if (atomic_compare_exchange_weak(&pool->used, &used, used + bytes))
            return true;
    return false;
}

/* Tells the member with the weakest claim to give up its memory, and withdraws what `claim` asked of others.
 * Returns false if none is weaker than `claim`, or if it is no longer `wanted`. */
static bool evict_weakest(request_pool *pool, const memory_claim *claim, const pool_account *asker,
                          bool wanted)
{
    pool_account *victim = NULL;
    memory_claim weakest = *claim;
    pool_account *member;
    pthread_mutex_lock(&pool->lock);
    LIST_FOREACH(member, &pool->members, in_pool) {
        memory_claim own = claim_of(member, 0);
        if (wanted && member != asker && own.bytes && is_weaker(own, weakest)) {
            victim = member;
            weakest = own;
        }
    }
    LIST_FOREACH(member, &pool->members, in_pool)
        if (member != victim && member->evicted_by == claim)
            member->evicted_by = NULL;
    if (victim) {
        victim->evicted_by = claim;
        pthread_cond_signal(&victim->woken);
    }
    pthread_mutex_unlock(&pool->lock);
    return victim != NULL;
}

/* `claim` includes the bytes that are wanted. `share` is NULL for a body. */
static bool take(request_pool *pool, size_t bytes, memory_claim claim, const pool_account *share,
                 int64_t deadline_ns)
{
    if (take_if_free(pool, bytes))
        return true;
    int64_t give_up_ns = budget_now() + EVICTION_PATIENCE_NS;
    if (deadline_ns && deadline_ns < give_up_ns)
        give_up_ns = deadline_ns;
    bool taken = false;
    while (evict_weakest(pool, &claim, share,
                         !taken && bytes <= pool->limit && !(share && share->evicted_by) &&
                             budget_now() < give_up_ns)) {
        (void)usleep(EVICTION_POLL_MICROSECONDS);
        taken = take_if_free(pool, bytes);
    }
    return taken || take_if_free(pool, bytes); /* The last victim may have left since the last try. */
}

bool pool_take(request_pool *pool, size_t bytes, size_t held)
{
    return take(pool, bytes, (memory_claim){.bytes = held + bytes}, NULL, 0);
}

void pool_give_back(request_pool *pool, size_t bytes)
{
    if (bytes)
        pool->used -= bytes;
}

static bool extend(budget_account *account, size_t shortfall, int64_t deadline_ns)
{
    pool_account *share = (pool_account *)account;
    check_in(share);
    memory_claim claim = claim_of(share, size_min(shortfall, share->pool->limit));
    pthread_mutex_unlock(&share->pool->lock);
    if (!take(share->pool, shortfall, claim, share, deadline_ns))
        return false;
    share->drawn += shortfall;
    account->granted += shortfall;
    return true;
}

/* That answers an eviction. If it was not enough, the eviction comes again. */
static void give_back_surplus(pool_account *share)
{
    size_t needed = size_max(share->account.used, share->least_grant);
    if (share->account.granted <= needed)
        return;
    size_t surplus = share->account.granted - needed;
    share->account.granted = needed;
    pthread_mutex_lock(&share->pool->lock);
    share->drawn -= surplus;
    pool_give_back(share->pool, surplus);
    share->evicted_by = NULL;
    pthread_mutex_unlock(&share->pool->lock);
}

/* Cores. */

static bool goes_before(const pool_account *left, const pool_account *right)
{
    if (left->gives_way != right->gives_way)
        return right->gives_way;
    return left->served_ns * *left->requester_count < right->served_ns * *right->requester_count;
}

/* Under the lock: gives up the share's core, if it has one, and hands a free core to whoever is next. */
static void pass_core_on(pool_account *share)
{
    request_pool *pool = share->pool;
    pool->idle_cores += share->has_core;
    share->has_core = false;
    pool_account *next = NULL;
    pool_account *member;
    LIST_FOREACH(member, &pool->members, in_pool)
        if (pool->idle_cores && member->is_waiting && (!next || goes_before(member, next)))
            next = member;
    if (!next)
        return;
    pool->idle_cores--;
    next->is_waiting = false;
    next->has_core = true;
    pthread_cond_signal(&next->woken);
}

static budget_status await_turn(pool_account *share, int64_t now_ns, int64_t deadline_ns)
{
    request_pool *pool = share->pool;
    struct timespec until = {deadline_ns / NANOSECONDS_PER_SECOND, deadline_ns % NANOSECONDS_PER_SECOND};
    check_in(share);
    /* Without a core it has had little of that time. */
    share->served_ns += share->has_core ? now_ns - share->turn_start_ns : TURN_NS;
    share->is_waiting = true;
    pass_core_on(share);
    for (int late = 0; share->is_waiting && !share->evicted_by && !late;)
        late = pthread_cond_clockwait(&share->woken, &pool->lock, CLOCK_MONOTONIC, &until);
    share->is_waiting = false;
    budget_status status = share->has_core ? BUDGET_OK : share->evicted_by ? BUDGET_MEMORY : BUDGET_TIME;
    pthread_mutex_unlock(&pool->lock);
    if (status == BUDGET_OK)
        share->turn_start_ns = budget_now();
    return status;
}

static budget_status pause_run(budget_account *account, int64_t now_ns, int64_t deadline_ns)
{
    pool_account *share = (pool_account *)account;
    give_back_surplus(share);
    if (share->evicted_by)
        return BUDGET_MEMORY;
    if (!share->turn_start_ns)
        share->turn_start_ns = now_ns;
    return now_ns - share->turn_start_ns < TURN_NS ? BUDGET_OK : await_turn(share, now_ns, deadline_ns);
}

static void step_aside(budget_account *account)
{
    pool_account *share = (pool_account *)account;
    share->turn_start_ns = -TURN_NS; /* So the next pause waits for a turn. */
    if (!share->is_member)
        return;
    check_in(share);
    pass_core_on(share);
    pthread_mutex_unlock(&share->pool->lock);
}

/* Accounts. */

void pool_open_account(request_pool *pool, pool_account *account, size_t body_bytes)
{
    *account = (pool_account){.account = {.extend = extend, .pause = pause_run, .step_aside = step_aside},
                              .pool = pool,
                              .body_bytes = body_bytes};
}

void pool_close_account(pool_account *account)
{
    if (!account->is_member)
        return;
    check_in(account);
    pass_core_on(account);
    pool_give_back(account->pool, account->drawn);
    --*account->requester_count;
    LIST_REMOVE(account, in_pool);
    pthread_mutex_unlock(&account->pool->lock);
    pthread_cond_destroy(&account->woken);
}

budget_limits pool_begin_stage(pool_account *account)
{
    give_back_surplus(account);
    account->least_grant = account->account.granted =
        size_max(account->account.granted, account->account.used + STAGE_ALLOWANCE);
    return (budget_limits){.account = &account->account};
}

void pool_end_stage(pool_account *account)
{
    step_aside(&account->account);
    give_back_surplus(account);
}
