/* engine/kube/discovery.h: which resources a cluster serves. A result is immutable, so threads share it. */
#ifndef ENGINE_KUBE_DISCOVERY_H
#define ENGINE_KUBE_DISCOVERY_H
#include "engine/kube/client.h"
#include "engine/kube/resource.h"

/* A version of a group that exists, but whose server (an aggregated API) did not say what is in it. */
typedef struct {
    const char *group;
    const char *version;
    const char *error;
} kube_discovery_gap;

typedef struct {
    const char *error;               /* If not NULL, nothing could be learnt. */
    VECTOR(kube_resource) resources; /* At every version, the best first. No subresources. */
    VECTOR(kube_discovery_gap) gaps;
} kube_discovery;

/* Two calls. All of the result lives in `arena`. */
kube_discovery kube_discover(kube_client *client, rego_arena *arena);

/* NULL if it is not served. An empty `version` means the preferred one. */
const kube_resource *kube_find_kind(const kube_discovery *discovery, rego_text group, rego_text version,
                                    rego_text kind);

/* NULL if all is known of that version of the group, or with an empty `version`, of all its versions. */
const kube_discovery_gap *kube_find_gap(const kube_discovery *discovery, rego_text group, rego_text version);
#endif
