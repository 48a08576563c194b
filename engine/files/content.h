/* engine/files/content.h: all of one input as a run of bytes, however large it is.
 *
 * Small input is on the heap. A large file is mapped, and a large pipe is first copied to a temporary file,
 * so a reader that gives pages back as it goes needs little memory. */
#ifndef ENGINE_FILES_CONTENT_H
#define ENGINE_FILES_CONTENT_H
#include "engine/files/mapping.h"
#include "rego/runtime.h"

/* What tells one version of a file from another. */
typedef struct {
    int64_t inode, size, seconds, nanoseconds;
} file_stamp;

typedef struct {
    rego_text bytes;
    file_mapping *mapping; /* NULL if they are on the heap. */
    bool from_pipe;        /* So opening it again would not give the same. */
    bool is_as_stored;     /* They are the bytes of the regular file with this stamp. */
    file_stamp stamp;
} file_content;

/* The path, or FILES_STDIN_NAME for "-". */
const char *content_name(const char *path);

/* With `as_utf8`, UTF-16 is converted. On failure there is nothing to close. */
MUST_USE bool content_open(const char *path, bool as_utf8, file_content *content,
                           rego_diagnostics *diagnostics);

/* Ask after reading. False, with an error, if the file changed meanwhile, so that its bytes were not to be
 * trusted. */
bool content_is_intact(const char *path, const file_content *content, rego_diagnostics *diagnostics);

/* Copies a part of content that is open; or, if that is closed and `is_as_stored`, reads the part again. Any
 * threads may do so at once. False, with an error, if the file is no longer what it was. */
MUST_USE bool content_read_part(const char *path, const file_content *content, size_t offset, size_t length,
                                char *into, rego_diagnostics *diagnostics);

/* A new temporary file that has no name, so that no way of ending leaves it behind. With no folder it is in
 * TMPDIR. The caller closes it. Negative on failure, with the reason in errno. */
int content_open_nameless(const char *folder);

/* Leaves it with no bytes, and accepts that. */
void content_close(file_content *content);
#endif
