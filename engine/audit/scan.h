/* engine/audit/scan.h: reviewing every object of a corpus or a source, on all cores. The report does not
 * depend on how many there are. */
#ifndef ENGINE_AUDIT_SCAN_H
#define ENGINE_AUDIT_SCAN_H
#include "engine/audit/baseline.h"
#include "engine/audit/findings.h"
#include "engine/audit/narrowing.h"
#include "engine/audit/source.h"

typedef struct {
    review_options review;
    /* For each of the set's rules, its request_need bits. A pass without those is a skip. */
    const unsigned *needs;
    bool details;       /* Keeps each violation's details for the report. */
    bool whole_objects; /* Likewise each violating object. Otherwise only what is read is decoded. */
    bool transcribe;    /* Keeps what the policies print and trace. */

    /* Each may be NULL. */
    const scan_narrowing *narrowing;
    const char *group_label;   /* The objects get their own values of it: relatives.h adds the rest. */
    report_baseline *baseline; /* It is told what the scan looks at. */
} scan_options;

/* The report lives as long as both `arena` and the corpus. An object that is defined twice gets a warning.
 * Returns false if some object could not be read; errors of evaluation are in the report. */
MUST_USE bool scan_corpus(rego_arena *arena, file_corpus *corpus, const scan_options *options,
                          review_report *report, rego_diagnostics *diagnostics);

/* An audit, which keeps only the objects that it has something to say of. The report lives as long as
 * `arena`, the source and the set. It takes no `review`, `whole_objects` or `transcribe`. `progress` may be NULL. */
review_report scan_source(rego_arena *arena, audit_source *source, const policy_set *set,
                          const scan_options *options, source_progress *progress);

/* What a report says of the subject, copied into `arena`. */
report_object *scan_describe(rego_arena *arena, const rego_document *document, const review_subject *subject);
#endif
