/* rego/builtins/jwt_keys.h: the keys that tokens are signed with, and the check of a signature. */
#ifndef REGO_BUILTINS_JWT_KEYS_H
#define REGO_BUILTINS_JWT_KEYS_H
#include "rego/base/text.h"
#include "rego/base/vector.h"

#include <openssl/types.h>

typedef enum { SCHEME_HMAC, SCHEME_RSA, SCHEME_RSA_PSS, SCHEME_ECDSA, SCHEME_EDDSA } jwt_scheme;

typedef struct {
    const char *name; /* As in a token's header: "RS256". */
    jwt_scheme scheme;
    const char *digest;
} jwt_algorithm;

/* NULL if there is none. */
const jwt_algorithm *jwt_find_algorithm(rego_text name);

typedef struct {
    rego_text id;         /* May be empty. */
    rego_text algorithm;  /* May be empty. */
    EVP_PKEY *public_key; /* NULL for a shared secret. */
    rego_text secret;
    bool came_with_private_half;
} jwt_key;

typedef struct {
    VECTOR(jwt_key) list;
    const char *problem; /* NULL if all of them could be read. */
} jwt_keys;

/* Reads a certificate or a public key in PEM, a JWK, or a set of JWKs. The result belongs to `arena`,
 * borrows nothing, and may be shared by threads. */
const jwt_keys *jwt_read_keys(rego_arena *arena, rego_text text);

/* False too if the key is not of the algorithm's type. The arena is for scratch space. */
bool jwt_signature_holds(rego_arena *arena, const jwt_key *key, const jwt_algorithm *algorithm,
                         rego_text message, rego_text signature);
#endif
