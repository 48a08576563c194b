/* engine/image/registry.h: reading one repository of a registry, and signing in when that asks. It belongs to
 * one thread. A function that can fail returns NULL or the problem, which lives in the arena. */
#ifndef ENGINE_IMAGE_REGISTRY_H
#define ENGINE_IMAGE_REGISTRY_H
#include "engine/image/http.h"
#include "engine/image/login.h"
#include "engine/image/reference.h"

typedef struct {
    rego_arena *arena;
    image_reference reference;
    http_client *client;
    const char *base_url;
    registry_login login;      /* Looked up at the first challenge; until then it has no origin. */
    const char *authorization; /* NULL until then. */
} image_registry;

/* It ends with the arena. Nothing is sent yet. */
MUST_USE const char *registry_open(rego_arena *arena, image_reference reference, bool plain_http,
                                   image_registry *registry);

/* Gets /v2/REPOSITORY/`collection`/`name`. Of `request`, the caller sets what it accepts and where the body
 * goes. Anything but a success is a problem. */
MUST_USE const char *registry_get(image_registry *registry, const char *collection, const char *name,
                                  http_request request, http_reply *reply);
#endif
