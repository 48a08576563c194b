/* engine/object/image.h: the parts of a container image's reference, as they are written. */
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
#endif
