#include "engine/providers/providers_private.h"

#include <stdlib.h>

/* A full cache takes nothing more until some of it has expired. */
enum { CACHE_BYTES = 32 << 20, ENTRY_OVERHEAD = 128 };

typedef struct {
    int64_t expiry_ns;
    long status;
    bool is_idempotent;
    size_t bytes; /* All that it counts for. */
    size_t length;
    char items[]; /* As JSON. */
} cached_answer;

bool cache_find(answer_cache *cache, rego_arena *arena, open_question asked)
{
    if (!cache->lifetime_ns)
        return false;
    rego_text identity = question_identity(&(rego_buffer){.arena = arena}, asked.question), items = {0};
    {
        HOLD_LOCK(&cache->lock);
        const cached_answer *entry = table_get(&cache->entries, identity);
        if (!entry || entry->expiry_ns <= budget_now())
            return false;
        items = text_copy(arena, (rego_text){entry->items, entry->length});
        *asked.answer = (review_answer){.status = entry->status, .is_idempotent = entry->is_idempotent};
    }
    return json_decode(arena, items, &asked.answer->value, NULL);
}

static bool drop_if_expired(void *context, void *value)
{
    answer_cache *cache = context;
    cached_answer *entry = value;
    if (entry && entry->expiry_ns > budget_now())
        return false;
    cache->bytes -= entry ? entry->bytes : 0;
    free(entry);
    return true;
}

static bool is_worth_keeping(const review_answer *answer)
{
    for (size_t i = 0; i < answer->value.length; i++)
        if (value_text_at(answer->value.items[i], "error").length)
            return false;
    return !answer->failure;
}

void cache_keep(answer_cache *cache, open_question answered)
{
    const review_answer *answer = answered.answer;
    if (!cache->lifetime_ns || !is_worth_keeping(answer))
        return;
    SCRATCH_ARENA(scratch);
    rego_text identity = question_identity(&(rego_buffer){.arena = scratch}, answered.question);
    rego_text items = json_encode(scratch, answer->value);
    size_t bytes = ENTRY_OVERHEAD + identity.length + items.length;
    int64_t now_ns = budget_now();
    HOLD_LOCK(&cache->lock);
    if (now_ns >= cache->sweep_due_ns) {
        table_remove_if(&cache->entries, drop_if_expired, cache);
        cache->sweep_due_ns = now_ns + cache->lifetime_ns / 4;
    }
    if (bytes > CACHE_BYTES - cache->bytes)
        return;
    void **slot = table_slot(&cache->entries, identity);
    cached_answer *before = *slot, *entry = heap_allocate(1, sizeof *entry + items.length);
    *entry = (cached_answer){now_ns + cache->lifetime_ns, answer->status, answer->is_idempotent, bytes,
                             items.length};
    memcpy(entry->items, items.bytes, items.length);
    *slot = entry;
    cache->bytes += bytes - (before ? before->bytes : 0);
    free(before);
}

void cache_free(answer_cache *cache)
{
    TABLE_EACH(entry, &cache->entries)
        free(entry->value);
    table_free(&cache->entries);
    pthread_mutex_destroy(&cache->lock);
}
