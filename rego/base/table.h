/* rego/base/table.h: a hash table from text to pointers. Threads may share one that no longer changes.
 *
 * `rego_table table = {.arena = arena}` lives in that arena; with no arena it lives on the heap until
 * table_free(). It copies its keys and only borrows its values. The hash is keyed afresh in each
 * process, so nobody can choose keys that collide, and so no output may depend on the table's order. */
#ifndef REGO_BASE_TABLE_H
#define REGO_BASE_TABLE_H
#include "rego/base/text.h"

typedef struct {
    rego_text key; /* Followed by a NUL. */
    void *value;
    uint64_t hash;
} table_entry;

typedef struct {
    rego_arena *arena;
    table_entry *entries;
    size_t count;
    size_t capacity;
} rego_table;

/* NULL if the key is absent. */
void *table_get(const rego_table *table, rego_text key);

/* Where the key's value is kept, holding NULL if the key is new. Valid until the table next changes. */
void **table_slot(rego_table *table, rego_text key);

/* Returns the value that the key had, or NULL. */
void *table_remove(rego_table *table, rego_text key);

/* Removes each entry for whose value `drop` returns true. That may free the value, and may be asked twice
 * about one that stays. */
void table_remove_if(rego_table *table, bool (*drop)(void *context, void *value), void *context);

/* The entry after `entry`, or the first one after NULL. Keys may not be added or removed meanwhile. */
table_entry *table_next(const rego_table *table, const table_entry *entry);

#define TABLE_EACH(entry, table) \
    for (table_entry *entry = table_next(table, NULL); entry; entry = table_next(table, entry))

/* Leaves the table empty and usable. */
void table_free(rego_table *table);

/* The table's hash function: SipHash-1-3 under this process's key. */
uint64_t text_hash(rego_text text);
#endif
