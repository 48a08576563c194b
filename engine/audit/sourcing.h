/* engine/audit/sourcing.h: what the two halves of a source share. Private to source*.c. */
#ifndef ENGINE_AUDIT_SOURCING_H
#define ENGINE_AUDIT_SOURCING_H
#include "engine/audit/source.h"
#include "engine/kube/discovery.h"

#include <pthread.h>

struct audit_source {
    rego_arena *arena; /* Only for the thread that opened the source. */
    source_options options;
    size_t worker_count;
    gap_vector gaps;
    rego_diagnostics warnings;
    const kube_discovery *discovery; /* NULL until it is needed. */

    /* Of the pass under way. */
    const source_pass *pass;
    const review_inventory **inventories; /* One for each set. */
    atomic_size_t visited;
    pthread_mutex_t progress_lock;
};

void source_add_gap(audit_source *source, const char *subject, const char *cause);

/* Hands one object to the pass, unless it is outside the chosen namespaces. Returns NULL or an error. */
const char *source_offer(audit_source *source, size_t worker, rego_arena *scratch,
                         const rego_document *document);

/* Each fills in the inventories, and then offers every object. */
void source_visit_files(audit_source *source);
void source_visit_cluster(audit_source *source);

/* Gets a Namespace that was made after the inventory was read, or says in the subject why it cannot. */
void source_fetch_namespace(audit_source *source, rego_arena *arena, review_subject *subject);
#endif
