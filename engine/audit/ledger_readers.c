#include "engine/audit/ledger_readers.h"

#include <stdlib.h>

/* The readers of one key form a list, whose first link is in the table. */
typedef struct reader_link {
    uint64_t key;
    inventory_reader *reader;
    struct reader_link *previous, *next;
} reader_link;

static rego_text bytes_of(const uint64_t *key)
{
    return (rego_text){(const char *)key, sizeof *key};
}

void readers_forget(reader_register *readers, inventory_reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        reader_link *link = &reader->links[i];
        if (link->next)
            link->next->previous = link->previous;
        if (link->previous)
            link->previous->next = link->next;
        else if (link->next)
            *table_slot(readers, bytes_of(&link->key)) = link->next;
        else
            (void)table_remove(readers, bytes_of(&link->key));
    }
    free(reader->links);
    *reader = (inventory_reader){0};
}

static void add_link(reader_register *readers, inventory_reader *reader, uint64_t key)
{
    void **slot = table_slot(readers, bytes_of(&key));
    reader_link *first = *slot;
    if (first && first->reader == reader)
        return;
    reader_link *link = *slot = &reader->links[reader->count++];
    *link = (reader_link){key, reader, NULL, first};
    if (first)
        first->previous = link;
}

void readers_add(reader_register *readers, inventory_reader *reader, const hash_vector *keys)
{
    if (!keys->count)
        return;
    SCRATCH_ARENA(scratch);
    hash_vector kept = {0};
    for (size_t i = 0; i < reader->count; i++)
        VECTOR_PUSH(scratch, &kept, reader->links[i].key);
    readers_forget(readers, reader);
    reader->links = heap_allocate(kept.count + keys->count, sizeof *reader->links);
    VECTOR_EACH(key, &kept)
        add_link(readers, reader, *key);
    VECTOR_EACH(key, keys)
        add_link(readers, reader, *key);
}

void readers_find(const reader_register *readers, uint64_t key, rego_arena *arena, reader_vector *found)
{
    for (const reader_link *link = table_get(readers, bytes_of(&key)); link; link = link->next)
        VECTOR_PUSH(arena, found, link->reader);
}
