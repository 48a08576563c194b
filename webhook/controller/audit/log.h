/* webhook/controller/audit/log.h: what the audit says as it goes, in log lines, metrics and Events. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_LOG_H
#define WEBHOOK_CONTROLLER_AUDIT_LOG_H
#include "engine/audit/ledger.h"
#include "webhook/controller/replica/events.h"

enum { AUDIT_ACTION_COUNT = 5 };

typedef struct {
    const controller_replica *replica;
    event_sender *events;
    rego_buffer id; /* When the latest full pass began, in RFC 3339. */
    int64_t began_ns;
    uint64_t counted_reviews;
    metric_series *violations[AUDIT_ACTION_COUNT];
    metric_series *duration, *last_run, *last_run_end, *errors, *gaps, *objects, *reviews;
} audit_log;

/* `log` is zeroed. Borrows both. */
void audit_log_prepare(audit_log *log, const controller_replica *replica, event_sender *events);
void audit_log_free(audit_log *log);

void audit_log_pass_began(audit_log *log, int64_t unix_seconds);
void audit_log_pass_ended(audit_log *log, rego_arena *arena, const review_report *report);

/* See a ledger's `found`. */
void audit_log_found(const audit_log *log, const review_subject *subject, const review_finding *result,
                     bool is_new, bool in_pass);

void audit_log_gaps(const audit_log *log, const review_report *report);

/* These update the metrics. An empty report and zeroed counts say that this replica audits nothing. */
void audit_log_totals(const audit_log *log, const review_report *report);
void audit_log_counts(audit_log *log, ledger_counts counts);

/* Cut to 256 bytes, as it appears in statuses, logs and Events. */
rego_text audit_short_message(rego_arena *arena, rego_text message);

/* Those of the rule's constraint, without kubectl's copy of the whole constraint. */
rego_value audit_constraint_annotations(rego_arena *arena, const policy_rule *rule);

/* The names of a scoped result's actions, as an array; undefined for any other result. */
rego_value audit_scoped_actions(rego_arena *arena, policy_action stated_action, unsigned actions);
#endif
