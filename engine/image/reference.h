/* engine/image/reference.h: an image's name, as Docker reads it, and the digests that name content. Results
 * live in the arena. */
#ifndef ENGINE_IMAGE_REFERENCE_H
#define ENGINE_IMAGE_REFERENCE_H
#include "rego/runtime.h"

/* Docker's default registry: as it is written, where it is served, and its key among Docker's logins. */
#define DOCKER_HUB_NAME "docker.io"
#define DOCKER_HUB_HOST "registry-1." DOCKER_HUB_NAME
#define DOCKER_HUB_LOGIN "https://index." DOCKER_HUB_NAME "/v1/"

/* No part needs escaping in a URL. */
typedef struct {
    const char *host;  /* With its port, if it has one. */
    const char *login; /* The registry's key among Docker's logins. */
    const char *repository;
    const char *version; /* The digest if there is one, and otherwise the tag. */
    bool is_digest;
} image_reference;

/* Returns NULL, or what is wrong with the text. */
MUST_USE const char *reference_parse(rego_arena *arena, rego_text text, image_reference *reference);

/* "sha256:" or "sha512:", and that many bits in lower-case hexadecimal. */
bool digest_is_valid(rego_text digest);

/* The digest of the bytes, by the algorithm of the valid digest `like`. */
const char *digest_of(rego_arena *arena, rego_text bytes, const char *like);
#endif
