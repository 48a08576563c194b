#include "rego/base/source.h"

#include "rego/base/utf8.h"

rego_text span_text(rego_span span)
{
    return span.source ? text_slice(span.source->text, span.start, span.end) : TEXT("");
}

/* Folding changes only white space, and escapes only add to what is written, so the text's other ASCII is
 * there in order. */
static rego_location find_in_folded(const rego_source *source, size_t offset)
{
    rego_text written = source->folded_lines;
    size_t found = size_min(source->column_offset, written.length), next = found;
    if (found < written.length && written.bytes[found] == '>')
        next = size_min(text_find(written, TEXT("\n"), found), written.length);
    for (size_t i = 0; i <= offset && i < source->text.length; i++) {
        char byte = source->text.bytes[i];
        if (byte <= ' ' || byte > '~')
            continue;
        const char *same = memchr(written.bytes + next, byte, written.length - next);
        if (!same)
            break;
        found = (size_t)(same - written.bytes);
        next = found + 1;
    }
    rego_location place =
        span_location((rego_span){&(rego_source){.text = written}, (uint32_t)found, (uint32_t)found});
    place.file = source->file;
    place.line += source->line_offset;
    return place;
}

rego_location span_location(rego_span span)
{
    const rego_source *source = span.source;
    if (!source)
        return (rego_location){0};
    if (source->folded_lines.length)
        return find_in_folded(source, span.start);
    rego_text text = source->text;
    uint32_t line = 1;
    size_t line_start = 0;
    size_t line_end;
    while ((line_end = text_find(text, TEXT("\n"), line_start)) < span.start) {
        line++;
        line_start = line_end + 1;
    }
    rego_text excerpt = text_slice(text, line_start, size_min(line_end, text.length));
    if (text_ends_with(excerpt, TEXT("\r")))
        excerpt.length--;
    uint32_t column = 1 + (uint32_t)utf8_count(text_slice(text, line_start, span.start));
    return (rego_location){
        .file = source->file,
        .line = source->line_offset + (source->folded ? 1 : line),
        .column = source->column_offset + (source->folded ? 1 : column),
        .excerpt = excerpt,
        .excerpt_caret = span.start - line_start,
    };
}

void diagnostics_error_at(rego_diagnostics *diagnostics, const char *code, rego_span span, const char *format,
                          ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(diagnostics, SEVERITY_ERROR, code, span_location(span), format, arguments);
    va_end(arguments);
}
