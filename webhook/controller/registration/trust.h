/* webhook/controller/registration/trust.h: the certificate that a replica serves, and the authorities that
 * the registration must have for it. It hands the server the one in the shared Secret, which the leader
 * renews (rotation.h); under --disable-cert-rotation it only reads --cert-dir.
 *
 * During a rollout, replicas may have certificates from different sources. So each adds its own authorities,
 * and the leader takes away others only once they can no longer be in use. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_TRUST_H
#define WEBHOOK_CONTROLLER_REGISTRATION_TRUST_H
#include "webhook/controller/registration/keeper.h"

typedef struct {
    controller_replica *replica;
    rego_arena arena;
    cli_strings names;
    object_keeper secret; /* With no informer under --disable-cert-rotation. */

    uint64_t served_leaf;
    rego_buffer served_authorities; /* They outlast the Secret. */
    uint64_t trusted_bundle;
    int64_t trusted_since_ms;
    int64_t others_idle_since_ms; /* 0 unless the registration has authorities that no Pod seems to need. */
} replica_trust;

typedef struct {
    bool can_serve;
    bool is_registered; /* The registration has this replica's authorities. */
    bool is_registered_for_mutation;
    bool is_known;    /* For long enough that the API servers have learnt them. */
    rego_text bundle; /* What the registration should have. */
    int64_t wait_ms;
} trust_state;

/* `trust` is zeroed. Free it after its watcher. */
void trust_prepare(replica_trust *trust, controller_replica *replica, kube_watcher *watcher);
void trust_free(replica_trust *trust);

/* A new certificate is served only once both registrations trust it. Either may be NULL, and so may `view`.
 * The result lives in the arena. */
trust_state trust_tend(replica_trust *trust, rego_arena *arena, const kube_object *registration,
                       const kube_object *mutating, const cluster_view *view, bool leads);

/* For a replica that serves no admission: it only takes the shared certificate, to offer to Providers. */
void trust_follow(replica_trust *trust, rego_arena *arena);
#endif
