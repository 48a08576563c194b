/* webhook/server/result_log.h: a review's errors and violations as log lines, with Gatekeeper's fields. */
#ifndef WEBHOOK_SERVER_RESULT_LOG_H
#define WEBHOOK_SERVER_RESULT_LOG_H
#include "engine/engine.h"
#include "webhook/server/settings.h"
#include "webhook/telemetry/log.h"

/* Errors are always logged. The arena is for scratch space. */
void log_results(rego_arena *arena, const admission_request *request, const review_verdict *verdict,
                 const server_settings *settings);

/* The fields that say what a request is for, and whose it is. */
void log_request(log_line *line, const admission_request *request);
#endif
