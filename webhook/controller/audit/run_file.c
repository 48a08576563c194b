#include "webhook/controller/audit/run_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A reader in another container may run as any user. */
enum { FOLDER_MODE = 0755, FILE_MODE = 0644 };
enum { RECORD_LIMIT = 64 << 10, BUFFER_BYTES = 256 << 10 };

#define DRAFT_SUFFIX ".txt"
#define FINAL_SUFFIX ".log"
#define NEXT_RECORD_NAME RUN_RECORD_NAME ".new"

/* A line of the record: the name, a space, and the stamp. */
typedef struct {
    const char *name;
    const char *stamp;
} own_file;

struct run_file {
    rego_arena *arena;
    run_target target;
    const char *folder_path; /* For errors. As far as it has been opened. */
    int folder, draft;       /* -1 unless open. */
    const char *draft_name, *final_name;
    bool is_finished;
    rego_buffer unwritten;
    VECTOR(own_file) own; /* The oldest first. */
    const char *error;
};

static bool fail_because(run_file *file, const char *verb, const char *name, const char *cause)
{
    if (!file->error)
        file->error = arena_format(file->arena, "cannot %s %s/%s: %s", verb, file->folder_path, name, cause);
    return false;
}

static bool fail(run_file *file, const char *verb, const char *name)
{
    return fail_because(file, verb, name, strerror(errno));
}

static bool write_all(int descriptor, rego_text bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = write(descriptor, bytes.bytes + done, bytes.length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static int create(const run_file *file, const char *name)
{
    return openat(file->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
}

/* The folder. */

static bool enter(run_file *file, const char *name)
{
    if (mkdirat(file->folder, name, FOLDER_MODE) != 0 && errno != EEXIST)
        return fail(file, "make the folder", name);
    int inner = openat(file->folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (inner < 0 && errno == ENOTDIR)
        return fail_because(file, "open", name, "it is no folder, and symbolic links are not followed");
    if (inner < 0)
        return fail(file, "open", name);
    (void)close(file->folder);
    file->folder = inner;
    file->folder_path = arena_format(file->arena, "%s/%s", file->folder_path, name);
    return true;
}

/* A name at a time, since O_NOFOLLOW guards only the last one of a path. */
static bool open_folder(run_file *file)
{
    file->folder = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->folder < 0)
        return fail(file, "open", "");
    char *rest = arena_format(file->arena, "%s/%s", file->target.path, file->target.channel);
    for (const char *name; (name = strsep(&rest, "/"));)
        if (*name && !enter(file, name))
            return false;
    return true;
}

/* The record. */

static bool is_draft(const char *name)
{
    return text_ends_with(text_of(name), TEXT(DRAFT_SUFFIX));
}

/* Tells our file from another that has taken its name. A draft grows, so it has only its inode to go by. */
static const char *stamp_of(rego_arena *arena, const char *name, const struct stat *status)
{
    if (is_draft(name))
        return arena_format(arena, "%ju", (uintmax_t)status->st_ino);
    return arena_format(arena, "%jd,%jd.%09ld", (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec);
}

/* Others may write the record, so a name in it must not lead out of the folder. */
static bool is_still_ours(const run_file *file, own_file own)
{
    struct stat status;
    return !strchr(own.name, '/') && fstatat(file->folder, own.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && strcmp(own.stamp, stamp_of(file->arena, own.name, &status)) == 0;
}

static bool read_record(run_file *file)
{
    int record = openat(file->folder, RUN_RECORD_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (record < 0)
        return errno == ENOENT || fail(file, "read", RUN_RECORD_NAME);
    char *rest = ARENA_ZEROED(file->arena, char, RECORD_LIMIT + 1);
    bool is_read = pread(record, rest, RECORD_LIMIT, 0) >= 0 || fail(file, "read", RUN_RECORD_NAME);
    (void)close(record);
    for (char *line; is_read && (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        if (line)
            VECTOR_PUSH(file->arena, &file->own, {name, line});
    }
    return is_read;
}

static bool write_record(run_file *file)
{
    rego_buffer lines = {.arena = file->arena};
    VECTOR_EACH(own, &file->own)
        buffer_format(&lines, "%s %s\n", own->name, own->stamp);
    (void)unlinkat(file->folder, NEXT_RECORD_NAME, 0); /* A crash may have left one. */
    int record = create(file, NEXT_RECORD_NAME);
    if (record < 0)
        return fail(file, "create", NEXT_RECORD_NAME);
    bool is_written = (write_all(record, buffer_text(&lines)) && fsync(record) == 0 &&
                       renameat(file->folder, NEXT_RECORD_NAME, file->folder, RUN_RECORD_NAME) == 0) ||
                      fail(file, "write", RUN_RECORD_NAME);
    (void)close(record); /* fsync() has reported any failure. */
    if (!is_written)
        (void)unlinkat(file->folder, NEXT_RECORD_NAME, 0);
    return is_written;
}

/* Records the open draft, as it is now, under that name. */
static bool claim(run_file *file, const char *name)
{
    struct stat status;
    if (fstat(file->draft, &status) != 0)
        return fail(file, "examine", file->draft_name);
    VECTOR_PUSH(file->arena, &file->own, {name, stamp_of(file->arena, name, &status)});
    return write_record(file);
}

/* Deletes our drafts, which a crash left, and all but our newest runs. It forgets what is no longer ours. A
 * file that cannot be deleted stays in the record. Returns 0, or the errno of such a file. */
static int clear_away(run_file *file, const char **stuck_name)
{
    size_t count = 0;
    size_t runs = 0;
    VECTOR_EACH(own, &file->own)
        if (is_still_ours(file, *own)) {
            runs += !is_draft(own->name);
            file->own.items[count++] = *own;
        }
    file->own.count = count;

    int cause = 0;
    count = 0;
    VECTOR_EACH(own, &file->own) {
        bool goes = is_draft(own->name) || runs-- > file->target.kept_runs;
        if (goes && (unlinkat(file->folder, own->name, 0) == 0 || errno == ENOENT))
            continue;
        if (goes) {
            cause = errno;
            *stuck_name = own->name;
        }
        file->own.items[count++] = *own;
    }
    file->own.count = count;
    return cause;
}

/* The run. */

run_file *run_file_open(rego_arena *arena, run_target target)
{
    char *stem = text_to_string(arena, text_of(target.id));
    for (char *colon = stem; (colon = strchr(colon, ':'));)
        *colon = '_';
    run_file *file = ARENA_ZEROED(arena, run_file, 1);
    *file = (run_file){.arena = arena,
                       .target = target,
                       .folder_path = "",
                       .folder = -1,
                       .draft = -1,
                       .draft_name = arena_format(arena, "%s" DRAFT_SUFFIX, stem),
                       .final_name = arena_format(arena, "%s" FINAL_SUFFIX, stem),
                       .unwritten = {.arena = arena}};
    if (!open_folder(file) || !read_record(file))
        return file;

    /* This makes room on a full disk. What will not go is reported when the run ends. */
    const char *stuck_name = NULL;
    (void)clear_away(file, &stuck_name);
    file->draft = create(file, file->draft_name);
    if (file->draft < 0)
        (void)fail(file, "create", file->draft_name);
    else if (claim(file, file->draft_name) && flock(file->draft, LOCK_EX) != 0)
        (void)fail(file, "lock", file->draft_name);
    return file;
}

static bool flush(run_file *file)
{
    rego_text bytes = buffer_text(&file->unwritten);
    file->unwritten.length = 0;
    return write_all(file->draft, bytes) || fail(file, "write", file->draft_name);
}

void run_file_write(run_file *file, rego_text bytes)
{
    if (file->error)
        return;
    buffer_append(&file->unwritten, bytes);
    if (file->unwritten.length >= BUFFER_BYTES)
        (void)flush(file);
}

/* Two passes that begin in one second share a name, and the later replaces the earlier. */
static bool may_take_final_name(run_file *file)
{
    struct stat status;
    if (fstatat(file->folder, file->final_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || fail(file, "examine", file->final_name);
    for (size_t i = 0; i < file->own.count; i++) {
        own_file *own = &file->own.items[i];
        if (strcmp(own->name, file->final_name) == 0 && is_still_ours(file, *own)) {
            memmove(own, own + 1, (--file->own.count - i) * sizeof *own);
            return true;
        }
    }
    return fail_because(file, "create", file->final_name, "something else has written a file of that name");
}

bool run_file_finish(run_file *file)
{
    if (file->error || !flush(file))
        return false;
    if (fsync(file->draft) != 0)
        return fail(file, "write", file->draft_name);

    /* The record has both names before the rename, so that a crash leaves no file that is not in it. */
    if (!may_take_final_name(file) || !claim(file, file->final_name))
        return false;
    if (renameat(file->folder, file->draft_name, file->folder, file->final_name) != 0)
        return fail(file, "rename", file->draft_name);
    file->is_finished = true;

    const char *stuck_name = NULL;
    int cause = clear_away(file, &stuck_name);
    if (cause)
        (void)fail_because(file, "delete", stuck_name, strerror(cause));
    (void)write_record(file);
    return true;
}

void run_file_close(run_file *file)
{
    /* If this fails, the next run finds the draft in the record. */
    if (file->draft >= 0 && !file->is_finished)
        (void)unlinkat(file->folder, file->draft_name, 0);
    if (file->draft >= 0)
        (void)close(file->draft);
    if (file->folder >= 0)
        (void)close(file->folder);
    file->draft = file->folder = -1;
}

const char *run_file_error(const run_file *file)
{
    return file->error;
}
