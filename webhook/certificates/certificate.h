/* webhook/certificates/certificate.h: making and checking certificates, as PEM in memory. Keys are ECDSA
 * P-256. */
#ifndef WEBHOOK_CERTIFICATES_CERTIFICATE_H
#define WEBHOOK_CERTIFICATES_CERTIFICATE_H
#include "rego/runtime.h"

typedef struct {
    rego_text certificate; /* The first is the subject's own; a chain or a bundle may follow. */
    rego_text key;
} certificate_pair;

/* Unix seconds. */
typedef struct {
    int64_t not_before;
    int64_t not_after;
} certificate_validity;

/* From now, backdated by an hour for clocks that disagree. */
certificate_validity certificate_valid_for(int64_t seconds);

/* Both put the pair in `arena`, each text followed by a NUL. On failure they record why and return false. */
MUST_USE bool certificate_make_authority(rego_arena *arena, certificate_validity validity,
                                         certificate_pair *authority, rego_diagnostics *diagnostics);

/* `names` are DNS names or IP addresses, at least one. The leaf does not outlast its authority. */
MUST_USE bool certificate_make_leaf(rego_arena *arena, certificate_pair authority, const char *const *names,
                                    size_t name_count, certificate_validity validity, certificate_pair *leaf,
                                    rego_diagnostics *diagnostics);

/* These read the first certificate of a text, and give false if there is none. */
MUST_USE bool certificate_read_validity(rego_text certificate, certificate_validity *validity);
bool certificate_has_name(rego_text certificate, const char *name);
bool certificate_suits_clients(rego_text certificate);
bool certificate_matches_key(certificate_pair pair);

/* True if some certificate in `authorities` signed it, whatever their dates. */
bool certificate_is_signed_by(rego_text certificate, rego_text authorities);

/* True if certificate_make_authority() made it, or its issuer. */
bool certificate_is_ours(rego_text certificate);
#endif
