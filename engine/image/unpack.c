#include "engine/image/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#define KEPT_LIMIT ((uint64_t)256 << 20)
#define UNPACKED_LIMIT ((uint64_t)2 << 30)

/* libarchive counts the reading of the bytes themselves as a filter. */
enum { FILTER_LIMIT = 2 };

const char *unpack_reserve(image_unpacker *unpacker, uint64_t size)
{
    if (size > KEPT_LIMIT - unpacker->kept_bytes)
        return "the image has more than 256 MiB of YAML and JSON";
    unpacker->kept_bytes += size;
    return NULL;
}

static const char *archive_problem(image_unpacker *unpacker, struct archive *reader)
{
    const char *reason = archive_error_string(reader);
    return arena_format(unpacker->arena, "cannot unpack it as a tar archive: %s",
                        reason ? reason : "it is cut short");
}

static const char *read_bytes(image_unpacker *unpacker, struct archive *reader, size_t size, rego_text *bytes)
{
    const char *problem = unpack_reserve(unpacker, size);
    if (problem)
        return problem;
    char *start = arena_allocate(unpacker->arena, size + 1);
    *bytes = (rego_text){start, size};
    for (size_t done = 0; done < size;) {
        la_ssize_t count = archive_read_data(reader, start + done, size - done);
        if (count <= 0)
            return archive_problem(unpacker, reader);
        done += (size_t)count;
    }
    return NULL;
}

static tree_entry_kind kind_of(struct archive_entry *header)
{
    if (archive_entry_hardlink(header))
        return ENTRY_HARD_LINK;
    mode_t type = archive_entry_filetype(header);
    return type == AE_IFDIR   ? ENTRY_FOLDER
           : type == AE_IFREG ? ENTRY_FILE
           : type == AE_IFLNK ? ENTRY_SYMBOLIC_LINK
                              : ENTRY_SPECIAL;
}

/* A size is judged as its header states it, so a bomb is refused before it is decompressed. */
static const char *unpack_entry(image_unpacker *unpacker, struct archive *reader,
                                struct archive_entry *header)
{
    const char *path = archive_entry_pathname(header);
    tree_entry entry = {.kind = kind_of(header), .path = text_of(path ? path : "")};
    const char *target =
        entry.kind == ENTRY_HARD_LINK ? archive_entry_hardlink(header) : archive_entry_symlink(header);
    entry.target = text_of(target ? target : "");
    uint64_t size = (uint64_t)archive_entry_size(header);
    if (size > UNPACKED_LIMIT ||
        unpacker->unpacked_bytes + (uint64_t)archive_filter_bytes(reader, 0) + size > UNPACKED_LIMIT)
        return "the image unpacks to more than 2 GiB";
    entry.is_kept = entry.kind == ENTRY_FILE && files_has_manifest_extension(entry.path.bytes);
    const char *problem = entry.is_kept ? read_bytes(unpacker, reader, (size_t)size, &entry.bytes) : NULL;
    return problem ? problem : image_tree_add(unpacker->tree, &entry);
}

static void free_reader(void *reader)
{
    (void)archive_read_free(reader);
}

const char *unpack_archive(image_unpacker *unpacker, rego_text archive)
{
    SCRATCH_ARENA(scratch);
    void **slot = arena_defer(scratch, free_reader);
    struct archive *reader = *slot = archive_read_new();
    if (!reader || archive_read_support_filter_gzip(reader) != ARCHIVE_OK ||
        archive_read_support_filter_zstd(reader) != ARCHIVE_OK ||
        archive_read_support_format_tar(reader) != ARCHIVE_OK)
        return "libarchive could not start, or was built without gzip or zstd";
    if (archive_read_open_memory(reader, archive.bytes, archive.length) != ARCHIVE_OK)
        return archive_problem(unpacker, reader);
    if (archive_filter_count(reader) > FILTER_LIMIT)
        return "it is compressed more than once";
    struct archive_entry *header;
    for (int status; (status = archive_read_next_header(reader, &header)) != ARCHIVE_EOF;) {
        /* A name in UTF-8 draws a warning in the C locale, and is then given as it is. */
        const char *problem = status == ARCHIVE_OK || status == ARCHIVE_WARN
                                  ? unpack_entry(unpacker, reader, header)
                                  : archive_problem(unpacker, reader);
        if (problem)
            return problem;
    }
    unpacker->unpacked_bytes += (uint64_t)archive_filter_bytes(reader, 0);
    return NULL;
}
