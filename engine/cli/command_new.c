/* portcullis new: a folder from which to grow a template. */
#include "engine/author/scaffold.h"
#include "engine/cli/command.h"

#include <sys/stat.h>

typedef struct {
    const char *directory;
} new_settings;

static const cli_option options[] = {
    {"directory", 'd', OPTION_STRING(new_settings, directory), .placeholder = "FOLDER",
     .help = "Write into this folder, not into one that is named after KIND."},
};

static exit_code run_new(rego_arena *arena, const void *given, cli_strings arguments)
{
    const new_settings *settings = given;
    const char *kind = arguments.items[0];
    const char *problem = scaffold_check_kind(arena, kind);
    if (problem) {
        terminal_error("the kind cannot be \"%s\": %s", kind, problem);
        return EXIT_TROUBLE;
    }
    const char *folder =
        settings->directory && *settings->directory ? settings->directory : scaffold_name(arena, kind);
    scaffold_files files = scaffold_make(arena, kind, folder);
    VECTOR_EACH(file, &files) {
        struct stat status;
        if (lstat(file->path, &status) == 0) {
            terminal_error(
                "%s exists already, so nothing was written: choose another folder with --directory",
                file->path);
            return EXIT_TROUBLE;
        }
    }
    VECTOR_EACH(file, &files) {
        if (!terminal_make_folders_above(arena, file->path) || !terminal_save(file->path, file->content))
            return EXIT_TROUBLE;
        terminal_print(text_of(arena_format(arena, "%s\n", file->path)));
    }
    terminal_note("edit template.yaml and the samples, and check them with: portcullis verify %s", folder);
    return EXIT_CLEAN;
}

const cli_command command_new = {
    .usage = {.name = "portcullis new",
              .synopsis = "[OPTION]... KIND",
              .summary = "Start a template, with a constraint, samples and a Suite.",
              .description =
                  "KIND is the kind of the template's constraints, such as RequiredOwner. The Suite "
                  "passes as it is written. No file is overwritten.",
              .examples = "portcullis new RequiredOwner && portcullis verify requiredowner\n",
              USAGE_OPTIONS(options),
              .least_arguments = 1,
              .most_arguments = 1,
              .arguments_hint = "name one kind, such as RequiredOwner"},
    .settings_size = sizeof(new_settings),
    .run = run_new,
};
