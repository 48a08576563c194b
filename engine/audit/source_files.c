/* The part of a source that reads files. */
#include "engine/audit/source_private.h"
#include "engine/audit/targets.h"

static const rego_paths *select_audited(void *context, rego_arena *arena, rego_value type)
{
    const source_pass *pass = ((const audit_source *)context)->pass;
    if (object_is_admission_review(type))
        return &paths_everything;
    rego_paths *paths = NULL;
    for (size_t i = 0; i < pass->set_count; i++)
        if (targets_include_type(pass->sets[i], pass->point, object_type(type)))
            paths = target_paths(arena, paths, pass->sets[i], object_type(type).kind);
    return paths;
}

static const char *offer(void *source, size_t worker, rego_arena *scratch, const rego_document *document)
{
    return source_offer(source, (source_object){document, .scratch = scratch, .worker = worker}, NULL, NULL);
}

void source_visit_files(audit_source *source)
{
    file_corpus *corpus = source->options.files;
    for (size_t i = 0; i < source->pass->set_count; i++) {
        if (source->pass->sets[i] == corpus->set) {
            inventory_retain(corpus->inventory);
            source->inventories[i] = corpus->inventory;
        } else {
            source->inventories[i] = corpus_read_inventory(corpus, source->pass->sets[i], &source->warnings);
        }
    }
    bool complete = corpus_visit(corpus, &(corpus_pass){select_audited, offer, source}, &source->warnings);
    if (!complete || source->warnings.error_count)
        source_take_errors(source, &source->warnings);
}
