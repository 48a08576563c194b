/* webhook/controller/audit/exemption_status.h: the audit's part of each Exemption's status. It does no
 * I/O. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_EXEMPTION_STATUS_H
#define WEBHOOK_CONTROLLER_AUDIT_EXEMPTION_STATUS_H
#include "engine/audit/findings.h"
#include "webhook/controller/audit/outbox.h"
#include "webhook/controller/replica/view.h"

/* Adds a patch for each Exemption to the outbox's items. The report is of the view's set, as at `now`. */
void exemption_status_compose(audit_outbox *outbox, rego_arena *scratch, const cluster_view *view,
                              const review_report *report, int64_t now);
#endif
