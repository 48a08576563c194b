/* webhook/controller/registration/worker.h: what lets the API server call us. The leader keeps the validating
 * and the mutating registration equal to what the policies need (registration.h), and ends bypasses on time.
 * Any replica fills in a validating one that is empty, or adds its own authorities (trust.h), and is not
 * ready before.
 *
 * The mutating one follows the validating one: it has the same bypasses, and while that is gone it has no
 * webhooks. That one owns it, so with every replica down the garbage collector does as much. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_WORKER_H
#define WEBHOOK_CONTROLLER_REGISTRATION_WORKER_H
#include "webhook/controller/registration/namespaces.h"
#include "webhook/controller/registration/trust.h"

typedef struct {
    object_keeper keeper; /* It has no informer if this replica leaves that registration alone. */
    bool is_mutating;
    bool is_widened;
    bool is_refused; /* The last write was. */
    bool was_missing;
    bool may_create;
    uint64_t agreed; /* The inputs for which it was last found to be right. */
} kept_registration;

typedef struct {
    controller_worker worker; /* Wake it when the view or the leadership changes. */
    controller_replica *replica;
    replica_trust trust;
    known_namespaces namespaces; /* Watched once a registration could use them. */
    kept_registration validating, mutating;
    metric_series *registered, *widened, *bypasses;
    size_t bypass_count;
} registration_worker;

/* `self` is zeroed. Start and stop its worker yourself. On a replica that serves no admission, it only
 * follows the shared certificate. */
void registration_worker_prepare(registration_worker *self, controller_replica *replica);
void registration_worker_free(registration_worker *self);
#endif
