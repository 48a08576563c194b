#include "engine/author/transcript.h"

#include "rego/base/utf8.h"
#include "rego/value/render.h"

#include <stdlib.h>

enum { SHOWN_BYTES = 100, DEEPEST_INDENT = 20 };

static void append_line(rego_buffer *out, rego_text line)
{
    if (out->length >= TRANSCRIPT_LIMIT)
        return;
    buffer_append_printable(out, utf8_truncate(line, TRANSCRIPT_LIMIT));
    buffer_append_byte(out, '\n');
    if (out->length >= TRANSCRIPT_LIMIT)
        buffer_append_string(out, "(the rest is left out)\n");
}

static void append_value(rego_buffer *out, rego_value value)
{
    size_t limit = out->length + SHOWN_BYTES;
    render_value(out, value);
    if (out->length > limit) {
        out->length = utf8_truncate(buffer_text(out), limit).length;
        buffer_append_string(out, "...");
    }
}

static void append_source(rego_buffer *out, rego_span span)
{
    rego_text source = span_text(span);
    size_t newline = text_find(source, TEXT("\n"), 0);
    buffer_append(out, text_slice(source, 0, size_min(newline, source.length)));
    if (newline != TEXT_NOT_FOUND)
        buffer_append_string(out, " ...");
}

static void describe(rego_buffer *out, const rego_event *event)
{
    static const char *const verbs[] = {
        [REGO_EVENT_PRINT] = "print",         [REGO_EVENT_NOTE] = "note",
        [REGO_EVENT_RULE] = "enter",          [REGO_EVENT_RULE_HELD] = "gives",
        [REGO_EVENT_EXPRESSION] = "try",      [REGO_EVENT_EXPRESSION_HELD] = "holds",
        [REGO_EVENT_MISSING_KEY] = "missing", [REGO_EVENT_BUILTIN_ERROR] = "error",
    };
    rego_location place = span_location(event->span);
    buffer_format(out, "%s:%-4u ", place.file ? place.file : "template", place.line);
    buffer_repeat(out, ' ', 2 * size_min((size_t)event->call_depth + event->nesting, DEEPEST_INDENT));
    buffer_format(out, "%s ", verbs[event->kind]);
    switch (event->kind) {
    case REGO_EVENT_RULE:
    case REGO_EVENT_EXPRESSION:
    case REGO_EVENT_EXPRESSION_HELD:
        append_source(out, event->span);
        break;
    case REGO_EVENT_RULE_HELD:
        append_value(out, event->value);
        break;
    case REGO_EVENT_MISSING_KEY:
        append_value(out, event->key);
        break;
    default:
        buffer_append(out, event->text);
    }
    for (size_t i = 0; event->kind == REGO_EVENT_EXPRESSION_HELD && i < event->variable_count; i++) {
        buffer_format(out, "%s%.*s = ", i ? ", " : "  # ", TEXT_ARGUMENTS(event->variables[i].name));
        append_value(out, event->variables[i].value);
    }
}

static void observe(const review_outcome *outcome, const rego_event *event, void *context)
{
    review_transcript *transcript = context;
    if (event->kind == REGO_EVENT_PRINT)
        append_line(&transcript->printed, event->text);
    if (!outcome->constraint->template->options.trace)
        return;
    while (transcript->traces.count <= outcome->constraint_index)
        VECTOR_PUSH(NULL, &transcript->traces, (rego_buffer){0});
    rego_buffer *trace = &transcript->traces.items[outcome->constraint_index];
    if (trace->length >= TRANSCRIPT_LIMIT)
        return;
    transcript->line.length = 0;
    describe(&transcript->line, event);
    append_line(trace, buffer_text(&transcript->line));
}

void transcript_start(review_transcript *transcript, review_options *options)
{
    transcript->printed.length = 0;
    VECTOR_EACH(trace, &transcript->traces)
        trace->length = 0;
    options->observer = observe;
    options->observer_context = transcript;
}

rego_text transcript_trace(const review_transcript *transcript, size_t constraint_index)
{
    return constraint_index < transcript->traces.count
               ? buffer_text(&transcript->traces.items[constraint_index])
               : TEXT("");
}

void transcript_free(review_transcript *transcript)
{
    buffer_free(&transcript->printed);
    buffer_free(&transcript->line);
    VECTOR_EACH(trace, &transcript->traces)
        buffer_free(trace);
    free(transcript->traces.items);
    *transcript = (review_transcript){0};
}
