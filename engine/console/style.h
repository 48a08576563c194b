/* engine/console/style.h: colour and layout, for text that people read. */
#ifndef ENGINE_CONSOLE_STYLE_H
#define ENGINE_CONSOLE_STYLE_H
#include "rego/runtime.h"

typedef enum { INK_PLAIN, INK_BOLD, INK_DIM, INK_RED, INK_GREEN, INK_YELLOW, INK_CYAN } text_ink;

/* Appends the text with its control characters escaped, and in that ink if `colour` is set. */
void style_append(rego_buffer *out, bool colour, text_ink ink, rego_text text);

/* A line in bold, after an empty one unless it is the first in the buffer. */
void style_append_heading(rego_buffer *out, bool colour, const char *heading);

/* One line, with its control characters escaped. `out` must live in an arena. */
void style_append_line(rego_buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "1 object", "2 objects". */
void style_append_count(rego_buffer *out, size_t count, const char *noun);

/* Each line of `text` after `prefix`, and ending in a newline. Nothing is escaped. */
void style_append_lines(rego_buffer *out, const char *prefix, rego_text text);
#endif
