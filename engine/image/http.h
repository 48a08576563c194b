/* engine/image/http.h: one request to a registry or its token service, with its redirects.
 *
 * This is where credentials are kept safe: they go only to the origin that was asked, and nothing goes in
 * the clear that should not. A client belongs to one thread. */
#ifndef ENGINE_IMAGE_HTTP_H
#define ENGINE_IMAGE_HTTP_H
#include "engine/object/object.h"

enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

typedef struct http_client http_client;

/* Opens a client for the registry at `host`, and gives that one's URL, which is plain HTTP on loopback or
 * with `plain_http`. Both end with the arena, as does every reply. Returns NULL or the problem. */
MUST_USE const char *http_open(rego_arena *arena, const char *host, bool plain_http, http_client **client,
                               const char **base_url);

typedef struct {
    const char *url;
    const char *accept;        /* These three may be NULL. */
    const char *authorization; /* The header's value. */
    const char *form;          /* Makes it a POST, which follows no redirect. */
    size_t limit;              /* On the body of a success, in bytes. */
    const int *file;           /* If not NULL, the body of a success is written to this descriptor. */
} http_request;

typedef struct {
    long status;
    rego_text body;
    size_t length;           /* Of the body, wherever it went. */
    const char *host;        /* Who answered, for messages. */
    bool is_from_elsewhere;  /* A redirect led to another origin. */
    text_vector challenges;  /* The WWW-Authenticate headers. */
    rego_text stated_digest; /* Docker-Content-Digest; may be empty. */
} http_reply;

/* Returns NULL if there was a reply, whatever its status; otherwise the problem. */
MUST_USE const char *http_call(http_client *client, const http_request *request, http_reply *reply);

/* Such as `HTTP 404 from registry.example: manifest unknown`. */
const char *http_describe(rego_arena *arena, const http_reply *reply);
#endif
