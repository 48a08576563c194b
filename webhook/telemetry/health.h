/* webhook/telemetry/health.h: the process's long-lived threads, and whether each still makes progress. Any
 * thread may call these. */
#ifndef WEBHOOK_TELEMETRY_HEALTH_H
#define WEBHOOK_TELEMETRY_HEALTH_H
#include "rego/runtime.h"

#include <sys/queue.h>

typedef struct watched_thread {
    const char *name; /* Such as "the audit". Lives for ever. */
    thread_pulse pulse;
    LIST_ENTRY(watched_thread) in_process;
} watched_thread;

/* From the thread itself, which must then beat (see pulse.h). `thread` is borrowed until it leaves. */
void health_enlist(watched_thread *thread, const char *name);
void health_leave(watched_thread *thread);

/* The name of a thread that has not beaten for that long, or NULL. */
const char *health_find_stalled(int64_t patience_ns);
#endif
