/* A Provider of external data. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "rego/library/url.h"

#include <openssl/pem.h>

/* For one that states none. A request's own deadline mostly comes first. */
enum { DEFAULT_TIMEOUT_SECONDS = 10, LONGEST_TIMEOUT_SECONDS = 3600 };

static const char *read_url(policy_loader *loader, const policy_field *field)
{
    rego_text text = value_text(field->value);
    url_parts url;
    const char *problem = text.length ? url_parse(&loader->scratch, text, &url) : NULL;
    if (problem)
        field_error(loader, field, "is no URL: %s", problem);
    else if (text.length && !text_equal_ignoring_case(url.scheme, TEXT("https")))
        field_error(loader, field, "only HTTPS scheme is supported for Providers");
    else if (text.length && !url.hostname.length)
        field_error(loader, field, "names no host");
    return text_to_string(loader->arena, text);
}

static bool has_certificate(rego_text pem)
{
    BIO *source = pem.length && pem.length <= INT32_MAX ? BIO_new_mem_buf(pem.bytes, (int)pem.length) : NULL;
    X509 *certificate = source ? PEM_read_bio_X509(source, NULL, NULL, NULL) : NULL;
    X509_free(certificate);
    BIO_free(source);
    return certificate != NULL;
}

static rego_text read_authorities(policy_loader *loader, const policy_field *field)
{
    rego_buffer pem = {.arena = loader->arena};
    if (value_text(field->value).length &&
        (!base64_decode(&pem, BASE64_STANDARD, value_text(field->value), NULL) ||
         !has_certificate(buffer_text(&pem))))
        field_error(loader, field,
                    "must be certificates in PEM, encoded in base64, as `base64 -w0 ca.crt` prints");
    return buffer_text(&pem);
}

static int64_t read_timeout(policy_loader *loader, const policy_field *field)
{
    int64_t seconds = 0;
    if (field_is_set(field) && (!number_to_integer(field->value, &seconds) || seconds < 0))
        field_error(loader, field, "must be a whole number of seconds, and not negative");
    return (seconds > 0 ? sooner(seconds, LONGEST_TIMEOUT_SECONDS) : DEFAULT_TIMEOUT_SECONDS) *
           NANOSECONDS_PER_SECOND;
}

static void read_provider(policy_loader *loader)
{
    policy_provider *provider = (policy_provider *)loader->resource;
    loader_check_name(loader);
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_refuse_unknown(loader, spec, WORDS("url", "caBundle", "timeout"));
    provider->url = read_url(loader, field_required(loader, spec, "url", VALUE_STRING));
    provider->authorities = read_authorities(loader, field_required(loader, spec, "caBundle", VALUE_STRING));
    provider->timeout_ns = read_timeout(loader, field_member(loader, spec, "timeout"));
    rego_value address[] = {value_string(text_of(provider->url)), value_string(provider->authorities)};
    provider->identity = value_hash(value_array(address, COUNT_OF(address)));
}

static void contribute_provider(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->providers, (const policy_provider *)resource);
}

const resource_kind provider_kind = {
    .group = "externaldata.gatekeeper.sh",
    .name = "Provider",
    .noun = "Provider",
    .versions = {"v1beta1", "v1alpha1"},
    .plural = "providers",
    .watched_version = "v1beta1",
    .status_uid_field = "providerUID",
    .size = sizeof(policy_provider),
    .read = read_provider,
    .contribute = contribute_provider,
};
