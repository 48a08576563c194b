#include "webhook/certificates/rotation.h"

#include "webhook/certificates/bundle.h"

enum { RETRY_MS = 60000, LONGEST_SETTLING_MS = 60000, BACKDATING_SECONDS = 3600, TRUST_POLL_MS = 250 };

/* 0 if it has expired or cannot be read. */
static int64_t seconds_left(rego_text certificate, int64_t now)
{
    certificate_validity validity;
    return certificate_read_validity(certificate, &validity) && validity.not_after > now
               ? validity.not_after - now
               : 0;
}

static certificate_validity lasting(int64_t now, int64_t lifetime_ns)
{
    return (certificate_validity){now - BACKDATING_SECONDS, now + lifetime_ns / NANOSECONDS_PER_SECOND};
}

static bool renew_authority(rego_arena *arena, certificate_pair *authority, const rotation_input *input,
                            rego_diagnostics *diagnostics)
{
    certificate_pair fresh;
    if (!certificate_make_authority(arena, lasting(input->now, input->settings->authority_lifetime), &fresh,
                                    diagnostics))
        return false;
    *authority = (certificate_pair){bundle_join(arena, fresh.certificate, authority->certificate, input->now),
                                    fresh.key};
    return true;
}

static bool is_usable(shared_certificates held, const rotation_input *input)
{
    VECTOR_EACH(name, input->names)
        if (!certificate_has_name(held.leaf.certificate, *name))
            return false;
    return certificate_matches_key(held.leaf) &&
           certificate_is_signed_by(held.leaf.certificate, held.authority.certificate);
}

rotation_result rotation_advance(rego_arena *arena, shared_certificates held, const rotation_input *input,
                                 rego_diagnostics *diagnostics)
{
    const rotation_settings *settings = input->settings;
    rotation_result failure = {.certificates = held, .wait_ms = RETRY_MS};
    int64_t margin = settings->renew_before / NANOSECONDS_PER_SECOND;
    bool authority_due = !certificate_matches_key(held.authority) ||
                         seconds_left(held.authority.certificate, input->now) <= margin;
    if (authority_due && !renew_authority(arena, &held.authority, input, diagnostics))
        return failure;

    int64_t leaf_left = is_usable(held, input) ? seconds_left(held.leaf.certificate, input->now) : 0;
    bool is_trusted =
        certificate_is_signed_by(held.leaf.certificate, bundle_first(held.authority.certificate)) ||
        (!authority_due && input->trusted_for_ms >= sooner(margin * 1000 / 4, LONGEST_SETTLING_MS));
    /* At the last, a leaf that may not be trusted yet is better than one that has expired. */
    bool leaf_due =
        leaf_left <= (is_trusted ? margin : margin / 4) ||
        (is_trusted && input->needs_client_use && !certificate_suits_clients(held.leaf.certificate));
    if (leaf_due &&
        !certificate_make_leaf(arena, held.authority, input->names->items, input->names->count,
                               lasting(input->now, settings->certificate_lifetime), &held.leaf, diagnostics))
        return failure;

    int64_t next = sooner(seconds_left(held.authority.certificate, input->now),
                          seconds_left(held.leaf.certificate, input->now)) -
                   margin;
    int64_t wait_ms = next > 0 ? next * 1000 : TRUST_POLL_MS;
    return (rotation_result){
        authority_due || leaf_due, held,
        sooner(wait_ms, settings->certificate_check_interval / NANOSECONDS_PER_MILLISECOND)};
}
