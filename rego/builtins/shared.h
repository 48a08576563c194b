/* rego/builtins/shared.h: what one family of builtins lends to another. */
#ifndef REGO_BUILTINS_SHARED_H
#define REGO_BUILTINS_SHARED_H
#include "rego/builtins/builtin.h"
#include "rego/library/big_number.h"

/* Collections. */

/* Checks that each item of operand `index`, an array or a set, is of `kind`, or records a type error. */
MUST_USE bool builtin_items_are(builtin_call *call, const rego_value *operands, size_t index,
                                value_kind kind);

rego_value set_of_items(rego_arena *arena, rego_value array);

/* For two sets. */
builtin_function builtin_set_difference;

/* Hashing. Digests go by OpenSSL's names. */

/* In the arena. Empty if OpenSSL refuses, as it may for MD5 under FIPS. */
rego_text crypto_hmac(rego_arena *arena, const char *digest, rego_text key, rego_text message);

/* Takes as long wherever they differ. */
bool crypto_equal(rego_text left, rego_text right);

/* Encodings. */

/* Padded or not. Gives a string, or records an error. */
rego_value encodings_from_base64url(builtin_call *call, rego_text text);

rego_value encodings_to_hex(rego_arena *arena, rego_text bytes);

/* Patterns. */

builtin_function builtin_globs_match;

/* Numbers. */

/* Reads operand `index` as a big_float that must be an integer. Otherwise records a type error: NULL. */
mpz_ptr big_integer_operand(builtin_call *call, const rego_value *operands, size_t index);

/* number_to_plain_integer() of operand `index`, recording a type error if not. */
MUST_USE bool plain_integer_operand(builtin_call *call, const rego_value *operands, size_t index,
                                    int64_t *integer);
#endif
