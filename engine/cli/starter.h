/* engine/cli/starter.h: the starter policies, which are found from where the program itself is. */
#ifndef ENGINE_CLI_STARTER_H
#define ENGINE_CLI_STARTER_H
#include "engine/console/terminal.h"

/* A row for a command's table. */
/* clang-format off */
#define STARTER_OPTION(settings) \
    {"starter", 0, OPTION_FLAG(settings, starter), \
     .help = "Add the starter templates and constraints, which `portcullis starter` locates."}
/* clang-format on */

/* The folder that holds templates/ and constraints/. Says on stderr why there is none, and returns NULL. */
const char *starter_folder(rego_arena *arena);

/* Puts the starter templates and constraints before the paths, so that the user's replace those of the same
 * name. Says on stderr why it could not. */
MUST_USE bool starter_prepend(rego_arena *arena, cli_strings *paths);
#endif
