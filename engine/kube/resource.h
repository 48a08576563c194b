/* engine/kube/resource.h: what an API server serves, and the paths that lead there. */
#ifndef ENGINE_KUBE_RESOURCE_H
#define ENGINE_KUBE_RESOURCE_H
#include "rego/runtime.h"

enum { KUBE_CAN_LIST = 1, KUBE_CAN_WATCH = 2, KUBE_CAN_CREATE = 4 };

/* One resource at one version. Its strings are borrowed. Paths need only the first three. */
typedef struct {
    const char *group; /* "" for the core group. */
    const char *version;
    const char *name; /* The plural: "pods". */
    const char *kind;
    bool namespaced;
    bool preferred; /* Of the versions that serve this resource, the one that its group likes best. */
    unsigned verbs;
} kube_resource;

extern const kube_resource kube_namespaces, kube_definitions;

/* ValidatingWebhookConfigurations, and MutatingWebhookConfigurations. */
extern const kube_resource kube_registrations, kube_mutating_registrations;

kube_resource kube_resource_copy(rego_arena *arena, const kube_resource *resource);

/* "v1", "apps/v1". */
const char *kube_api_version(rego_arena *arena, const kube_resource *resource);

/* The two halves of an apiVersion. */
rego_text kube_group_of(rego_text api_version);
rego_text kube_version_of(rego_text api_version);

/* An empty `namespace` means cluster scope or all namespaces, and an empty `name` the collection. */
char *kube_path(rego_arena *arena, const kube_resource *resource, rego_text namespace, rego_text name);

/* `path` with one more query parameter, whose value is escaped; `path` itself if the value is empty. */
const char *kube_query(rego_arena *arena, const char *path, const char *name, rego_text value);
#endif
