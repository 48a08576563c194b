/* engine/files/subprocess.h: running a program that gives credentials, and reading its answer. */
#ifndef ENGINE_FILES_SUBPROCESS_H
#define ENGINE_FILES_SUBPROCESS_H
#include "rego/runtime.h"

#include <stdatomic.h>

/* All of it is borrowed for the call. */
typedef struct {
    char **arguments; /* Both end in NULL. The program is looked for on the PATH. */
    char **environment;
    bool shares_stdin;
    rego_text input;              /* Otherwise its standard input: at most PIPE_BUF bytes. */
    const char *install_hint;     /* May be NULL. Added if the program cannot be started. */
    const atomic_bool *cancelled; /* May be NULL. */
} subprocess_order;

/* Returns NULL, or what went wrong, in words that follow the program's name. Either way `output` is what it
 * wrote, in the arena. It is ended after five minutes, or 1 MiB. */
MUST_USE const char *subprocess_run(rego_arena *arena, const subprocess_order *order, rego_text *output);
#endif
