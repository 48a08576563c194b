#include "engine/dialects/catalog.h"

#include <stdlib.h>

/* Entries. */

static entry_list *siblings_of(policy_catalog *catalog, const catalog_entry *entry)
{
    return entry->parent ? &entry->parent->children : &catalog->roots;
}

static void set_due(policy_catalog *catalog, catalog_entry *entry, bool is_due)
{
    if (is_due && !entry->is_due)
        TAILQ_INSERT_TAIL(&catalog->due, entry, among_due);
    else if (!is_due && entry->is_due)
        TAILQ_REMOVE(&catalog->due, entry, among_due);
    entry->is_due = is_due;
}

static void set_behind(policy_catalog *catalog, catalog_entry *entry, bool is_behind)
{
    catalog->behind_count += is_behind;
    catalog->behind_count -= entry->is_behind;
    entry->is_behind = is_behind;
    set_due(catalog, entry, is_behind);
}

catalog_entry *catalog_add(policy_catalog *catalog, const resource_kind *kind, catalog_entry *parent)
{
    assert(kind->standing == STANDING_LOADED && kind->parent == (parent ? parent->kind : NULL));
    catalog_entry *entry = heap_allocate(1, sizeof *entry);
    entry->kind = kind;
    entry->parent = parent;
    TAILQ_INIT(&entry->children);
    TAILQ_INSERT_TAIL(siblings_of(catalog, entry), entry, among_siblings);
    return entry;
}

static void remove_all(policy_catalog *catalog, entry_list *entries)
{
    for (catalog_entry *entry = TAILQ_FIRST(entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, among_siblings);
        catalog_remove(catalog, entry);
    }
}

void catalog_remove(policy_catalog *catalog, catalog_entry *entry)
{
    remove_all(catalog, &entry->children);
    set_behind(catalog, entry, false);
    TAILQ_REMOVE(siblings_of(catalog, entry), entry, among_siblings);
    policy_release(entry->loaded);
    free(entry->error);
    free(entry);
}

static void end_catalog(void *catalog)
{
    remove_all(catalog, &((policy_catalog *)catalog)->roots);
}

policy_catalog *catalog_new(rego_arena *arena, catalog_options options)
{
    policy_catalog *catalog = ARENA_NEW(arena, policy_catalog);
    catalog->options = options;
    TAILQ_INIT(&catalog->roots);
    TAILQ_INIT(&catalog->due);
    *arena_defer(arena, end_catalog) = catalog;
    return catalog;
}

/* An error in a rule names a file and a line, so a resource that has moved counts as changed. */
static bool is_same_document(rego_value value, rego_location place, const rego_document *document)
{
    return place.line == document->line &&
           !strcmp(place.file ? place.file : "", document->file ? document->file : "") &&
           value_equal(value, document->value);
}

bool catalog_put(policy_catalog *catalog, catalog_entry *entry, rego_document document)
{
    bool has_changed =
        !is_same_document(entry->document.value, document_location(&entry->document), &document);
    entry->document = document;
    if (has_changed)
        set_behind(catalog, entry, true);
    return has_changed;
}

/* Loading. */

catalog_entry *catalog_next_due(policy_catalog *catalog)
{
    for (catalog_entry *entry; (entry = TAILQ_FIRST(&catalog->due));) {
        set_due(catalog, entry, false);
        if (!entry->parent || !entry->parent->is_behind) /* Otherwise it falls due when the parent settles. */
            return entry;
    }
    return NULL;
}

catalog_job catalog_job_for(const policy_catalog *catalog, const catalog_entry *entry)
{
    catalog_job job = {{entry->kind, entry->document, entry->parent ? entry->parent->loaded : NULL,
                        .compile = catalog->options.compile,
                        .is_stored = object_metadata(entry->document.value, "uid").length > 0},
                       entry->loaded};
    rego_value object = entry->document.value;
    SCRATCH_ARENA(scratch);
    if (!job.earlier && catalog->options.previous)
        job.earlier = policy_set_resource(catalog->options.previous, entry->kind, object_type(object).kind,
                                          resource_key(scratch, entry->kind, object));
    return job;
}

static bool is_current(const policy_resource *earlier, const load_order *order)
{
    return earlier && !earlier->broken && earlier->parent == order->parent &&
           compile_options_equal(earlier->compile, order->compile) &&
           is_same_document(earlier->written, earlier->location, &order->document);
}

const policy_resource *catalog_load(const catalog_job *job, rego_diagnostics *diagnostics)
{
    if (job->order.kind->parent && !job->order.parent)
        return NULL;
    if (!is_current(job->earlier, &job->order))
        return resource_load(&job->order, diagnostics);
    policy_retain(job->earlier);
    return job->earlier;
}

static char *describe_failure(const catalog_entry *entry, const rego_diagnostics *diagnostics)
{
    if (entry->parent && !entry->parent->loaded)
        return heap_format("its %s does not load: %s", entry->parent->kind->noun, entry->parent->error);
    SCRATCH_ARENA(scratch);
    rego_buffer lines = {.arena = scratch};
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        if (diagnostic->severity != SEVERITY_ERROR)
            continue;
        buffer_append_string(&lines, lines.length ? "\n" : "");
        diagnostic_write_line(&lines, diagnostic);
    }
    return heap_string(buffer_string(&lines));
}

void catalog_settle(policy_catalog *catalog, catalog_entry *entry, const policy_resource *loaded,
                    const rego_diagnostics *diagnostics)
{
    assert(entry->is_behind && !entry->is_due);
    free(entry->error);
    entry->error = NULL;
    if (!loaded) {
        entry->error = describe_failure(entry, diagnostics);
        bool has_good = entry->loaded && !entry->loaded->broken;
        if (!has_good && entry->kind->has_stand_in && catalog->options.wants_stand_ins) {
            load_order order = catalog_job_for(catalog, entry).order;
            order.broken = entry->error;
            loaded = resource_load(&order, NULL);
        }
    }
    if (loaded || entry->kind->is_exemption) {
        policy_release(entry->loaded);
        entry->loaded = loaded;
    }
    set_behind(catalog, entry, false);
    catalog_entry *child;
    TAILQ_FOREACH(child, &entry->children, among_siblings)
        set_behind(catalog, child, true);
}

/* The set. */

static void gather(rego_arena *arena, resource_vector *resources, const entry_list *entries)
{
    const catalog_entry *entry;
    TAILQ_FOREACH(entry, entries, among_siblings) {
        if (entry->loaded && !entry->is_shadowed)
            VECTOR_PUSH(arena, resources, entry->loaded);
        gather(arena, resources, &entry->children);
    }
}

const policy_set *catalog_make_set(const policy_catalog *catalog, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    resource_vector resources = {0};
    gather(scratch, &resources, &catalog->roots);
    return policy_set_new(resources, catalog->options.expand_workloads, diagnostics);
}
