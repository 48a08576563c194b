/* engine/image/tree.h: the file system that an image's layers add up to.
 *
 * It exists only in memory, and its links are followed only within it. So whatever a layer holds, it cannot
 * write or read a file of this machine. A function that can fail returns NULL or the problem. */
#ifndef ENGINE_IMAGE_TREE_H
#define ENGINE_IMAGE_TREE_H
#include "engine/files/files.h"

typedef enum {
    ENTRY_FOLDER,
    ENTRY_FILE,
    ENTRY_SYMBOLIC_LINK,
    ENTRY_HARD_LINK,
    ENTRY_SPECIAL
} tree_entry_kind;

typedef struct {
    tree_entry_kind kind;
    rego_text path;
    rego_text target; /* Of a link. */
    bool is_kept;     /* It is a file whose bytes were read. */
    rego_text bytes;  /* They must live as long as the tree. */
} tree_entry;

typedef struct image_tree image_tree;

/* It lives in the arena. `name` stands for its root in the paths that image_tree_find() gives. */
image_tree *image_tree_new(rego_arena *arena, const char *name);

/* Starts the next layer. An overlay, as in a container image, may replace and delete what is there. */
void image_tree_begin_layer(image_tree *tree, bool is_overlay);

MUST_USE const char *image_tree_add(image_tree *tree, const tree_entry *entry);

/* As files_find() on a folder, with only the search's `passes_over`. The files are held until the tree's
 * arena ends: see engine/files/held.h. */
MUST_USE bool image_tree_find(image_tree *tree, files_search search, path_vector *found,
                              rego_diagnostics *diagnostics);
#endif
