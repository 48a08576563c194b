/* engine/author/explain.h: why a review came out as it did, for people. The policies need `trace`. */
#ifndef ENGINE_AUTHOR_EXPLAIN_H
#define ENGINE_AUTHOR_EXPLAIN_H
#include "engine/audit/corpus.h"
#include "engine/trace/transcript.h"

/* A review that is over. */
typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    const review_subject *subject;
    const review_verdict *verdict;
    const review_transcript *transcript;
} finished_review;

/* Writes the match field that excluded the target, beside the target's own value. There is no newline. */
void explain_miss(rego_buffer *out, const finished_review *review, const review_outcome *outcome);

typedef struct {
    const char *rule;      /* NAME or KIND/NAME; NULL for all. */
    bool without_findings; /* Leaves out violations and errors. */
    int64_t now;           /* See review_options. */
    bool show_secrets;
    bool colour;
} explain_options;

bool explain_selects(const char *wanted, const policy_rule *rule);

/* The lines for each outcome. `out` must live in an arena. */
void explain_review(rego_buffer *out, const finished_review *review, const explain_options *options);

typedef struct {
    size_t object_count;
    bool denied;
    bool undecided;
} explain_totals;

/* Reviews the objects as `test` does, and gives `drain` the explanation of each, in the order of the input.
 * `object` is KIND/NAME or KIND/NAMESPACE/NAME, or NULL for all. Returns false if some could not be read. */
MUST_USE bool explain_corpus(file_corpus *corpus, const char *object, const explain_options *options,
                             void (*drain)(rego_text text), explain_totals *totals,
                             rego_diagnostics *diagnostics);
#endif
