/* webhook/telemetry/log.h: JSON lines on stderr or in a file, with Gatekeeper's field names. Any thread may
 * log.
 *
 * Between log_start() and log_stop() lines go through a bounded queue to a thread of their own, so a
 * blocked stderr stalls nobody: what does not fit is dropped, and counted. Otherwise they are written
 * at once. Never log an object's body: it may be a Secret. */
#ifndef WEBHOOK_TELEMETRY_LOG_H
#define WEBHOOK_TELEMETRY_LOG_H
#include "rego/runtime.h"

typedef enum {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_SILENT, /* Only for log_start(). */
} log_level;

/* A line being written. It lives on the heap until log_end(), so under a budget (see budget.h) do
 * nothing between log_begin() and log_end() that allocates from an arena or ticks. */
typedef struct {
    rego_buffer json;
    log_level level;
    bool wanted;
} log_line;

/* Starts {"level", "ts", "logger", "msg"}. `logger` names the part that speaks, such as "controller". */
log_line log_begin(log_level level, const char *logger, rego_text message);

/* Any bytes are safe in a text, and a very long one is cut. */
void log_text(log_line *line, const char *key, rego_text text);
void log_string(log_line *line, const char *key, const char *string);
void log_integer(log_line *line, const char *key, int64_t integer);
void log_json(log_line *line, const char *key, rego_text json); /* Already encoded, on one line. */
void log_end(log_line *line);

/* A line with no further fields. */
void log_message(log_level level, const char *logger, const char *format, ...) PRINTF_LIKE(3, 4);

/* A line for each diagnostic, at the level of its severity. */
void log_diagnostics(const char *logger, const rego_diagnostics *diagnostics);

typedef enum {
    LOG_STYLE_LOWER,
    LOG_STYLE_CAPITAL,
    LOG_STYLE_COLOR,
    LOG_STYLE_CAPITAL_COLOR,
} log_level_style;

/* Names the level's field, which an empty key leaves out. It borrows the key. Call it before log_start(). */
void log_style_levels(const char *key, log_level_style style);

/* Appends to that file in place of stderr, until the process ends. Call it before log_start(). On failure it
 * sets errno. */
MUST_USE bool log_open_file(const char *path);

/* Lines below `least` are left out. Call it before other threads start. */
MUST_USE bool log_start(log_level least);

/* Waits a moment for the queue to drain. Call it after the other threads have ended. */
void log_stop(void);

uint64_t log_dropped_count(void);
#endif
