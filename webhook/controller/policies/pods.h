/* webhook/controller/policies/pods.h: the Pods of our other replicas, and Gatekeeper's. It belongs to the
 * thread that polls its watcher, which also ends its watches. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_PODS_H
#define WEBHOOK_CONTROLLER_POLICIES_PODS_H
#include "webhook/controller/replica/replica.h"

typedef struct {
    kube_informer *own;
    kube_informer *gatekeepers;
    uint64_t generation;
} pod_watches;

pod_watches pods_watch(const controller_replica *replica, kube_watcher *watcher);

/* Since the last call. */
bool pods_have_changed(pod_watches *watches);

/* Narrowed permissions need not reach Gatekeeper's Pods, so that watch may fail. */
bool pods_are_hidden(const pod_watches *watches);

/* Fills in `pods` and `gatekeeper_writes` of a view that has its records. */
void pods_describe(const pod_watches *watches, cluster_view *view);

/* Asks the API server whether the view, whose watch may have gone silent, lacks a Pod that serves admission.
 * Any thread may call it. */
bool pods_are_current(const controller_replica *replica, rego_arena *arena, const cluster_view *view);
#endif
