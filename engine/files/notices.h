/* engine/files/notices.h: what inotify and leases can tell of files. Private to poll.c. */
#ifndef ENGINE_FILES_NOTICES_H
#define ENGINE_FILES_NOTICES_H
#include "engine/files/files.h"

typedef struct file_notices file_notices;

file_notices *notices_new(void);
void notices_free(file_notices *notices); /* Accepts NULL. */

typedef struct {
    path_vector named; /* These need not exist. */
    path_vector folders;
    path_vector files;
} noticed_paths;

typedef enum {
    COVER_AS_BEFORE,
    COVER_GROWN,   /* What changed just before it grew has given no notice. */
    COVER_PARTIAL, /* Some changes will give none: a file system is remote, or inotify's limits are spent. */
} notice_cover;

/* From now on, notices are of these paths, and of the links and folders that lead to them. */
notice_cover notices_cover(file_notices *notices, const noticed_paths *paths);

/* True if any has come since the last call. It does not wait. */
bool notices_take(file_notices *notices);

/* Whether some process has the file open for writing. For a file of another user's, the kernel will not say,
 * and this goes by whether a write was noticed and the close that follows it was not. */
bool notices_is_being_written(file_notices *notices, const char *path);
#endif
