#include "engine/files/content.h"

#include "engine/files/files.h"
#include "engine/files/held.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAP_LIMIT = 8 << 20, STEP_BYTES = 64 << 10 };

/* Functions here return NULL, or what they could not do, with any reason in errno. */
#define CANNOT_READ "cannot read it"
#define CANNOT_SPOOL "cannot keep a temporary copy (see TMPDIR)"
#define CHANGED "it changed while it was being read, or its disk failed"

/* Bytes that gather on the heap, and move to a nameless file when they are many. */
typedef struct {
    rego_buffer recent;
    int file; /* Negative until needed. */
} spool;

static void close_file(void *descriptor)
{
    if (*(int *)descriptor >= 0)
        (void)close(*(int *)descriptor);
}

static void end_spool(void *copy)
{
    buffer_free(&((spool *)copy)->recent);
    close_file(&((spool *)copy)->file);
}

/* It ends with the arena. */
static spool *spool_new(rego_arena *arena)
{
    spool *copy = ARENA_NEW(arena, spool);
    copy->file = -1;
    return *arena_defer(arena, end_spool) = copy;
}

int content_open_nameless(const char *folder)
{
    folder = folder && *folder ? folder : getenv("TMPDIR");
    char *path = heap_format("%s/portcullis-XXXXXX", folder && *folder ? folder : "/tmp");
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        (void)unlink(path); /* At worst it is left behind. */
    free(path);
    return file;
}

static const char *spool_flush(spool *copy)
{
    if (copy->file < 0 && (copy->file = content_open_nameless(NULL)) < 0)
        return CANNOT_SPOOL;
    for (size_t done = 0; done < copy->recent.length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(copy->file, copy->recent.bytes + done, copy->recent.length - done));
        if (count < 0)
            return CANNOT_SPOOL;
        done += (size_t)count;
    }
    copy->recent.length = 0;
    return NULL;
}

static const char *spool_settle(spool *copy)
{
    return copy->recent.length > HEAP_LIMIT ? spool_flush(copy) : NULL;
}

static const char *map_file(int file, file_content *content)
{
    content->mapping = mapping_open(file, &content->bytes);
    return content->mapping ? NULL : CANNOT_READ;
}

/* Makes the spool's bytes the content. */
static const char *spool_finish(spool *copy, file_content *content)
{
    if (copy->file >= 0) {
        const char *failure = spool_flush(copy);
        return failure ? failure : map_file(copy->file, content);
    }
    content->bytes = (rego_text){buffer_string(&copy->recent), copy->recent.length};
    copy->recent = (rego_buffer){0};
    return NULL;
}

static const char *read_to_end(rego_arena *scratch, int file, size_t expected, file_content *content)
{
    spool *copy = spool_new(scratch);
    const char *failure = NULL;
    while (!failure) {
        /* What has the expected size needs one block, with a byte to spare for finding the end. */
        size_t step =
            expected && copy->recent.length <= expected ? expected + 1 - copy->recent.length : STEP_BYTES;
        ssize_t count = TEMP_FAILURE_RETRY(read(file, buffer_reserve(&copy->recent, step), step));
        if (count == 0)
            break;
        if (count < 0 && errno == EAGAIN) { /* Whoever started us left standard input non-blocking. */
            (void)poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, -1);
            continue;
        }
        copy->recent.length += count > 0 ? (size_t)count : 0;
        failure = count < 0 ? CANNOT_READ : spool_settle(copy);
    }
    return failure ? failure : spool_finish(copy, content);
}

static file_stamp stamp_of(const struct stat *status)
{
    return (file_stamp){(int64_t)status->st_ino, status->st_size, status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec};
}

static const char *read_file(rego_arena *scratch, int file, bool is_stdin, file_content *content)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return CANNOT_READ;
    bool is_pipe = is_stdin || !S_ISREG(status.st_mode);
    const char *failure = !is_pipe && status.st_size > HEAP_LIMIT
                              ? map_file(file, content)
                              : read_to_end(scratch, file, is_pipe ? 0 : (size_t)status.st_size, content);
    content->from_pipe = is_pipe;
    content->is_as_stored = !is_pipe && content->bytes.length == (size_t)status.st_size;
    content->stamp = stamp_of(&status);
    return failure;
}

static const char *read_path(rego_arena *scratch, const char *path, file_content *content)
{
    const rego_text *held = held_file_find(path);
    if (held) {
        spool *copy = spool_new(scratch);
        buffer_append(&copy->recent, *held);
        return spool_finish(copy, content);
    }
    int *file = ARENA_NEW(scratch, int);
    void **opened = arena_defer(scratch, close_file);
    bool is_stdin = strcmp(path, "-") == 0;
    *file = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    *opened = is_stdin ? NULL : file;
    return *file < 0 ? CANNOT_READ : read_file(scratch, *file, is_stdin, content);
}

static const char *convert_to_utf8(rego_arena *scratch, file_content *content)
{
    if (!text_is_utf16(content->bytes))
        return NULL;
    file_content original = *content;
    spool *copy = spool_new(scratch);
    const char *failure = NULL;
    for (size_t offset = 0; !failure && offset < original.bytes.length;) {
        failure = utf16_convert(&copy->recent, original.bytes, &offset) ? spool_settle(copy) : UTF16_FAILURE;
        if (original.mapping)
            (void)madvise((void *)original.bytes.bytes, offset, MADV_DONTNEED);
    }
    if (!failure && original.mapping && !mapping_is_intact(original.mapping)) {
        failure = CHANGED;
        errno = 0;
    }
    if (failure)
        return failure;
    content_close(content);
    content->is_as_stored = false;
    return spool_finish(copy, content);
}

const char *content_name(const char *path)
{
    return strcmp(path, "-") == 0 ? FILES_STDIN_NAME : path;
}

static void close_content(void *content)
{
    content_close(content);
}

static void report_failure(const char *path, const char *failure, rego_diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = content_name(path)}, "%s%s%s",
                    failure, errno ? ": " : "", errno ? strerror(errno) : "");
}

bool content_open(const char *path, bool as_utf8, file_content *content, rego_diagnostics *diagnostics)
{
    *content = (file_content){0};
    SCRATCH_ARENA(scratch);
    void **unfinished = arena_defer(scratch, close_content);
    *unfinished = content;
    const char *failure = read_path(scratch, path, content);
    if (!failure && as_utf8)
        failure = convert_to_utf8(scratch, content);
    if (failure)
        report_failure(path, failure, diagnostics);
    else
        *unfinished = NULL;
    return !failure;
}

bool content_is_intact(const char *path, const file_content *content, rego_diagnostics *diagnostics)
{
    if (!content->mapping || mapping_is_intact(content->mapping))
        return true;
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = content_name(path)}, CHANGED);
    return false;
}

static const char *read_stored_part(int file, file_stamp stamp, size_t offset, size_t length, char *into)
{
    size_t done = 0;
    for (ssize_t count = 1; count && done < length; done += (size_t)count)
        if ((count = TEMP_FAILURE_RETRY(pread(file, into + done, length - done, (off_t)(offset + done)))) < 0)
            return CANNOT_READ;
    struct stat status;
    if (fstat(file, &status) != 0)
        return CANNOT_READ;
    file_stamp now = stamp_of(&status);
    errno = 0;
    return done == length && !memcmp(&now, &stamp, sizeof now) ? NULL : CHANGED;
}

bool content_read_part(const char *path, const file_content *content, size_t offset, size_t length,
                       char *into, rego_diagnostics *diagnostics)
{
    if (content->bytes.length) {
        memcpy(into, content->bytes.bytes + offset, length);
        if (content->mapping)
            mapping_give_back(content->mapping, offset, length);
        return content_is_intact(path, content, diagnostics);
    }
    assert(content->is_as_stored);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* It may have become a pipe. */
    const char *failure =
        file < 0 ? CANNOT_READ : read_stored_part(file, content->stamp, offset, length, into);
    int reason = errno;
    close_file(&file);
    errno = reason;
    if (failure)
        report_failure(path, failure, diagnostics);
    return !failure;
}

void content_close(file_content *content)
{
    if (content->mapping)
        mapping_close(content->mapping);
    else
        free((void *)content->bytes.bytes);
    *content = (file_content){
        .from_pipe = content->from_pipe, .is_as_stored = content->is_as_stored, .stamp = content->stamp};
}
