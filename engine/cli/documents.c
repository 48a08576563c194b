#include "engine/cli/documents.h"

#include "engine/cli/terminal.h"
#include "engine/policy/files.h"

bool documents_from_paths(rego_arena *arena, cli_strings paths, document_vector *documents)
{
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = arena};
    document_reader reader = {.arena = arena,
                              .positions = true,
                              .diagnostics = &diagnostics,
                              .visit = document_list_add,
                              .context = &list};
    bool complete = files_read_objects(paths.items, paths.count, &reader);
    *documents = list.documents;
    return terminal_report(&diagnostics) && complete;
}
