/* engine/inventory/tree.h: nested objects whose versions share all that did not change. Private to the
 * inventory.
 *
 * A node never changes and counts its references. It is one block of memory that holds its name, and either
 * a whole value (a leaf) or an object whose members are the values of its children (a branch). */
#ifndef ENGINE_INVENTORY_TREE_H
#define ENGINE_INVENTORY_TREE_H
#include "rego/runtime.h"

typedef struct tree_node tree_node;

struct tree_node {
    reference_count references;
    rego_member member;
    tree_node **children; /* One for each member of the value; NULL in a leaf. */
    bool is_pinned;       /* Any other branch goes when its last child does. */
};

void tree_retain(tree_node *node);   /* Accepts NULL. */
void tree_release(tree_node *node);  /* Accepts NULL. */
void **tree_slot(rego_arena *arena); /* For a reference: see arena_defer(). */

/* Changes that wait to be applied to one node. Zeroed but for the table's arena, it has none. */
typedef struct {
    rego_table below; /* tree_changes, by the child's name. */
    bool replaces;    /* The node gives way to `leaf`, or to nothing, before the changes below apply. */
    tree_node *leaf;
    bool pins;
} tree_changes;

tree_changes *tree_changes_below(tree_changes *changes, rego_text name);

/* The node is to become a leaf with copies of this name and value; or to go, if the value is undefined.
 * Either drops the changes below it. */
void tree_replace(tree_changes *changes, rego_text name, rego_value value);

static inline void tree_remove(tree_changes *changes)
{
    tree_replace(changes, TEXT(""), value_undefined());
}

/* Returns the changed node, or NULL if nothing is left. `node` may be NULL. The changes and their arena hold
 * the result: retain it, then tree_remove() the changes and reset the arena. */
tree_node *tree_apply(const tree_node *node, rego_text name, tree_changes *changes);
#endif
