/* webhook/server/reply.h: an AdmissionReview's response, within what an API server passes on. */
#ifndef WEBHOOK_SERVER_REPLY_H
#define WEBHOOK_SERVER_REPLY_H
#include "rego/runtime.h"
#include "webhook/server/http/exchange.h"

enum { CODE_ADMITTED_WITH_WARNINGS = 299 };

#define EXCLUDED_BY_CONFIG "Namespace is set to be ignored by Gatekeeper config"

typedef struct {
    rego_text *items;
    size_t count;
    size_t capacity;
    size_t bytes;    /* Of those lines, as they would be cut. */
    size_t left_out; /* Lines that are only counted. */
} reply_lines;

/* Once they are full, no further line could be sent, and one that is added is only counted. */
bool reply_lines_are_full(const reply_lines *lines);
void reply_add_line(rego_arena *arena, reply_lines *lines, rego_text line);

/* It borrows all of its texts, which may be of any number and length and hold any bytes. */
typedef struct {
    bool allowed;
    unsigned code;
    reply_lines message;
    reply_lines warnings;
    reply_lines violations; /* These two are the audit annotations. */
    reply_lines errors;
    rego_text patch; /* A JSON Patch in base64, or empty. */
} admission_response;

/* Admits under HTTP_OK, and denies under any other code. */
admission_response response_with_message(rego_arena *arena, unsigned code, const char *message);

/* Its memory is bounded, but for the patch that has been paid for, so it needs no budget. An empty
 * `api_version` is v1, and an empty `uid` is left out. */
http_reply reply_write(rego_arena *arena, rego_text api_version, rego_text uid,
                       const admission_response *response);
#endif
