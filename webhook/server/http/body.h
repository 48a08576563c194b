/* webhook/server/http/body.h: gathering a request's body, within a size and a pool of memory that threads
 * share. */
#ifndef WEBHOOK_SERVER_HTTP_BODY_H
#define WEBHOOK_SERVER_HTTP_BODY_H
#include "rego/runtime.h"
#include "webhook/server/http/pool.h"

/* A body this small is not counted against the pool, so large ones cannot crowd out ordinary requests.
 * As much of a refused body is kept, because the start says which request is being refused. */
enum { BODY_SMALL_BYTES = 64 << 10 };

typedef enum { BODY_WHOLE, BODY_TOO_LARGE, BODY_NO_ROOM } body_state;

/* With only its limit and pool set, it is empty. */
typedef struct {
    size_t limit;
    request_pool *pool;
    body_state state;
    rego_buffer kept;
    size_t received;
    size_t charged;
} request_body;

void body_append(request_body *body, rego_text bytes);

/* Keeps no more than the start from now on. */
void body_refuse(request_body *body, body_state reason);

/* Empties it for the next request. A small buffer stays, until buffer_free() of `kept`. */
void body_clear(request_body *body);
#endif
