/* webhook/server/http/pool.h: the memory and the cores that requests in flight share, so that expensive
 * requests cannot turn a cheap one into an error. Threads share a pool.
 *
 * An ordinary request never touches it. One that runs long takes turns on the cores, and whoever has had
 * least goes first. One that needs more memory than is left takes it from the request that holds most, whose
 * constraint then ends in an error. In both, a request that has its verdict gives way to any that has not,
 * and one user's requests count against each other, so that sending many gains nothing. */
#ifndef WEBHOOK_SERVER_HTTP_POOL_H
#define WEBHOOK_SERVER_HTTP_POOL_H
#include "rego/runtime.h"

#include <stdatomic.h>
#include <sys/queue.h>

enum { POOL_REQUESTER_BUCKETS = 1024 };

typedef struct pool_account pool_account;

typedef struct {
    size_t limit;
    atomic_size_t used;

    pthread_mutex_t lock; /* Guards the rest. */
    size_t idle_cores;
    LIST_HEAD(, pool_account) members;                 /* The requests that have drawn memory or run long. */
    unsigned requester_counts[POOL_REQUESTER_BUCKETS]; /* Of those, by a hash of the user's name. */
} request_pool;

void pool_init(request_pool *pool, size_t memory_limit, size_t core_count);

/* For a body of which `held` bytes have been taken. Takes all of the bytes or none, and may wait a moment for
 * a larger request to give them up. */
MUST_USE bool pool_take(request_pool *pool, size_t bytes, size_t held);
void pool_give_back(request_pool *pool, size_t bytes);

/* One request's share. Its thread sets `requester` once it is known. The rest is
 * the pool's. */
struct pool_account {
    budget_account account;
    rego_text requester;
    request_pool *pool;
    size_t body_bytes;
    size_t least_grant; /* The part of its grant that an account keeps when it needs less. */
    atomic_size_t drawn;
    int64_t turn_start_ns; /* 0 until the first pause. */
    bool is_member;

    /* Once it is a member, under the pool's lock. */
    LIST_ENTRY(pool_account) in_pool;
    pthread_cond_t woken;
    unsigned *requester_count;
    int64_t served_ns;
    bool gives_way;
    bool has_core;
    bool is_waiting;
    const void *_Atomic evicted_by;
};

/* The account must not move until it is closed. */
void pool_open_account(request_pool *pool, pool_account *account, size_t body_bytes);
void pool_close_account(pool_account *account);

/* Limits for one stage of a request. Each stage first gets a little memory that the pool does not count. */
budget_limits pool_begin_stage(pool_account *account);

/* Gives up any core. Call it after a stage that had a deadline. */
void pool_end_stage(pool_account *account);
#endif
