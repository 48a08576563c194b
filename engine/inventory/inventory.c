#include "engine/inventory/inventory.h"

#include "engine/inventory/joins.h"
#include "engine/object/secret.h"

#include <stdlib.h>

/* A snapshot is the root of a tree:
 *
 *     {"data": {"inventory": ...}, "namespaces": {NAME: object}, "gaps": {KIND: {NAME: cause}},
 *      "joins": see joins.c, "secrets": true, once a Secret's values have been put} */
struct review_inventory {
    tree_node root;
};

struct inventory_store {
    tree_node *root; /* As of the last flush. */
    tree_changes changes;
    rego_arena changes_arena;
    const rego_paths *kept;
    const rego_paths *namespace_paths;
    rego_arena paths_arena;
    rego_arena scratch;
    const policy_set *indexed;
    bool indexed_changed;
};

enum { LONGEST_ADDRESS = 5 };

/* The keys that lead to an object from data.inventory. */
typedef struct {
    rego_text keys[LONGEST_ADDRESS];
    size_t count;
} object_address;

static object_address address_of(rego_value object)
{
    rego_text space = object_metadata(object, "namespace");
    rego_text version = value_text(value_field(object, "apiVersion"));
    rego_text kind = value_text(value_field(object, "kind"));
    rego_text name = object_metadata(object, "name");
    if (space.length)
        return (object_address){{TEXT("namespace"), space, version, kind, name}, 5};
    return (object_address){{TEXT("cluster"), version, kind, name}, 4};
}

static bool is_namespace_type(rego_text api_version, rego_text kind)
{
    return text_is(kind, "Namespace") && text_is(api_version, "v1");
}

static bool is_namespace(rego_value object)
{
    return is_namespace_type(value_text(value_field(object, "apiVersion")),
                             value_text(value_field(object, "kind")));
}

static rego_paths *add_identity(rego_arena *arena, rego_paths *into, bool of_namespace)
{
    static const char *const identity[] = {"apiVersion", "kind", "metadata.name", "metadata.namespace"};
    static const char *const namespace_extras[] = {"metadata.labels",
                                                   "metadata.annotations",
                                                   "metadata.creationTimestamp",
                                                   "metadata.deletionTimestamp",
                                                   "metadata.finalizers",
                                                   "spec",
                                                   "status"};
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        into = paths_add(arena, into, identity[i]);
    for (size_t i = 0; of_namespace && i < COUNT_OF(namespace_extras); i++)
        into = paths_add(arena, into, namespace_extras[i]);
    return into;
}

/* Merges what is kept of the objects `count` keys below. An empty key stands for any. */
static rego_paths *merge_below(rego_arena *arena, rego_paths *into, const rego_paths *paths,
                               const rego_text *keys, size_t count)
{
    if (!paths)
        return into;
    if (!count || paths->whole)
        return paths_merge(arena, into, paths->whole ? &paths_everything : paths);
    if (keys->length)
        return merge_below(arena, into, paths_member(paths, *keys), keys + 1, count - 1);
    VECTOR_EACH(field, &paths->fields)
        into = merge_below(arena, into, field->paths, keys + 1, count - 1);
    return merge_below(arena, into, paths->each, keys + 1, count - 1);
}

rego_paths *inventory_object_paths(rego_arena *arena, rego_paths *into, const rego_paths *kept,
                                   rego_text api_version, rego_text kind)
{
    const rego_text in_cluster[] = {TEXT("cluster"), api_version, kind, TEXT("")};
    const rego_text in_namespace[] = {TEXT("namespace"), TEXT(""), api_version, kind, TEXT("")};
    rego_paths *found = merge_below(arena, NULL, kept, in_cluster, COUNT_OF(in_cluster));
    found = merge_below(arena, found, kept, in_namespace, COUNT_OF(in_namespace));
    bool of_namespace = is_namespace_type(api_version, kind);
    if (!found && !of_namespace)
        return into;
    return add_identity(arena, paths_merge(arena, into, found), of_namespace);
}

static tree_changes *changes_under(inventory_store *store, const char *section)
{
    return tree_changes_below(&store->changes, text_of(section));
}

static tree_changes *changes_to_data(inventory_store *store)
{
    return tree_changes_below(changes_under(store, "data"), TEXT("inventory"));
}

static rego_value section_of(const review_inventory *inventory, const char *name)
{
    return inventory ? value_field(inventory->root.member.value, name) : value_undefined();
}

static void apply_changes(inventory_store *store)
{
    tree_node *root = tree_apply(store->root, TEXT(""), &store->changes);
    tree_retain(root);
    tree_release(store->root);
    store->root = root;
    tree_remove(&store->changes);
    arena_reset(&store->changes_arena);
    store->changes = (tree_changes){.below.arena = &store->changes_arena};
}

static void flush(inventory_store *store)
{
    if (!store->changes.below.count && !store->indexed_changed)
        return;
    const review_inventory *before = (const review_inventory *)store->root;
    SCRATCH_ARENA(scratch);
    *tree_slot(scratch) = store->root;
    inventory_retain(before);
    apply_changes(store);
    joins_update(store->indexed, section_of(before, "joins"), section_of(before, "data"),
                 section_of((const review_inventory *)store->root, "data"), changes_under(store, "joins"));
    apply_changes(store);
    store->indexed_changed = false;
}

static void free_store(void *resource)
{
    inventory_store *store = resource;
    tree_remove(&store->changes);
    tree_release(store->root);
    policy_set_release(store->indexed);
    arena_free(&store->changes_arena);
    arena_free(&store->paths_arena);
    arena_free(&store->scratch);
    free(store);
}

inventory_store *inventory_store_new(rego_arena *arena, const rego_paths *kept)
{
    void **slot = arena_defer(arena, free_store);
    inventory_store *store = *slot = heap_allocate(1, sizeof *store);
    store->changes.below.arena = &store->changes_arena;
    inventory_store_keep(store, kept);
    changes_to_data(store)->pins = true;
    return store;
}

void inventory_store_keep(inventory_store *store, const rego_paths *kept)
{
    arena_reset(&store->paths_arena);
    store->kept = paths_merge(&store->paths_arena, NULL, kept);
    store->namespace_paths = add_identity(&store->paths_arena, NULL, true);
}

void inventory_store_index(inventory_store *store, const policy_set *set)
{
    policy_set_retain(set);
    policy_set_release(store->indexed);
    store->indexed = set;
    store->indexed_changed = true;
}

static void put_projection(inventory_store *store, tree_changes *changes, rego_text name,
                           const rego_paths *paths, rego_value object)
{
    tree_replace(changes, name, paths->whole ? object : paths_project(&store->scratch, paths, object));
    arena_reset(&store->scratch);
}

void inventory_put_namespace(inventory_store *store, rego_value object)
{
    rego_text name = object_metadata(object, "name");
    put_projection(store, tree_changes_below(changes_under(store, "namespaces"), name), name,
                   store->namespace_paths, object);
}

void inventory_put(inventory_store *store, rego_value object)
{
    if (is_namespace(object))
        inventory_put_namespace(store, object);
    if (!store->kept)
        return;
    object_address address = address_of(object);
    const rego_paths *paths = store->kept;
    tree_changes *changes = changes_to_data(store);
    for (size_t i = 0; i < address.count; i++) {
        paths = paths_member(paths, address.keys[i]);
        if (!paths) {
            /* No policy reads the object, but one may count the branches that lead to it. */
            changes->pins = true;
            return;
        }
        changes = tree_changes_below(changes, address.keys[i]);
    }
    if (type_is_secret(object_type(object)) && secret_is_read(paths)) {
        object = secret_mark(&store->scratch, object, NULL);
        tree_replace(changes_under(store, "secrets"), TEXT("secrets"), value_boolean(true));
    }
    put_projection(store, changes, address.keys[address.count - 1], paths, object);
}

static void remove_at(inventory_store *store, object_address address)
{
    tree_changes *changes = changes_to_data(store);
    for (size_t i = 0; i < address.count; i++)
        changes = tree_changes_below(changes, address.keys[i]);
    tree_remove(changes);
}

void inventory_remove(inventory_store *store, rego_value object)
{
    if (is_namespace(object))
        tree_remove(tree_changes_below(changes_under(store, "namespaces"), object_metadata(object, "name")));
    remove_at(store, address_of(object));
}

void inventory_remove_kind(inventory_store *store, rego_text api_version, rego_text kind)
{
    flush(store);
    if (is_namespace_type(api_version, kind))
        tree_remove(changes_under(store, "namespaces"));
    remove_at(store, (object_address){{TEXT("cluster"), api_version, kind}, 3});
    rego_value data = inventory_data((const review_inventory *)store->root);
    rego_value spaces = value_field(value_field(data, "inventory"), "namespace");
    for (size_t i = 0; i < value_count(spaces); i++) {
        const rego_member *space = &spaces.members[i];
        if (value_is_defined(
                value_get(value_get(space->value, value_string(api_version)), value_string(kind))))
            remove_at(store,
                      (object_address){{TEXT("namespace"), value_text(space->key), api_version, kind}, 4});
    }
}

void inventory_set_gap(inventory_store *store, const policy_rule *rule, const char *cause)
{
    tree_changes *of_kind = tree_changes_below(changes_under(store, "gaps"), text_of(rule->kind));
    tree_changes *changes = tree_changes_below(of_kind, text_of(rule->name));
    tree_replace(changes, text_of(rule->name), cause ? value_string(text_of(cause)) : value_undefined());
}

void inventory_clear_gaps(inventory_store *store)
{
    tree_remove(changes_under(store, "gaps"));
}

const review_inventory *inventory_snapshot(inventory_store *store)
{
    flush(store);
    tree_retain(store->root);
    return (const review_inventory *)store->root;
}

void inventory_retain(const review_inventory *inventory)
{
    tree_retain((tree_node *)inventory);
}

void inventory_release(const review_inventory *inventory)
{
    tree_release((tree_node *)inventory);
}

bool inventory_find(const void *context, uint64_t join, rego_value hashes, size_t limit, rego_arena *arena,
                    value_vector *paths)
{
    return joins_find(section_of(context, "joins"), join, hashes, limit, arena, paths);
}

bool inventory_find_changes(const review_inventory *before, const review_inventory *after, rego_arena *arena,
                            hash_vector *hashes)
{
    return joins_find_changes(section_of(before, "joins"), section_of(after, "joins"), arena, hashes);
}

bool inventory_has_same_namespaces(const review_inventory *before, const review_inventory *after)
{
    return value_identical(section_of(before, "namespaces"), section_of(after, "namespaces"));
}

rego_value inventory_data(const review_inventory *inventory)
{
    static const rego_member empty = {
        {.kind = VALUE_STRING, .length = sizeof "inventory" - 1, .bytes = "inventory"},
        {.kind = VALUE_OBJECT, .depth = 1}};
    return inventory ? section_of(inventory, "data") : value_sorted_object(&empty, 1);
}

bool inventory_may_hold_secrets(const review_inventory *inventory)
{
    return value_is_true(section_of(inventory, "secrets"));
}

rego_value inventory_namespace(const review_inventory *inventory, rego_text name)
{
    return value_get(section_of(inventory, "namespaces"), value_string(name));
}

rego_text inventory_gap(const review_inventory *inventory, const policy_rule *rule)
{
    return value_text(value_field(value_field(section_of(inventory, "gaps"), rule->kind), rule->name));
}
