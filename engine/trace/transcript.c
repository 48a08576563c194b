#include "engine/trace/transcript.h"

#include "engine/console/style.h"
#include "engine/trace/rego_reasons.h"

static void append_line(rego_buffer *out, rego_text line)
{
    if (out->length >= TRANSCRIPT_LIMIT)
        return;
    buffer_append_printable(out, utf8_truncate(line, TRANSCRIPT_LIMIT));
    buffer_append_byte(out, '\n');
    if (out->length >= TRANSCRIPT_LIMIT)
        buffer_append_string(out, "(the rest is left out)\n");
}

/* A review evaluates its outcomes one after another. */
static transcript_entry *current_entry(review_transcript *transcript, const review_outcome *outcome)
{
    size_t count = transcript->entries.count;
    size_t start = transcript->printed.length;
    if (!count || transcript->entries.items[count - 1].outcome != outcome)
        VECTOR_PUSH(
            &transcript->arena, &transcript->entries,
            {outcome, start, start, {.arena = &transcript->arena}, .reasons.arena = &transcript->arena});
    return &transcript->entries.items[transcript->entries.count - 1];
}

static void observe(const review_outcome *outcome, const rego_event *event, void *context)
{
    review_transcript *transcript = context;
    transcript_entry *entry = current_entry(transcript, outcome);
    if (event->kind == REGO_EVENT_PRINT || event->kind == REGO_EVENT_NOTE) {
        append_line(&transcript->printed, event->text);
        entry->printed_end = transcript->printed.length;
    } else if (event->kind == REGO_EVENT_REASON && value_is_defined(event->value)) {
        VECTOR_PUSH(&transcript->arena, &entry->given_stops,
                    {event->span, text_copy(&transcript->arena, value_text(event->value)),
                     text_copy(&transcript->arena, value_text(event->key))});
    } else if (event->kind == REGO_EVENT_REASON) {
        buffer_append(&entry->reasons, entry->reasons.length < TRANSCRIPT_LIMIT ? event->text : TEXT(""));
    } else if (outcome->rule->language->id == LANGUAGE_REGO) {
        recorder_observe(event, &entry->stops);
    }
}

void transcript_start(review_transcript *transcript, review_options *options)
{
    arena_reset(&transcript->arena);
    transcript->printed.length = 0;
    transcript->entries = (__typeof__(transcript->entries)){0};
    options->observer = observe;
    options->observer_context = transcript;
}

const transcript_entry *transcript_find(const review_transcript *transcript, const review_outcome *outcome)
{
    VECTOR_EACH(entry, &transcript->entries)
        if (entry->outcome == outcome)
            return entry;
    return NULL;
}

rego_text transcript_printed(const review_transcript *transcript, const review_outcome *outcome)
{
    const transcript_entry *entry = transcript_find(transcript, outcome);
    return entry ? text_slice(buffer_text(&transcript->printed), entry->printed_start, entry->printed_end)
                 : TEXT("");
}

static void write_rego_reasons(rego_buffer *out, const transcript_entry *entry, size_t indentation)
{
    const rego_code *code = entry->outcome->rule->code;
    reasons_write(out, code->template, &entry->stops, entry->outcome->input, indentation);
}

static void write_given_reasons(rego_buffer *out, const transcript_entry *entry, size_t indentation)
{
    style_append_lines(out, arena_format(out->arena, "%*s", (int)indentation, ""),
                       buffer_text(&entry->reasons));
}

static void (*const reason_writers[])(rego_buffer *out, const transcript_entry *entry, size_t indentation) = {
    [LANGUAGE_REGO] = write_rego_reasons,
    [LANGUAGE_CEL] = write_given_reasons,
    [LANGUAGE_KYVERNO] = write_given_reasons,
};
static_assert(COUNT_OF(reason_writers) == LANGUAGE_COUNT, "each language must explain its outcomes");

void transcript_write_reasons(rego_buffer *out, const review_transcript *transcript,
                              const review_outcome *outcome, size_t indentation)
{
    const transcript_entry *entry = transcript_find(transcript, outcome);

    /* An evaluation that an error cut short did not stop where its rules would have. */
    if (entry && outcome->kind != OUTCOME_ERROR)
        reason_writers[outcome->rule->language->id](out, entry, indentation);
}

void transcript_free(review_transcript *transcript)
{
    buffer_free(&transcript->printed);
    arena_free(&transcript->arena);
    *transcript = (review_transcript){0};
}
