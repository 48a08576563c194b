#include "rego/base/diagnostics.h"

#include "rego/base/utf8.h"

/* Of a very long line, such as minified JSON, only this many bytes either side of the caret are kept. */
enum { EXCERPT_REACH = 120 };

static rego_location keep_location(rego_arena *arena, rego_location location)
{
    if (location.file)
        location.file = text_to_string(arena, text_of(location.file));
    rego_text line = location.excerpt;
    size_t caret = size_min(location.excerpt_caret, line.length);
    size_t start = caret > EXCERPT_REACH ? utf8_truncate(line, caret - EXCERPT_REACH).length : 0;
    size_t end = utf8_truncate(line, caret + EXCERPT_REACH).length;
    location.excerpt = text_copy(arena, text_slice(line, start, end));
    location.excerpt_caret = caret - start;
    return location;
}

void diagnostics_add_list(rego_diagnostics *diagnostics, rego_severity severity, const char *code,
                          rego_location location, const char *format, va_list arguments)
{
    rego_arena *arena = &diagnostics->arena;
    const char *message = arena_format_list(arena, format, arguments);
    VECTOR_PUSH(arena, &diagnostics->list, {severity, code, keep_location(arena, location), message});
    diagnostics->error_count += severity == SEVERITY_ERROR;
}

void diagnostics_add(rego_diagnostics *diagnostics, rego_severity severity, const char *code,
                     rego_location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(diagnostics, severity, code, location, format, arguments);
    va_end(arguments);
}

void diagnostics_append(rego_diagnostics *diagnostics, const rego_diagnostics *more)
{
    VECTOR_EACH(each, &more->list)
        diagnostics_add(diagnostics, each->severity, each->code, each->location, "%s", each->message);
}

void diagnostics_free(rego_diagnostics *diagnostics)
{
    arena_free(&diagnostics->arena);
    *diagnostics = (rego_diagnostics){0};
}

rego_diagnostics *diagnostics_new(rego_arena *arena)
{
    rego_diagnostics *diagnostics = ARENA_NEW(arena, rego_diagnostics);
    arena_adopt(arena, &diagnostics->arena);
    return diagnostics;
}

void buffer_append_printable(rego_buffer *out, rego_text text)
{
    for (size_t offset = 0; offset < text.length;) {
        size_t start = offset;
        int32_t character = utf8_next(text, &offset);
        if (character == '\n')
            buffer_append_string(out, "\\n");
        else if (character == UTF8_REPLACEMENT && offset == start + 1)
            buffer_format(out, "\\x%02x", (unsigned char)text.bytes[start]);
        else if ((character < ' ' && character != '\t') || (character >= 0x7F && character < 0xA0))
            buffer_format(out, "\\u%04x", (unsigned)character);
        else
            buffer_append(out, text_slice(text, start, offset));
    }
}

void diagnostic_write_line(rego_buffer *out, const rego_diagnostic *diagnostic)
{
    const rego_location *location = &diagnostic->location;
    if (location->file) {
        buffer_append_printable(out, text_of(location->file));
        if (location->line)
            buffer_format(out, ":%u", location->line);
        if (location->line && location->column)
            buffer_format(out, ":%u", location->column);
        buffer_append_string(out, ": ");
    }
    if (diagnostic->severity != SEVERITY_ERROR)
        buffer_append_string(out, diagnostic->severity == SEVERITY_WARNING ? "warning: " : "note: ");
    if (diagnostic->code)
        buffer_format(out, "%s: ", diagnostic->code);
    buffer_append_printable(out, text_of(diagnostic->message));
}

static void write_excerpt(rego_buffer *out, const rego_location *location)
{
    buffer_append_string(out, "    ");
    buffer_append_printable(out, location->excerpt);
    buffer_append_string(out, "\n    ");
    rego_buffer before = {0};
    buffer_append_printable(&before, text_slice(location->excerpt, 0, location->excerpt_caret));
    for (size_t offset = 0; offset < before.length;)
        buffer_append_byte(out, utf8_next(buffer_text(&before), &offset) == '\t' ? '\t' : ' ');
    buffer_free(&before);
    buffer_append_string(out, "^\n");
}

void diagnostics_write(rego_buffer *out, const rego_diagnostics *diagnostics)
{
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        diagnostic_write_line(out, diagnostic);
        buffer_append_byte(out, '\n');
        if (diagnostic->location.excerpt.length)
            write_excerpt(out, &diagnostic->location);
    }
}
