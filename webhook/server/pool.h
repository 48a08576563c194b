/* webhook/server/pool.h: one bound on the memory of all the requests in flight. Threads share a pool. */
#ifndef WEBHOOK_SERVER_POOL_H
#define WEBHOOK_SERVER_POOL_H
#include "rego/rego.h"

#include <stdatomic.h>

typedef struct {
    size_t limit;
    atomic_size_t used;
} memory_pool;

/* Takes all of the bytes or none. */
MUST_USE bool pool_take(memory_pool *pool, size_t bytes);
void pool_give_back(memory_pool *pool, size_t bytes);

/* What one request's arena draws from a pool. */
typedef struct {
    budget_account account;
    memory_pool *pool;
    size_t drawn;
} pool_account;

pool_account pool_open_account(memory_pool *pool);
void pool_close_account(pool_account *account);

/* Limits for one stage of a request. Each stage first gets a little that the pool does not count, so an
 * ordinary request never touches the pool, and large ones cannot crowd it out. */
budget_limits pool_stage_limits(pool_account *account);
#endif
