/* engine/cli/command.h: a command of `portcullis`.
 *
 * Each engine/cli/command_NAME.c defines `const cli_command command_NAME`, and the Makefile lists them. */
#ifndef ENGINE_CLI_COMMAND_H
#define ENGINE_CLI_COMMAND_H
#include "engine/console/terminal.h"

typedef struct {
    cli_usage usage;
    size_t settings_size; /* Of the struct that the usage's options fill. It starts zeroed. */

    /* Runs on a stack of REGO_STACK_BYTES, inside budget_run(). The arena is freed when it ends. */
    exit_code (*run)(rego_arena *arena, const void *settings, cli_strings arguments);
} cli_command;

/* A row for the table of each command that could print a Secret's values. */
#define SHOW_SECRETS_OPTION(settings, field)                            \
    {                                                                   \
        "show-secrets", 0, OPTION_FLAG(settings, field),                \
            .help = "Print the values of Secrets, not " SECRET_MASK "." \
    }
#endif
