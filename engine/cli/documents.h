/* engine/cli/documents.h: files as they were written, for the commands that must not load them as policies.
 */
#ifndef ENGINE_CLI_DOCUMENTS_H
#define ENGINE_CLI_DOCUMENTS_H
#include "engine/cli/options.h"
#include "rego/rego.h"

/* Every object in the files and folders, with positions, in `arena`. Says on stderr what went wrong. */
MUST_USE bool documents_from_paths(rego_arena *arena, cli_strings paths, document_vector *documents);
#endif
