#include "engine/audit/corpus.h"

#include "engine/files/objects.h"

#include <stdlib.h>

typedef struct {
    const corpus_pass *pass;
    size_t number;
    bool is_transient;
    rego_arena arena;   /* Lasts for the pass. */
    rego_arena scratch; /* Lasts for a document. */
    rego_table selections;
    rego_buffer key;
    rego_diagnostics diagnostics;
    document_vector kept;
    size_t passed_over; /* Objects, some of them more than once. */
} pass_worker;

/* A pass with no `visit` keeps its documents instead, until finish_pass(). */
typedef struct {
    file_corpus *corpus;
    const corpus_pass *pass;
    bool positions;
    pass_worker *workers;
} pass_run;

typedef struct {
    const rego_paths *paths;
} selection;

static const rego_paths *select_once(void *context, rego_text api_version, rego_text kind)
{
    pass_worker *worker = context;
    worker->key.length = 0;
    objects_write_type(&worker->key, (written_type){api_version, kind});
    void **slot = table_slot(&worker->selections, buffer_text(&worker->key));
    if (!*slot) {
        rego_member type[] = {{VALUE_TEXT("apiVersion"), value_string(api_version)},
                              {VALUE_TEXT("kind"), value_string(kind)}};
        selection *chosen = ARENA_NEW(&worker->arena, selection);
        chosen->paths = worker->pass->select(worker->pass->context, &worker->arena,
                                             value_sorted_object(type, COUNT_OF(type)));
        *slot = chosen;
    }
    const rego_paths *paths = ((const selection *)*slot)->paths;
    worker->passed_over += !paths;
    return paths;
}

/* Policies are left as they are: their kinds are in no table of a server's. */
static bool is_applied(const file_corpus *corpus, rego_value document)
{
    return corpus->destination && object_is_manifest(document) && !kinds_find(document);
}

const char *corpus_subject(const file_corpus *corpus, rego_arena *arena, rego_value document,
                           review_subject *subject)
{
    if (is_applied(corpus, document)) {
        *subject = subject_of_manifest(arena, corpus->destination, document);
        return NULL;
    }
    const char *error = subject_of_document(arena, document, subject);
    if (!error && corpus->destination && corpus->set->has_native_rules)
        subject->plural = destination_plural(arena, corpus->destination, subject->type);
    return error;
}

static bool take_document(void *context, const rego_document *document)
{
    pass_worker *worker = context;
    const corpus_pass *pass = worker->pass;
    if (!pass->visit) {
        rego_document kept = *document;
        /* A copy lets go of the text, which may be far more than was decoded of it. */
        if (worker->is_transient)
            kept.value = value_copy(&worker->arena, kept.value);
        VECTOR_PUSH(&worker->arena, &worker->kept, kept);
        return true;
    }
    const char *error = pass->visit(pass->context, worker->number, &worker->scratch, document);
    if (error)
        diagnostics_add(&worker->diagnostics, SEVERITY_ERROR, NULL,
                        (rego_location){.file = document->file, .line = document->line}, "%s", error);
    return true;
}

static void read_share(void *context, size_t thread, size_t index)
{
    (void)thread;
    const pass_run *run = context;
    pass_worker *worker = &run->workers[index];
    document_reader reader = {.arena = &worker->scratch,
                              .transient = worker->is_transient,
                              .positions = run->positions,
                              .diagnostics = &worker->diagnostics,
                              .visit = take_document,
                              .context = worker};
    while (object_stream_next(run->corpus->stream, &reader, run->pass->select ? select_once : NULL))
        continue;
}

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_places(const void *left_item, const void *right_item)
{
    const rego_diagnostic *left = left_item;
    const rego_diagnostic *right = right_item;
    int order = strcmp(left->location.file ? left->location.file : "",
                       right->location.file ? right->location.file : "");
    if (!order)
        order = compare_numbers(left->location.line, right->location.line);
    return order ? order : strcmp(left->message, right->message);
}

static int compare_documents(const void *left, const void *right)
{
    return compare_numbers(((const rego_document *)left)->order, ((const rego_document *)right)->order);
}

static void run_pass(pass_run *run, rego_diagnostics *diagnostics)
{
    size_t count = run->corpus->worker_count;
    run->workers = heap_allocate(count, sizeof *run->workers);
    for (size_t i = 0; i < count; i++) {
        pass_worker *worker = &run->workers[i];
        *worker = (pass_worker){.pass = run->pass, .number = i, .is_transient = !run->positions};
        worker->selections.arena = worker->key.arena = &worker->arena;
    }
    budget_status status = parallel_for(count, count, read_share, run);
    if (status != BUDGET_OK)
        budget_fail(status);
    object_stream_rewind(run->corpus->stream);

    rego_diagnostics *merged = &run->workers[0].diagnostics;
    for (size_t i = 1; i < count; i++)
        diagnostics_append(merged, &run->workers[i].diagnostics);
    if (merged->list.count)
        qsort(merged->list.items, merged->list.count, sizeof *merged->list.items, compare_places);
    diagnostics_append(diagnostics, merged);
}

/* What the pass kept, in order. */
static document_vector kept_documents(pass_run *run)
{
    document_vector all = {0};
    for (size_t i = 0; i < run->corpus->worker_count; i++)
        VECTOR_EACH(document, &run->workers[i].kept)
            VECTOR_PUSH(&run->workers[0].arena, &all, *document);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_documents);
    return all;
}

static void finish_pass(pass_run *run)
{
    for (size_t i = 0; i < run->corpus->worker_count; i++) {
        arena_free(&run->workers[i].arena);
        arena_free(&run->workers[i].scratch);
        diagnostics_free(&run->workers[i].diagnostics);
    }
    free(run->workers);
}

bool corpus_visit(file_corpus *corpus, const corpus_pass *pass, rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    pass_run run = {.corpus = corpus, .pass = pass};
    run_pass(&run, diagnostics);
    finish_pass(&run);
    return diagnostics->error_count == errors_before;
}

static const rego_paths *select_objects(void *context, rego_arena *arena, rego_value type)
{
    (void)context;
    (void)arena;
    return kinds_find(type) ? NULL : &paths_everything;
}

bool corpus_read_objects(file_corpus *corpus, rego_arena *arena, document_vector *documents,
                         rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    pass_run run = {.corpus = corpus, .pass = &(corpus_pass){.select = select_objects}};
    run_pass(&run, diagnostics);
    document_vector kept = kept_documents(&run);
    VECTOR_EACH(document, &kept) {
        document->value = value_copy(arena, document->value);
        VECTOR_PUSH(arena, documents, *document);
    }
    finish_pass(&run);
    return diagnostics->error_count == errors_before;
}

static bool is_namespace(rego_value object)
{
    return value_is_text(value_field(object, "kind"), "Namespace");
}

typedef struct {
    bool only_expansions;
    atomic_bool saw_objects;
    atomic_bool saw_definitions;
    atomic_bool saw_secrets_or_requests;
} policy_search;

static bool gives_verdicts(const resource_kind *kind)
{
    return kind && kind->gives_verdicts;
}

static const rego_paths *select_policies(void *context, rego_arena *arena, rego_value type)
{
    (void)arena;
    policy_search *search = context;
    const resource_kind *kind = kinds_find(type);
    if (!kind)
        atomic_store(&search->saw_objects, true);
    if (type_is_definition(object_type(type)))
        atomic_store(&search->saw_definitions, true);
    if (type_is_secret(object_type(type)) || object_is_admission_review(type))
        atomic_store(&search->saw_secrets_or_requests, true);
    if (search->only_expansions && kind && (gives_verdicts(kind) || kind->standing == STANDING_REFUSED))
        return NULL;
    return kind || is_namespace(type) ? &paths_everything : NULL;
}

static const rego_paths *select_inventory(void *context, rego_arena *arena, rego_value type)
{
    const policy_set *set = context;
    if (object_is_admission_review(type))
        return NULL;
    rego_paths *paths = inventory_object_paths(
        arena, NULL, set->inventory_paths, value_text_at(type, "apiVersion"), value_text_at(type, "kind"));
    return paths ? paths_add(arena, paths, "metadata.uid") : NULL;
}

/* Warnings are left to the caller's own pass, which would repeat them. */
static bool run_early_pass(pass_run *run, rego_diagnostics *diagnostics)
{
    rego_diagnostics found = {0};
    run_pass(run, &found);
    bool clean = !found.error_count;
    run->corpus->drew_warnings |= found.list.count > 0;
    if (!clean)
        diagnostics_append(diagnostics, &found);
    diagnostics_free(&found);
    return clean;
}

/* With neither a namespace nor a CRD, it may well be of a cluster-scoped kind, so it is put in no
 * namespace. */
static bool is_unplaced_parameter(const file_corpus *corpus, const policy_set *set, rego_arena *scratch,
                                  rego_value manifest)
{
    group_version_kind type = object_type(manifest);
    if (!set->has_native_rules || object_metadata(manifest, "namespace").length ||
        destination_plural(scratch, corpus->destination, type).length)
        return false;
    VECTOR_EACH(rule, &set->parts.rules)
        VECTOR_EACH(need, &(*rule)->reads.needs)
            if (need->must_be_served && text_equal(need->kind, type.kind))
                return true;
    return false;
}

/* A mutator that fails here fails again, and is reported, when the manifest itself is reviewed. */
static rego_value as_stored(const file_corpus *corpus, const policy_set *set, rego_arena *arena,
                            rego_value document, const mutation_options *mutating)
{
    if (!is_applied(corpus, document) || is_unplaced_parameter(corpus, set, arena, document))
        return document;
    review_subject subject = subject_of_manifest(arena, corpus->destination, document);
    if (!policy_set_kind(set, subject.type.kind)->mutators.count)
        return subject.object;
    mutation_input input = mutation_input_of(arena, &subject);
    mutation_result result = engine_mutate_fetching(set, arena, &input, mutating, 0);
    return subject_after_mutation(arena, &subject, &result).object;
}

static void release_inventory(void *inventory)
{
    inventory_release(inventory);
}

/* The manifests are in it as their cluster will store them. Namespaces go first, since mutators select by
 * them. */
static void put_documents(const file_corpus *corpus, const policy_set *set, inventory_store *store,
                          document_vector documents)
{
    SCRATCH_ARENA(owner);
    mutation_options mutating = {.inquiry = inquiry_new(owner, &corpus->fetcher), .invent_namespaces = true};
    for (int takes_namespaces = 1; takes_namespaces >= 0; takes_namespaces--) {
        VECTOR_EACH(document, &documents) {
            SCRATCH_ARENA(scratch);
            if (is_namespace(document->value) == takes_namespaces)
                inventory_put(store, as_stored(corpus, set, scratch, document->value, &mutating));
        }
        if (takes_namespaces && set->parts.mutators.count) {
            void **slot = arena_defer(owner, release_inventory);
            mutating.inventory = *slot = (void *)inventory_snapshot(store);
        }
    }
}

static const review_inventory *make_inventory(const file_corpus *corpus, const policy_set *set,
                                              document_vector documents)
{
    SCRATCH_ARENA(owner);
    inventory_store *store = inventory_store_new(owner, set->inventory_paths);
    inventory_store_index(store, set);
    put_documents(corpus, set, store, documents);
    return inventory_snapshot(store);
}

static const rego_paths *select_definitions(void *context, rego_arena *arena, rego_value type)
{
    (void)context;
    (void)arena;
    return type_is_definition(object_type(type)) ? &paths_everything : NULL;
}

/* Those of a dump count too, since manifests may be given beside one. */
static bool read_definitions(file_corpus *corpus, manifest_destination *destination,
                             rego_diagnostics *diagnostics)
{
    pass_run run = {.corpus = corpus, .pass = &(corpus_pass){.select = select_definitions}};
    bool is_clean = run_early_pass(&run, diagnostics);
    document_vector documents = kept_documents(&run);
    VECTOR_EACH(document, &documents)
        destination_add_definition(destination, document->value);
    finish_pass(&run);
    return is_clean;
}

bool corpus_fill_store(file_corpus *corpus, const policy_set *set, inventory_store *store,
                       rego_diagnostics *diagnostics)
{
    pass_run run = {.corpus = corpus,
                    .pass = &(corpus_pass){.select = select_inventory, .context = (void *)set}};
    bool is_clean = run_early_pass(&run, diagnostics);
    if (is_clean)
        put_documents(corpus, set, store, kept_documents(&run));
    finish_pass(&run);
    return is_clean;
}

const review_inventory *corpus_read_inventory(file_corpus *corpus, const policy_set *set,
                                              rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(owner);
    inventory_store *store = inventory_store_new(owner, set->inventory_paths);
    inventory_store_index(store, set);
    return corpus_fill_store(corpus, set, store, diagnostics) ? inventory_snapshot(store) : NULL;
}

/* Specialising the policies pays for itself at about this many. Few rules look at a Namespace. */
enum { FEW_OBJECTS = 16, FEW_NAMESPACES = 100 };

static bool has_few_objects(const pass_run *run, const policy_search *search, document_vector kept)
{
    size_t objects = 0, namespaces = 0;
    for (size_t i = 0; i < run->corpus->worker_count; i++)
        objects += run->workers[i].passed_over;
    VECTOR_EACH(document, &kept)
        namespaces += is_namespace(document->value);
    return objects <= FEW_OBJECTS && namespaces <= FEW_NAMESPACES && !search->saw_secrets_or_requests;
}

bool corpus_open(file_corpus *corpus, path_vector files, const corpus_options *options,
                 rego_diagnostics *diagnostics)
{
    *corpus = (file_corpus){.destination = options->destination,
                            .fetcher = fetcher_new(NULL, options->providers),
                            .over_base = options->base ? files : (path_vector){0},
                            .worker_count = thread_core_count(),
                            .stream = object_stream_open(files.items, files.count)};
    object_stream_expect_rewind(corpus->stream);
    if (options->destination)
        object_stream_keep_manifests_whole(corpus->stream);
    if (options->allows_empty_stdin)
        object_stream_allow_empty_stdin(corpus->stream);
    policy_search search = {.only_expansions = options->only_expansions};
    pass_run run = {.corpus = corpus,
                    .pass = &(corpus_pass){.select = select_policies, .context = &search},
                    .positions = true};
    if (run_early_pass(&run, diagnostics)) {
        document_vector documents = kept_documents(&run);
        corpus->has_objects = atomic_load(&search.saw_objects);
        VECTOR_EACH(document, &documents)
            corpus->has_policies |= gives_verdicts(kinds_find(document->value));
        policy_load_options load = options->load;
        load.compile.for_few_objects = options->reviews_once && has_few_objects(&run, &search, documents);
        corpus->set = options->base ? overlay_load(options->base, documents, &options->load, diagnostics)
                                    : policy_load(documents.items, documents.count, &load, diagnostics);

        /* Unless some policy reads the inventory, it needs only the Namespaces, which are here already. */
        if (corpus->set && !corpus->set->inventory_paths)
            corpus->inventory = make_inventory(corpus, corpus->set, documents);
    }
    finish_pass(&run);
    if (corpus->set && options->destination && search.saw_definitions &&
        !read_definitions(corpus, options->destination, diagnostics))
        return false;
    if (corpus->set && !corpus->inventory)
        corpus->inventory = corpus_read_inventory(corpus, corpus->set, diagnostics);
    return corpus->inventory != NULL;
}

void corpus_close(file_corpus *corpus)
{
    inventory_release(corpus->inventory);
    policy_set_release(corpus->set);
    object_stream_close(corpus->stream);
    *corpus = (file_corpus){0};
}
