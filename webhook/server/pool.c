#include "webhook/server/pool.h"

enum { STAGE_ALLOWANCE = 256 << 10 };

bool pool_take(memory_pool *pool, size_t bytes)
{
    size_t used = pool->used;
    while (bytes <= pool->limit - used)
        if (atomic_compare_exchange_weak(&pool->used, &used, used + bytes))
            return true;
    return false;
}

void pool_give_back(memory_pool *pool, size_t bytes)
{
    if (bytes)
        pool->used -= bytes;
}

static bool draw(budget_account *account, size_t shortfall)
{
    pool_account *owner = (pool_account *)account;
    if (!pool_take(owner->pool, shortfall))
        return false;
    owner->drawn += shortfall;
    account->granted += shortfall;
    return true;
}

pool_account pool_open_account(memory_pool *pool)
{
    return (pool_account){.account.extend = draw, .pool = pool};
}

void pool_close_account(pool_account *account)
{
    pool_give_back(account->pool, account->drawn);
    account->drawn = 0;
}

budget_limits pool_stage_limits(pool_account *account)
{
    account->account.granted = size_max(account->account.granted, account->account.used + STAGE_ALLOWANCE);
    return (budget_limits){.account = &account->account};
}
