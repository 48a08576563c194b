/* webhook/controller/policies/status.h: what a replica says of a stored policy, in status.byPod. It does no
 * I/O. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_STATUS_H
#define WEBHOOK_CONTROLLER_POLICIES_STATUS_H
#include "webhook/controller/replica/replica.h"

/* Why something could not be written, which only the leader knows. Either may be NULL. */
typedef struct {
    const char *crd;
    const char *generated; /* A template's ValidatingAdmissionPolicy, or a constraint's binding. */
} leader_errors;

/* This replica's entry. */
rego_value status_entry(rego_arena *arena, const controller_replica *replica, const policy_record *record,
                        leader_errors errors);

/* A template's status.created, given all the entries. */
bool status_is_created(const policy_record *template, rego_value entries);
#endif
