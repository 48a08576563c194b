/* portcullis: finds the command, reads its options and runs it. */
#include "engine/cli/command.h"
#include "engine/console/version.h"

#include <malloc.h>

#define COMMAND(name) extern const cli_command command_##name;
#include "commands.inc"
#undef COMMAND

typedef struct {
    const char *name;
    const cli_command *command;
} named_command;

static const named_command commands[] = {
#define COMMAND(name) {#name, &command_##name},
#include "commands.inc"
#undef COMMAND
    {NULL, NULL},
};

typedef struct {
    rego_arena arena;
    char **words; /* Those after the program's name. */
    size_t word_count;
    exit_code code;
} invocation;

static const cli_usage *const usages[] = {
#define COMMAND(name) &command_##name.usage,
#include "commands.inc"
#undef COMMAND
};

static const cli_usage program = {
    .name = "portcullis",
    .synopsis = "COMMAND [OPTION]...",
    .summary = "Portcullis enforces Gatekeeper's ConstraintTemplates and constraints.",
    .description = "Exit codes: 0 clean; 1 a denial, a failed test or a finding; 2 it could not do the job.",
    .examples = "portcullis test --starter -f pod.yaml\n"
                "portcullis new RequiredOwner\n"
                "portcullis help test\n",
    .commands = usages,
    .command_count = COUNT_OF(usages),
};

static rego_text overview(rego_arena *arena)
{
    rego_buffer out = {.arena = arena};
    options_write_help(&out, &program);
    return buffer_text(&out);
}

static const cli_command *find_command(const char *name)
{
    text_suggestion suggestion = {.wanted = text_of(name)};
    for (const named_command *entry = commands; entry->name; entry++) {
        if (!strcmp(entry->name, name))
            return entry->command;
        text_suggest(&suggestion, text_of(entry->name));
    }
    if (suggestion.best.length)
        terminal_error("unknown command \"%s\": did you mean %.*s?", name, TEXT_ARGUMENTS(suggestion.best));
    else
        terminal_error("unknown command \"%s\": `portcullis --help` lists the commands", name);
    return NULL;
}

static exit_code run_command(rego_arena *arena, const char *name, size_t word_count, char *const *words)
{
    const cli_command *command = find_command(name);
    if (!command)
        return EXIT_TROUBLE;
    void *settings = arena_allocate_zeroed(arena, 1, command->settings_size);
    options_result options = terminal_read_options(arena, &command->usage, word_count, words, settings);
    if (options.status != OPTIONS_READY)
        return options.status == OPTIONS_HELP ? EXIT_CLEAN : EXIT_TROUBLE;
    return command->run(arena, settings, options.arguments);
}

static exit_code dispatch(rego_arena *arena, size_t word_count, char *const *words)
{
    if (!word_count) {
        terminal_tell(overview(arena));
        return EXIT_TROUBLE;
    }
    if (!strcmp(words[0], "version") || !strcmp(words[0], "--version")) {
        terminal_print(TEXT("portcullis " PORTCULLIS_VERSION "\n"));
        return EXIT_CLEAN;
    }
    if (text_starts_with(text_of(words[0]), TEXT("--help="))) {
        options_result options = terminal_read_options(arena, &program, 1, words, NULL);
        return options.status == OPTIONS_HELP ? EXIT_CLEAN : EXIT_TROUBLE;
    }
    if (strcmp(words[0], "help") != 0 && strcmp(words[0], "--help") != 0 && strcmp(words[0], "-h") != 0)
        return run_command(arena, words[0], word_count - 1, words + 1);
    if (word_count > 1)
        return run_command(arena, words[1], 1, (char *[]){(char[]){"--help"}});
    terminal_print(overview(arena));
    return EXIT_CLEAN;
}

static void run_within_budget(void *context)
{
    invocation *call = context;
    call->code = dispatch(&call->arena, call->word_count, call->words);
}

static exit_code run_on_big_stack(void *context)
{
    invocation *call = context;
    budget_status status = budget_run((budget_limits){0}, run_within_budget, call);
    arena_free(&call->arena);
    if (status != BUDGET_OK) {
        terminal_error("%s", status == BUDGET_MEMORY ? "out of memory" : budget_describe(status));
        return EXIT_TROUBLE;
    }
    return call->code;
}

/* Left alone, glibc would map and unmap each of an arena's larger chunks, and grow a thread's heap a page at
 * a time. Both stall the other cores. */
static void tune_allocator(void)
{
    enum { MAPPED_FROM_BYTES = 1 << 20, SPARE_BYTES = 4 << 20 };
    (void)mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES); /* Failure costs only time. */
    (void)mallopt(M_TRIM_THRESHOLD, SPARE_BYTES);
    (void)mallopt(M_TOP_PAD, MAPPED_FROM_BYTES);
}

int main(int argc, char **argv)
{
    tune_allocator();
    invocation call = {.words = argv + 1, .word_count = argc > 1 ? (size_t)argc - 1 : 0};
    return (int)terminal_run(run_on_big_stack, &call);
}
