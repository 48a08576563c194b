/* webhook/controller/audit/run_writer.h: a thread that writes one run's file from a bounded queue, so that
 * nobody else waits on the disk. A run is written whole, or not at all.
 *
 * The thread is not among those that /healthz watches: a restart would not mend the disk. Any number of
 * threads may add lines at once. The other calls are for the owner. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_RUN_WRITER_H
#define WEBHOOK_CONTROLLER_AUDIT_RUN_WRITER_H
#include "webhook/controller/audit/run_file.h"

typedef struct run_writer run_writer;

typedef struct {
    size_t queue_bytes;
    int64_t patience_ns; /* All that those who add lines may wait for room. Then the run is given up. */
} run_limits;

/* Copies the target. NULL if no thread can be started. */
run_writer *run_writer_start(run_target target, run_limits limits);

/* Copies the line, which has its newline. */
void run_writer_add(run_writer *writer, rego_text line);

/* No line follows. The first has the file finished, and the second deleted; whichever is called first counts.
 * Neither waits. */
void run_writer_end(run_writer *writer);
void run_writer_abandon(run_writer *writer);

typedef struct {
    bool is_over;      /* The thread has done all its work. */
    bool is_written;   /* The file has its final name. */
    const char *error; /* It may come before the run is over, and lives as long as the writer. */
} run_outcome;

run_outcome run_writer_outcome(run_writer *writer);

/* Abandons a run that has not ended. A thread that is still busy a moment later is left to end by itself.
 * Accepts NULL. */
void run_writer_free(run_writer *writer);
#endif
