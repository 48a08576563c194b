#include "rego/base/intern.h"

#include "rego/base/lock.h"

#include <stdatomic.h>
#include <stdlib.h>

struct intern_entry {
    rego_arena arena;
    rego_text key;
    const void *thing;
    atomic_ptrdiff_t bytes; /* They change only while it is held. */

    /* These belong to the shard's mutex, once the shard lists the entry. */
    size_t holders;
    intern_entry *older;
    intern_entry *newer;
};

typedef struct {
    intern_entry *entry;
    intern_shard *shard;
    bool is_listed;
    size_t most_idle_bytes;
    size_t bytes_at_start;
} hold;

static size_t bytes_of(intern_entry *entry)
{
    ptrdiff_t bytes = atomic_load_explicit(&entry->bytes, memory_order_relaxed);
    return bytes > 0 ? (size_t)bytes : 0;
}

void intern_grow(intern_entry *entry, ptrdiff_t bytes)
{
    atomic_fetch_add_explicit(&entry->bytes, bytes, memory_order_relaxed);
}

static void start_idling(intern_shard *shard, intern_entry *entry)
{
    entry->older = shard->newest;
    entry->newer = NULL;
    *(entry->older ? &entry->older->newer : &shard->oldest) = entry;
    shard->newest = entry;
    shard->idle_bytes += bytes_of(entry);
}

static void stop_idling(intern_shard *shard, intern_entry *entry)
{
    *(entry->older ? &entry->older->newer : &shard->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &shard->newest) = entry->older;
    entry->older = entry->newer = NULL;
    shard->idle_bytes -= bytes_of(entry);
}

/* Frees a chain of entries, linked by `older`. */
static void free_entries(void *chain)
{
    for (intern_entry *entry = chain, *next; entry; entry = next) {
        next = entry->older;
        arena_free(&entry->arena);
        free(entry);
    }
}

/* Lets go of `released`, if that is not NULL, and frees what is idle beyond the bound. */
static void settle(intern_shard *shard, intern_entry *released, size_t most_idle_bytes)
{
    intern_entry *evicted = NULL;
    {
        HOLD_LOCK(&shard->mutex);
        if (released && !--released->holders)
            start_idling(shard, released);
        while (shard->idle_bytes > most_idle_bytes) {
            /* One that is too large by itself must not take all the others with it. */
            bool is_too_large = bytes_of(shard->newest) > most_idle_bytes;
            intern_entry *entry = is_too_large ? shard->newest : shard->oldest;
            stop_idling(shard, entry);
            (void)table_remove(&shard->entries, entry->key);
            entry->older = evicted;
            evicted = entry;
        }
        if (!shard->entries.count)
            table_free(&shard->entries);
    }
    /* The current budget never paid for these, so an account of no consequence takes the refund. */
    if (evicted && budget_run((budget_limits){.account = &(budget_account){0}}, free_entries, evicted))
        abort(); /* Freeing spends no budget. */
}

static void let_go(void *resource)
{
    const hold *held = resource;
    if (!held->is_listed) {
        free_entries(held->entry);
        settle(held->shard, NULL, held->most_idle_bytes); /* A failed listing may have left an empty table. */
        return;
    }
    size_t bytes = bytes_of(held->entry);
    budget_refund(bytes - size_min(bytes, held->bytes_at_start));
    settle(held->shard, held->entry, held->most_idle_bytes);
}

static bool take_listed(intern_shard *shard, rego_text key, hold *held)
{
    HOLD_LOCK(&shard->mutex);
    intern_entry *entry = held->entry = table_get(&shard->entries, key);
    if (!entry)
        return false;
    if (!entry->holders++)
        stop_idling(shard, entry);
    held->is_listed = true;
    held->bytes_at_start = bytes_of(entry);
    return true;
}

/* If another thread has been quicker, the entry stays private. */
static void list_entry(intern_shard *shard, hold *held)
{
    HOLD_LOCK(&shard->mutex);
    void **slot = table_slot(&shard->entries, held->entry->key);
    if (*slot)
        return;
    *slot = held->entry;
    held->entry->holders = 1;
    held->is_listed = true;
}

const void *intern(intern_pool *pool, rego_arena *holder, rego_text key,
                   const void *(*make)(intern_making *making), const void *context)
{
    budget_tick(1 + key.length / 8);
    intern_shard *shard = &pool->shards[(text_hash(key) >> 32) % INTERN_SHARDS];
    hold *held = ARENA_NEW(holder, hold);
    held->shard = shard;
    held->most_idle_bytes = pool->most_idle_bytes / INTERN_SHARDS;
    *arena_defer(holder, let_go) = held;
    if (take_listed(shard, key, held))
        return held->entry->thing;

    intern_entry *entry = held->entry = heap_allocate(1, sizeof *entry);
    entry->key = text_copy(&entry->arena, key);
    intern_making making = {&entry->arena, entry->key, entry, context, false};
    entry->thing = make(&making);
    intern_grow(entry, (ptrdiff_t)(arena_size(&entry->arena) + key.length));
    if (!making.is_private)
        list_entry(shard, held);
    return entry->thing;
}

void intern_flush(intern_pool *pool)
{
    for (size_t i = 0; i < INTERN_SHARDS; i++)
        settle(&pool->shards[i], NULL, 0);
}
