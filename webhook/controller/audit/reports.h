/* webhook/controller/audit/reports.h: the audit's PolicyReports and ClusterPolicyReports. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_REPORTS_H
#define WEBHOOK_CONTROLLER_AUDIT_REPORTS_H
#include "engine/audit/findings.h"
#include "webhook/controller/audit/outbox.h"

/* Tells the outbox which of ours the cluster has, whoever wrote or edited them. False if they cannot be
 * listed. */
MUST_USE bool audit_reports_survey(audit_outbox *outbox);

/* The same for another family of reports. */
typedef struct {
    kube_selection selection; /* But for its resource. */
    uint64_t (*content_of)(rego_arena *arena, rego_value report);
} report_survey;

MUST_USE bool audit_reports_survey_by(audit_outbox *outbox, const report_survey *survey);

/* With no namespace, of a ClusterPolicyReport. */
const char *audit_report_path(rego_arena *arena, rego_text namespace, rego_text name);

/* Replaces the outbox's items. */
void audit_reports_compose(audit_outbox *outbox, const review_report *report);
#endif
