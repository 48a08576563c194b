/* engine/report/policy_report.h: findings as PolicyReports and ClusterPolicyReports. They hold no time, so
 * the same findings always give the same bytes. */
#ifndef ENGINE_REPORT_POLICY_REPORT_H
#define ENGINE_REPORT_POLICY_REPORT_H
#include "engine/audit/findings.h"
#include "engine/object/compose.h"

/* The two APIs have the same fields under other names. */
typedef struct {
    const char *group;
    const char *version;
    const char *kinds[2]; /* At cluster scope, then in a namespace; as is the next. */
    const char *plurals[2];
} report_api;

enum { REPORT_API_WORKING_GROUP, REPORT_API_OPEN_REPORTS, REPORT_API_COUNT };
extern const report_api report_apis[REPORT_API_COUNT];

/* A document with the apiVersion and the kind of a report in that namespace, which may be empty. */
cJSON *policy_report_start(rego_arena *arena, const report_api *api, rego_text namespace_name);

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
void policy_reports_visit(const review_report *report, const report_api *api,
                          void (*visit)(void *context, const policy_report *part), void *context);
#endif
