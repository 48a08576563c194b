/* engine/audit/narrowing.h: which objects a run is about. The inventory is never narrowed. */
#ifndef ENGINE_AUDIT_NARROWING_H
#define ENGINE_AUDIT_NARROWING_H
#include "engine/audit/source.h"
#include "engine/object/selector.h"

#include <stdatomic.h>

/* It borrows its texts. Threads may share it. */
typedef struct {
    text_vector namespaces; /* Names and globs. With none, it admits all. */
    atomic_bool *was_met;   /* For each of those. */
    label_selector selector;
    const char *written_selector; /* NULL if there is none. */
} scan_narrowing;

/* `selector` may be NULL. Returns NULL, or what is wrong with it. */
MUST_USE const char *narrowing_make(rego_arena *arena, text_vector namespaces, const char *selector,
                                    scan_narrowing *narrowing);

/* A source can list namespaces by name, but for a glob it must offer them all. */
bool narrowing_has_globs(const scan_narrowing *narrowing);

/* A manifest that has no namespace yet could go to any. */
bool narrowing_admits(const scan_narrowing *narrowing, const review_subject *subject);

/* After a scan: adds a gap for each glob or name that met no namespace, and for a selector that left no
 * object. Those are more often slips than clean results. */
void narrowing_add_gaps(rego_arena *arena, const scan_narrowing *narrowing, audit_source *source,
                        review_report *report);
#endif
