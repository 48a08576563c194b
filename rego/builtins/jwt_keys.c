/* While this file holds something of OpenSSL's outside an arena_defer() slot, it neither allocates from an
 * arena nor ticks, so no budget can end in between. */
#include "rego/builtins/jwt_keys.h"

#include "rego/base/base64.h"
#include "rego/builtins/shared.h"
#include "rego/formats/json.h"
#include "rego/library/ascii.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>

/* Go refuses smaller RSA keys, and OpenSSL larger ones. */
enum { RSA_LEAST_BITS = 1024, NUMBER_BYTE_LIMIT = OPENSSL_RSA_MAX_MODULUS_BITS / 8 + 1 };

/* What reading a key or checking a signature counts against the budget. */
enum { KEY_STEPS = 50000 };

static const jwt_algorithm algorithms[] = {
    {"HS256", SCHEME_HMAC, "SHA256"},    {"HS384", SCHEME_HMAC, "SHA384"},
    {"HS512", SCHEME_HMAC, "SHA512"},    {"RS256", SCHEME_RSA, "SHA256"},
    {"RS384", SCHEME_RSA, "SHA384"},     {"RS512", SCHEME_RSA, "SHA512"},
    {"PS256", SCHEME_RSA_PSS, "SHA256"}, {"PS384", SCHEME_RSA_PSS, "SHA384"},
    {"PS512", SCHEME_RSA_PSS, "SHA512"}, {"ES256", SCHEME_ECDSA, "SHA256"},
    {"ES384", SCHEME_ECDSA, "SHA384"},   {"ES512", SCHEME_ECDSA, "SHA512"},
    {"EdDSA", SCHEME_EDDSA, NULL},
};

const jwt_algorithm *jwt_find_algorithm(rego_text name)
{
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (text_is(name, algorithms[i].name))
            return &algorithms[i];
    return NULL;
}

static const unsigned char *bytes_of(rego_text text)
{
    return (const unsigned char *)text.bytes;
}

static void release_key(void *key)
{
    EVP_PKEY_free(key);
}

static EVP_PKEY *key_of_der(rego_text der, bool is_certificate)
{
    const unsigned char *cursor = bytes_of(der);
    if (!is_certificate)
        return d2i_PUBKEY(NULL, &cursor, (long)der.length);
    X509 *certificate = d2i_X509(NULL, &cursor, (long)der.length);
    EVP_PKEY *key = certificate ? X509_get_pubkey(certificate) : NULL;
    X509_free(certificate);
    return key;
}

/* `rest` is what follows "-----BEGIN ". Returns what is wrong, or NULL. */
static const char *read_pem(rego_arena *arena, rego_text rest, jwt_key *key)
{
    bool is_certificate = ascii_accept(&rest, "CERTIFICATE-----");
    if (!is_certificate && !ascii_accept(&rest, "PUBLIC KEY-----"))
        return "failed to extract a Key from the PEM certificate";
    const char *footer = is_certificate ? "\n-----END CERTIFICATE-----" : "\n-----END PUBLIC KEY-----";
    rego_text body = ascii_take(&rest, text_find(rest, text_of(footer), 0));
    if (!ascii_accept(&rest, footer))
        return "failed to extract a Key from the PEM certificate";
    while (ascii_accept(&rest, " ") || ascii_accept(&rest, "\t") || ascii_accept(&rest, "\r"))
        continue;
    if (rest.length && !text_is(rest, "\n"))
        return "extra data after a PEM certificate block";

    rego_buffer digits = {.arena = arena};
    for (size_t i = 0; i < body.length; i++)
        if (body.bytes[i] != ' ' && body.bytes[i] != '\t')
            buffer_append_byte(&digits, body.bytes[i]);
    rego_buffer der = {.arena = arena};
    void **slot = arena_defer(arena, release_key);
    if (base64_decode(&der, BASE64_STANDARD, buffer_text(&digits), NULL))
        *slot = key->public_key = key_of_der(buffer_text(&der), is_certificate);
    return key->public_key ? NULL : "failed to parse a PEM certificate or public key";
}

/* A member in any style of base64. Empty if it is absent or malformed. */
static rego_text binary_member(rego_arena *arena, rego_value jwk, const char *name)
{
    rego_text text = value_text(value_field(jwk, name));
    rego_buffer digits = {.arena = arena};
    buffer_append(&digits, ascii_cut(&text, '='));
    for (size_t i = 0; i < digits.length; i++)
        if (digits.bytes[i] == '+' || digits.bytes[i] == '/')
            digits.bytes[i] = digits.bytes[i] == '+' ? '-' : '_';
    rego_buffer bytes = {.arena = arena};
    return base64_decode(&bytes, BASE64_URL_UNPADDED, buffer_text(&digits), NULL) ? buffer_text(&bytes)
                                                                                  : TEXT("");
}

static EVP_PKEY *key_of_parameters(const char *type, OSSL_PARAM *parameters)
{
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    if (context && parameters && EVP_PKEY_fromdata_init(context) == 1)
        (void)EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters); /* The key stays NULL. */
    EVP_PKEY_CTX_free(context);
    return key;
}

static BIGNUM *number_of(rego_text bytes)
{
    return bytes.length && bytes.length <= NUMBER_BYTE_LIMIT
               ? BN_bin2bn(bytes_of(bytes), (int)bytes.length, NULL)
               : NULL;
}

static EVP_PKEY *rsa_key(rego_text modulus_bytes, rego_text exponent_bytes)
{
    BIGNUM *modulus = number_of(modulus_bytes);
    BIGNUM *exponent = number_of(exponent_bytes);
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM *parameters = NULL;
    if (modulus && exponent && builder && OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
        OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent))
        parameters = OSSL_PARAM_BLD_to_param(builder);
    /* Under an exponent of 1 anybody could sign. */
    EVP_PKEY *key = parameters && !BN_is_one(exponent) ? key_of_parameters("RSA", parameters) : NULL;
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    BN_free(exponent);
    BN_free(modulus);
    return key;
}

static EVP_PKEY *elliptic_key(rego_arena *arena, rego_value jwk)
{
    static const struct {
        const char *name;
        size_t bytes;
    } curves[] = {{"P-256", 32}, {"P-384", 48}, {"P-521", 66}};
    const rego_text coordinates[] = {binary_member(arena, jwk, "x"), binary_member(arena, jwk, "y")};
    for (size_t i = 0; i < COUNT_OF(curves); i++) {
        if (!value_is_text(value_field(jwk, "crv"), curves[i].name))
            continue;
        rego_buffer point = {.arena = arena};
        buffer_append_byte(&point, POINT_CONVERSION_UNCOMPRESSED);
        for (size_t k = 0; k < COUNT_OF(coordinates); k++) {
            buffer_repeat(&point, 0, curves[i].bytes - size_min(coordinates[k].length, curves[i].bytes));
            buffer_append(&point, coordinates[k]);
        }
        OSSL_PARAM parameters[] = {
            OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME,
                                             text_to_string(arena, text_of(curves[i].name)), 0),
            OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point.bytes, point.length),
            OSSL_PARAM_construct_end(),
        };
        return key_of_parameters("EC", parameters);
    }
    return NULL;
}

static EVP_PKEY *edwards_key(rego_value curve, rego_text point)
{
    int type = value_is_text(curve, "X25519") ? EVP_PKEY_X25519 : EVP_PKEY_NONE; /* It signs nothing. */
    if (value_is_text(curve, "Ed25519"))
        type = EVP_PKEY_ED25519;
    return type == EVP_PKEY_NONE ? NULL
                                 : EVP_PKEY_new_raw_public_key(type, NULL, bytes_of(point), point.length);
}

static bool read_jwk(rego_arena *arena, rego_value jwk, jwt_key *key)
{
    budget_tick(KEY_STEPS);
    rego_value id = value_field(jwk, "kid");
    if (value_is_defined(id) && id.kind != VALUE_STRING)
        return false;
    key->id = value_text(id);
    key->came_with_private_half = value_is_defined(value_field(jwk, "d"));
    key->algorithm = value_text(value_field(jwk, "alg"));
    rego_value type = value_field(jwk, "kty");
    void **slot = arena_defer(arena, release_key);
    if (value_is_text(type, "oct"))
        key->secret = binary_member(arena, jwk, "k");
    else if (value_is_text(type, "RSA"))
        *slot = rsa_key(binary_member(arena, jwk, "n"), binary_member(arena, jwk, "e"));
    else if (value_is_text(type, "EC"))
        *slot = elliptic_key(arena, jwk);
    else if (value_is_text(type, "OKP"))
        *slot = edwards_key(value_field(jwk, "crv"), binary_member(arena, jwk, "x"));
    key->public_key = *slot;
    return key->public_key || key->secret.length;
}

static const char *read_jwk_set(rego_arena *arena, rego_text text, jwt_keys *keys)
{
    rego_value document;
    if (!json_decode(arena, text_copy(arena, text), &document, NULL))
        return "failed to parse a JWK key (set): it is neither PEM nor JSON";
    rego_value list = value_field(document, "keys");
    if (list.kind != VALUE_ARRAY)
        list = value_array(&document, 1);
    for (size_t i = 0; i < list.length; i++) {
        jwt_key key = {0};
        if (!read_jwk(arena, list.items[i], &key))
            return arena_format(
                arena, "failed to parse a JWK key (set): key %zu is malformed or of an unknown type", i + 1);
        VECTOR_PUSH(arena, &keys->list, key);
    }
    return NULL;
}

const jwt_keys *jwt_read_keys(rego_arena *arena, rego_text text)
{
    static const char header[] = "-----BEGIN ";
    jwt_keys *keys = ARENA_NEW(arena, jwt_keys);
    budget_tick(KEY_STEPS + text.length);
    size_t start = text_find(text, text_of(header), 0);
    if (start == 0 || (start != TEXT_NOT_FOUND && text.bytes[start - 1] == '\n')) {
        VECTOR_PUSH(arena, &keys->list, (jwt_key){0});
        keys->problem =
            read_pem(arena, text_slice(text, start + strlen(header), text.length), keys->list.items);
    } else {
        keys->problem = read_jwk_set(arena, text, keys);
    }
    ERR_clear_error();
    return keys;
}

static bool key_suits(const jwt_key *key, const jwt_algorithm *algorithm)
{
    static const char *const types[] = {
        [SCHEME_RSA] = "RSA", [SCHEME_RSA_PSS] = "RSA", [SCHEME_ECDSA] = "EC", [SCHEME_EDDSA] = "ED25519"};
    if (algorithm->scheme == SCHEME_HMAC)
        return !key->public_key;
    return key->public_key && EVP_PKEY_is_a(key->public_key, types[algorithm->scheme]);
}

static bool verify(EVP_PKEY *key, const jwt_algorithm *algorithm, rego_text message, rego_text signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *settings = NULL;
    bool holds =
        context && EVP_DigestVerifyInit_ex(context, &settings, algorithm->digest, NULL, NULL, key, NULL) == 1;
    if (holds && algorithm->scheme == SCHEME_RSA_PSS)
        holds = EVP_PKEY_CTX_set_rsa_padding(settings, RSA_PKCS1_PSS_PADDING) == 1 &&
                EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, RSA_PSS_SALTLEN_AUTO) == 1;
    holds = holds && EVP_DigestVerify(context, bytes_of(signature), signature.length, bytes_of(message),
                                      message.length) == 1;
    EVP_MD_CTX_free(context);
    return holds;
}

/* A token has the two numbers side by side, and OpenSSL wants them in DER. */
static bool verify_elliptic(EVP_PKEY *key, const jwt_algorithm *algorithm, rego_text message,
                            rego_text signature)
{
    size_t half = ((size_t)EVP_PKEY_get_bits(key) + 7) / 8;
    if (signature.length != 2 * half)
        return false;
    BIGNUM *first = number_of(text_slice(signature, 0, half));
    BIGNUM *second = number_of(text_slice(signature, half, signature.length));
    ECDSA_SIG *pair = ECDSA_SIG_new();
    unsigned char *der = NULL;
    int length = 0;
    if (pair && ECDSA_SIG_set0(pair, first, second)) {
        length = i2d_ECDSA_SIG(pair, &der);
    } else {
        BN_free(first);
        BN_free(second);
    }
    bool holds =
        length > 0 && verify(key, algorithm, message, (rego_text){(const char *)der, (size_t)length});
    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    return holds;
}

bool jwt_signature_holds(rego_arena *arena, const jwt_key *key, const jwt_algorithm *algorithm,
                         rego_text message, rego_text signature)
{
    if (!key_suits(key, algorithm) || !signature.length)
        return false;
    if (algorithm->scheme == SCHEME_HMAC)
        return crypto_equal(crypto_hmac(arena, algorithm->digest, key->secret, message), signature);
    budget_tick(KEY_STEPS + message.length);
    bool holds;
    if (algorithm->scheme == SCHEME_ECDSA)
        holds = verify_elliptic(key->public_key, algorithm, message, signature);
    else
        holds = (algorithm->scheme == SCHEME_EDDSA || EVP_PKEY_get_bits(key->public_key) >= RSA_LEAST_BITS) &&
                verify(key->public_key, algorithm, message, signature);
    ERR_clear_error();
    return holds;
}
