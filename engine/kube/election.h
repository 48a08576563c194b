/* engine/kube/election.h: choosing one leader among replicas, by a Lease. It runs on a thread of its own.
 *
 * Clocks need not agree: a Lease has lapsed when this replica has seen it unchanged for its duration. A
 * leader that cannot renew stands down well before that. A frozen one may still act once more when it
 * thaws, so a leader's writes should carry a resourceVersion, or be harmless when repeated. */
#ifndef ENGINE_KUBE_ELECTION_H
#define ENGINE_KUBE_ELECTION_H
#include "engine/kube/client.h"

typedef struct kube_election kube_election;

/* Borrowed until the election stops. */
typedef struct {
    const char *namespace;
    const char *name;
    const char *identity;     /* No two running replicas may share one. */
    int64_t duration_seconds; /* At least 1. */

    /* May be NULL. It stays out of the election until this is true, so that a replica which cannot yet do the
     * leader's work does not keep the Lease from one that can. */
    const _Atomic bool *eligible;

    /* May be NULL. Called on the election's thread when `leading` changes, and when a new error begins. */
    void (*changed)(void *context, bool leading, const char *error);
    void *context;
} kube_election_options;

/* NULL if a thread cannot be started. */
kube_election *kube_election_start(kube_client *client, const kube_election_options *options);

/* Any thread may ask. */
bool kube_election_is_leading(const kube_election *election);

/* Ends the thread, and hands the Lease back if it is ours, which needs a client that has not been cancelled.
 * Other threads may go on asking, and hear no. Accepts NULL. */
void kube_election_resign(kube_election *election);

/* Resigns if it has not, and frees it. Accepts NULL. */
void kube_election_stop(kube_election *election);
#endif
