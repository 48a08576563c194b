#include "engine/console/terminal.h"

#include "engine/console/manual.h"
#include "engine/console/style.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The errno of the first write to stdout that failed. */
static atomic_int output_error;

bool terminal_is_interactive(FILE *stream)
{
    return isatty(fileno(stream));
}

bool terminal_has_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *type = getenv("TERM");
    return terminal_is_interactive(stream) && !(no_colour && *no_colour) && !(type && !strcmp(type, "dumb"));
}

void terminal_print(rego_text text)
{
    if (text.length && !output_error && fwrite(text.bytes, 1, text.length, stdout) != text.length)
        output_error = errno;
}

void terminal_drain(rego_buffer *buffer)
{
    terminal_print(buffer_text(buffer));
    buffer->length = 0;
}

bool terminal_save(const char *path, rego_text text)
{
    FILE *file = fopen(path, "we");
    bool saved = file && (!text.length || fwrite(text.bytes, 1, text.length, file) == text.length);
    if (file && fclose(file) != 0)
        saved = false;
    if (!saved)
        terminal_error("cannot write %s: %s", path, strerror(errno));
    return saved;
}

bool terminal_make_folders_above(rego_arena *arena, const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *folder = text_to_string(arena, (rego_text){path, (size_t)(slash - path)});
        if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST) {
            terminal_error("cannot make the folder %s: %s", folder, strerror(errno));
            return false;
        }
    }
    return true;
}

static void flush_output(void)
{
    if (!output_error && fflush(stdout) != 0)
        output_error = errno;
}

void terminal_tell(rego_text text)
{
    if (!text.length)
        return;
    flush_output();
    (void)fwrite(text.bytes, 1, text.length, stderr); /* There is nowhere left to report a failure. */
}

static void tell_line(text_ink ink, const char *label, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static void tell_line(text_ink ink, const char *label, const char *format, va_list arguments)
{
    rego_arena arena = {0};
    rego_buffer line = {.arena = &arena};
    style_append(&line, terminal_has_colour(stderr), ink, text_of(label));
    buffer_append_byte(&line, ' ');
    buffer_append_printable(&line, text_of(arena_format_list(&arena, format, arguments)));
    buffer_append_byte(&line, '\n');
    terminal_tell(buffer_text(&line));
    arena_free(&arena);
}

void terminal_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_line(INK_RED, "error:", format, arguments);
    va_end(arguments);
}

void terminal_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_line(INK_YELLOW, "warning:", format, arguments);
    va_end(arguments);
}

void terminal_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_line(INK_CYAN, "note:", format, arguments);
    va_end(arguments);
}

bool terminal_report(rego_diagnostics *diagnostics)
{
    bool clean = !diagnostics->error_count;
    rego_buffer text = {0};
    diagnostics_write(&text, diagnostics);
    terminal_tell(buffer_text(&text));
    buffer_free(&text);
    diagnostics_free(diagnostics);
    return clean;
}

static bool write_help(rego_buffer *out, const cli_usage *usage, const char *format)
{
    static const struct {
        const char *name;
        void (*write)(rego_buffer *out, const cli_usage *usage);
    } formats[] = {{"text", options_write_help},
                   {"man", manual_write_page},
                   {"bash", completion_write_bash},
                   {"zsh", completion_write_zsh}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!format || !strcmp(format, formats[i].name)) {
            formats[i].write(out, usage);
            return true;
        }
    }
    return false;
}

options_result terminal_read_options(rego_arena *arena, const cli_usage *usage, size_t word_count,
                                     char *const *words, void *settings)
{
    options_result result = options_parse(arena, usage, word_count, words, settings);
    rego_buffer text = {.arena = arena};
    if (result.status == OPTIONS_HELP && !write_help(&text, usage, result.help_format))
        result = (options_result){.status = OPTIONS_INVALID, .error = "--help= takes text, man, bash or zsh"};
    if (result.status == OPTIONS_HELP) {
        terminal_drain(&text);
    } else if (result.status == OPTIONS_INVALID) {
        terminal_error("%s", result.error);
        buffer_format(&text, "Run `%s --help` for the options and an example.\n", usage->name);
        terminal_tell(buffer_text(&text));
    }
    return result;
}

exit_code terminal_finish(exit_code code)
{
    flush_output();
    if (!output_error || output_error == EPIPE)
        return code;
    terminal_error("cannot write to standard output: %s", strerror(output_error));
    return EXIT_TROUBLE;
}

typedef struct {
    exit_code (*run)(void *context);
    void *context;
    exit_code code;
} program_body;

static void *run_body(void *context)
{
    program_body *body = context;
    body->code = body->run(body->context);
    return NULL;
}

exit_code terminal_run(exit_code (*run)(void *context), void *context)
{
    /* A closed pipe or socket is then an error from write(), and the exit code still gives the verdict. */
    (void)signal(SIGPIPE, SIG_IGN);

    program_body body = {.run = run, .context = context};
    pthread_t thread;
    int error = thread_start(&thread, run_body, &body);
    if (error) {
        terminal_error("cannot start a thread: %s", strerror(error));
        return EXIT_TROUBLE;
    }
    pthread_join(thread, NULL);
    return terminal_finish(body.code);
}
