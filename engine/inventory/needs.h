/* engine/inventory/needs.h: which resources hold the inventory that a rule reads. It does no I/O. */
#ifndef ENGINE_INVENTORY_NEEDS_H
#define ENGINE_INVENTORY_NEEDS_H
#include "engine/kube/discovery.h"
#include "engine/policy/set.h"

/* Where an author gives a rule's `stated_needs`. */
#define NEEDS_ANNOTATION "metadata.gatekeeper.sh/requires-sync-data"

typedef struct {
    VECTOR(const kube_resource *) resources; /* They point into the discovery. */
    const char *gap; /* NULL, or why these resources cannot hold all that the rule reads. */
} inventory_sources;

/* A kind that the rule names in full is taken as it is. Where it leaves the kind or apiVersion open, its
 * `stated_needs` and the `synced` kinds say what is meant, and failing those, the built-in kind of that name.
 * A kind that is not served is empty, and Secrets must be among the `synced`. */
inventory_sources needs_resolve(rego_arena *arena, const policy_rule *rule, const type_vector *synced,
                                const kube_discovery *discovery);

/* Whether an inventory that kept `held` of data.inventory has all that `wanted` reads of that kind. */
bool needs_are_kept(const rego_paths *held, const rego_paths *wanted, rego_text api_version, rego_text kind);

/* The same for all kinds. */
bool needs_are_all_kept(const rego_paths *held, const rego_paths *wanted);
#endif
