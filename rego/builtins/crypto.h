/* rego/builtins/crypto.h: the hashing that the JWT builtins share. Digests go by OpenSSL's names. */
#ifndef REGO_BUILTINS_CRYPTO_H
#define REGO_BUILTINS_CRYPTO_H
#include "rego/base/text.h"

/* In the arena. Empty if OpenSSL refuses, as it may for MD5 under FIPS. */
rego_text crypto_hmac(rego_arena *arena, const char *digest, rego_text key, rego_text message);

/* Takes as long wherever they differ. */
bool crypto_equal(rego_text left, rego_text right);
#endif
