#include "engine/image/tree.h"

#include "engine/files/held.h"
#include "engine/object/object.h"
#include "rego/library/ascii.h"

enum { NODE_LIMIT = 500000, PATH_LIMIT = 4096, LINK_LIMIT = 40, WORK_LIMIT = 200 << 20 };

#define TOO_MANY_PATHS "the image has more than 500,000 files and folders, or 200 MiB of paths"
#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

typedef struct tree_node {
    tree_entry_kind kind; /* Never a hard link, which takes its original's kind. */
    bool is_kept;
    bool is_found;
    size_t layer;             /* The last that touched it. */
    rego_text content;        /* A kept file's bytes, or a link's target. */
    struct tree_node *parent; /* Both are a folder's. */
    rego_table children;
} tree_node;

struct image_tree {
    rego_arena *arena;
    const char *name;
    tree_node root;
    size_t layer;
    bool is_overlay;
    size_t node_count;
    size_t work; /* In bytes of paths handled, since links can make a short path long. */
};

image_tree *image_tree_new(rego_arena *arena, const char *name)
{
    image_tree *tree = ARENA_NEW(arena, image_tree);
    *tree = (image_tree){arena, name, .root.children.arena = arena};
    return tree;
}

void image_tree_begin_layer(image_tree *tree, bool is_overlay)
{
    tree->layer++;
    tree->is_overlay = is_overlay;
}

/* Following paths. Each of these gives NULL for what leads out of the image, to nothing, or round in a
 * circle. */

static tree_node *walk(image_tree *tree, tree_node *folder, rego_text path, size_t *link_count);

static tree_node *follow(image_tree *tree, tree_node *folder, tree_node *node, size_t *link_count)
{
    if (!node || node->kind != ENTRY_SYMBOLIC_LINK)
        return node;
    if (++*link_count > LINK_LIMIT)
        return NULL;
    return walk(tree, ascii_at(node->content, 0) == '/' ? &tree->root : folder, node->content, link_count);
}

static tree_node *walk(image_tree *tree, tree_node *folder, rego_text path, size_t *link_count)
{
    tree_node *node = folder;
    while (node && path.length) {
        rego_text name = ascii_cut(&path, '/');
        tree->work += name.length + 1;
        if (node->kind != ENTRY_FOLDER || tree->work > WORK_LIMIT)
            return NULL;
        if (text_is(name, ".."))
            node = node->parent;
        else if (name.length && !text_is(name, "."))
            node = follow(tree, node, table_get(&node->children, name), link_count);
    }
    return node;
}

/* Adding entries. */

static tree_node *new_node(image_tree *tree, tree_node *folder, tree_entry_kind kind)
{
    tree_node *node = ARENA_NEW(tree->arena, tree_node);
    *node = (tree_node){kind, .layer = tree->layer, .parent = folder, .children.arena = tree->arena};
    tree->node_count++;
    return node;
}

/* Makes the folders on the way to the path's last name, which is empty for the root. */
static const char *make_way(image_tree *tree, rego_text path, tree_node **folder, rego_text *last)
{
    *folder = &tree->root;
    *last = TEXT("");
    for (size_t link_count = 0; path.length;) {
        rego_text name = ascii_cut(&path, '/');
        if (text_is(name, ".."))
            return "has .. in its path, which could lead out of the image";
        if (!name.length || text_is(name, "."))
            continue;
        if (last->length) {
            void **slot = table_slot(&(*folder)->children, *last);
            *slot = *slot ? *slot : new_node(tree, *folder, ENTRY_FOLDER);
            *folder = follow(tree, *folder, *slot, &link_count);
            if (!*folder || (*folder)->kind != ENTRY_FOLDER)
                return "is under something that is no folder of the image";
            (*folder)->layer = tree->layer;
        }
        *last = name;
    }
    return NULL;
}

/* A whiteout hides only what earlier layers gave. Returns whether anything of the node is left. */
static bool hide_earlier(image_tree *tree, tree_node *node)
{
    if (node->layer != tree->layer)
        return false;
    TABLE_EACH(child, &node->children) {
        tree->work++;
        if (child->value && !hide_earlier(tree, child->value))
            child->value = NULL;
    }
    return true;
}

static void apply_whiteout(image_tree *tree, tree_node *folder, rego_text name)
{
    if (text_is(name, OPAQUE_WHITEOUT)) {
        folder->layer = tree->layer;
        hide_earlier(tree, folder);
        return;
    }
    ascii_accept(&name, WHITEOUT_PREFIX);
    tree_node *hidden = table_get(&folder->children, name);
    if (hidden && !hide_earlier(tree, hidden))
        table_remove(&folder->children, name);
}

/* A node of its own, so that each name keeps its layer. The bytes are shared. */
static const char *link_hard(image_tree *tree, rego_text target, tree_node *node)
{
    tree_node *folder;
    rego_text name;
    const tree_node *original = target.length > PATH_LIMIT || make_way(tree, target, &folder, &name)
                                    ? NULL
                                    : table_get(&folder->children, name);
    if (!original || original->kind == ENTRY_FOLDER)
        return "is a hard link to no file of the image";
    node->kind = original->kind;
    node->is_kept = original->is_kept;
    node->content = original->content;
    return NULL;
}

static const char *place(image_tree *tree, tree_node *folder, rego_text name, const tree_entry *entry)
{
    tree_node *existing = table_get(&folder->children, name);
    if (existing && existing->kind == ENTRY_FOLDER && entry->kind == ENTRY_FOLDER) {
        existing->layer = tree->layer;
        return NULL;
    }
    if (existing && !tree->is_overlay)
        return "is in the image twice";
    tree_node *node = new_node(tree, folder, entry->kind);
    node->is_kept = entry->is_kept;
    node->content = entry->kind == ENTRY_SYMBOLIC_LINK ? text_copy(tree->arena, entry->target) : entry->bytes;
    const char *problem = entry->kind == ENTRY_HARD_LINK ? link_hard(tree, entry->target, node) : NULL;
    if (!problem)
        *table_slot(&folder->children, name) = node;
    return problem;
}

const char *image_tree_add(image_tree *tree, const tree_entry *entry)
{
    tree_node *folder;
    rego_text name;
    const char *problem = entry->path.length > PATH_LIMIT || entry->target.length > PATH_LIMIT
                              ? "has a path of more than 4,096 bytes"
                              : make_way(tree, entry->path, &folder, &name);
    if (!problem && !name.length)
        problem = entry->kind == ENTRY_FOLDER ? NULL : "has no name";
    else if (!problem && tree->is_overlay && text_starts_with(name, TEXT(WHITEOUT_PREFIX)))
        apply_whiteout(tree, folder, name);
    else if (!problem)
        problem = place(tree, folder, name, entry);
    tree->work += entry->path.length + entry->target.length;
    if (tree->node_count > NODE_LIMIT || tree->work > WORK_LIMIT)
        return TOO_MANY_PATHS;
    return problem ? arena_format(tree->arena, "%s %s", ascii_quote(tree->arena, entry->path), problem)
                   : NULL;
}

/* Finding the files. */

typedef struct {
    image_tree *tree;
    files_search search;
    path_vector *found;
    rego_diagnostics *diagnostics;
} tree_finder;

static bool is_passed_over(const tree_finder *finder, const char *path, const char *name, bool is_folder)
{
    return finder->search.passes_over &&
           finder->search.passes_over(finder->search.context, path, name, is_folder);
}

static void search_folder(tree_finder *finder, tree_node *folder, const char *path);

static void search_entry(tree_finder *finder, tree_node *folder, const char *path, const char *name)
{
    size_t link_count = 0;
    tree_node *node = follow(finder->tree, folder, table_get(&folder->children, text_of(name)), &link_count);
    bool is_folder = node && node->kind == ENTRY_FOLDER, is_wanted = files_has_manifest_extension(name);
    if (node && (node->is_found || (!is_folder && !is_wanted)))
        return;
    if (node && node->is_kept)
        held_file_add(finder->tree->arena, path, node->content);
    if (is_passed_over(finder, path, name, is_folder))
        return;
    if (is_folder) {
        search_folder(finder, node, path);
    } else if (node && node->is_kept) {
        node->is_found = true;
        VECTOR_PUSH(finder->tree->arena, finder->found, path);
    } else {
        /* A broken link of any name may have led to a folder. */
        diagnostics_add(finder->diagnostics, is_wanted ? SEVERITY_ERROR : SEVERITY_WARNING, NULL,
                        (rego_location){.file = path}, "cannot read it: %s",
                        node ? "it is no regular file, or links to one with another extension"
                             : "it is a link that leads to nothing in the image");
    }
}

static void search_folder(tree_finder *finder, tree_node *folder, const char *path)
{
    rego_arena *arena = finder->tree->arena;
    folder->is_found = true;
    if (strlen(path) > strlen(finder->tree->name) + PATH_LIMIT) {
        diagnostics_add(finder->diagnostics, SEVERITY_ERROR, NULL,
                        (rego_location){.file = finder->tree->name},
                        "its links make a path of more than 4,096 bytes");
        return;
    }
    text_vector names = {0};
    TABLE_EACH(child, &folder->children)
        if (child->value)
            VECTOR_PUSH(arena, &names, child->key);
    names = texts_sorted(arena, &names);
    VECTOR_EACH(name, &names) {
        finder->tree->work += strlen(path) + name->length;
        if (finder->tree->work <= WORK_LIMIT)
            search_entry(finder, folder, arena_format(arena, "%s/%s", path, name->bytes), name->bytes);
    }
}

bool image_tree_find(image_tree *tree, files_search search, path_vector *found, rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    search_folder(&(tree_finder){tree, search, found, diagnostics}, &tree->root, tree->name);
    if (tree->work > WORK_LIMIT)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = tree->name},
                        TOO_MANY_PATHS);
    return diagnostics->error_count == errors_before;
}
