/* engine/audit/source.h: the objects that already exist, in files or in a live cluster, which is only read.
 *
 *     audit_source *source = source_open(arena, &options);
 *     const policy_set *set = source_cluster_policies(source, &load, true, &diagnostics);    or from files
 *     source_visit(source, &(source_pass){.sets = &set, .set_count = 1, .visit = visit});
 *     ... source_gaps(source)
 *
 * Whatever cannot be read becomes a named gap, and the rest goes on. Memory is bounded by the inventory that
 * the policies read and by a page of objects for each core. */
#ifndef ENGINE_AUDIT_SOURCE_H
#define ENGINE_AUDIT_SOURCE_H
#include "engine/audit/corpus.h"
#include "engine/audit/findings.h"
#include "engine/audit/kyverno_use.h"

typedef struct audit_source audit_source;

/* All of it is borrowed for as long as the source lives. */
typedef struct {
    file_corpus *files;  /* Where the objects are; NULL for the cluster. */
    kube_client *client; /* May be NULL if nothing comes from a cluster. */
    answer_source providers;
    text_vector namespaces;     /* If there are any, only these and what is in them are visited. */
    int64_t page_size;          /* See kube_selection. */
    unsigned tolerated_actions; /* See review_options. */
    int64_t now;                /* Likewise, for the last of a pass's sets. Any other is of today. */
    bool show_secrets;

    kyverno_use kyverno;     /* What it leaves unsaid is taken from the cluster's registration. */
    bool leaves_out_kyverno; /* Unless `kyverno` itself is enabled. */
} source_options;

/* The source ends with the arena. */
audit_source *source_open(rego_arena *arena, const source_options *options);

/* The policies that the cluster stores, whether for Portcullis or for Gatekeeper, and `with_native` its own.
 * One that cannot be listed or loaded is left out, as a gap. The set ends with the source. Returns NULL, with
 * the reason, if the cluster cannot be asked at all. */
const policy_set *source_cluster_policies(audit_source *source, const policy_load_options *options,
                                          bool with_native, rego_diagnostics *diagnostics);

/* What that set would be loaded from, as a base to lay files over. It lives as long as the source, and the
 * errors that it gets become gaps with source_take_errors(source, base->errors). NULL as above. */
policy_base *source_cluster_base(audit_source *source, rego_diagnostics *diagnostics);

/* From now on, the inventory of the corpus's own set has its objects too, in place of any of their names. */
void source_lay_over(audit_source *source, file_corpus *added);

/* One object, while it is visited. What is put in `scratch` ends with the visit. */
typedef struct {
    const rego_document *document; /* From a cluster, its file is NULL and its order 0. */
    review_subject subject;
    const review_verdict *verdicts; /* One for each of the pass's sets. */
    rego_arena *scratch;
    size_t worker; /* Below source_worker_count(). No two threads share one. */
} source_object;

/* Called now and then, by one thread at a time, with the number of objects so far. */
typedef void source_progress(size_t count);

typedef struct {
    /* Only kinds that these can match at `point` are read, and only the parts that they or owner.h read. */
    const policy_set *const *sets;
    size_t set_count;
    enforcement_point point;
    bool as_creations; /* Mutates and reviews even a stored object as a request to create it. */

    /* Both are called on several threads at once, in no fixed order. With no `admits`, all are reviewed. */
    bool (*admits)(void *context, const review_subject *subject);
    void (*visit)(void *context, const source_object *object);
    void *context;
    source_progress *progress; /* May be NULL. */
} source_pass;

size_t source_worker_count(const audit_source *source);
text_vector source_namespaces(const audit_source *source);

/* Gathers each set's inventory, then reviews and visits each object. Returns how many objects it visited. */
size_t source_visit(audit_source *source, const source_pass *pass);

/* Visits the names, labels and owners of the objects of these kinds, whatever the policies match. It is one
 * thread at a time, and the object ends with the call. Returns NULL, or why some could not be read. */
typedef void metadata_visitor(void *context, rego_value object);
const char *source_read_metadata(audit_source *source, const text_vector *kinds, metadata_visitor *visit,
                                 void *context);

/* Only the inventories, one for each set, for a caller that has subjects of its own. They end with the
 * source, and one is NULL if there is a gap in its place. */
const review_inventory **source_read_inventories(audit_source *source, const source_pass *pass);

/* Copies both. Only for the thread that opened the source. */
void source_add_gap(audit_source *source, const char *subject, const char *cause);

/* In order, each once. They live as long as the source. */
gap_vector source_gaps(audit_source *source);

/* Moves the errors among the diagnostics to the gaps, as after a partial load. */
void source_take_errors(audit_source *source, rego_diagnostics *diagnostics);

/* Warnings that leave the result whole: a duplicate key, a list that outlived its token. */
rego_diagnostics *source_warnings(audit_source *source);
#endif
