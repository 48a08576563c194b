#include "engine/console/style.h"

void style_append(rego_buffer *out, bool colour, text_ink ink, rego_text text)
{
    static const char *const codes[] = {
        [INK_BOLD] = "1",   [INK_DIM] = "2",       [INK_RED] = "1;31",
        [INK_GREEN] = "32", [INK_YELLOW] = "1;33", [INK_CYAN] = "36",
    };
    bool styled = colour && ink != INK_PLAIN;
    if (styled)
        buffer_format(out, "\033[%sm", codes[ink]);
    buffer_append_printable(out, text);
    if (styled)
        buffer_append_string(out, "\033[0m");
}

void style_append_heading(rego_buffer *out, bool colour, const char *heading)
{
    if (out->length)
        buffer_append_byte(out, '\n');
    style_append(out, colour, INK_BOLD, text_of(heading));
    buffer_append_byte(out, '\n');
}

void style_append_line(rego_buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_append_printable(out, text_of(arena_format_list(out->arena, format, arguments)));
    va_end(arguments);
    buffer_append_byte(out, '\n');
}

void style_append_count(rego_buffer *out, size_t count, const char *noun)
{
    buffer_format(out, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

void style_append_lines(rego_buffer *out, const char *prefix, rego_text text)
{
    for (size_t start = 0; start < text.length;) {
        size_t end = size_min(text_find(text, TEXT("\n"), start), text.length);
        if (end > start)
            buffer_append_string(out, prefix);
        buffer_append(out, text_slice(text, start, end));
        buffer_append_byte(out, '\n');
        start = end + 1;
    }
}
