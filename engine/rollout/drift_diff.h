/* engine/rollout/drift_diff.h: how a custom resource as it is stored differs from the one that was
 * written. */
#ifndef ENGINE_ROLLOUT_DRIFT_DIFF_H
#define ENGINE_ROLLOUT_DRIFT_DIFF_H
#include "rego/runtime.h"

typedef enum {
    FIELD_PRUNED, /* Written, but it never reached storage. */
    FIELD_REMOVED,
    FIELD_CHANGED,
    FIELD_ADDED,
    FIELD_DEFAULTED, /* Not written, and stored with its schema's default. This alone is harmless. */
} field_change;

typedef struct {
    field_change change;
    const char *path;   /* "spec.match.kinds[0]", `metadata.labels["example.com/team"]` */
    uint32_t line;      /* Of the field as it was written, or of its nearest parent. */
    rego_value written; /* Either may be undefined. */
    rego_value stored;
    const char *cause; /* Why it was pruned; otherwise NULL. */
} field_difference;

typedef VECTOR(field_difference) difference_vector;

/* Leaves out the status and what tools and servers add to the metadata. `schema` is the resource's whole
 * openAPIV3Schema. The result borrows from the values and the arena. */
difference_vector drift_diff_find(rego_arena *arena, const rego_document *written, rego_value stored,
                                  rego_value schema);

/* False for apiVersion, kind, metadata and status. */
bool drift_diff_is_content(rego_value top_level_key);
#endif
