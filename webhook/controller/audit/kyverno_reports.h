/* webhook/controller/audit/kyverno_reports.h: a PolicyReport or a ClusterPolicyReport for each object, as
 * Kyverno writes it. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_KYVERNO_REPORTS_H
#define WEBHOOK_CONTROLLER_AUDIT_KYVERNO_REPORTS_H
#include "engine/audit/ledger.h"
#include "webhook/controller/audit/outbox.h"

audit_outbox kyverno_reports_outbox(kube_client *client);

/* Tells the outbox which of them the cluster has, Kyverno's own included. False if they cannot be listed. */
MUST_USE bool kyverno_reports_survey(audit_outbox *outbox);

/* Replaces the outbox's items, which borrow from the ledger: do it again before any flush that follows a
 * change of its `remarks_generation`. */
void kyverno_reports_compose(audit_outbox *outbox, const audit_ledger *ledger);
#endif
