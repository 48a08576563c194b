#include "engine/inventory/tree.h"

#include "rego/runtime.h"

#include <stdlib.h>

/* Leaves `to` at the room that was asked for. */
static tree_node *new_node(rego_text name, packing_size room, packing_cursor *to)
{
    tree_node *node = heap_resize(NULL, 1, sizeof *node + room.arrays + room.bytes + name.length);
    *to = packing_start(node + 1, room);
    *node = (tree_node){.member.key = packing_copy(value_string(name), to)};
    return node;
}

static tree_node *new_leaf(rego_text name, rego_value value)
{
    packing_size size = {0};
    packing_measure(value, &size);
    packing_cursor to;
    tree_node *leaf = new_node(name, size, &to);
    leaf->member.value = packing_copy(value, &to);
    return leaf;
}

void tree_retain(tree_node *node)
{
    if (node)
        count_retain(&node->references);
}

void tree_release(tree_node *node)
{
    if (!node || !count_release(&node->references))
        return;
    for (size_t i = 0; node->children && i < node->member.value.length; i++)
        tree_release(node->children[i]);
    free(node);
}

static void release_node(void *node)
{
    tree_release(node);
}

void **tree_slot(rego_arena *arena)
{
    return arena_defer(arena, release_node);
}

tree_changes *tree_changes_below(tree_changes *changes, rego_text name)
{
    tree_changes *found = table_get(&changes->below, name);
    if (!found) {
        found = ARENA_NEW(changes->below.arena, tree_changes);
        found->below.arena = changes->below.arena;
        *table_slot(&changes->below, name) = found;
    }
    return found;
}

void tree_replace(tree_changes *changes, rego_text name, rego_value value)
{
    tree_node *leaf = value_is_defined(value) ? new_leaf(name, value) : NULL;
    TABLE_EACH(entry, &changes->below)
        tree_remove(entry->value);
    tree_release(changes->leaf);
    *changes = (tree_changes){.below.arena = changes->below.arena, .replaces = true, .leaf = leaf};
}

static int compare_entries(const void *left, const void *right)
{
    return text_compare(((const table_entry *)left)->key, ((const table_entry *)right)->key);
}

static table_entry *sorted_entries(const rego_table *table)
{
    table_entry *entries = ARENA_ARRAY(table->arena, table_entry, table->count);
    size_t count = 0;
    TABLE_EACH(entry, table)
        entries[count++] = *entry;
    qsort(entries, count, sizeof *entries, compare_entries);
    return entries;
}

/* Returns how many children there are now. */
static size_t merge_children(const tree_node *node, const rego_table *changes, tree_node **merged)
{
    const table_entry *entries = sorted_entries(changes);
    size_t old_count = node ? node->member.value.length : 0;
    size_t count = 0;
    for (size_t old = 0, changed = 0; old < old_count || changed < changes->count;) {
        int order = old == old_count ? 1 : -1;
        if (old < old_count && changed < changes->count)
            order = text_compare(value_text(node->member.value.members[old].key), entries[changed].key);
        tree_node *child = order <= 0 ? node->children[old++] : NULL;
        if (order >= 0) {
            child = tree_apply(child, entries[changed].key, entries[changed].value);
            changed++;
        }
        if (child)
            merged[count++] = child;
    }
    return count;
}

tree_node *tree_apply(const tree_node *node, rego_text name, tree_changes *changes)
{
    if (changes->leaf)
        return changes->leaf;
    if (changes->replaces || (node && !node->children))
        node = NULL;
    size_t most = (node ? node->member.value.length : 0) + changes->below.count;
    tree_node **merged = ARENA_ARRAY(changes->below.arena, tree_node *, most);
    size_t count = merge_children(node, &changes->below, merged);
    bool is_pinned = changes->pins || (node && node->is_pinned);
    if (!count && !is_pinned)
        return NULL;
    packing_cursor to;
    void **slot = tree_slot(changes->below.arena);
    tree_node *branch = *slot =
        new_node(name, (packing_size){.arrays = count * (sizeof(rego_member) + sizeof(tree_node *))}, &to);
    rego_member *members = (rego_member *)to.arrays;
    for (size_t i = 0; i < count; i++)
        members[i] = merged[i]->member;
    branch->member.value = value_sorted_object(members, count);
    branch->is_pinned = is_pinned;
    branch->children = (tree_node **)(void *)(members + count);
    for (size_t i = 0; i < count; i++)
        tree_retain(branch->children[i] = merged[i]);
    return branch;
}
