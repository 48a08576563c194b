/* webhook/controller/audit.h: the continuous audit. Of the replicas that run it, the one that holds a Lease
 * of its own watches the objects, keeps a ledger of their findings, and writes those out: audit_watches   the
 * objects that some constraint can match audit_log       log lines, metrics and Events audit_status    the
 * constraints' statuses audit_reports   PolicyReports All of that belongs to one worker, which shares no lock
 * with admission. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_H
#define WEBHOOK_CONTROLLER_AUDIT_H
#include "webhook/controller/events.h"

typedef struct cluster_auditor cluster_auditor;

/* Borrows both. */
cluster_auditor *auditor_new(controller_replica *replica, event_sender *events);
MUST_USE bool auditor_start(cluster_auditor *auditor);

/* For the follower's thread, once the replica has the view that goes with this inventory. */
void auditor_publish(cluster_auditor *auditor, const review_inventory *inventory);

/* Hands the Lease back, before the client is cancelled; and ends it, after. Both accept NULL. */
void auditor_resign(cluster_auditor *auditor);
void auditor_free(cluster_auditor *auditor);
#endif
