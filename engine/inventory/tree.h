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

/* Copies both. The caller owns the leaf. */
tree_node *tree_leaf(rego_text name, rego_value value);
void tree_retain(tree_node *node);  /* Accepts NULL. */
void tree_release(tree_node *node); /* Accepts NULL. */

/* Changes that wait to be applied to one node. Zeroed but for the table's arena, it has none. */
typedef struct {
    rego_table below; /* tree_changes, by the child's name. */
    bool replaces;    /* The node gives way to `leaf`, or to nothing, before the changes below apply. */
    tree_node *leaf;
    bool pins;
} tree_changes;

tree_changes *tree_changes_below(tree_changes *changes, rego_text name);

/* Takes over `leaf`, which may be NULL to remove the node. */
void tree_replace(tree_changes *changes, tree_node *leaf);

/* Returns the changed node, which the caller owns, or NULL if nothing is left. `node` may be NULL, and is
 * only borrowed. The changes are used up; their arena is for scratch space, and can be reset afterwards. */
tree_node *tree_apply(const tree_node *node, rego_text name, tree_changes *changes);
#endif
