/* webhook/controller/policies/kyverno_status.h: the status of a Kyverno policy, as Kyverno has it. It does no
 * I/O.
 *
 * The leader writes it. Kyverno's own CRDs would prune status.byPod, so each other replica says that it has
 * loaded a version in a condition of its own. The leader clears those when it says Ready. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_KYVERNO_STATUS_H
#define WEBHOOK_CONTROLLER_POLICIES_KYVERNO_STATUS_H
#include "webhook/controller/replica/replica.h"

typedef struct {
    rego_value status; /* For a merge patch. Undefined if the stored one will do. */
    uint64_t gist;     /* A hash of what it says, whenever it says it. */
    bool is_ready;
    bool may_pass; /* It is not ready for a cause that usually ends within a moment. */
} kyverno_status;

kyverno_status kyverno_status_of(rego_arena *arena, const controller_replica *replica,
                                 const cluster_view *view, const policy_record *record, bool leads);
#endif
