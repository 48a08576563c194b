#include "webhook/certificates/certificate.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <time.h>

enum { BACKDATING_SECONDS = 3600, SERIAL_BITS = 127 };

static const char authority_name[] = "portcullis-ca";
static const char leaf_name[] = "portcullis-webhook";

typedef struct {
    X509 *certificate;
    EVP_PKEY *key;
} parsed_pair;

typedef struct {
    int identifier;
    const char *value;
} extension;

/* Each list ends at NID_undef. Key identifiers tell apart an old and a new authority of the same name. */
static const extension authority_extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,digitalSignature"},
    {NID_subject_key_identifier, "hash"},
    {NID_undef, NULL},
};

static const extension leaf_extensions[] = {
    {NID_basic_constraints, "critical,CA:FALSE"}, {NID_key_usage, "critical,digitalSignature"},
    {NID_ext_key_usage, "serverAuth,clientAuth"}, {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid"},      {NID_undef, NULL},
};

static void parsed_pair_free(parsed_pair pair)
{
    X509_free(pair.certificate);
    EVP_PKEY_free(pair.key);
    ERR_clear_error();
}

static BIO *open_text(rego_text text)
{
    return text.length && text.length <= INT_MAX ? BIO_new_mem_buf(text.bytes, (int)text.length) : NULL;
}

static X509 *read_certificate(rego_text text)
{
    BIO *input = open_text(text);
    X509 *certificate = input ? PEM_read_bio_X509(input, NULL, NULL, NULL) : NULL;
    BIO_free(input);
    ERR_clear_error();
    return certificate;
}

static parsed_pair read_pair(certificate_pair pair)
{
    char no_passphrase[] = ""; /* Without one, OpenSSL would ask the terminal. */
    BIO *input = open_text(pair.key);
    EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, no_passphrase) : NULL;
    BIO_free(input);
    return (parsed_pair){read_certificate(pair.certificate), key};
}

static bool is_matching_pair(parsed_pair pair)
{
    return pair.certificate && pair.key && X509_check_private_key(pair.certificate, pair.key) == 1;
}

static rego_text take_text(rego_arena *arena, BIO *output)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(output, &bytes);
    return text_copy(arena, (rego_text){bytes, (size_t)length});
}

static bool write_pair(rego_arena *arena, parsed_pair pair, certificate_pair *written)
{
    BIO *certificate = BIO_new(BIO_s_mem());
    BIO *key = BIO_new(BIO_s_secmem());
    bool done = certificate && key && PEM_write_bio_X509(certificate, pair.certificate) &&
                PEM_write_bio_PrivateKey(key, pair.key, NULL, NULL, 0, NULL, NULL);
    if (done)
        *written = (certificate_pair){take_text(arena, certificate), take_text(arena, key)};
    BIO_free(certificate);
    BIO_free(key);
    return done;
}

static bool set_random_serial(X509 *certificate)
{
    BIGNUM *serial = BN_new();
    bool done = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));
    BN_free(serial);
    return done;
}

/* Gives `pair` a new key and an unsigned certificate. The caller frees it, even on failure. */
static bool draft(parsed_pair *pair, const char *common_name, certificate_validity validity)
{
    *pair = (parsed_pair){X509_new(), EVP_EC_gen("P-256")};
    X509 *certificate = pair->certificate;
    return certificate && pair->key && X509_set_version(certificate, X509_VERSION_3) &&
           set_random_serial(certificate) && X509_set_pubkey(certificate, pair->key) &&
           ASN1_TIME_set(X509_getm_notBefore(certificate), validity.not_before) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate), validity.not_after) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                                      (const unsigned char *)common_name, -1, -1, 0);
}

static bool sign(X509 *certificate, parsed_pair issuer, const extension *extensions)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer.certificate, certificate, NULL, NULL, 0);
    bool done = X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate));
    for (const extension *next = extensions; done && next->identifier != NID_undef; next++) {
        X509_EXTENSION *made = X509V3_EXT_conf_nid(NULL, &context, next->identifier, next->value);
        done = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
    }
    return done && X509_sign(certificate, issuer.key, EVP_sha256()) > 0;
}

static bool is_address(const char *name)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(name);
    bool found = address != NULL;
    ASN1_OCTET_STRING_free(address);
    return found;
}

static bool add_names(X509 *certificate, const char *const *names, size_t count)
{
    GENERAL_NAMES *list = GENERAL_NAMES_new();
    bool done = list && count;
    for (size_t i = 0; done && i < count; i++) {
        int type = is_address(names[i]) ? GEN_IPADD : GEN_DNS;
        GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, names[i], 0);
        done = name && sk_GENERAL_NAME_push(list, name) > 0;
        if (!done)
            GENERAL_NAME_free(name);
    }
    done = done && X509_add1_ext_i2d(certificate, NID_subject_alt_name, list, 0, X509V3_ADD_DEFAULT) == 1;
    GENERAL_NAMES_free(list);
    return done;
}

static bool read_time(const ASN1_TIME *time, int64_t *seconds)
{
    struct tm parts;
    if (!ASN1_TIME_to_tm(time, &parts))
        return false;
    *seconds = timegm(&parts);
    return true;
}

static bool read_validity(const X509 *certificate, certificate_validity *validity)
{
    return certificate && read_time(X509_get0_notBefore(certificate), &validity->not_before) &&
           read_time(X509_get0_notAfter(certificate), &validity->not_after);
}

static void report(rego_diagnostics *diagnostics, const char *what, const char *otherwise)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot make %s: %s", what,
                    reason ? reason : otherwise);
}

certificate_validity certificate_valid_for(int64_t seconds)
{
    int64_t now = time(NULL);
    return (certificate_validity){now - BACKDATING_SECONDS, now + seconds};
}

bool certificate_make_authority(rego_arena *arena, certificate_validity validity, certificate_pair *authority,
                                rego_diagnostics *diagnostics)
{
    parsed_pair made;
    bool done = draft(&made, authority_name, validity) &&
                sign(made.certificate, made, authority_extensions) && write_pair(arena, made, authority);
    if (!done)
        report(diagnostics, "a certificate authority", "OpenSSL failed");
    parsed_pair_free(made);
    return done;
}

bool certificate_make_leaf(rego_arena *arena, certificate_pair authority, const char *const *names,
                           size_t name_count, certificate_validity validity, certificate_pair *leaf,
                           rego_diagnostics *diagnostics)
{
    parsed_pair issuer = read_pair(authority);
    parsed_pair made = {0};
    certificate_validity limit = validity;
    bool usable = is_matching_pair(issuer) && read_validity(issuer.certificate, &limit);
    if (validity.not_after > limit.not_after)
        validity.not_after = limit.not_after;
    bool done = usable && draft(&made, leaf_name, validity) &&
                add_names(made.certificate, names, name_count) &&
                sign(made.certificate, issuer, leaf_extensions) && write_pair(arena, made, leaf);
    if (!done)
        report(diagnostics, "a serving certificate",
               usable ? "it needs a valid name" : "the authority's certificate or key is unusable");
    parsed_pair_free(made);
    parsed_pair_free(issuer);
    return done;
}

bool certificate_read_validity(rego_text certificate, certificate_validity *validity)
{
    X509 *parsed = read_certificate(certificate);
    bool done = read_validity(parsed, validity);
    X509_free(parsed);
    return done;
}

bool certificate_has_name(rego_text certificate, const char *name)
{
    X509 *parsed = read_certificate(certificate);
    bool found = false;
    if (parsed && is_address(name))
        found = X509_check_ip_asc(parsed, name, 0) == 1;
    else if (parsed)
        found = X509_check_host(parsed, name, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) == 1;
    X509_free(parsed);
    return found;
}

bool certificate_suits_clients(rego_text certificate)
{
    X509 *parsed = read_certificate(certificate);
    bool suits = parsed && (X509_get_extended_key_usage(parsed) & XKU_SSL_CLIENT);
    X509_free(parsed);
    return suits;
}

bool certificate_matches_key(certificate_pair pair)
{
    parsed_pair parsed = read_pair(pair);
    bool matches = is_matching_pair(parsed);
    parsed_pair_free(parsed);
    return matches;
}

bool certificate_is_signed_by(rego_text certificate, rego_text authorities)
{
    X509 *subject = read_certificate(certificate);
    BIO *input = subject ? open_text(authorities) : NULL;
    bool found = false;
    while (input && !found) {
        X509 *authority = PEM_read_bio_X509(input, NULL, NULL, NULL);
        if (!authority)
            break;
        found = X509_verify(subject, X509_get0_pubkey(authority)) == 1;
        X509_free(authority);
    }
    BIO_free(input);
    X509_free(subject);
    ERR_clear_error();
    return found;
}

bool certificate_is_ours(rego_text certificate)
{
    X509 *parsed = read_certificate(certificate);
    char issuer[sizeof authority_name + 1] = "";
    if (parsed)
        (void)X509_NAME_get_text_by_NID(X509_get_issuer_name(parsed), NID_commonName, issuer, sizeof issuer);
    X509_free(parsed);
    return strcmp(issuer, authority_name) == 0;
}
