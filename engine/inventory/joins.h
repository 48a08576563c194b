/* engine/inventory/joins.h: the indexes that let a rule find equal objects in the inventory without a scan.
 * Private to the inventory.
 *
 * They are a branch of the snapshot's own tree, so they are as immutable as it is, and never out of step. */
#ifndef ENGINE_INVENTORY_JOINS_H
#define ENGINE_INVENTORY_JOINS_H
#include "engine/inventory/inventory.h"
#include "engine/inventory/tree.h"

/* Records in `changes` what turns `indexes`, which cover the base document `before`, into those that `set`
 * (which may be NULL) needs for `after`. The work follows the objects that differ, but for a new join. */
void joins_update(const policy_set *set, rego_value indexes, rego_value before, rego_value after,
                  tree_changes *changes);

/* A rego_index over such a branch. */
bool joins_find(rego_value indexes, uint64_t join, rego_value hashes, size_t limit, rego_arena *arena,
                value_vector *paths);

/* As inventory_find_changes(), for two such branches. */
bool joins_find_changes(rego_value before, rego_value after, rego_arena *arena, hash_vector *hashes);
#endif
