/* webhook/controller/audit/export.h: violation export. It follows the Connections, writes a run for each full
 * pass, and reports on both in their statuses, the log and the metrics.
 *
 * It belongs to the thread that polls its watcher, and never waits long on the disk: see run_writer.h. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_EXPORT_H
#define WEBHOOK_CONTROLLER_AUDIT_EXPORT_H
#include "webhook/controller/replica/replica.h"

typedef struct audit_export audit_export;

/* Borrows both. */
audit_export *export_new(const controller_replica *replica, kube_watcher *watcher);
void export_free(audit_export *export); /* Accepts NULL. */

/* Takes in changes to the Connections, and how the last run went. False while the first list of them has
 * neither ended nor failed: a pass should wait for that. */
bool export_follow(audit_export *export, rego_arena *scratch);

/* Whether a new or changed Connection is ready for its first run, which need not wait for the interval. */
bool export_awaits_pass(const audit_export *export);

/* Between these two, any number of threads may export violations at once. */
void export_begin_pass(audit_export *export, rego_text id);
void export_violation(const audit_export *export, const review_subject *subject,
                      const review_finding *violation);
void export_end_pass(audit_export *export);

/* Updates the metrics and, if it may, the statuses. Returns the most milliseconds until the next step. */
int64_t export_report(audit_export *export, rego_arena *scratch, bool may_write_statuses);

/* This replica no longer audits. A run whose pass has not ended is dropped. */
void export_stand_down(audit_export *export);
#endif
