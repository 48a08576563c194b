/* engine/trace/transcript.h: what the policies printed during a review, and where their rules stopped.
 * It belongs to one thread. Printing needs policies compiled with keep_print, and the rest needs trace. */
#ifndef ENGINE_TRACE_TRANSCRIPT_H
#define ENGINE_TRACE_TRANSCRIPT_H
#include "engine/review/review.h"
#include "engine/trace/recorder.h"

/* What is printed stops growing here, and then ends in a line that says so. */
enum { TRANSCRIPT_LIMIT = 1 << 20 };

/* Where a language other than Rego let an object go: see rule_observe_stop(). */
typedef struct {
    rego_span span;
    rego_text words;
    rego_text absent_key;
} given_stop;

/* One constraint's evaluation for one target. */
typedef struct {
    const review_outcome *outcome;
    size_t printed_start; /* Its part of the transcript's `printed`. */
    size_t printed_end;
    stop_recorder stops; /* Of Rego. */
    rego_buffer reasons; /* Of a language that gives its own. */
    VECTOR(given_stop) given_stops;
} transcript_entry;

/* Zeroed, it is empty. It borrows from the verdict, and must not move while it is in use. */
typedef struct {
    rego_buffer printed; /* Whole lines, from print() and trace(). */
    VECTOR(transcript_entry) entries;
    rego_arena arena;
} review_transcript;

/* Empties the transcript, and makes a review with these options fill it. */
void transcript_start(review_transcript *transcript, review_options *options);

/* NULL if nothing was observed of the outcome. */
const transcript_entry *transcript_find(const review_transcript *transcript, const review_outcome *outcome);

/* What was printed on the way to this outcome. Borrowed until the transcript next changes. */
rego_text transcript_printed(const review_transcript *transcript, const review_outcome *outcome);

/* Lines that say why each `violation` rule, or each validation, held or did not; none unless the evaluation
 * was traced. */
void transcript_write_reasons(rego_buffer *out, const review_transcript *transcript,
                              const review_outcome *outcome, size_t indentation);

void transcript_free(review_transcript *transcript);
#endif
