/* webhook/controller/registration/worker.h: what lets the API server call us. The leader keeps the
 * ValidatingWebhookConfiguration equal to what the policies need (registration.h), and ends bypasses on time.
 * Any replica fills in one that is empty, or adds its own authorities (trust.h), and is not ready before. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_WORKER_H
#define WEBHOOK_CONTROLLER_REGISTRATION_WORKER_H
#include "webhook/controller/registration/trust.h"

typedef struct {
    controller_worker worker; /* Wake it when the view or the leadership changes. */
    controller_replica *replica;
    replica_trust trust;
    object_keeper registration;
    metric_series *registered, *widened, *bypasses;

    uint64_t agreed; /* The inputs for which the registration was last found to be right. */
    size_t bypass_count;
    bool was_missing;
    bool may_create;
} registration_worker;

/* `self` is zeroed. Start and stop its worker yourself. */
void registration_worker_prepare(registration_worker *self, controller_replica *replica);
void registration_worker_free(registration_worker *self);
#endif
