/* engine/image/unpack.h: adding an image's layers to its tree, within limits on the whole image. Only files
 * with a manifest's extension keep their bytes. Each function returns NULL or the problem. */
#ifndef ENGINE_IMAGE_UNPACK_H
#define ENGINE_IMAGE_UNPACK_H
#include "engine/image/tree.h"

/* Start with the counts at zero. */
typedef struct {
    rego_arena *arena; /* The tree's. */
    image_tree *tree;
    uint64_t kept_bytes;
    uint64_t unpacked_bytes;
} image_unpacker;

/* Counts a file against the limit on what is kept, before it is fetched or read. */
MUST_USE const char *unpack_reserve(image_unpacker *unpacker, uint64_t size);

/* A tar archive: plain, or compressed with gzip or zstd. Borrows it for the call. */
MUST_USE const char *unpack_archive(image_unpacker *unpacker, rego_text archive);
#endif
