/* engine/dialects/load.h: a policy set and an inventory from documents in any order. */
#ifndef ENGINE_DIALECTS_LOAD_H
#define ENGINE_DIALECTS_LOAD_H
#include "engine/files/files.h"
#include "engine/inventory/inventory.h"
#include "engine/policy/set.h"

typedef struct {
    policy_compile_options compile;
    bool expand_workloads;
    bool config_is_chosen;      /* The Config counts whatever its namespace. */
    bool partial;               /* Gives the set of what did load, whatever the errors. */
    path_vector replaceable;    /* Files whose policies give way to later ones of the same name. */
    const policy_set *previous; /* If not NULL, what has not changed is taken from here. */
} policy_load_options;

/* Loads the policy resources among the documents, and borrows nothing. Two different ones of one name are an
 * error. Each that will have no effect is named: see kinds_report_no_effect(). Returns NULL after any error,
 * having looked for all of them. `options` may be NULL. */
const policy_set *policy_load(const rego_document *documents, size_t count,
                              const policy_load_options *options, rego_diagnostics *diagnostics);

/* An inventory of all the documents, keeping what `set` reads. The caller releases it. */
const review_inventory *policy_load_inventory(const policy_set *set, const rego_document *documents,
                                              size_t count);

/* Both of the above for files and folders; the caller releases both results. `inventory` may be NULL. */
const policy_set *policy_load_files(const char *const *paths, size_t count,
                                    const policy_load_options *options, const review_inventory **inventory,
                                    rego_diagnostics *diagnostics);

/* Checks a policy resource that is being applied, against its parent in the set and, if it is a mutator,
 * against the others. Anything else passes. `loaded`, which may be NULL, is a policy_slot() for the resource,
 * if it loads in full. */
MUST_USE bool policy_validate(const policy_set *set, rego_value object, policy_compile_options compile,
                              void **loaded, rego_diagnostics *diagnostics);
#endif
