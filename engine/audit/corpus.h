/* engine/audit/corpus.h: files that hold policies and objects in any order.
 *
 * The policies say which parts of the objects matter, so the files are read in passes, each on all cores and
 * each passing over the kinds that it does not need. No pass holds all of the objects. */
#ifndef ENGINE_AUDIT_CORPUS_H
#define ENGINE_AUDIT_CORPUS_H
#include "engine/audit/overlay.h"
#include "engine/engine.h"
#include "engine/review/manifest.h"

typedef struct {
    policy_load_options load;
    const policy_base *base; /* If not NULL, the files' policies are laid over these. */
    bool only_expansions;    /* Leaves the policies that give verdicts unloaded. */
    bool reviews_once;       /* The policies will review the files' objects once, and nothing else. */
    answer_source providers;
    bool allows_empty_stdin;

    /* Where the manifests go, which gets the CRDs among the files. With NULL they are taken as they are
     * written. */
    manifest_destination *destination;
} corpus_options;

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    bool has_policies;  /* Some resource gives verdicts, whether or not it loads. */
    bool has_objects;   /* Something is no policy resource. */
    bool drew_warnings; /* Reading the policies gave warnings, which only a later pass over them reports. */
    const manifest_destination *destination;
    review_fetcher fetcher; /* It has only the options' Providers, unless its owner adds a cluster. */
    path_vector over_base;  /* With a base, the files; otherwise empty. */
    bool lacks_policies;    /* For its owner to set: some of the base's could not be read. */
    size_t worker_count;
    object_stream *stream;
} file_corpus;

/* For engine_review_fetching(). */
static inline const review_fetcher *corpus_fetcher(const file_corpus *corpus)
{
    bool has_cluster = corpus->fetcher.sources[ASK_NAMESPACE].answer != NULL;
    return has_cluster || corpus->set->asks_providers ? &corpus->fetcher : NULL;
}

/* Loads the policies and the inventory. Borrows the files' names. Close it even if this returns false. */
MUST_USE bool corpus_open(file_corpus *corpus, path_vector files, const corpus_options *options,
                          rego_diagnostics *diagnostics);
void corpus_close(file_corpus *corpus);

/* What to review of a document. Returns NULL or the error. */
MUST_USE const char *corpus_subject(const file_corpus *corpus, rego_arena *arena, rego_value document,
                                    review_subject *subject);

/* The objects as an inventory for any set. The caller releases it. NULL after an error. */
const review_inventory *corpus_read_inventory(file_corpus *corpus, const policy_set *set,
                                              rego_diagnostics *diagnostics);

/* The same, into a store that may hold others already. */
MUST_USE bool corpus_fill_store(file_corpus *corpus, const policy_set *set, inventory_store *store,
                                rego_diagnostics *diagnostics);

/* Both functions run on several threads at once. `worker` is below the corpus's `worker_count`, and no two
 * threads share one. What is put in `scratch` ends with the call, as the document does. */
typedef struct {
    /* The read paths of objects of this type, as for an object_selector. It is called once for each kind and
     * worker, and the paths may live in `arena`. With no function, objects are kept whole. */
    const rego_paths *(*select)(void *context, rego_arena *arena, rego_value type);

    /* Returns NULL, or an error to record at the document. */
    const char *(*visit)(void *context, size_t worker, rego_arena *scratch, const rego_document *document);
    void *context;
} corpus_pass;

/* Visits the objects in no fixed order. Returns false after an error. The diagnostics are in order of
 * place. */
MUST_USE bool corpus_visit(file_corpus *corpus, const corpus_pass *pass, rego_diagnostics *diagnostics);

/* Appends copies in `arena` of the documents of all objects but the policy resources, in order. */
MUST_USE bool corpus_read_objects(file_corpus *corpus, rego_arena *arena, document_vector *documents,
                                  rego_diagnostics *diagnostics);
#endif
