/* engine/policy/resource.h: what templates, constraints, ExpansionTemplates and Configs have in common.
 *
 * Each is loaded from a document, of which it keeps its own copy. A document needs only its `value`; with a
 * file and positions, errors name the line. On failure a loader returns NULL, with the reasons in the
 * diagnostics, which may also get warnings and notes. What is loaded never changes and counts its references,
 * so threads and successive policy sets share it. The caller of a loader owns one reference. */
#ifndef ENGINE_POLICY_RESOURCE_H
#define ENGINE_POLICY_RESOURCE_H

#include "engine/object/object.h"

#include <stdatomic.h>

typedef enum {
    RESOURCE_OBJECT, /* Nothing of Gatekeeper's. */
    RESOURCE_TEMPLATE,
    RESOURCE_CONSTRAINT,
    RESOURCE_EXPANSION,
    RESOURCE_CONFIG,
    RESOURCE_SYNC_SET,
    RESOURCE_PASSIVE,       /* Gatekeeper's, but no policy: a Suite, a status. */
    RESOURCE_UNIMPLEMENTED, /* A mutator, a Provider and so on. */
    RESOURCE_NEAR_MISS,     /* Looks like one of the above, but no cluster would serve its apiVersion. */
} resource_type;

/* By apiVersion and kind alone. */
resource_type resource_classify(rego_value object);

/* The apiVersion that a RESOURCE_NEAR_MISS was meant to have. */
const char *resource_intended_version(rego_value object);

/* True for the groups under gatekeeper.sh. */
bool group_is_gatekeepers(rego_text group);

typedef struct {
    const char *name;
    rego_value object;      /* As loaded; of a constraint, with its defaults. */
    rego_location location; /* Where its document starts; the file may be NULL. */

    rego_value written; /* Before any defaults. */
    rego_arena arena;
    atomic_size_t references;
} policy_resource;

/* Both accept NULL, and a pointer to any of the four kinds of resource. */
void policy_retain(const void *resource);
void policy_release(const void *resource);

/* A slot for a reference that is to be released with the arena: see arena_defer(). */
void **policy_slot(rego_arena *arena);

/* The codes of the diagnostics that are not errors, for lint. */
#define POLICY_GATEKEEPER_REFUSES "gatekeeper-refuses"
#define POLICY_UNIMPLEMENTED "unimplemented-resource"
#define POLICY_NEAR_MISS "near-miss-api-version"
#define POLICY_DUPLICATE "duplicate-resource"
#define POLICY_NOT_ENFORCED "not-enforced"
#define POLICY_UNKNOWN_FIELD "unknown-field"

/* The code of a constraint's errors against its schema, unknown fields aside: a Suite's `invalid: true`. */
#define POLICY_SCHEMA_ERROR "schema validation failed"
#endif
