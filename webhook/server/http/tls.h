/* webhook/server/http/tls.h: what the server shows in a TLS handshake, and what it asks of clients.
 *
 * An identity is immutable and published (see published.h). Each connection holds the one that was current
 * when it was accepted, so replacing it disturbs none of them. */
#ifndef WEBHOOK_SERVER_HTTP_TLS_H
#define WEBHOOK_SERVER_HTTP_TLS_H
#include "rego/runtime.h"
#include "webhook/certificates/certificate.h"

#include <gnutls/abstract.h>
#include <gnutls/x509.h>

enum { TLS_CHAIN_LIMIT = 16 };

typedef struct {
    published_version version;
    gnutls_pcert_st chain[TLS_CHAIN_LIMIT];
    unsigned chain_length;
    certificate_validity validity;
    gnutls_privkey_t key;
    gnutls_x509_trust_list_t client_authorities; /* NULL if clients need no certificate. */
    const char *client_name;
} tls_identity;

/* With a `client_name`, which it borrows, clients must show a certificate of that common name from one of
 * `client_authorities`. The result is for published_replace(). On failure it records why and returns NULL. */
tls_identity *tls_identity_new(certificate_pair pair, rego_text client_authorities, const char *client_name,
                               rego_diagnostics *diagnostics);

/* During the handshake: NULL if the client's certificate will do, or else why not. */
const char *tls_check_client(const tls_identity *identity, gnutls_session_t session);

/* The choices of --tls-min-version, ending in NULL, and GnuTLS's priority string for each. */
extern const char *const tls_version_names[];
const char *tls_priorities(int least_version);
#endif
