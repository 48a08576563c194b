/* webhook/controller/policies/status.h: what a replica says of a stored policy, in status.byPod. It does no
 * I/O. */
#ifndef WEBHOOK_CONTROLLER_POLICIES_STATUS_H
#define WEBHOOK_CONTROLLER_POLICIES_STATUS_H
#include "webhook/controller/replica/replica.h"

/* This replica's entry. `crd_error` is why a template's CRD could not be written, or NULL. */
rego_value status_entry(rego_arena *arena, const controller_replica *replica, const policy_record *record,
                        const char *crd_error);

/* A template's status.created, given all the entries. */
bool status_is_created(const policy_record *template, rego_value entries);
#endif
