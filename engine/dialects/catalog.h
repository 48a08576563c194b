/* engine/dialects/catalog.h: the one loader: from policy resources of any kind, in files or in a cluster, to
 * a set.
 *
 * Its owner gives each resource an entry, and puts each new version there. The catalog says which entries are
 * due, parents first. The owner loads those, on any threads, and settles them:
 *
 *     for (catalog_entry *entry; (entry = catalog_next_due(catalog));) {
 *         catalog_job job = catalog_job_for(catalog, entry);
 *         catalog_settle(catalog, entry, catalog_load(&job, &diagnostics), &diagnostics);
 *     }
 *
 * What has not changed is not compiled again. It does no I/O, and belongs to one thread. */
#ifndef ENGINE_DIALECTS_CATALOG_H
#define ENGINE_DIALECTS_CATALOG_H
#include "engine/policy/set.h"

#include <sys/queue.h>

typedef struct catalog_entry catalog_entry;
typedef TAILQ_HEAD(entry_list, catalog_entry) entry_list;

struct catalog_entry {
    const resource_kind *kind;
    catalog_entry *parent;  /* NULL if its kind has none. */
    rego_document document; /* Borrowed. */

    /* What is in force. After an `error` it is the last good version, a stand-in, or NULL. */
    const policy_resource *loaded;
    char *error;    /* Why `document` does not load. */
    bool is_behind; /* `document` has yet to be loaded, or to be loaded against its parent's new version. */

    /* For the owner to set. */
    void *context;
    bool is_shadowed; /* It is left out of the set. */

    bool is_due;
    entry_list children;
    TAILQ_ENTRY(catalog_entry) among_siblings, among_due;
};

typedef struct {
    policy_compile_options compile;
    bool expand_workloads;
    const policy_set *previous; /* If not NULL, what has not changed is taken from here. Borrowed. */
    bool wants_stand_ins;       /* For what has never loaded: see load_order. */
} catalog_options;

typedef struct {
    catalog_options options;
    entry_list roots;
    entry_list due;
    size_t behind_count;
} policy_catalog;

/* It ends with this part of the arena, and its entries with it. */
policy_catalog *catalog_new(rego_arena *arena, catalog_options options);

catalog_entry *catalog_add(policy_catalog *catalog, const resource_kind *kind, catalog_entry *parent);
void catalog_remove(policy_catalog *catalog, catalog_entry *entry); /* With its children. */

/* Borrows the document until the entry's next one. Returns false if it equals the one before. Otherwise drop
 * any load of the entry that is under way. */
bool catalog_put(policy_catalog *catalog, catalog_entry *entry, rego_document document);

/* NULL if none is. The entry stays behind until it is settled. */
catalog_entry *catalog_next_due(policy_catalog *catalog);

/* It borrows the entry's document, and two resources that may be NULL: the order's parent, and `earlier`. */
typedef struct {
    load_order order;
    const policy_resource *earlier;
} catalog_job;

catalog_job catalog_job_for(const policy_catalog *catalog, const catalog_entry *entry);

/* For any thread; as resource_load(). If the parent does not load, it gives NULL and no error of its own. */
const policy_resource *catalog_load(const catalog_job *job, rego_diagnostics *diagnostics);

/* Takes over what catalog_load() gave. The entry's children then fall due. */
void catalog_settle(policy_catalog *catalog, catalog_entry *entry, const policy_resource *loaded,
                    const rego_diagnostics *diagnostics);

/* The set of all that is in force, as policy_set_new() gives it. */
const policy_set *catalog_make_set(const policy_catalog *catalog, rego_diagnostics *diagnostics);
#endif
