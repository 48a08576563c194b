/* engine/inventory/needs.h: which resources hold the inventory that a constraint reads. It does no I/O. */
#ifndef ENGINE_INVENTORY_NEEDS_H
#define ENGINE_INVENTORY_NEEDS_H
#include "engine/kube/discovery.h"
#include "engine/policy/set.h"

/* Appends the kinds that a SyncSet names. They borrow from it. */
void needs_add_sync_set(rego_arena *arena, type_vector *synced, rego_value sync_set);

typedef struct {
    VECTOR(const kube_resource *) resources; /* They point into the discovery. */
    const char *gap;                         /* NULL, or why they cannot hold all that it reads. */
} inventory_sources;

/* A kind that the Rego names in full is taken as it is. Where it leaves the kind or apiVersion open, the
 * template's requires-sync-data annotation and the `synced` kinds say what is meant, and failing those, the
 * built-in kind of that name. A kind that is not served is empty, and Secrets must be among the `synced`. */
inventory_sources needs_resolve(rego_arena *arena, const policy_constraint *constraint,
                                const type_vector *synced, const kube_discovery *discovery);

/* Whether an inventory that kept `held` of data.inventory has all that `wanted` reads of that kind. */
bool needs_are_kept(const rego_paths *held, const rego_paths *wanted, rego_text api_version, rego_text kind);

/* The same for all kinds. */
bool needs_are_all_kept(const rego_paths *held, const rego_paths *wanted);
#endif
