#include "rego/base/table.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>

enum { SMALLEST_CAPACITY = 8 };

static uint64_t hash_key[2];
static pthread_once_t hash_key_once = PTHREAD_ONCE_INIT;

static void choose_hash_key(void)
{
    if (getrandom(hash_key, sizeof hash_key, 0) == sizeof hash_key)
        return;
    /* Where a sandbox forbids getrandom, the clock and the address layout are still hard to guess. */
    hash_key[0] = (uint64_t)budget_now();
    hash_key[1] = (uintptr_t)hash_key;
}

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

__attribute__((always_inline)) static inline void sip_round(uint64_t state[4])
{
    state[0] += state[1];
    state[2] += state[3];
    state[1] = rotate(state[1], 13) ^ state[0];
    state[3] = rotate(state[3], 16) ^ state[2];
    state[0] = rotate(state[0], 32) + state[3];
    state[2] += state[1];
    state[1] = rotate(state[1], 17) ^ state[2];
    state[3] = rotate(state[3], 21) ^ state[0];
    state[2] = rotate(state[2], 32);
}

__attribute__((always_inline)) static inline void sip_absorb(uint64_t state[4], uint64_t word)
{
    state[3] ^= word;
    sip_round(state);
    state[0] ^= word;
}

uint64_t text_hash(rego_text text)
{
    (void)pthread_once(&hash_key_once, choose_hash_key);
    uint64_t state[4] = {hash_key[0] ^ 0x736f6d6570736575, hash_key[1] ^ 0x646f72616e646f6d,
                         hash_key[0] ^ 0x6c7967656e657261, hash_key[1] ^ 0x7465646279746573};
    size_t offset = 0;
    uint64_t word;
    for (; text.length - offset >= sizeof word; offset += sizeof word) {
        memcpy(&word, text.bytes + offset, sizeof word);
        sip_absorb(state, word);
    }
    word = (uint64_t)text.length << 56;
    for (size_t i = 0; i < text.length % sizeof word; i++)
        word |= (uint64_t)(unsigned char)text.bytes[offset + i] << 8 * i;
    sip_absorb(state, word);
    state[2] ^= 0xff;
    for (int round = 0; round < 3; round++)
        sip_round(state);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

/* The key's entry, or the empty one where it would go. */
static table_entry *probe(const rego_table *table, rego_text key, uint64_t hash)
{
    size_t mask = table->capacity - 1;
    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        table_entry *entry = &table->entries[index];
        if (!entry->key.bytes || (entry->hash == hash && text_equal(entry->key, key)))
            return entry;
    }
}

static void *allocate(const rego_table *table, size_t count, size_t size)
{
    return table->arena ? arena_allocate_zeroed(table->arena, count, size) : heap_allocate(count, size);
}

static void release(const rego_table *table, const void *block)
{
    if (!table->arena)
        free((void *)block);
}

static void grow(rego_table *table)
{
    rego_table larger = *table;
    larger.capacity = size_max(table->capacity * 2, SMALLEST_CAPACITY);
    larger.entries = allocate(table, larger.capacity, sizeof(table_entry));
    TABLE_EACH(entry, table)
        *probe(&larger, entry->key, entry->hash) = *entry;
    release(table, table->entries);
    *table = larger;
}

void *table_get(const rego_table *table, rego_text key)
{
    return table->count ? probe(table, key, text_hash(key))->value : NULL;
}

void **table_slot(rego_table *table, rego_text key)
{
    if (table->count >= table->capacity / 4 * 3)
        grow(table);
    uint64_t hash = text_hash(key);
    table_entry *entry = probe(table, key, hash);
    if (!entry->key.bytes) {
        char *copy = allocate(table, key.length + 1, 1);
        if (key.length)
            memcpy(copy, key.bytes, key.length);
        *entry = (table_entry){{copy, key.length}, NULL, hash};
        table->count++;
    }
    return &entry->value;
}

void *table_remove(rego_table *table, rego_text key)
{
    if (!table->count)
        return NULL;
    table_entry *entry = probe(table, key, text_hash(key));
    if (!entry->key.bytes)
        return NULL;
    void *value = entry->value;
    release(table, entry->key.bytes);
    table->count--;

    /* Pull back each later entry that probed past the hole, so that no tombstones are needed. */
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(entry - table->entries);
    for (size_t index = (hole + 1) & mask; table->entries[index].key.bytes; index = (index + 1) & mask) {
        if (((index - table->entries[index].hash) & mask) >= ((index - hole) & mask)) {
            table->entries[hole] = table->entries[index];
            hole = index;
        }
    }
    table->entries[hole] = (table_entry){0};
    return value;
}

void table_remove_if(rego_table *table, bool (*drop)(void *context, void *value), void *context)
{
    /* A removal may pull a later entry into the same place. */
    for (size_t index = 0; index < table->capacity; index++)
        for (table_entry *entry = &table->entries[index]; entry->key.bytes && drop(context, entry->value);)
            (void)table_remove(table, entry->key);
}

table_entry *table_next(const rego_table *table, const table_entry *entry)
{
    for (size_t index = entry ? (size_t)(entry - table->entries) + 1 : 0; index < table->capacity; index++)
        if (table->entries[index].key.bytes)
            return &table->entries[index];
    return NULL;
}

void table_free(rego_table *table)
{
    TABLE_EACH(entry, table)
        release(table, entry->key.bytes);
    release(table, table->entries);
    *table = (rego_table){.arena = table->arena};
}
