/* The part of a source that reads files. */
#include "engine/audit/source_private.h"
#include "engine/audit/targets.h"
#include "engine/object/workloads.h"

typedef struct {
    audit_source *source;
    atomic_bool *has_seen; /* For each of the chosen namespaces. */
} file_visit;

static bool is_target(const source_pass *pass, group_version_kind type)
{
    for (size_t i = 0; i < pass->set_count; i++)
        if (targets_include_type(pass->sets[i], pass->point, type))
            return true;
    return false;
}

/* Whether a manifest of this type may lead to Pods that some rule is about. */
static bool may_make_pods(const audit_source *source, group_version_kind type)
{
    for (size_t i = 0; source->options.files->destination && i < source->pass->set_count; i++) {
        const policy_set *set = source->pass->sets[i];
        if (policy_set_workload(set, type) ||
            (set->workloads.count && text_contains(type.group, ".") && !type_is_definition(type)))
            return true;
    }
    return false;
}

/* Any object can show that a chosen namespace is in the files. */
static const rego_paths *select_audited(void *context, rego_arena *arena, rego_value written_type)
{
    const audit_source *source = ((const file_visit *)context)->source;
    group_version_kind type = object_type(written_type);
    if (object_is_admission_review(written_type))
        return &paths_everything;
    if (!is_target(source->pass, type) && !source->options.namespaces.count &&
        (kinds_find(written_type) || !may_make_pods(source, type)))
        return NULL;
    rego_paths *paths = NULL;
    for (size_t i = 0; i < source->pass->set_count; i++)
        paths = target_paths(arena, paths, source->pass->sets[i], type.kind);
    return paths;
}

static const char *offer(void *context, size_t worker, rego_arena *scratch, const rego_document *document)
{
    const file_visit *visit = context;
    audit_source *source = visit->source;
    source_object object = {document, .scratch = scratch, .worker = worker};
    const review_subject *subject = &object.subject;
    const char *error = corpus_subject(source->options.files, scratch, document->value, &object.subject);
    if (error)
        return error;
    const text_vector *chosen = &source->options.namespaces;
    for (size_t i = 0; i < chosen->count; i++)
        if (text_equal(chosen->items[i],
                       type_is_namespace(subject->type) ? subject->name : subject->namespace_name))
            visit->has_seen[i] = true;
    bool makes_pods = subject_is_manifest(subject) && may_make_pods(source, subject->type) &&
                      workload_holds_pod(subject->object);
    if (makes_pods || object_is_admission_review(document->value) || is_target(source->pass, subject->type))
        source_offer(source, object);
    return NULL;
}

void source_prepare_files(audit_source *source)
{
    file_corpus *corpus = source->options.files;
    for (size_t i = 0; i < source->pass->set_count; i++) {
        if (source->pass->sets[i] == corpus->set) {
            inventory_retain(corpus->inventory);
            source->inventories[i] = corpus->inventory;
            continue;
        }
        SCRATCH_ARENA(owner);
        inventory_store *store = inventory_store_new(owner, source->pass->sets[i]->inventory_paths);
        inventory_store_index(store, source->pass->sets[i]);
        if (corpus_fill_store(corpus, source->pass->sets[i], store, &source->warnings))
            source_finish_inventory(source, i, store);
    }
}

void source_visit_files(audit_source *source)
{
    source_prepare_files(source);
    file_corpus *corpus = source->options.files;
    const text_vector *chosen = &source->options.namespaces;
    file_visit visit = {source, ARENA_ZEROED(source->arena, atomic_bool, chosen->count)};
    bool complete = corpus_visit(corpus, &(corpus_pass){select_audited, offer, &visit}, &source->warnings);
    if (!complete || source->warnings.error_count)
        source_take_errors(source, &source->warnings);
    for (size_t i = 0; i < chosen->count; i++)
        if (!visit.has_seen[i])
            source_add_gap(
                source, arena_format(source->arena, "the namespace %.*s", TEXT_ARGUMENTS(chosen->items[i])),
                "is in none of the files");
}
