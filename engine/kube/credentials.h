/* engine/kube/credentials.h: tokens and client certificates, which expire and are replaced. Private to
 * engine/kube. */
#ifndef ENGINE_KUBE_CREDENTIALS_H
#define ENGINE_KUBE_CREDENTIALS_H
#include "engine/kube/config.h"

#include <stdatomic.h>

typedef struct {
    rego_text token;
    rego_text certificate;
    rego_text key;
    int64_t good_until_ns; /* On the clock of budget_now(). */
} kube_credentials;

/* Reads the files and runs the plugin that `config` names. Returns NULL, or why it could not. Both that and
 * the credentials live in `arena`, or in `config`. It gives up on a plugin once `cancelled` is set. */
const char *kube_credentials_fetch(rego_arena *arena, const kube_config *config, const atomic_bool *cancelled,
                                   kube_credentials *credentials);
#endif
