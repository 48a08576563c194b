/* webhook/server/http/exchange.h: a request and its reply as plain bytes, apart from any connection. */
#ifndef WEBHOOK_SERVER_HTTP_EXCHANGE_H
#define WEBHOOK_SERVER_HTTP_EXCHANGE_H
#include "webhook/server/http/body.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

/* A header or parameter that is absent is an empty string. */
typedef struct {
    const char *method;
    const char *path;
    const char *content_type;
    const char *timeout; /* The query parameter. */
    rego_text body;      /* Only its start, unless the state is BODY_WHOLE. */
    body_state body_state;
    size_t body_charge; /* What it has taken from the pool. */
    int64_t arrival_ns;
} http_request;

typedef struct {
    unsigned status;
    const char *content_type; /* Lives for ever, and so does `allow`. */
    const char *allow;        /* For HTTP_METHOD_NOT_ALLOWED. */
    rego_buffer body;         /* On the heap; the caller frees it. */
} http_reply;

/* Runs outside any budget. The arena is for this request alone. */
typedef http_reply http_handler(void *context, rego_arena *arena, const http_request *request);

static inline http_reply http_reply_line(unsigned status, const char *line)
{
    http_reply reply = {.status = status, .content_type = "text/plain; charset=utf-8"};
    buffer_format(&reply.body, "%s\n", line);
    return reply;
}

static inline http_reply http_reply_only(const char *methods)
{
    http_reply reply = http_reply_line(HTTP_METHOD_NOT_ALLOWED, "method not allowed");
    reply.allow = methods;
    return reply;
}
#endif
