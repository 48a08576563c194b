/* engine/console/terminal.h: what a program says, and how it ends.
 *
 * Results go to stdout; progress, summaries, hints and errors go to stderr. Each call is one write, so
 * threads' lines do not mix. */
#ifndef ENGINE_CONSOLE_TERMINAL_H
#define ENGINE_CONSOLE_TERMINAL_H
#include "engine/console/options.h"
#include "rego/runtime.h"

#include <stdio.h>

/* In order of gravity, so the worse of two is the greater. */
typedef enum {
    EXIT_CLEAN = 0,
    EXIT_FINDINGS = 1, /* A denial, a failed test or a finding. */
    EXIT_TROUBLE = 2,  /* It could not do the job. */
} exit_code;

bool terminal_is_interactive(FILE *stream);

/* Only on a terminal that is not dumb, and never under NO_COLOR. */
bool terminal_has_colour(FILE *stream);

/* Writes to stdout. A failure is remembered for terminal_finish(), so callers need not check. */
void terminal_print(rego_text text);

/* terminal_print(), and then empties the buffer for reuse. */
void terminal_drain(rego_buffer *buffer);

/* Writes a result to the file that the user named instead. Says on stderr why it could not. */
MUST_USE bool terminal_save(const char *path, rego_text text);
MUST_USE bool terminal_make_folders_above(rego_arena *arena, const char *path);

/* Writes to stderr as it is, after all that was printed so far. */
void terminal_tell(rego_text text);

/* One line on stderr, after "error: ", "warning: " or "note: ". Control characters are escaped. */
void terminal_error(const char *format, ...) PRINTF_LIKE(1, 2);
void terminal_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void terminal_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Shows the diagnostics on stderr and frees them, leaving them usable. False if any was an error. */
bool terminal_report(rego_diagnostics *diagnostics);

/* options_parse(), and then prints the help or the error if the result is not OPTIONS_READY. */
options_result terminal_read_options(rego_arena *arena, const cli_usage *usage, size_t word_count,
                                     char *const *words, void *settings);

/* Flushes stdout. Returns `code`, or EXIT_TROUBLE after saying why if any output was lost. A reader that
 * stopped early, such as `head`, is no failure: the exit code still gives the verdict. */
MUST_USE exit_code terminal_finish(exit_code code);

/* The body of a main(): calls `run` on a stack of REGO_STACK_BYTES, and then terminal_finish(). */
MUST_USE exit_code terminal_run(exit_code (*run)(void *context), void *context);
#endif
