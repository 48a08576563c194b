/* engine/policy/watch.h: noticing that files have changed.
 *
 * It looks at what the paths lead to, not at events, so it sees edits, renames and a ConfigMap's swap of
 * symbolic links alike, on any file system. */
#ifndef ENGINE_POLICY_WATCH_H
#define ENGINE_POLICY_WATCH_H
#include "rego/rego.h"

/* Files, or folders of YAML and JSON files. They need not exist. */
typedef struct {
    const char *const *paths;
    size_t path_count;
    uint64_t last_seen;
    uint64_t last_read;
} file_watch;

/* True if the files differ from those last read and are as they were at the call before, so that one
 * still being written is left alone. */
bool watch_has_settled_change(file_watch *watch);

/* True if the files differ from what the last call of any of these saw. */
bool watch_changed_meanwhile(file_watch *watch);

/* Call these around a reading. If the second gives false, the files changed meanwhile: drop what was read,
 * which may mix two versions. */
void watch_begin_reading(file_watch *watch);
MUST_USE bool watch_end_reading(file_watch *watch);
#endif
