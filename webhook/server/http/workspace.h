/* webhook/server/http/workspace.h: the memory that a request works in, kept for each core between requests.
 *
 * A core's next request is seldom on the same connection. Memory that stayed with the connection would have
 * left the processor's cache by then, and every idle connection would hold some. Threads share a shelf, and
 * none ever waits for it. */
#ifndef WEBHOOK_SERVER_HTTP_WORKSPACE_H
#define WEBHOOK_SERVER_HTTP_WORKSPACE_H
#include "webhook/server/http/body.h"

typedef struct {
    request_body body;
    rego_arena arena;
} request_workspace;

enum { SHELF_PLACES = 64, CACHE_LINE_BYTES = 64 };

/* With only its limit and pool set, it is empty. */
typedef struct {
    size_t body_limit;
    request_pool *pool;
    struct {
        char padding[CACHE_LINE_BYTES - sizeof(void *)];
        request_workspace *_Atomic spare;
    } places[SHELF_PLACES]; /* By the number of the core. */
} workspace_shelf;

/* An empty workspace, which is the caller's alone until it is given back. */
request_workspace *workspace_take(workspace_shelf *shelf);
void workspace_give_back(workspace_shelf *shelf, request_workspace *workspace); /* Accepts NULL. */

/* Once all have been given back. */
void workspace_shelf_free(workspace_shelf *shelf);
#endif
