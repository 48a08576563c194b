/* webhook/controller/registration/keeper.h: watches one named object, and writes it at a pace that cannot
 * flood. It belongs to the thread that polls its watcher, which also ends its watch. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_KEEPER_H
#define WEBHOOK_CONTROLLER_REGISTRATION_KEEPER_H
#include "webhook/controller/replica/replica.h"

typedef struct {
    kube_client *client;
    kube_informer *informer;
    const char *name;
    metric_series *failing;

    uint64_t last_write;
    int64_t again_ms;
    unsigned repeats;
} object_keeper;

/* An informer for the object, which keeps its annotations, its owners and that one field. */
kube_informer *watch_named(kube_watcher *watcher, const kube_resource *resource, const char *namespace,
                           const char *name, const char *field);

/* NULL if there is none. */
const kube_object *watched_object(const kube_informer *informer);

/* Borrows the name. `subject` labels its failures: see replica_failing_writes(). */
object_keeper keeper_new(const controller_replica *replica, kube_informer *informer, const char *name,
                         const char *subject);

/* Repeats an equal `write` only after a backoff, and shortens `*wait_ms` to the end of that. */
bool keeper_may_write(object_keeper *keeper, uint64_t write, int64_t *wait_ms);

/* Starts a patch of the very version that is stored, or a whole object if none is. */
cJSON *keeper_begin(const object_keeper *keeper, rego_arena *arena, cJSON **metadata);
kube_response keeper_finish(object_keeper *keeper, rego_arena *arena, const cJSON *document);

/* There is nothing to write, so nothing is failing. */
void keeper_rest(object_keeper *keeper);
#endif
