#include "webhook/controller/generation/writer.h"

#include "engine/dialects/vap/vap.h"
#include "webhook/controller/generation/documents.h"
#include "webhook/controller/generation/wishes.h"
#include "webhook/controller/replica/attempts.h"

#include <stdlib.h>

/* A creationTimestamp drops its fraction, and a CRD takes a moment to be served. */
enum { CRD_MARGIN_SECONDS = 2 };

typedef struct {
    uint64_t pass; /* The last that wanted it. */
    write_memo write;
    char *error;
} object_memo;

typedef struct {
    generation_writer *writer;
    const controller_replica *replica;
    const cluster_view *view;
    rego_arena *arena;
    served_kinds served;
    int64_t *wait_ms;
    bool has_called;
} writing_pass;

static object_memo *memo_of(const writing_pass *pass, rego_text uid)
{
    void **slot = table_slot(&pass->writer->memos, uid);
    object_memo *memo = *slot = *slot ? *slot : heap_allocate(1, sizeof *memo);
    memo->pass = pass->writer->pass;
    return memo;
}

static const char *path_of(rego_arena *arena, const resource_kind *kind, rego_text name)
{
    return kube_path(arena, &(kube_resource){kind->group, kind->watched_version, .name = kind->plural},
                     TEXT(""), name);
}

/* Returns the status, or 0 if the call is not due. */
static long attempt(writing_pass *pass, object_memo *memo, kube_request request, const char *what)
{
    uint64_t inputs = text_hash(request.body);
    if (!attempt_is_due(&memo->write, inputs, pass->wait_ms))
        return 0;
    kube_response response = kube_call(pass->replica->client, pass->arena, &request);
    attempt_note(&memo->write, inputs, &response, what, pass->wait_ms);
    attempt_keep_error(&memo->error, &response);
    pass->has_called = true;
    return response.status;
}

static void delete_object(writing_pass *pass, const resource_kind *kind, const kube_object *object)
{
    cJSON *options = compose_document(pass->arena);
    compose_text(compose_object(options, "preconditions"), "uid", object->uid);
    const char *path = path_of(pass->arena, kind, object->name);
    (void)attempt(pass, memo_of(pass, object->uid),
                  (kube_request){"DELETE", path, .body = compose_to_text(pass->arena, options)}, path);
}

/* With the labels, annotations and finalizers that others have put on the stored one. */
static rego_value merged_with(rego_arena *arena, rego_value wanted, const kube_object *stored)
{
    rego_value metadata = value_field(stored->value, "metadata"), ours = value_field(wanted, "metadata");
    for (size_t i = 0; i < ours.length; i++) {
        rego_value key = ours.members[i].key, part = ours.members[i].value, theirs = value_get(metadata, key);
        for (size_t j = 0; part.kind == VALUE_OBJECT && j < part.length; j++)
            theirs = value_with(arena, theirs, part.members[j].key, part.members[j].value);
        metadata = value_with(arena, metadata, key, part.kind == VALUE_OBJECT ? theirs : part);
    }
    return value_with(arena, wanted, VALUE_TEXT("metadata"), metadata);
}

static void write_object(writing_pass *pass, const policy_record *record, const resource_kind *kind,
                         const rego_table *stored_objects, rego_value wanted)
{
    rego_arena *arena = pass->arena;
    object_memo *memo = memo_of(pass, record->object->uid);
    rego_text name = object_metadata(wanted, "name");
    const kube_object *stored = table_get(stored_objects, name);
    const char *path = path_of(arena, kind, name);
    if (!stored) {
        kube_request request = {"POST", path_of(arena, kind, TEXT("")), .body = json_encode(arena, wanted)};
        if (attempt(pass, memo, request, path) / 100 == 2) /* It may be deleted before any view has it. */
            attempt_note(&memo->write, memo->write.inputs,
                         &(kube_response){KUBE_NOT_FOUND, .error = "not seen"}, path, pass->wait_ms);
        return;
    }
    if (stored != record->generated.object) {
        const char *error =
            arena_format(arena, "%.*s exists, and is not generated from this", TEXT_ARGUMENTS(name));
        attempt_keep_error(&memo->error, &(kube_response){KUBE_INVALID, .error = error});
        return;
    }
    wanted = merged_with(arena, wanted, stored);
    if (value_equal(value_field(wanted, "metadata"), value_field(stored->value, "metadata")) &&
        value_equal(value_field(wanted, "spec"), value_field(vap_as_stored(arena, stored->value), "spec"))) {
        attempt_keep_error(&memo->error, &(kube_response){0});
        memo->write = (write_memo){0};
    } else if (attempt(pass, memo, (kube_request){"PUT", path, .body = json_encode(arena, wanted)}, path) ==
               KUBE_INVALID) {
        delete_object(pass, kind, stored); /* It would go on denying by the old version. */
    }
}

/* An API server looks for new kinds only now and then, and until it has found a bound policy's paramKind,
 * denies what that matches. */
static bool may_bind(const writing_pass *pass, const policy_record *template)
{
    int64_t seconds = pass->replica->settings->binding_delay / NANOSECONDS_PER_SECOND;
    calendar_instant created;
    if (!template->crd || !template->crd_served ||
        !rfc3339_parse(object_metadata(template->crd->value, "creationTimestamp"), &created))
        return false;
    int64_t left = created.seconds + seconds + CRD_MARGIN_SECONDS - calendar_now().seconds;
    return !seconds || moment_has_come(kube_now_ms() + left * 1000, pass->wait_ms);
}

/* Returns false if its time ran out. */
static bool write_pair(writing_pass *pass, const policy_record *template, int64_t deadline_ms)
{
    const cluster_view *view = pass->view;
    if (!pass->served.discovery)
        pass->served = resource_rules_index(pass->arena, &view->survey->discovery);
    arena_mark start = arena_save(pass->arena);
    rego_value policy = generated_policy(pass->arena, pass->replica, view, &pass->served, template);
    write_object(pass, template, &vap_kind, &view->generated_policies, policy);

    /* A binding says that its constraint is in force, so it waits for a policy that matches the constraint's
     * kinds. */
    const object_memo *memo = memo_of(pass, template->object->uid);
    bool is_ready =
        template->generated.is_done && !memo->error && !memo->write.failures && may_bind(pass, template);
    record_vector constraints = wishes_constraints_of(view, template);
    VECTOR_EACH(record, &constraints) {
        arena_rewind(pass->arena, start);
        if (pass->has_called && kube_now_ms() > deadline_ms)
            return false;
        if (record->generated.wish != WISH_WRITE)
            continue;
        if (is_ready)
            write_object(pass, record, &binding_kind, &view->generated_bindings,
                         generated_binding(pass->arena, view, record));
        else if (memo->error)
            attempt_keep_error(&memo_of(pass, record->object->uid)->error,
                               &(kube_response){KUBE_INVALID, .error = memo->error});
    }
    arena_rewind(pass->arena, start);
    return true;
}

static void delete_unwanted(writing_pass *pass, const resource_kind *kind, const rego_table *objects,
                            const rego_table *wanted)
{
    TABLE_EACH(item, objects) {
        const kube_object *object = item->value;
        if (generated_source(object).length && generated_owner(object).length &&
            !table_get(wanted, object->uid))
            delete_object(pass, kind, object);
    }
}

static void free_memo(object_memo *memo)
{
    free(memo->error);
    free(memo);
}

static bool drop_if_idle(void *writer, void *memo)
{
    bool is_idle = ((const object_memo *)memo)->pass != ((const generation_writer *)writer)->pass;
    if (is_idle)
        free_memo(memo);
    return is_idle;
}

bool generation_write(generation_writer *writer, const controller_replica *replica, const cluster_view *view,
                      rego_arena *scratch, int64_t deadline_ms, int64_t *wait_ms)
{
    if (!view->is_whole)
        return true;
    writer->pass++;
    writing_pass pass = {writer, replica, view, scratch, .wait_ms = wait_ms};
    rego_table wanted = {.arena = scratch};
    VECTOR_EACH(record, &view->records)
        if (record->generated.object && record->generated.wish != WISH_NONE)
            *table_slot(&wanted, record->generated.object->uid) = record;
    delete_unwanted(&pass, &binding_kind, &view->generated_bindings, &wanted);
    delete_unwanted(&pass, &vap_kind, &view->generated_policies, &wanted);
    VECTOR_EACH(record, &view->records)
        if (record->kind == &template_kind && record->generated.wish == WISH_WRITE &&
            !write_pair(&pass, record, deadline_ms))
            return false;
    table_remove_if(&writer->memos, drop_if_idle, writer);
    return true;
}

const char *generation_error(const generation_writer *writer, const policy_record *record)
{
    const object_memo *memo = table_get(&writer->memos, record->object->uid);
    return memo ? memo->error : NULL;
}

int64_t generation_failure_count(const generation_writer *writer)
{
    int64_t count = 0;
    TABLE_EACH(item, &writer->memos)
        count += ((const object_memo *)item->value)->error != NULL;
    return count;
}

void generation_writer_free(generation_writer *writer)
{
    TABLE_EACH(item, &writer->memos)
        free_memo(item->value);
    table_free(&writer->memos);
}
