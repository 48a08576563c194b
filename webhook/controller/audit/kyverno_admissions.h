/* webhook/controller/audit/kyverno_admissions.h: reports on the Kyverno policies that no audit scans. Their
 * results wait in a bounded queue until the API server shows that it has stored what was admitted. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_KYVERNO_ADMISSIONS_H
#define WEBHOOK_CONTROLLER_AUDIT_KYVERNO_ADMISSIONS_H
#include "webhook/controller/replica/replica.h"

typedef struct admission_reporter admission_reporter;

/* The caller owns it, and frees it once no request is under way. */
admission_reporter *admission_reporter_new(controller_replica *replica);
MUST_USE bool admission_reporter_start(admission_reporter *self);
void admission_reporter_free(admission_reporter *self); /* Accepts NULL. */

/* Call it with each new view. */
void admission_reporter_follow(admission_reporter *self, const cluster_view *view);

/* Both are for any thread, and neither blocks. Add only a request that it wants and that was admitted,
 * outside any budget. What does not fit in the queue is dropped, and counted. */
bool admission_reporter_wants(const admission_reporter *self, const admission_request *request);
void admission_reporter_add(admission_reporter *self, const admission_request *request,
                            const review_verdict *verdict);
#endif
