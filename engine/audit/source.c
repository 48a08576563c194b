#include "engine/audit/source_private.h"
#include "rego/runtime.h"

#include <stdlib.h>

enum { OBJECTS_PER_PROGRESS = 512, OBJECTS_SET_ASIDE = 500 };

typedef struct waiting_object {
    struct waiting_object *next;
    rego_document document;
    rego_text plural;
} waiting_object;

static void close_source(void *resource)
{
    audit_source *source = resource;
    diagnostics_free(&source->warnings);
    pthread_mutex_destroy(&source->progress_lock);
}

audit_source *source_open(rego_arena *arena, const source_options *options)
{
    audit_source *source = ARENA_NEW(arena, audit_source);
    *source =
        (audit_source){.arena = arena,
                       .options = *options,
                       .worker_count = options->files ? options->files->worker_count : thread_core_count(),
                       .progress_lock = PTHREAD_MUTEX_INITIALIZER};
    *arena_defer(arena, close_source) = source;
    return source;
}

size_t source_worker_count(const audit_source *source)
{
    return source->worker_count;
}

text_vector source_namespaces(const audit_source *source)
{
    return source->options.namespaces;
}

rego_diagnostics *source_warnings(audit_source *source)
{
    return &source->warnings;
}

void source_add_gap(audit_source *source, const char *subject, const char *cause)
{
    rego_arena *arena = source->arena;
    VECTOR_PUSH(arena, &source->gaps,
                {text_to_string(arena, text_of(subject)), text_to_string(arena, text_of(cause))});
}

void source_take_errors(audit_source *source, rego_diagnostics *diagnostics)
{
    size_t kept = 0;
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        if (diagnostic->severity != SEVERITY_ERROR) {
            diagnostics->list.items[kept++] = *diagnostic;
            continue;
        }
        rego_location place = diagnostic->location;
        const char *subject = place.file ? place.file : "the policies";
        if (place.line)
            subject = arena_format(source->arena, "%s:%u", subject, place.line);
        source_add_gap(source, subject, diagnostic->message);
    }
    diagnostics->list.count = kept;
    diagnostics->error_count = 0;
}

static int compare_gaps(const void *left_item, const void *right_item)
{
    const report_gap *left = left_item;
    const report_gap *right = right_item;
    int order = strcmp(left->subject, right->subject);
    return order ? order : strcmp(left->cause, right->cause);
}

gap_vector source_gaps(audit_source *source)
{
    gap_vector distinct = {0};
    if (source->gaps.count)
        qsort(source->gaps.items, source->gaps.count, sizeof *source->gaps.items, compare_gaps);
    VECTOR_EACH(gap, &source->gaps)
        if (!distinct.count || compare_gaps(gap, gap - 1))
            VECTOR_PUSH(source->arena, &distinct, *gap);
    return distinct;
}

/* Returns whether any of the verdicts is waiting. */
static bool review(const audit_source *source, source_object *object)
{
    const source_pass *pass = source->pass;
    review_subject subject = object->subject;
    if (pass->as_creations && !subject.is_request)
        subject = subject_of_creation(object->scratch, subject.object, value_undefined(), subject.plural);

    /* With --as-written, a manifest gets the Namespace that gator would invent for it. */
    const file_corpus *files = source->options.files;
    bool as_written = files && !files->destination;
    review_options options = {.point = pass->point,
                              .inquiry = source->workers[object->worker].inquiry,
                              .mutates = pass->as_creations && !object->subject.is_request,
                              .tolerated_actions = source->options.tolerated_actions,
                              .show_secrets = source->options.show_secrets,
                              .as_written = as_written,
                              .invent_namespaces = files && !object_metadata(subject.object, "uid").length};
    review_verdict *verdicts = ARENA_ARRAY(object->scratch, review_verdict, pass->set_count);
    bool is_waiting = false;
    for (size_t i = 0; i < pass->set_count; i++) {
        options.now = i + 1 == pass->set_count ? source->options.now : 0;
        verdicts[i] =
            engine_review(pass->sets[i], source->inventories[i], object->scratch, &subject, &options);
        is_waiting |= verdicts[i].is_waiting;
    }
    object->verdicts = verdicts;
    return is_waiting;
}

/* Under the last of the sets, which in a plan is the new one. */
static void note_failed_mutators(const audit_source *source, const source_object *object)
{
    source_worker *worker = &source->workers[object->worker];
    const rego_document *document = object->document;
    const review_subject *subject = &object->subject;
    VECTOR_EACH(failure, &object->verdicts[source->pass->set_count - 1].failures) {
        const char *place =
            document->file
                ? arena_format(&worker->arena, "%s:%u", document->file, document->line)
                : arena_format(&worker->arena, "%.*s %.*s%s%.*s", TEXT_ARGUMENTS(subject->type.kind),
                               TEXT_ARGUMENTS(subject->namespace_name),
                               subject->namespace_name.length ? "/" : "", TEXT_ARGUMENTS(subject->name));
        VECTOR_PUSH(&worker->arena, &worker->gaps,
                    {place, mutation_describe_failure(&worker->arena, failure)});
    }
}

static void hand_over(audit_source *source, source_object object)
{
    note_failed_mutators(source, &object);
    const source_pass *pass = source->pass;
    pass->visit(pass->context, &object);
    size_t count = atomic_fetch_add(&source->visited, 1) + 1;
    if (pass->progress && count % OBJECTS_PER_PROGRESS == 0 &&
        !pthread_mutex_trylock(&source->progress_lock)) {
        pass->progress(count);
        pthread_mutex_unlock(&source->progress_lock);
    }
}

static review_subject subject_again(const audit_source *source, rego_arena *arena,
                                    const waiting_object *waiting)
{
    review_subject subject;
    if (!source->options.files ||
        corpus_subject(source->options.files, arena, waiting->document.value, &subject))
        subject = subject_of_object(arena, waiting->document.value);
    subject.plural = waiting->plural;
    return subject;
}

static void review_waiting(audit_source *source, size_t number)
{
    source_worker *worker = &source->workers[number];
    for (int round = 1; worker->waiting; round++) {
        inquiry_fetch(worker->inquiry, 0);
        for (waiting_object **link = &worker->waiting; *link;) {
            SCRATCH_ARENA(scratch);
            source_object object = {&(*link)->document, subject_again(source, scratch, *link),
                                    .scratch = scratch, .worker = number};
            if (review(source, &object) && round < REVIEW_MOST_FETCHES) {
                link = &(*link)->next;
                continue;
            }
            hand_over(source, object);
            *link = (*link)->next;
        }
    }
    worker->waiting_count = 0;
    arena_reset(&worker->aside);
}

void source_offer(audit_source *source, source_object object)
{
    const review_subject *subject = &object.subject;
    const text_vector *chosen = &source->options.namespaces;
    if (chosen->count && !subject->is_unplaced &&
        !texts_include(chosen, type_is_namespace(subject->type) ? subject->name : subject->namespace_name))
        return;
    if (source->pass->admits && !source->pass->admits(source->pass->context, subject))
        return;
    if (!review(source, &object)) {
        hand_over(source, object);
        return;
    }
    source_worker *worker = &source->workers[object.worker];
    waiting_object *waiting = ARENA_NEW(&worker->aside, waiting_object);
    *waiting =
        (waiting_object){worker->waiting, *object.document, text_copy(&worker->aside, subject->plural)};
    waiting->document.value = value_copy(&worker->aside, object.document->value);
    worker->waiting = waiting;
    if (++worker->waiting_count == OBJECTS_SET_ASIDE)
        review_waiting(source, object.worker);
}

static void start_workers(audit_source *source)
{
    /* A cluster is asked for the Namespaces that were made after the inventory was read. */
    review_fetcher fetcher =
        fetcher_new(source->options.files ? NULL : source->options.client, source->options.providers);
    source->workers = ARENA_ZEROED(source->arena, source_worker, source->worker_count);
    for (source_worker *worker = source->workers; worker < source->workers + source->worker_count; worker++) {
        worker->inquiry = inquiry_new(source->arena, &fetcher);
        arena_adopt(source->arena, &worker->arena);
        arena_adopt(source->arena, &worker->aside);
    }
}

static void finish_workers(audit_source *source)
{
    for (size_t i = 0; i < source->worker_count; i++) {
        review_waiting(source, i);
        VECTOR_EACH(gap, &source->workers[i].gaps)
            VECTOR_PUSH(source->arena, &source->gaps, *gap);
    }
}

void source_lay_over(audit_source *source, file_corpus *added)
{
    source->added = added;
}

void source_finish_inventory(audit_source *source, size_t index, inventory_store *store)
{
    const policy_set *set = source->pass->sets[index];
    if (source->added && source->added->set == set &&
        !corpus_fill_store(source->added, set, store, &source->warnings))
        source_take_errors(source, &source->warnings);
    source->inventories[index] = inventory_snapshot(store);
}

static void release_inventory(void *inventory)
{
    inventory_release(inventory);
}

const review_inventory **source_read_inventories(audit_source *source, const source_pass *pass)
{
    source->pass = pass;
    source->inventories = ARENA_ZEROED(source->arena, const review_inventory *, pass->set_count);
    if (source->options.files)
        source_prepare_files(source);
    else
        (void)source_prepare_cluster(source); /* A failure is a gap. */
    source_take_errors(source, &source->warnings);
    for (size_t i = 0; i < pass->set_count; i++)
        *arena_defer(source->arena, release_inventory) = (void *)source->inventories[i];
    source->pass = NULL;
    return source->inventories;
}

size_t source_visit(audit_source *source, const source_pass *pass)
{
    start_workers(source);
    source->pass = pass;
    source->inventories = ARENA_ZEROED(source->arena, const review_inventory *, pass->set_count);
    atomic_store(&source->visited, 0);
    if (source->options.files)
        source_visit_files(source);
    else
        source_visit_cluster(source);
    finish_workers(source);
    for (size_t i = 0; i < pass->set_count; i++)
        inventory_release(source->inventories[i]);
    source->pass = NULL;
    return atomic_load(&source->visited);
}
