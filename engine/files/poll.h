/* engine/files/poll.h: noticing that files have changed. A watch belongs to one thread.
 *
 * It compares what the paths lead to, so it sees edits, renames and a ConfigMap's swap of symbolic links
 * alike. The kernel says when to look. Where it cannot, as on a network file system, the watch polls. */
#ifndef ENGINE_FILES_POLL_H
#define ENGINE_FILES_POLL_H
#include "engine/files/notices.h"

/* Set the first two: files, or folders of YAML and JSON files, which need not exist. End it with
 * poll_free(). */
typedef struct {
    const char *const *paths;
    size_t path_count;

    file_notices *notices;
    rego_arena arena;
    path_vector files; /* As of the last look. */
    uint64_t last_seen;
    uint64_t last_read;
    int64_t next_look_ns; /* Unless a notice comes first. */
    size_t last_written;  /* The index of the file that last had a writer. */
} file_poll;

/* Takes the kernel's notices. Call it often, even when not looking for changes, or some may be lost. */
void poll_listen(file_poll *watch);

/* True if the files differ from those last read and are as they were at the call before, so that a change of
 * several files is seen whole. */
bool poll_has_settled_change(file_poll *watch);

/* True if the files differ from what the last call of any of these saw. */
bool poll_changed_meanwhile(file_poll *watch);

/* One of the files that some process has open for writing, or NULL. Borrowed until the next call of any of
 * these. */
const char *poll_find_written(file_poll *watch);

/* Call these around a reading. If the second gives false, the files changed meanwhile: drop what was read,
 * which may mix two versions. */
void poll_begin_reading(file_poll *watch);
MUST_USE bool poll_end_reading(file_poll *watch);

void poll_free(file_poll *watch);
#endif
