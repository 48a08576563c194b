#include "webhook/server/http/workspace.h"

#include <sched.h>
#include <stdlib.h>

/* The thread may move to another core at any time, which costs only speed. */
static request_workspace *swap_spare(workspace_shelf *shelf, request_workspace *workspace)
{
    return atomic_exchange(&shelf->places[(unsigned)sched_getcpu() % SHELF_PLACES].spare, workspace);
}

static void workspace_free(request_workspace *workspace)
{
    if (!workspace)
        return;
    buffer_free(&workspace->body.kept);
    arena_free(&workspace->arena);
    free(workspace);
}

request_workspace *workspace_take(workspace_shelf *shelf)
{
    request_workspace *workspace = swap_spare(shelf, NULL);
    if (workspace)
        return workspace;
    workspace = heap_allocate(1, sizeof *workspace);
    workspace->body = (request_body){.limit = shelf->body_limit, .pool = shelf->pool};
    return workspace;
}

void workspace_give_back(workspace_shelf *shelf, request_workspace *workspace)
{
    if (!workspace)
        return;
    arena_reset(&workspace->arena);
    body_clear(&workspace->body);
    workspace_free(swap_spare(shelf, workspace));
}

void workspace_shelf_free(workspace_shelf *shelf)
{
    for (size_t i = 0; i < SHELF_PLACES; i++)
        workspace_free(shelf->places[i].spare);
}
