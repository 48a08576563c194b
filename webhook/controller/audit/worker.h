/* webhook/controller/audit/worker.h: the continuous audit. One replica holds its Lease, watches the objects,
 * keeps a ledger of their findings, and writes those out:
 *
 *   watches.h  the objects that some rule can match
 *   log.h      log lines, metrics and Events
 *   status.h   the constraints' statuses
 *   reports.h  PolicyReports
 *   export.h   a file for each full pass, where a Connection says
 *
 * All of that belongs to one worker, which shares no lock with admission. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_WORKER_H
#define WEBHOOK_CONTROLLER_AUDIT_WORKER_H
#include "webhook/controller/replica/events.h"

typedef struct audit_worker audit_worker;

/* Borrows both. */
audit_worker *audit_worker_new(controller_replica *replica, event_sender *events);
MUST_USE bool audit_worker_start(audit_worker *self);

/* For the policy worker's thread, once the replica has the view that goes with this inventory. */
void audit_worker_publish(audit_worker *self, const review_inventory *inventory);

/* Hands the Lease back, before the client is cancelled; and ends it, after. Both accept NULL. */
void audit_worker_resign(audit_worker *self);
void audit_worker_free(audit_worker *self);
#endif
