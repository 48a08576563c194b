#include "engine/audit/source_private.h"
#include "rego/runtime.h"

#include <stdlib.h>

enum { OBJECTS_PER_PROGRESS = 512 };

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
static bool review(const audit_source *source, source_object *object, review_inquiry *inquiry)
{
    const source_pass *pass = source->pass;
    review_subject subject = object->subject;
    if (pass->as_creations && !subject.is_request)
        subject = subject_of_creation(object->scratch, subject.object, value_undefined(), subject.plural);

    /* With --as-written, a manifest gets the Namespace that gator would invent for it. */
    const file_corpus *files = source->options.files;
    bool as_written = files && !files->destination;
    review_options options = {.point = pass->point,
                              .inquiry = inquiry,
                              .tolerated_actions = source->options.tolerated_actions,
                              .show_secrets = source->options.show_secrets,
                              .as_written = as_written,
                              .invent_namespaces = files && !object_metadata(subject.object, "uid").length};
    review_verdict *verdicts = ARENA_ARRAY(object->scratch, review_verdict, pass->set_count);
    bool is_waiting = false;
    for (size_t i = 0; i < pass->set_count; i++) {
        verdicts[i] =
            engine_review(pass->sets[i], source->inventories[i], object->scratch, &subject, &options);
        is_waiting |= verdicts[i].is_waiting;
    }
    object->verdicts = verdicts;
    return is_waiting;
}

void source_offer(audit_source *source, source_object object, review_inquiry *inquiry, bool *is_waiting)
{
    const review_subject *subject = &object.subject;
    const text_vector *chosen = &source->options.namespaces;
    if (chosen->count && !subject->is_unplaced &&
        !texts_include(chosen, type_is_namespace(subject->type) ? subject->name : subject->namespace_name))
        return;
    if (review(source, &object, inquiry) && is_waiting) {
        *is_waiting = true;
        return;
    }

    const source_pass *pass = source->pass;
    pass->visit(pass->context, &object);
    size_t count = atomic_fetch_add(&source->visited, 1) + 1;
    if (pass->progress && count % OBJECTS_PER_PROGRESS == 0 &&
        !pthread_mutex_trylock(&source->progress_lock)) {
        pass->progress(count);
        pthread_mutex_unlock(&source->progress_lock);
    }
}

size_t source_visit(audit_source *source, const source_pass *pass)
{
    source->pass = pass;
    source->inventories = ARENA_ZEROED(source->arena, const review_inventory *, pass->set_count);
    atomic_store(&source->visited, 0);
    if (source->options.files)
        source_visit_files(source);
    else
        source_visit_cluster(source);
    for (size_t i = 0; i < pass->set_count; i++)
        inventory_release(source->inventories[i]);
    source->pass = NULL;
    return atomic_load(&source->visited);
}
