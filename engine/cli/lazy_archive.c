/* Stands in for libarchive in `portcullis`, and loads the real one when an image first has an archive.
 *
 * libarchive brings libxml2, ICU and five compressors with it, which every other run would wait for. */
#include <archive.h>
#include <archive_entry.h>

#define LIBRARY_NAME "libarchive.so.13"
#define LIBRARY_PURPOSE "unpacking an image needs libarchive"
#define SYMBOL(name) archive_##name

/* Each function's result type, name, parameters and arguments. engine/image may call only these. */
/* clang-format off */
#define FUNCTIONS(X)                                                                    \
    X(int, read_support_filter_gzip, (struct archive *a), (a))                          \
    X(int, read_support_filter_zstd, (struct archive *a), (a))                          \
    X(int, read_support_format_tar, (struct archive *a), (a))                           \
    X(int, read_open_memory, (struct archive *a, const void *b, size_t c), (a, b, c))   \
    X(int, read_next_header, (struct archive *a, struct archive_entry **b), (a, b))     \
    X(la_ssize_t, read_data, (struct archive *a, void *b, size_t c), (a, b, c))         \
    X(int, read_free, (struct archive *a), (a))                                         \
    X(int, filter_count, (struct archive *a), (a))                                      \
    X(la_int64_t, filter_bytes, (struct archive *a, int b), (a, b))                     \
    X(const char *, error_string, (struct archive *a), (a))                             \
    X(const char *, entry_pathname, (struct archive_entry *a), (a))                     \
    X(const char *, entry_hardlink, (struct archive_entry *a), (a))                     \
    X(const char *, entry_symlink, (struct archive_entry *a), (a))                      \
    X(mode_t, entry_filetype, (struct archive_entry *a), (a))                           \
    X(la_int64_t, entry_size, (struct archive_entry *a), (a))
/* clang-format on */

#define OWN_FUNCTIONS(X) X(, read_new, , )

#include "engine/cli/lazy_library.h"

/* Every other function needs what this one returns. */
struct archive *archive_read_new(void)
{
    return load_once() ? real.read_new() : NULL;
}
