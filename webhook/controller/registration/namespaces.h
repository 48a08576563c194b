/* webhook/controller/registration/namespaces.h: the names of the cluster's namespaces, with which a selector
 * can stand for a pattern (direct.h). They may be stale, which costs only speed. It belongs to the thread
 * that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_NAMESPACES_H
#define WEBHOOK_CONTROLLER_REGISTRATION_NAMESPACES_H
#include "engine/kube/kube.h"
#include "engine/object/object.h"

/* Zeroed, it watches nothing and knows no name. */
typedef struct {
    kube_informer *informer;
    rego_arena arena;
    text_vector names; /* Sorted. */
    uint64_t serial;   /* Changes when they do. */
    uint64_t generation;
    int64_t next_ms;
} known_namespaces;

/* Does nothing the second time. */
void namespaces_watch(known_namespaces *known, kube_watcher *watcher);

/* Brings the names up to date, but seldom, since each change has the registration written again. */
void namespaces_refresh(known_namespaces *known, int64_t *wait_ms);

void namespaces_free(known_namespaces *known);
#endif
