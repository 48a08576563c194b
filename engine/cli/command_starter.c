/* portcullis starter: where the starter policies are. */
#include "engine/cli/command.h"
#include "engine/cli/starter.h"

static exit_code run_starter(rego_arena *arena, const void *settings, cli_strings arguments)
{
    (void)settings;
    (void)arguments;
    const char *folder = starter_folder(arena);
    if (!folder)
        return EXIT_TROUBLE;
    terminal_print(text_of(arena_format(arena, "%s\n", folder)));
    return EXIT_CLEAN;
}

const cli_command command_starter = {
    .usage = {.name = "portcullis starter",
              .synopsis = "[OPTION]...",
              .summary = "Show the folder of the starter templates and constraints.",
              .description =
                  "It holds templates/ and constraints/. `portcullis test --starter` uses them as they "
                  "are.",
              .examples = "kubectl apply -f \"$(portcullis starter)/templates\"\n"},
    .run = run_starter,
};
