/* webhook/controller/audit/reports.h: the audit's PolicyReports and ClusterPolicyReports. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_REPORTS_H
#define WEBHOOK_CONTROLLER_AUDIT_REPORTS_H
#include "engine/report/policy_report.h"
#include "webhook/controller/audit/outbox.h"

typedef struct {
    const report_api *api;
    const report_api *other; /* NULL unless it is served too. Ours that are there get deleted. */
} report_destination;

/* `chosen` is one of report_apis, or NULL for openreports.io where that is served. */
report_destination audit_reports_aim(const kube_discovery *discovery, const report_api *chosen);

bool report_api_is_served(const report_api *api, const kube_discovery *discovery);

/* Tells the outbox which of ours the cluster has, whoever wrote or edited them. False if they cannot be
 * listed. */
MUST_USE bool audit_reports_survey(audit_outbox *outbox, report_destination destination);

/* The same for another family of reports. */
typedef struct {
    kube_selection selection; /* But for its resource. */
    uint64_t (*content_of)(rego_arena *arena, rego_value report);

    /* May be NULL. Corrects the content, or returns false if the outbox is to take the report as absent. */
    bool (*revise)(const audit_outbox *outbox, const char *path, rego_value report, uint64_t *content);
} report_survey;

MUST_USE bool audit_reports_survey_by(audit_outbox *outbox, report_destination destination,
                                      const report_survey *survey);

/* With no namespace, of a ClusterPolicyReport. */
const char *audit_report_path(rego_arena *arena, const report_api *api, rego_text namespace, rego_text name);

/* Replaces the outbox's items. */
void audit_reports_compose(audit_outbox *outbox, const report_api *api, const review_report *report);
#endif
