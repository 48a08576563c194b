#include "engine/report/style.h"

#include "rego/base/diagnostics.h"

void style_append(rego_buffer *out, bool colour, text_style style, rego_text text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",   [STYLE_DIM] = "2",       [STYLE_RED] = "1;31",
        [STYLE_GREEN] = "32", [STYLE_YELLOW] = "1;33", [STYLE_CYAN] = "36",
    };
    bool styled = colour && style != STYLE_PLAIN;
    if (styled)
        buffer_format(out, "\033[%sm", codes[style]);
    buffer_append_printable(out, text);
    if (styled)
        buffer_append_string(out, "\033[0m");
}

void style_append_count(rego_buffer *out, size_t count, const char *noun)
{
    buffer_format(out, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
