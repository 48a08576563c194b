/* webhook/controller/audit/run_file.h: the file of one exported run, and the clearing away of older ones.
 *
 * A run is written to PATH/CHANNEL/ID.txt under flock(), and renamed to ID.log once it is whole. The folder
 * may be shared, so a record in it lists the files that we wrote, and only those are ever deleted or
 * replaced. No symbolic link is followed.
 *
 * Every call may block for as long as the disk does. A file belongs to one thread. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_RUN_FILE_H
#define WEBHOOK_CONTROLLER_AUDIT_RUN_FILE_H
#include "rego/runtime.h"

#define RUN_RECORD_NAME ".portcullis-written"

typedef struct {
    const char *path;    /* Absolute, with no "..". */
    const char *channel; /* One name. */
    const char *id;      /* A time, in RFC 3339. */
    size_t kept_runs;    /* At least 1. */
} run_target;

typedef struct run_file run_file;

/* Never NULL. It lives in `arena`, and borrows the target's strings. After an error, writing and finishing do
 * nothing. */
run_file *run_file_open(rego_arena *arena, run_target target);
void run_file_write(run_file *file, rego_text bytes);

/* Returns true if the run now has its final name. There may be an error even so, about older runs. */
bool run_file_finish(run_file *file);

/* Deletes the file, unless it was finished. */
void run_file_close(run_file *file);

/* The first, or NULL. It lives in the arena. */
const char *run_file_error(const run_file *file);
#endif
