/* webhook/controller/follower.h: follows the cluster's policies and inventory, and publishes them to the
 * server and as the replica's view. It only reads, and has no part in admission, so audit uses it too. */
#ifndef WEBHOOK_CONTROLLER_FOLLOWER_H
#define WEBHOOK_CONTROLLER_FOLLOWER_H
#include "webhook/controller/replica.h"

typedef struct cluster_follower cluster_follower;

/* Called on the follower's thread after each publication, so it must not block. Both are borrowed for the
 * call. `view_changed` is false when only the inventory has. */
typedef void follower_listener(void *context, const cluster_view *view, const review_inventory *inventory,
                               bool view_changed);

cluster_follower *follower_new(controller_replica *replica, follower_listener *listener, void *context);
MUST_USE bool follower_start(cluster_follower *follower);

/* Stops it first. Accepts NULL. */
void follower_free(cluster_follower *follower);
#endif
