#include "webhook/server/finding_text.h"

void finding_write_for_requester(rego_buffer *out, const review_finding *finding)
{
    /* This goes first, since a long warning is cut short. */
    if (finding->exemption)
        buffer_format(out, "exempt until %s by the exemption %s: ", finding->exemption->expires,
                      finding->exemption->resource.name);
    buffer_append(out, finding->message);
    if (finding->expired_exemption)
        buffer_format(out, " (the exemption %s ended at %s)", finding->expired_exemption->resource.name,
                      finding->expired_exemption->expires);
    /* Nothing follows the link, so that a terminal takes no punctuation for a part of it. */
    if (finding->rule->help.length)
        buffer_format(out, " - see %.*s", TEXT_ARGUMENTS(finding->rule->help));
}
