/* webhook/server/finding_text.h: a finding's message as a requester reads it, in any dialect's reply. */
#ifndef WEBHOOK_SERVER_FINDING_TEXT_H
#define WEBHOOK_SERVER_FINDING_TEXT_H
#include "engine/review/finding.h"

/* Appends the message, with its exemption and its policy's link. */
void finding_write_for_requester(rego_buffer *out, const review_finding *finding);
#endif
