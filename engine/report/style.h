/* engine/report/style.h: colour, for text that people read. */
#ifndef ENGINE_REPORT_STYLE_H
#define ENGINE_REPORT_STYLE_H
#include "rego/base/buffer.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_CYAN
} text_style;

/* Appends the text with its control characters escaped, and in that style if `colour` is set. */
void style_append(rego_buffer *out, bool colour, text_style style, rego_text text);

/* "1 object", "2 objects". */
void style_append_count(rego_buffer *out, size_t count, const char *noun);
#endif
