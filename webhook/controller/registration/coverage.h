/* webhook/controller/registration/coverage.h: whether admission really enforces each rule and mutator that
 * has loaded. The stored registration must send what it matches, and whichever replica gets the request must
 * have it too.
 *
 * It belongs to the thread that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_COVERAGE_H
#define WEBHOOK_CONTROLLER_REGISTRATION_COVERAGE_H
#include "webhook/controller/replica/replica.h"

typedef struct {
    const controller_replica *replica;
    kube_informer *validating;
    kube_informer *mutating; /* NULL unless the replica has mutators. */
    kube_informer *others; /* All the validating ones, to find Kyverno's. NULL unless we run its policies. */
    uint64_t generation;   /* Of their stores. */

    /* A cache for one registration and one view's serial. A mere change of status changes neither. */
    uint64_t serial;
    rego_arena arena;
    rego_table lapses;            /* By the resource's address. */
    struct coverage_basis *basis; /* The validating one's, and then the mutating one's. */
} admission_coverage;

admission_coverage coverage_watch(const controller_replica *replica, kube_watcher *watcher);
void coverage_free(admission_coverage *coverage);

/* Whether either registration has changed since the last call. */
bool coverage_has_changed(admission_coverage *coverage);

/* Sets each one's `lapse`, `is_shadow` and `kyverno_writes`, in a view that has its Pods. */
void coverage_describe(admission_coverage *coverage, cluster_view *view);
#endif
