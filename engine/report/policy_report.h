/* engine/report/policy_report.h: findings as PolicyReports and ClusterPolicyReports. They hold no time, so
 * the same findings always give the same bytes. */
#ifndef ENGINE_REPORT_POLICY_REPORT_H
#define ENGINE_REPORT_POLICY_REPORT_H
#include "engine/audit/findings.h"

#define POLICY_REPORT_GROUP "wgpolicyk8s.io"
#define POLICY_REPORT_VERSION "v1alpha2"

/* Every report carries this label, and no other report is ours. */
#define POLICY_REPORT_LABEL "app.kubernetes.io/managed-by"
#define POLICY_REPORT_MANAGER "portcullis"

/* All of it is borrowed for the call. */
typedef struct {
    rego_text namespace_name; /* Empty for a ClusterPolicyReport. */
    const char *name;
    rego_text json;
} policy_report;

/* Gives each report in turn: the cluster's, which also hold the gaps, and then each namespace's. */
void policy_reports_visit(const review_report *report,
                          void (*visit)(void *context, const policy_report *part), void *context);
#endif
