#include "engine/dialects/load.h"

#include "engine/dialects/catalog.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"

/* A thread pays for its start with about this many loads. */
enum { LOADS_PER_THREAD = 4 };

typedef struct {
    const rego_document *document;
    const resource_kind *kind;
    bool is_replaced;
    catalog_entry *entry; /* NULL if it is replaced, or has no parent. */
    catalog_job job;
    void **loaded;                 /* A slot, until the catalog takes it over. */
    rego_diagnostics *diagnostics; /* Its own, so that their order does not depend on the threads. */
} load_item;

typedef struct {
    rego_arena *arena;
    const policy_load_options *options;
    policy_catalog *catalog;
    VECTOR(load_item) items;
    rego_table parents; /* Items, by their kind's group and their key. */
} load_state;

/* Choosing the documents. */

/* Otherwise a tenant's Config, in a dump of the cluster, could hide the tenant's objects from an audit. */
static bool is_stray_config(const load_state *state, const rego_document *document,
                            rego_diagnostics *diagnostics)
{
    rego_text home = object_metadata(document->value, "namespace");
    if (state->options->config_is_chosen || !home.length || config_rank_namespace(home))
        return false;
    diagnostics_add(diagnostics, SEVERITY_WARNING, POLICY_NOT_ENFORCED, document_location(document),
                    "the Config in the namespace \"%.*s\" has no effect: one counts only in "
                    "portcullis-system, in gatekeeper-system or with no namespace",
                    TEXT_ARGUMENTS(home));
    return true;
}

static void gather(load_state *state, const rego_document *documents, size_t count,
                   rego_diagnostics *diagnostics)
{
    for (size_t i = 0; i < count; i++) {
        const resource_kind *kind = kinds_find(documents[i].value);
        if (!kind || (kind == &config_kind && is_stray_config(state, &documents[i], diagnostics)))
            continue;
        if (kind->standing == STANDING_LOADED)
            VECTOR_PUSH(state->arena, &state->items,
                        {&documents[i], kind, .loaded = policy_slot(state->arena),
                         .diagnostics = diagnostics_new(state->arena)});
        else
            kinds_report_no_effect(&documents[i], diagnostics);
    }
}

static const char *title_of(rego_arena *arena, const load_item *item)
{
    rego_value object = item->document->value;
    rego_text name =
        item->kind->is_namespaced ? resource_key(arena, item->kind, object) : object_metadata(object, "name");
    return arena_format(arena, "%.*s \"%.*s\"", TEXT_ARGUMENTS(object_type(object).kind),
                        TEXT_ARGUMENTS(name));
}

static int rank_of(const load_item *item)
{
    return item->kind == &config_kind
               ? config_rank_namespace(object_metadata(item->document->value, "namespace"))
               : 0;
}

/* Returns the one that counts. A cluster may hold a Config in each of two namespaces, and then prefers
 * one. */
static load_item *choose_between(const load_state *state, load_item *earlier, load_item *later,
                                 const char *title)
{
    load_item *loser = rank_of(earlier) > rank_of(later) ? later : earlier,
              *winner = loser == later ? earlier : later;
    loser->is_replaced = true;
    const rego_document *lost = loser->document;
    if (value_equal(lost->value, winner->document->value))
        return winner;
    rego_location place = document_location(winner->document);
    const char *file = lost->file ? lost->file : "";
    if (files_include(&state->options->replaceable, lost->file) ||
        (rank_of(loser) && rank_of(loser) != rank_of(winner)))
        diagnostics_add(winner->diagnostics, SEVERITY_NOTE, NULL, place,
                        "%s replaces a different one of that name, at %s:%u", title, file, lost->line);
    else
        diagnostics_add(winner->diagnostics, SEVERITY_ERROR, POLICY_DUPLICATE, place,
                        "%s differs from another of that name, at %s:%u, and a cluster would keep only one: "
                        "rename or remove one",
                        title, file, lost->line);
    return winner;
}

static void settle_duplicates(load_state *state)
{
    rego_table seen = {.arena = state->arena};
    VECTOR_EACH(item, &state->items) {
        const char *title = title_of(state->arena, item);
        void **slot =
            table_slot(&seen, text_of(arena_format(state->arena, "%s %s", item->kind->group, title)));
        *slot = *slot ? choose_between(state, *slot, item, title) : item;
    }
}

/* Entering them in the catalog. */

static void **parent_slot(load_state *state, const resource_kind *kind, rego_text key)
{
    return table_slot(&state->parents, text_of(arena_format(state->arena, "%s %s %.*s", kind->group,
                                                            kind->name, TEXT_ARGUMENTS(key))));
}

/* An API server keeps a binding whose policy is gone, and passes over it. */
static bool is_harmless_orphan(const load_item *item)
{
    return !item->entry && item->kind->is_native && object_metadata(item->document->value, "uid").length;
}

static void report_missing_parent(const load_state *state, const load_item *item)
{
    const resource_kind *parent = item->kind->parent;
    text_suggestion suggestion = {.wanted = item->kind->parent_key(item->document->value)};
    VECTOR_EACH(other, &state->items)
        if (other->kind == parent && !other->is_replaced)
            text_suggest(&suggestion, resource_key(state->arena, parent, other->document->value));
    bool has_hint = suggestion.best.length > 0;
    const char *problem = parent->key
                              ? "none defines this kind"
                              : arena_format(state->arena, "none is called \"%.*s\", so this has no effect",
                                             TEXT_ARGUMENTS(suggestion.wanted));
    diagnostics_add(item->diagnostics, is_harmless_orphan(item) ? SEVERITY_WARNING : SEVERITY_ERROR,
                    parent->key ? NULL : POLICY_MISSING_POLICY, document_location(item->document),
                    "%s: missing %s: %s%s%.*s%s", title_of(state->arena, item), parent->name, problem,
                    has_hint ? "; did you mean \"" : "", TEXT_ARGUMENTS(suggestion.best),
                    has_hint ? "\"?" : "");
}

static void enter(load_state *state, load_item *item)
{
    const resource_kind *kind = item->kind;
    rego_value object = item->document->value;
    catalog_entry *parent = kind->parent ? *parent_slot(state, kind->parent, kind->parent_key(object)) : NULL;
    if (kind->parent && !parent) {
        report_missing_parent(state, item);
        return;
    }
    item->entry = catalog_add(state->catalog, kind, parent);
    item->entry->context = item;
    (void)catalog_put(state->catalog, item->entry, *item->document);
    if (!parent)
        *parent_slot(state, kind, resource_key(state->arena, kind, object)) = item->entry;
}

static void enter_all(load_state *state)
{
    for (const resource_kind *const *kind = resource_kinds; *kind; kind++)
        VECTOR_EACH(item, &state->items)
            if (item->kind == *kind && !item->is_replaced)
                enter(state, item);
}

/* Loading them. */

static void load_one(void *items, size_t worker, size_t index)
{
    (void)worker;
    const load_item *item = ((load_item **)items)[index];
    *item->loaded = (void *)catalog_load(&item->job, item->diagnostics);
}

/* Loads all that is due, on all cores. Returns false once nothing is. */
static bool load_due(load_state *state)
{
    VECTOR(load_item *) due = {0};
    for (catalog_entry *entry; (entry = catalog_next_due(state->catalog));) {
        load_item *item = entry->context;
        item->job = catalog_job_for(state->catalog, entry);
        VECTOR_PUSH(state->arena, &due, item);
    }
    size_t workers = due.count < 2 * (size_t)LOADS_PER_THREAD
                         ? 1
                         : size_min(thread_core_count(), due.count / LOADS_PER_THREAD);
    budget_status status = parallel_for(workers, due.count, load_one, (void *)due.items);
    if (status != BUDGET_OK)
        budget_fail(status);
    VECTOR_EACH(item, &due) {
        const policy_resource *loaded = *(*item)->loaded;
        *(*item)->loaded = NULL;
        catalog_settle(state->catalog, (*item)->entry, loaded, (*item)->diagnostics);
    }
    return due.count > 0;
}

static void collect_diagnostics(const load_state *state, rego_diagnostics *diagnostics)
{
    VECTOR_EACH(item, &state->items) {
        diagnostics_append(diagnostics, item->diagnostics);
        if (state->options->partial && !item->is_replaced && !is_harmless_orphan(item) &&
            !(item->entry && item->entry->loaded))
            diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, document_location(item->document),
                            "%s cannot be loaded, so it is left out", title_of(state->arena, item));
    }
}

const policy_set *policy_load(const rego_document *documents, size_t count,
                              const policy_load_options *options, rego_diagnostics *diagnostics)
{
    static const policy_load_options defaults;
    options = options ? options : &defaults;
    SCRATCH_ARENA(arena);
    catalog_options loading = {options->compile, options->expand_workloads, .previous = options->previous};
    load_state state = {arena, options, catalog_new(arena, loading), .parents.arena = arena};
    size_t errors_before = diagnostics->error_count;
    gather(&state, documents, count, diagnostics);
    settle_duplicates(&state);
    enter_all(&state);
    while (load_due(&state))
        continue;
    collect_diagnostics(&state, diagnostics);
    const policy_set *set = catalog_make_set(state.catalog, diagnostics);
    if (options->partial || diagnostics->error_count == errors_before)
        return set;
    policy_set_release(set);
    return NULL;
}

const review_inventory *policy_load_inventory(const policy_set *set, const rego_document *documents,
                                              size_t count)
{
    SCRATCH_ARENA(scratch);
    inventory_store *store = inventory_store_new(scratch, set->inventory_paths);
    inventory_store_index(store, set);
    for (size_t i = 0; i < count; i++)
        inventory_put(store, documents[i].value);
    return inventory_snapshot(store);
}

const policy_set *policy_load_files(const char *const *paths, size_t count,
                                    const policy_load_options *options, const review_inventory **inventory,
                                    rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(arena);
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, true, diagnostics);
    void **slot = policy_set_slot(arena);
    if (files_read_objects(paths, count, &reader))
        *slot = (void *)policy_load(list.documents.items, list.documents.count, options, diagnostics);
    if (inventory)
        *inventory = *slot ? policy_load_inventory(*slot, list.documents.items, list.documents.count) : NULL;
    policy_set_retain(*slot);
    return *slot;
}

/* Checking one that is being applied. */

static bool has_orphaned_stand_in(const policy_set *set, const resource_kind *kind, rego_text parent_key)
{
    resource_vector others = policy_set_resources_of(set, kind);
    VECTOR_EACH(other, &others)
        if (!(*other)->parent && text_equal(kind->parent_key((*other)->object), parent_key))
            return true;
    return false;
}

bool policy_validate(const policy_set *set, rego_value object, policy_compile_options compile, void **loaded,
                     rego_diagnostics *diagnostics)
{
    const resource_kind *kind = kinds_find(object);
    if (!kind || kind->standing != STANDING_LOADED)
        return true;
    load_order order = {.kind = kind, .document.value = object, .compile = compile};
    if (kind->parent) {
        rego_text key = kind->parent_key(object);
        order.parent = policy_set_resource(set, kind->parent, text_of(kind->parent->name), key);
        /* Under a parent that does not load, it denies all that it matches. The operator must be able to turn
         * it down. */
        order.is_outline = !order.parent && has_orphaned_stand_in(set, kind, key);
    }
    const policy_resource *resource = resource_load(&order, diagnostics);
    SCRATCH_ARENA(scratch);
    *(loaded && !order.is_outline ? loaded : policy_slot(scratch)) = (void *)resource;
    const char *conflict = resource && kind->is_mutator
                               ? policy_set_find_conflict(set, scratch, (const policy_mutator *)resource)
                               : NULL;
    if (conflict)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "%s", conflict);
    return resource && !conflict;
}
