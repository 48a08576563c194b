/* webhook/controller/registrar.h: what lets the API server call us. On every replica it hands the server the
 * certificate in the shared Secret. On the leader it also renews that (rotation.h), and keeps the
 * ValidatingWebhookConfiguration equal to what the policies need (registration.h). */
#ifndef WEBHOOK_CONTROLLER_REGISTRAR_H
#define WEBHOOK_CONTROLLER_REGISTRAR_H
#include "webhook/controller/replica.h"

/* Keeps one kind of write from being repeated while its watch catches up, and paces it after failures. */
typedef struct {
    uint64_t last;
    int64_t again_ms;
    unsigned repeats;
} write_pace;

typedef struct {
    controller_worker worker; /* Wake it when the view or the leadership changes. */
    controller_replica *replica;
    rego_arena arena;
    cli_strings names;
    kube_informer *secret; /* NULL under --disable-cert-rotation. */
    kube_informer *registration;
    metric_series *registered;

    uint64_t served_leaf;
    uint64_t trusted_bundle;
    int64_t trusted_since_ms;
    uint64_t agreed; /* The inputs for which the registration was last found to be right. */
    bool was_missing;
    bool may_create;
    write_pace secret_pace;
    write_pace registration_pace;
} webhook_registrar;

/* `registrar` is zeroed. Start and stop its worker yourself. */
void registrar_prepare(webhook_registrar *registrar, controller_replica *replica);
void registrar_free(webhook_registrar *registrar);
#endif
