/* webhook/controller/audit/kyverno_reports.h: a PolicyReport or a ClusterPolicyReport for each object, as
 * Kyverno writes it. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_KYVERNO_REPORTS_H
#define WEBHOOK_CONTROLLER_AUDIT_KYVERNO_REPORTS_H
#include "engine/audit/ledger.h"
#include "webhook/controller/audit/kyverno_merge.h"
#include "webhook/controller/audit/reports.h"

/* Whether an object of this kind gets a report. */
bool kyverno_reports_cover(const kube_object *object);

/* A report_part from a request that is being admitted now. */
rego_text kyverno_report_of_admission(rego_arena *arena, const report_api *api,
                                      const object_remarks *remarks);

/* It borrows `rules`, whose results it leaves in the reports. Survey again when those change. */
audit_outbox kyverno_reports_outbox(kube_client *client, const admission_rules *rules);

/* Tells the outbox which of them the cluster has, Kyverno's own included. False if they cannot be listed. */
MUST_USE bool kyverno_reports_survey(audit_outbox *outbox, report_destination destination);

/* Replaces the outbox's items, which borrow from the ledger: do it again before any flush that follows a
 * change of its `remarks_generation`. */
void kyverno_reports_compose(audit_outbox *outbox, const report_api *api, const audit_ledger *ledger);
#endif
