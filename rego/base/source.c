#include "rego/base/source.h"

#include "rego/base/utf8.h"

rego_text span_text(rego_span span)
{
    return span.source ? text_slice(span.source->text, span.start, span.end) : TEXT("");
}

rego_location span_location(rego_span span)
{
    const rego_source *source = span.source;
    if (!source)
        return (rego_location){0};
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
