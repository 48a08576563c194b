/* engine/author/transcript.h: what the policies printed during a review, and the steps that they took.
 * It belongs to one thread. Printing needs policies compiled with keep_print, and steps need trace. */
#ifndef ENGINE_AUTHOR_TRANSCRIPT_H
#define ENGINE_AUTHOR_TRANSCRIPT_H
#include "engine/review/review.h"

/* Each text stops growing here, and then ends in a line that says so. */
enum { TRANSCRIPT_LIMIT = 1 << 20 };

/* Zeroed, it is empty. It lives on the heap, so that it does not count against a policy's budget. */
typedef struct {
    rego_buffer printed;
    VECTOR(rego_buffer) traces; /* By the constraint's index in its set. */
    rego_buffer line;
} review_transcript;

/* Empties the transcript, and makes reviews with these options fill it. */
void transcript_start(review_transcript *transcript, review_options *options);

/* Whole lines, borrowed until the transcript next changes. */
rego_text transcript_trace(const review_transcript *transcript, size_t constraint_index);

void transcript_free(review_transcript *transcript);
#endif
