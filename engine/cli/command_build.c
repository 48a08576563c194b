/* portcullis build: templates from .rego files. */
#include "engine/author/build.h"
#include "engine/cli/command.h"
#include "engine/console/style.h"

typedef struct {
    const char *output;
    bool check;
} build_settings;

static const cli_option options[] = {
    {"check", 0, OPTION_FLAG(build_settings, check),
     .help = "Write nothing, and exit 1 if a template is missing or stale."},
    {"directory", 'd', OPTION_STRING(build_settings, output), .placeholder = "FOLDER",
     .help = "The templates are under this folder, laid out as their sources are, and not beside them."},
};

static exit_code run_build(rego_arena *arena, const void *given, cli_strings arguments)
{
    const build_settings *settings = given;
    rego_diagnostics diagnostics = {0};
    policy_sources sources =
        build_find_sources(arena, arguments.items, arguments.count,
                           settings->output && *settings->output ? settings->output : NULL, &diagnostics);
    rego_text *contents = ARENA_ZEROED(arena, rego_text, sources.count);
    bool has_sources = !diagnostics.error_count;
    for (size_t i = 0; has_sources && i < sources.count; i++)
        contents[i] = build_template_file(arena, &sources.items[i], &diagnostics);
    if (!terminal_report(&diagnostics))
        return EXIT_TROUBLE;
    if (!sources.count) {
        terminal_error("no .rego file defines `violation`, so there is nothing to build");
        return EXIT_TROUBLE;
    }
    size_t stale_count = 0;
    for (size_t i = 0; i < sources.count; i++) {
        const char *path = sources.items[i].template_path;
        if (!contents[i].length)
            continue;
        if (!settings->check &&
            (!terminal_make_folders_above(arena, path) || !terminal_save(path, contents[i])))
            return EXIT_TROUBLE;
        rego_buffer line = {.arena = arena};
        buffer_append_printable(&line, text_of(path));
        buffer_append_byte(&line, '\n');
        terminal_drain(&line);
        stale_count++;
    }
    rego_buffer summary = {.arena = arena};
    style_append_count(&summary, sources.count, "template");
    buffer_format(&summary, ": %zu %s\n", stale_count, settings->check ? "stale" : "written");
    terminal_tell(buffer_text(&summary));
    return settings->check && stale_count ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_build = {
    .usage =
        {.name = "portcullis build",
         .synopsis = "[OPTION]... PATH...",
         .summary = "Write templates from .rego files and their libs.",
         .description =
             "NAME.rego goes into NAME.yaml, and src.rego or policy.rego into template.yaml. Of a template "
             "that exists, only the Rego and the libs change. If anything is wrong, nothing is written.",
         .examples = "portcullis build policies lib\n"
                     "portcullis build src --directory library --check\n",
         USAGE_OPTIONS(options),
         .least_arguments = 1,
         .most_arguments = SIZE_MAX,
         .arguments_hint = "name .rego files, or folders that hold them"},
    .settings_size = sizeof(build_settings),
    .run = run_build,
};
