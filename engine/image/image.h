/* engine/image/image.h: the files of an OCI image, pulled from its registry.
 *
 * Whatever uses this needs libarchive, so the webhook must not. */
#ifndef ENGINE_IMAGE_IMAGE_H
#define ENGINE_IMAGE_IMAGE_H
#include "engine/files/files.h"

/* How the path of an image starts, and so those of its files. */
#define IMAGE_PREFIX "oci://"

typedef struct {
    const char *temporary_folder; /* Where layers are downloaded. NULL for TMPDIR. */
    bool plain_http;
} image_options;

static inline bool path_is_image(const char *path)
{
    return text_starts_with(text_of(path), TEXT(IMAGE_PREFIX));
}

/* As files_find() on a folder, for the path of an image. Its files are held in memory until the arena ends,
 * under the terms of engine/files/held.h. A note gives the digest that a tag led to. */
MUST_USE bool image_find(rego_arena *arena, const char *path, image_options options, files_search search,
                         path_vector *found, rego_diagnostics *diagnostics);
#endif
