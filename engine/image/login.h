/* engine/image/login.h: what `docker login` stored for a registry, in Docker's configuration or with one of
 * its credential helpers. */
#ifndef ENGINE_IMAGE_LOGIN_H
#define ENGINE_IMAGE_LOGIN_H
#include "rego/runtime.h"

/* What is not stored is empty. */
typedef struct {
    rego_text user;
    rego_text password;
    rego_text identity_token; /* To be exchanged at the token service. */
    rego_text registry_token; /* To be sent as it is. */
    const char *origin;       /* Where they were looked for, for messages. */
} registry_login;

static inline bool login_is_anonymous(const registry_login *login)
{
    return !login->user.length && !login->identity_token.length && !login->registry_token.length;
}

/* `server` is a reference's `login`. Finding none is no error. Returns NULL, or what went wrong, which quotes
 * no credential. All of it lives in the arena. */
MUST_USE const char *login_find(rego_arena *arena, const char *server, registry_login *login);
#endif
