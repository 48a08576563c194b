/* rego/base/intern.h: one copy, for the whole process, of something immutable that is costly to make, such
 * as a compiled pattern. Any thread may use a pool.
 *
 * A thing lives while some arena holds it. After that it is idle, and the pool keeps the most recently
 * used of those, within a bound. Whoever makes a thing pays for it from the budget, while holding it. */
#ifndef REGO_BASE_INTERN_H
#define REGO_BASE_INTERN_H
#include "rego/base/table.h"

#include <pthread.h>

typedef struct intern_entry intern_entry;

/* Keys are spread over shards, so that threads seldom wait for each other. */
enum { INTERN_SHARDS = 16 };

typedef struct {
    pthread_mutex_t mutex;
    rego_table entries;
    intern_entry *oldest; /* Of the idle ones. */
    intern_entry *newest;
    size_t idle_bytes;
} intern_shard;

typedef struct {
    size_t most_idle_bytes;
    intern_shard shards[INTERN_SHARDS];
} intern_pool;

#define INTERN_POOL(idle_bytes)                                               \
    {                                                                         \
        idle_bytes,                                                           \
        {                                                                     \
            [0 ... INTERN_SHARDS - 1] = {.mutex = PTHREAD_MUTEX_INITIALIZER } \
        }                                                                     \
    }

typedef struct {
    rego_arena *arena; /* The thing's own, which only its maker may use. */
    rego_text key;     /* In that arena. */
    intern_entry *entry;
    const void *context;
    bool is_private; /* The maker sets it if another attempt might go otherwise. */
} intern_making;

/* Returns the thing with this key, which `make` makes if the pool has none. It lives until this part of
 * `holder` ends. No lock is held while making, so two threads may each make one. */
const void *intern(intern_pool *pool, rego_arena *holder, rego_text key,
                   const void *(*make)(intern_making *making), const void *context);

/* Counts memory that a held thing has taken outside its arena, or given back. */
void intern_grow(intern_entry *entry, ptrdiff_t bytes);

/* Frees all that is idle. */
void intern_flush(intern_pool *pool);
#endif
