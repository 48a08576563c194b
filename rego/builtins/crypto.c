/* Hashes and HMACs, in hexadecimal. */
#include "rego/builtins/shared.h"
#include "rego/library/digest.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

rego_text crypto_hmac(rego_arena *arena, const char *digest, rego_text key, rego_text message)
{
    budget_tick(key.length + message.length + EVP_MAX_MD_SIZE);
    unsigned char *bytes = arena_allocate(arena, EVP_MAX_MD_SIZE);
    size_t length = 0;
    if (!EVP_Q_mac(NULL, "HMAC", NULL, digest, NULL, key.length ? key.bytes : "", key.length,
                   (const unsigned char *)message.bytes, message.length, bytes, EVP_MAX_MD_SIZE, &length)) {
        ERR_clear_error();
        length = 0;
    }
    return (rego_text){(const char *)bytes, length};
}

bool crypto_equal(rego_text left, rego_text right)
{
    budget_tick(left.length);
    return left.length == right.length && CRYPTO_memcmp(left.bytes, right.bytes, left.length) == 0;
}

static rego_value hash(builtin_call *call, const char *digest, const rego_value *operands)
{
    rego_text digits = digest_in_hex(call->arena, digest, value_text(operands[0]));
    return digits.length ? value_string(digits)
                         : builtin_error(call, "OpenSSL does not offer %s here", digest);
}

static rego_value hmac(builtin_call *call, const char *digest, const rego_value *operands)
{
    rego_text code = crypto_hmac(call->arena, digest, value_text(operands[1]), value_text(operands[0]));
    if (!code.length)
        return builtin_error(call, "OpenSSL does not offer an HMAC with %s here", digest);
    return encodings_to_hex(call->arena, code);
}

#define DIGEST_BUILTIN(name, method, digest)                               \
    static rego_value name(builtin_call *call, const rego_value *operands) \
    {                                                                      \
        return method(call, digest, operands);                             \
    }

DIGEST_BUILTIN(builtin_md5, hash, "MD5")
DIGEST_BUILTIN(builtin_sha1, hash, "SHA1")
DIGEST_BUILTIN(builtin_sha256, hash, "SHA256")
DIGEST_BUILTIN(builtin_hmac_md5, hmac, "MD5")
DIGEST_BUILTIN(builtin_hmac_sha1, hmac, "SHA1")
DIGEST_BUILTIN(builtin_hmac_sha256, hmac, "SHA256")
DIGEST_BUILTIN(builtin_hmac_sha512, hmac, "SHA512")

static rego_value builtin_hmac_equal(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(crypto_equal(value_text(operands[0]), value_text(operands[1])));
}

static const rego_builtin rows[] = {
    {"crypto.hmac.equal", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_hmac_equal, NULL},
    {"crypto.hmac.md5", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_hmac_md5, NULL},
    {"crypto.hmac.sha1", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_hmac_sha1, NULL},
    {"crypto.hmac.sha256", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_hmac_sha256, NULL},
    {"crypto.hmac.sha512", 2, {T_STRING, T_STRING}, T_STRING, BUILTIN_PURE, builtin_hmac_sha512, NULL},
    {"crypto.md5", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_md5, NULL},
    {"crypto.sha1", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_sha1, NULL},
    {"crypto.sha256", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_sha256, NULL},
};

const builtin_family crypto_builtins = BUILTIN_FAMILY("Hashes", rows);
