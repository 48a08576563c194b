/* engine/audit/ledger_readers.h: which of a ledger's objects a change of the inventory can concern.
 *
 * A reader is filed under a key for each thing that its review read. It all belongs to one thread. */
#ifndef ENGINE_AUDIT_LEDGER_READERS_H
#define ENGINE_AUDIT_LEDGER_READERS_H
#include "engine/inventory/inventory.h"

/* Zeroed, it is filed nowhere. It must not move while it is filed. */
typedef struct {
    struct reader_link *links;
    size_t count;
} inventory_reader;

/* Zeroed, it is empty, as it is again once each reader has been forgotten. End it with table_free(). */
typedef rego_table reader_register;

typedef VECTOR(inventory_reader *) reader_vector;

/* Files the reader under these keys, as well as those that it has. It borrows nothing from them. */
void readers_add(reader_register *readers, inventory_reader *reader, const hash_vector *keys);
void readers_forget(reader_register *readers, inventory_reader *reader);

/* Appends those that are filed under the key. */
void readers_find(const reader_register *readers, uint64_t key, rego_arena *arena, reader_vector *found);
#endif
