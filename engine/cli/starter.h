/* engine/cli/starter.h: the starter policies, which are found from where the program itself is. */
#ifndef ENGINE_CLI_STARTER_H
#define ENGINE_CLI_STARTER_H
#include "engine/console/terminal.h"
#include "engine/files/files.h"

/* The folder that holds templates/ and constraints/. Says on stderr why there is none, and returns NULL. */
const char *starter_folder(rego_arena *arena);

/* As files_find(), for the templates and their starter constraints. */
MUST_USE bool starter_find(rego_arena *arena, path_vector *found, rego_diagnostics *diagnostics);
#endif
