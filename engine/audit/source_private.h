/* engine/audit/source_private.h: what the parts of a source share. */
#ifndef ENGINE_AUDIT_SOURCE_PRIVATE_H
#define ENGINE_AUDIT_SOURCE_PRIVATE_H
#include "engine/audit/source.h"
#include "engine/inventory/needs.h"
#include "engine/kube/list.h"

#include <pthread.h>

/* What one thread keeps during a pass. */
typedef struct {
    review_inquiry *inquiry;
    rego_arena arena; /* It ends with the source. */
    gap_vector gaps;
    rego_arena aside;               /* For `waiting`. */
    struct waiting_object *waiting; /* Those whose reviews lack an answer, latest first. */
    size_t waiting_count;
} source_worker;

struct audit_source {
    rego_arena *arena; /* Only for the thread that opened the source. */
    source_options options;
    size_t worker_count;
    gap_vector gaps;
    rego_diagnostics warnings;
    const kube_discovery *discovery; /* NULL until it is needed. */
    type_vector synced;              /* What the cluster's SyncSets name. */
    file_corpus *added;              /* See source_lay_over(); may be NULL. */

    /* Of the pass under way. */
    const source_pass *pass;
    const review_inventory **inventories; /* One for each set. */
    source_worker *workers;
    atomic_size_t visited;
    pthread_mutex_t progress_lock;
};

/* Reviews one object's subject and hands it to the pass, unless it is outside the chosen namespaces. If its
 * review lacks an answer, the object is set aside, so that one batch of questions serves many. */
void source_offer(audit_source *source, source_object object);

/* Each fills in the inventories. The second returns false if the cluster cannot be asked. */
void source_prepare_files(audit_source *source);
bool source_prepare_cluster(audit_source *source);

/* The inventory of that set of the pass, from a store that has the source's own objects. */
void source_finish_inventory(audit_source *source, size_t index, inventory_store *store);

/* Each does that, and then offers every object. */
void source_visit_files(audit_source *source);
void source_visit_cluster(audit_source *source);

kube_list source_start_list(const audit_source *source, const kube_resource *resource,
                            const rego_paths *keep);

/* Returns NULL if it was read to its end, or else the cause, which has become a gap. */
const char *source_finish_list(audit_source *source, kube_list *list);

/* From the cluster, once it has been discovered. */
void source_gather_inventories(audit_source *source);
#endif
