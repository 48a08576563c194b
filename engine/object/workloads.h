/* engine/object/workloads.h: the built-in kinds that make Pods from a template. There is no state to
 * share. */
#ifndef ENGINE_OBJECT_WORKLOADS_H
#define ENGINE_OBJECT_WORKLOADS_H
#include "engine/object/object.h"

typedef struct {
    const char *group;
    const char *kind;
    const char *pod_path; /* Dotted. */

    /* Of its Pods: the kind that controls them, and the service account in kube-system that creates them. */
    const char *owner_kind;
    const char *creator;
} workload_kind;

enum { WORKLOAD_KIND_COUNT = 7 };
extern const workload_kind workload_kinds[WORKLOAD_KIND_COUNT];

/* NULL for any other kind. The version does not matter. */
const workload_kind *workload_find(group_version_kind type);

/* Whether the object, of whatever kind, holds something with `spec.containers` below its own top level. */
bool workload_holds_pod(rego_value object);
#endif
