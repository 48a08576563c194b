/* rego/library/digest.h: cryptographic hashes, from OpenSSL. */
#ifndef REGO_LIBRARY_DIGEST_H
#define REGO_LIBRARY_DIGEST_H
#include "rego/base/text.h"

/* In lower case, in the arena. Empty if OpenSSL does not offer the algorithm, such as "md5" under FIPS. */
rego_text digest_in_hex(rego_arena *arena, const char *algorithm, rego_text bytes);
#endif
