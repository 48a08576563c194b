/* webhook/controller/audit/status.h: the audit's part of each constraint's status. It does no I/O. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_STATUS_H
#define WEBHOOK_CONTROLLER_AUDIT_STATUS_H
#include "webhook/controller/audit/outbox.h"
#include "webhook/controller/audit/watches.h"
#include "webhook/controller/replica/view.h"

typedef struct {
    const cluster_view *view;
    const review_report *report; /* Of the view's set. */
    const watches_state *watches;
    size_t limit;        /* Of the entries in each list. */
    int64_t as_of;       /* In Unix seconds. */
    uint64_t pass_count; /* Every status is written again when this changes. */
} audit_results;

/* Replaces the outbox's items with a patch for each constraint. */
void audit_status_compose(audit_outbox *outbox, rego_arena *scratch, const audit_results *results);
#endif
