#include "webhook/certificates/bundle.h"

#include "webhook/certificates/certificate.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

/* Empty once there are no more. */
static rego_text take_certificate(rego_text *rest)
{
    size_t start = text_find(*rest, TEXT(PEM_BEGIN), 0);
    size_t end = start == TEXT_NOT_FOUND ? start : text_find(*rest, TEXT(PEM_END), start);
    if (end == TEXT_NOT_FOUND)
        return TEXT("");
    rego_text certificate = text_slice(*rest, start, end + strlen(PEM_END));
    *rest = text_slice(*rest, end + strlen(PEM_END), rest->length);
    return certificate;
}

rego_text bundle_first(rego_text bundle)
{
    return take_certificate(&bundle);
}

static rego_text take_missing(rego_text *others, rego_text bundle, int64_t now)
{
    for (;;) {
        rego_text certificate = take_certificate(others);
        certificate_validity validity;
        if (!certificate.length ||
            (text_find(bundle, certificate, 0) == TEXT_NOT_FOUND &&
             certificate_read_validity(certificate, &validity) && validity.not_after > now))
            return certificate;
    }
}

bool bundle_includes(rego_text bundle, rego_text others, int64_t now)
{
    return !take_missing(&others, bundle, now).length;
}

rego_text bundle_join(rego_arena *arena, rego_text bundle, rego_text others, int64_t now)
{
    rego_buffer joined = {.arena = arena};
    buffer_append(&joined, bundle);
    for (rego_text next; (next = take_missing(&others, buffer_text(&joined), now)).length;) {
        bool needs_break = joined.length && !text_ends_with(buffer_text(&joined), TEXT("\n"));
        buffer_format(&joined, "%s%.*s\n", needs_break ? "\n" : "", TEXT_ARGUMENTS(next));
    }
    return buffer_text(&joined);
}
