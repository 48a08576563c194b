/* webhook/controller/policies/policy_worker.h: follows the cluster's policies and inventory, and publishes
 * them to the server and as the replica's view. It only reads, and has no part in admission, so audit uses it
 * too. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_POLICY_WORKER_H
#define WEBHOOK_CONTROLLER_POLICIES_POLICY_WORKER_H
#include "webhook/controller/replica/replica.h"

typedef struct policy_worker policy_worker;

/* Called on the policy worker's thread after each publication, so it must not block. Both are borrowed for
 * the call. `view_changed` is false when only the inventory has. */
typedef void policy_worker_listener(void *context, const cluster_view *view,
                                    const review_inventory *inventory, bool view_changed);

policy_worker *policy_worker_new(controller_replica *replica, policy_worker_listener *listener,
                                 void *context);
MUST_USE bool policy_worker_start(policy_worker *self);

/* Stops it first. Accepts NULL. */
void policy_worker_free(policy_worker *self);
#endif
