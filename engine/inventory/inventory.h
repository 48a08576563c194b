/* engine/inventory/inventory.h: what a review may see of other objects: data.inventory, and Namespaces.
 *
 * One thread at a time changes a store, at a cost that does not depend on its size, and takes snapshots.
 * A snapshot never changes, counts its references and may outlive the store, so any thread reads it without
 * locks. Snapshots share all that did not change between them. */
#ifndef ENGINE_INVENTORY_INVENTORY_H
#define ENGINE_INVENTORY_INVENTORY_H
#include "engine/policy/set.h"
#include "rego/vm/program.h"

typedef struct inventory_store inventory_store;
typedef struct review_inventory review_inventory;

/* `kept` says what to keep of data.inventory, and is copied: a policy set's `inventory_paths`, NULL for
 * nothing but Namespaces, or a tree that is `whole`. The store ends with this part of the arena. */
inventory_store *inventory_store_new(rego_arena *arena, const rego_paths *kept);

/* Changes what later puts keep. What is there already stays as it is, until it is put again. */
void inventory_store_keep(inventory_store *store, const rego_paths *kept);

/* From now on, snapshots carry indexes for the joins in these policies, so that a rule such as "no other
 * Ingress has this host" need not scan. Other policies get the same results, by scanning. The store holds the
 * set. */
void inventory_store_index(inventory_store *store, const policy_set *set);

/* The paths that the store keeps of objects of this type, merged into `into`; NULL for none. A decoder can
 * skip the rest. They include the object's name, and a Namespace's labels. */
rego_paths *inventory_object_paths(rego_arena *arena, rego_paths *into, const rego_paths *kept,
                                   rego_text api_version, rego_text kind);

/* Adds or replaces an object in data.inventory, copying it. A Namespace also becomes known to matching. */
void inventory_put(inventory_store *store, rego_value object);

/* Makes a Namespace known to matching only. */
void inventory_put_namespace(inventory_store *store, rego_value object);

/* Undoes either put. Only the object's apiVersion, kind, name and namespace are read. */
void inventory_remove(inventory_store *store, rego_value object);

/* Removes every object of a kind, as before listing it afresh. */
void inventory_remove_kind(inventory_store *store, rego_text api_version, rego_text kind);

/* Marks the rule's inventory as incomplete, so that the rule is in error whenever it reads any. A NULL cause
 * clears the mark. */
void inventory_set_gap(inventory_store *store, const policy_rule *rule, const char *cause);
void inventory_clear_gaps(inventory_store *store);

/* The caller releases it. Takes time in proportion to the entries beside those that changed. */
const review_inventory *inventory_snapshot(inventory_store *store);
void inventory_retain(const review_inventory *inventory);  /* Accepts NULL. */
void inventory_release(const review_inventory *inventory); /* Accepts NULL. */

/* These take NULL for an empty inventory. What they return lives as long as the snapshot. */

/* The base document: {"inventory": {...}}. */
rego_value inventory_data(const review_inventory *inventory);

/* A rego_index, whose context is the snapshot. */
rego_index inventory_find;

typedef VECTOR(uint64_t) hash_vector;

/* Appends each hash for which inventory_find() may give other objects, or changed ones, in the two snapshots.
 * Returns false if it may do so for any. */
MUST_USE bool inventory_find_changes(const review_inventory *before, const review_inventory *after,
                                     rego_arena *arena, hash_vector *hashes);

/* False may be wrong, but not true. */
bool inventory_has_same_namespaces(const review_inventory *before, const review_inventory *after);

/* If so, they are marked: see secret.h. */
bool inventory_may_hold_secrets(const review_inventory *inventory);

/* Undefined if it is not known. */
rego_value inventory_namespace(const review_inventory *inventory, rego_text name);

/* The cause, or an empty text. */
rego_text inventory_gap(const review_inventory *inventory, const policy_rule *rule);
#endif
