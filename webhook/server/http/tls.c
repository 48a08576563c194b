#include "webhook/server/http/tls.h"

#include <limits.h>
#include <stdlib.h>

enum { COMMON_NAME_LIMIT = 256 };

const char *const tls_version_names[] = {"1.0", "1.1", "1.2", "1.3", NULL};

const char *tls_priorities(int least_version)
{
    /* AES-128 is what an API server prefers, and the cheapest. */
#define PREFERENCES \
    "NORMAL:-CIPHER-ALL:+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305:-RSA:-VERS-ALL:+VERS-TLS1.3"
    static const char *const priorities[] = {
        PREFERENCES ":+VERS-TLS1.2:+VERS-TLS1.1:+VERS-TLS1.0:+AES-128-CBC",
        PREFERENCES ":+VERS-TLS1.2:+VERS-TLS1.1:+AES-128-CBC",
        PREFERENCES ":+VERS-TLS1.2",
        PREFERENCES,
    };
#undef PREFERENCES
    return priorities[least_version];
}

static gnutls_datum_t datum_of(rego_text text)
{
    return (gnutls_datum_t){(unsigned char *)text.bytes, (unsigned)size_min(text.length, UINT_MAX)};
}

static void identity_free(published_version *version)
{
    tls_identity *identity = (tls_identity *)version;
    for (unsigned i = 0; i < identity->chain_length; i++)
        gnutls_pcert_deinit(&identity->chain[i]);
    if (identity->key)
        gnutls_privkey_deinit(identity->key);
    if (identity->client_authorities)
        gnutls_x509_trust_list_deinit(identity->client_authorities, true);
    free(identity);
}

static int import_chain(tls_identity *identity, rego_text certificates)
{
    gnutls_datum_t chain = datum_of(certificates);
    unsigned length = TLS_CHAIN_LIMIT;
    int status = gnutls_pcert_list_import_x509_raw(identity->chain, &length, &chain, GNUTLS_X509_FMT_PEM,
                                                   GNUTLS_X509_CRT_LIST_IMPORT_FAIL_IF_EXCEED);
    if (status >= 0)
        identity->chain_length = length;
    return status;
}

static bool import_client_authorities(tls_identity *identity, rego_text authorities)
{
    gnutls_datum_t datum = datum_of(authorities);
    return gnutls_x509_trust_list_init(&identity->client_authorities, 0) >= 0 &&
           gnutls_x509_trust_list_add_trust_mem(identity->client_authorities, &datum, NULL,
                                                GNUTLS_X509_FMT_PEM, 0, 0) > 0;
}

static bool read_validity(rego_text certificate, certificate_validity *validity)
{
    gnutls_datum_t datum = datum_of(certificate);
    gnutls_x509_crt_t leaf;
    if (gnutls_x509_crt_init(&leaf) < 0)
        return false;
    bool is_read = gnutls_x509_crt_import(leaf, &datum, GNUTLS_X509_FMT_PEM) >= 0;
    if (is_read)
        *validity = (certificate_validity){gnutls_x509_crt_get_activation_time(leaf),
                                           gnutls_x509_crt_get_expiration_time(leaf)};
    gnutls_x509_crt_deinit(leaf);
    return is_read;
}

static bool import_key(tls_identity *identity, rego_text text)
{
    gnutls_datum_t key = datum_of(text);
    return gnutls_privkey_init(&identity->key) >= 0 &&
           gnutls_privkey_import_x509_raw(identity->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0) >= 0;
}

/* By a trial signature. The check that GnuTLS makes of credentials passes any Ed25519 key. */
static bool key_matches_leaf(const tls_identity *identity)
{
    gnutls_pubkey_t public = identity->chain[0].pubkey;
    gnutls_digest_algorithm_t digest;
    if (gnutls_pubkey_get_preferred_hash_algorithm(public, &digest, NULL) < 0)
        return false;
    gnutls_sign_algorithm_t algorithm =
        gnutls_pk_to_sign((gnutls_pk_algorithm_t)gnutls_pubkey_get_pk_algorithm(public, NULL), digest);
    gnutls_datum_t message = datum_of(TEXT("trial")), signature = {0};
    bool matches = gnutls_privkey_sign_data2(identity->key, algorithm, 0, &message, &signature) >= 0 &&
                   gnutls_pubkey_verify_data2(public, algorithm, 0, &message, &signature) >= 0;
    gnutls_free(signature.data);
    return matches;
}

/* It asks only GnuTLS, which is to serve the pair. OpenSSL's decoders would keep 2 MB more resident. */
static const char *import(tls_identity *identity, certificate_pair pair, rego_text client_authorities)
{
    if (!read_validity(pair.certificate, &identity->validity))
        return "it is not a PEM certificate";
    int status = import_chain(identity, pair.certificate);
    if (status < 0)
        return gnutls_strerror(status);
    if (!import_key(identity, pair.key) || !key_matches_leaf(identity))
        return "its key does not match it, or is not an unencrypted PEM key";
    if (identity->client_name && !import_client_authorities(identity, client_authorities))
        return "the file of --client-ca-name holds no PEM certificate";
    return NULL;
}

tls_identity *tls_identity_new(certificate_pair pair, rego_text client_authorities, const char *client_name,
                               rego_diagnostics *diagnostics)
{
    tls_identity *identity = heap_allocate(1, sizeof *identity);
    identity->version.destroy = identity_free;
    identity->client_name = client_name;
    const char *problem = import(identity, pair, client_authorities);
    if (!problem)
        return identity;
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                    "cannot use the serving certificate: %s", problem);
    identity_free(&identity->version);
    return NULL;
}

static const char *check_chain(const tls_identity *identity, gnutls_x509_crt_t *chain, unsigned length)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned faults = 0;
    if (gnutls_x509_trust_list_verify_crt2(identity->client_authorities, chain, length, &purpose, 1, 0,
                                           &faults, NULL) < 0 ||
        faults)
        return "its certificate is not a valid client certificate from --client-ca-name";
    char name[COMMON_NAME_LIMIT];
    size_t name_length = sizeof name;
    if (gnutls_x509_crt_get_dn_by_oid(chain[0], GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &name_length) < 0 ||
        !text_is((rego_text){name, name_length}, identity->client_name))
        return "its certificate's common name is not --client-cn-name";
    return NULL;
}

const char *tls_check_client(const tls_identity *identity, gnutls_session_t session)
{
    unsigned length = 0;
    const gnutls_datum_t *shown = gnutls_certificate_get_peers(session, &length);
    if (!shown || !length)
        return "it showed no certificate";
    if (length > TLS_CHAIN_LIMIT)
        return "its certificate chain is too long";
    gnutls_x509_crt_t chain[TLS_CHAIN_LIMIT] = {0};
    bool readable = true;
    for (unsigned i = 0; readable && i < length; i++)
        readable = gnutls_x509_crt_init(&chain[i]) >= 0 &&
                   gnutls_x509_crt_import(chain[i], &shown[i], GNUTLS_X509_FMT_DER) >= 0;
    const char *problem = readable ? check_chain(identity, chain, length) : "its certificate is unreadable";
    for (unsigned i = 0; i < length && chain[i]; i++)
        gnutls_x509_crt_deinit(chain[i]);
    return problem;
}
