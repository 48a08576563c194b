/* engine/object/image.h: the parts of a container image's reference. */
#ifndef ENGINE_OBJECT_IMAGE_H
#define ENGINE_OBJECT_IMAGE_H
#include "rego/runtime.h"

/* Any may be empty. */
typedef struct {
    rego_text domain;
    rego_text path;
    rego_text tag; /* From its ':' or '@' on, so it has the digest too. */
} image_parts;

/* Borrows the text. Nothing is normalised, so `nginx` has no domain. */
image_parts image_split(rego_text reference);

rego_text image_join(rego_arena *arena, image_parts parts);

/* By the grammar of the OCI's distribution specification. The tag is without its ':'. */
bool image_path_is_valid(rego_text path);
bool image_tag_is_valid(rego_text tag);

/* What Kyverno's `images` variable says of a reference. */
typedef struct {
    rego_text registry;           /* "docker.io" if none is written. */
    rego_text path;               /* No "library/" is added. */
    rego_text name;               /* The path's last part. */
    rego_text tag;                /* "latest" if there is no digest either. */
    rego_text digest;             /* May be empty. */
    rego_text reference;          /* Ends in the digest, or else in the tag. */
    rego_text reference_with_tag; /* Ends in ':' if there is only a digest. */
} image_description;

/* False if the reference is not valid. The texts borrow from it, and from the arena. */
MUST_USE bool image_describe(rego_arena *arena, rego_text reference, image_description *out);
#endif
