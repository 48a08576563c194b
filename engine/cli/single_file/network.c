/* Makes libcurl work on any distribution, and keeps it from loading that distribution's shared libraries. */
#include "rego/runtime.h"

#include <curl/curl.h>
#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

/* The linker sends every call of each function to its wrapper. */
CURL *real_easy_init(void) __asm__("__real_curl_easy_init");
CURL *wrapped_easy_init(void) __asm__("__wrap_curl_easy_init");
void real_easy_reset(CURL *curl) __asm__("__real_curl_easy_reset");
void wrapped_easy_reset(CURL *curl) __asm__("__wrap_curl_easy_reset");

/* nsswitch.conf and openssl.cnf may name modules, which were built for another C library than ours.
 * "files" and "dns" are part of that. Should either call fail, so will the first request. */
__attribute__((constructor)) static void load_no_modules(void)
{
    (void)__nss_configure_lookup("hosts", "files dns");
    (void)OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

/* A caller's own authorities replace these. With neither, no server is trusted. */
static void trust_the_systems_roots(CURL *curl)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat, Fedora, Amazon */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",
    };
    for (size_t i = 0; i < COUNT_OF(bundles); i++)
        if (access(bundles[i], R_OK) == 0 && curl_easy_setopt(curl, CURLOPT_CAINFO, bundles[i]) == CURLE_OK)
            return;
}

CURL *wrapped_easy_init(void)
{
    CURL *curl = real_easy_init();
    if (curl)
        trust_the_systems_roots(curl);
    return curl;
}

void wrapped_easy_reset(CURL *curl)
{
    real_easy_reset(curl);
    trust_the_systems_roots(curl);
}
