#include "webhook/controller/policies/stored.h"

#include "webhook/controller/policies/crd.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

static const kube_resource templates = {
    .group = "templates.gatekeeper.sh", .version = "v1", .name = "constrainttemplates"};
static const kube_resource expansions = {
    .group = "expansion.gatekeeper.sh", .version = "v1alpha1", .name = "expansiontemplate"};
static const kube_resource configs = {
    .group = "config.gatekeeper.sh", .version = "v1alpha1", .name = "configs"};
static const kube_resource sync_sets = {
    .group = "syncset.gatekeeper.sh", .version = "v1alpha1", .name = "syncsets"};

/* The policies of one resource. */
typedef struct {
    resource_type type;
    kube_informer *informer; /* NULL while there is no such resource. */
    uint64_t generation;     /* Of the informer's store, when `entries` last agreed with it. */
    rego_table entries;      /* By the informer's keys. */
} policy_shelf;

typedef struct {
    kube_object *object;
    const void *loaded; /* See policy_record. */
    char *error;
    bool is_behind; /* `object` has yet to be loaded, by `loading`, or once its template has been. */
    policy_loading *loading;
    policy_shelf constraints; /* Of a template, as is the next. */
    unsigned idle_operations;
} shelf_entry;

struct stored_policies {
    const controller_replica *replica;
    kube_watcher *watcher;
    discovery_worker *discovery;
    background_loader *loader;
    uint64_t loadings_seen; /* Of the loader's `done_count`. */
    rego_arena arena;
    rego_paths *policy_paths;

    policy_shelf templates;
    policy_shelf expansions;
    policy_shelf configs;
    kube_informer *crds;
    kube_informer *sync_sets;
    uint64_t crd_generation;
    uint64_t sync_set_generation;

    bool changed;
    bool outdated; /* The state no longer agrees with the entries. */
    stored_state state;
    rego_arena state_arena;
};

/* Loading one policy. */

static char *describe_errors(const rego_diagnostics *diagnostics)
{
    rego_buffer out = {0};
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        if (diagnostic->severity != SEVERITY_ERROR)
            continue;
        if (out.length)
            buffer_append_byte(&out, '\n');
        diagnostic_write_line(&out, diagnostic);
    }
    return buffer_string(&out);
}

static void log_entry(log_level level, const char *message, const shelf_entry *entry)
{
    log_line line = log_begin(level, "controller", text_of(message));
    log_text(&line, "kind", kube_text(entry->object->value, "kind"));
    log_text(&line, "name", entry->object->name);
    if (entry->error)
        log_string(&line, "error", entry->error);
    log_end(&line);
}

/* `template` is a constraint's, and otherwise NULL. */
static void take_outcome(stored_policies *catalog, shelf_entry *entry, const shelf_entry *template,
                         const void *loaded, const rego_diagnostics *diagnostics, rego_arena *scratch)
{
    entry->is_behind = false;
    free(entry->error);
    entry->error = loaded ? NULL : describe_errors(diagnostics);
    VECTOR_EACH(diagnostic, &diagnostics->list)
        if (diagnostic->severity == SEVERITY_WARNING)
            log_entry(LOG_LEVEL_WARNING, diagnostic->message, entry);

    bool has_good = entry->loaded && !(template && ((const policy_constraint *)entry->loaded)->broken);
    if (loaded)
        log_entry(LOG_LEVEL_INFO, "policy loaded", entry);
    else
        log_entry(LOG_LEVEL_ERROR,
                  has_good ? "policy does not load; its last good version stays in force"
                           : "policy does not load",
                  entry);
    policy_retain(loaded);
    if (!loaded && !has_good && template)
        loaded = constraint_broken(&(rego_document){.value = loading_policy_part(scratch, entry->object)},
                                   template->loaded, entry->error);
    if (loaded) {
        policy_release(entry->loaded);
        entry->loaded = loaded;
    }
    catalog->outdated = true;
}

static void load_entry(stored_policies *catalog, resource_type type, shelf_entry *entry,
                       const shelf_entry *template, rego_arena *scratch);

static void reload_constraints(stored_policies *catalog, const shelf_entry *template, rego_arena *scratch)
{
    TABLE_EACH(item, &template->constraints.entries)
        load_entry(catalog, RESOURCE_CONSTRAINT, item->value, template, scratch);
}

static void finish_loading(stored_policies *catalog, shelf_entry *entry, const shelf_entry *template,
                           rego_arena *scratch)
{
    policy_loading *loading = entry->loading;
    if (!loading || !loading->is_done)
        return;
    if (loading->type == RESOURCE_TEMPLATE)
        server_count_ingestion(catalog->replica->server, loading->loaded != NULL, loading->duration_ns);
    if (loading->loaded)
        entry->idle_operations = loading->idle_operations;
    take_outcome(catalog, entry, template, loading->loaded, &loading->diagnostics, scratch);
    loading_release(loading);
    entry->loading = NULL;
    reload_constraints(catalog, entry, scratch);
}

static void load_entry(stored_policies *catalog, resource_type type, shelf_entry *entry,
                       const shelf_entry *template, rego_arena *scratch)
{
    loading_release(entry->loading);
    entry->loading = NULL;
    entry->is_behind = true;
    if (template && template->is_behind)
        return;
    if (template && !template->loaded) {
        rego_diagnostics diagnostics = {0};
        diagnostics_add(&diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "its template does not load: %s", template->error);
        take_outcome(catalog, entry, template, NULL, &diagnostics, scratch);
        diagnostics_free(&diagnostics);
        return;
    }
    entry->loading = loading_start(catalog->loader, type, entry->object, template ? template->loaded : NULL);
    if (!entry->loading->is_done)
        log_entry(LOG_LEVEL_WARNING, "policy is slow to load; going on with the others meanwhile", entry);
    finish_loading(catalog, entry, template, scratch);
}

/* Shelves. */

static void open_shelf(stored_policies *catalog, policy_shelf *shelf, resource_type type,
                       kube_selection selection)
{
    selection.keep = catalog->policy_paths;
    kube_informer_options options = {.selection = selection, .relists = type == RESOURCE_CONSTRAINT};
    *shelf = (policy_shelf){.type = type, .informer = kube_informer_start(catalog->watcher, &options)};
}

static void close_shelf(policy_shelf *shelf);

static void free_entry(shelf_entry *entry)
{
    close_shelf(&entry->constraints);
    kube_object_release(entry->object);
    policy_release(entry->loaded);
    loading_release(entry->loading);
    free(entry->error);
    free(entry);
}

static void close_shelf(policy_shelf *shelf)
{
    TABLE_EACH(item, &shelf->entries)
        free_entry(item->value);
    table_free(&shelf->entries);
    kube_informer_stop(shelf->informer);
    shelf->informer = NULL;
}

/* The empty answer of a resource that is not served is as good as a list. */
static bool is_settled(const kube_informer *informer)
{
    return !informer || kube_informer_store(informer)->synced ||
           kube_informer_store(informer)->status == KUBE_NOT_FOUND;
}

static bool is_leaving(const kube_object *object)
{
    return kube_text(object->value, "metadata.deletionTimestamp").length > 0;
}

static void drop_departed(stored_policies *catalog, policy_shelf *shelf, rego_arena *scratch)
{
    text_vector departed = {0};
    TABLE_EACH(item, &shelf->entries) {
        const shelf_entry *entry = item->value;
        const kube_object *stored = table_get(&kube_informer_store(shelf->informer)->objects, item->key);
        if (!stored || is_leaving(stored) || !text_equal(stored->uid, entry->object->uid))
            VECTOR_PUSH(scratch, &departed, text_copy(scratch, item->key));
    }
    VECTOR_EACH(key, &departed) {
        shelf_entry *entry = table_remove(&shelf->entries, *key);
        log_entry(LOG_LEVEL_INFO, "policy removed", entry);
        free_entry(entry);
        catalog->outdated = true;
    }
}

static void finish_loadings(stored_policies *catalog, const policy_shelf *shelf, const shelf_entry *template,
                            rego_arena *scratch)
{
    TABLE_EACH(item, &shelf->entries) {
        shelf_entry *entry = item->value;
        finish_loading(catalog, entry, template, scratch);
        finish_loadings(catalog, &entry->constraints, entry, scratch);
    }
}

static bool has_entry_behind(const policy_shelf *shelf)
{
    TABLE_EACH(item, &shelf->entries) {
        const shelf_entry *entry = item->value;
        if (entry->is_behind || has_entry_behind(&entry->constraints))
            return true;
    }
    return false;
}

static void update_shelf(stored_policies *catalog, policy_shelf *shelf, const shelf_entry *template,
                         rego_arena *scratch)
{
    const kube_store *store = kube_informer_store(shelf->informer);
    if (store->generation == shelf->generation)
        return;
    shelf->generation = store->generation;
    catalog->changed = true;
    drop_departed(catalog, shelf, scratch);
    TABLE_EACH(item, &store->objects) {
        kube_object *stored = item->value;
        shelf_entry *entry = table_get(&shelf->entries, item->key);
        if (is_leaving(stored) || (entry && entry->object == stored))
            continue;
        bool differs = !entry || !value_equal(loading_policy_part(scratch, entry->object),
                                              loading_policy_part(scratch, stored));
        if (!entry)
            entry = *table_slot(&shelf->entries, item->key) = heap_allocate(1, sizeof *entry);
        kube_object_release(entry->object);
        entry->object = kube_object_retain(stored);
        if (differs)
            load_entry(catalog, shelf->type, entry, template, scratch);
    }
}

/* Templates and their CRDs. */

static kube_object *find_crd(const stored_policies *catalog, const shelf_entry *template, rego_arena *arena)
{
    return table_get(&kube_informer_store(catalog->crds)->objects, crd_name(arena, template->object->name));
}

/* Whether a CRD exists is taken from the CRDs themselves, since a 404 can come from a server that lags. */
static void update_constraints(stored_policies *catalog, shelf_entry *template, bool crds_changed,
                               rego_arena *scratch)
{
    policy_shelf *shelf = &template->constraints;
    bool has_crd = crds_changed || !shelf->informer ? find_crd(catalog, template, scratch) != NULL : true;
    if (!has_crd) {
        catalog->outdated |= shelf->entries.count > 0;
        close_shelf(shelf);
        return;
    }
    if (!shelf->informer) {
        kube_resource resource = crd_resource(text_to_string(scratch, template->object->name));
        open_shelf(catalog, shelf, RESOURCE_CONSTRAINT, (kube_selection){.resource = resource});
    }
    update_shelf(catalog, shelf, template, scratch);
}

static void notice_crd(void *context, const kube_change *change)
{
    stored_policies *catalog = context;
    rego_text name = (change->after ? change->after : change->before)->name;
    rego_text suffix = TEXT("." CONSTRAINT_GROUP);
    if (!text_ends_with(name, suffix)) {
        discovery_worker_ask(catalog->discovery);
        return;
    }
    /* It may just have been established. */
    const shelf_entry *template =
        table_get(&catalog->templates.entries, text_slice(name, 0, name.length - suffix.length));
    if (template && template->constraints.informer)
        kube_informer_note_redefinition(template->constraints.informer);
}

/* The state. */

static bool has_read_everything(const stored_policies *catalog)
{
    TABLE_EACH(item, &catalog->templates.entries)
        if (!is_settled(((const shelf_entry *)item->value)->constraints.informer))
            return false;
    if (has_entry_behind(&catalog->templates) || has_entry_behind(&catalog->expansions) ||
        has_entry_behind(&catalog->configs))
        return false;
    return kube_informer_store(catalog->templates.informer)->synced &&
           kube_informer_store(catalog->crds)->synced && is_settled(catalog->expansions.informer) &&
           is_settled(catalog->configs.informer) && is_settled(catalog->sync_sets);
}

static const shelf_entry *choose_config(const stored_policies *catalog, rego_arena *scratch)
{
    const char *homes[] = {catalog->replica->namespace, catalog->replica->settings->gatekeeper_namespace};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        rego_text key = text_of(arena_format(scratch, "%s/config", homes[i]));
        const shelf_entry *entry = table_get(&catalog->configs.entries, key);
        if (entry)
            return entry;
    }
    return NULL;
}

static type_vector list_synced(const stored_policies *catalog, const policy_config *config, rego_arena *arena)
{
    type_vector synced = {0};
    if (config)
        VECTOR_EACH(type, &config->synced)
            VECTOR_PUSH(arena, &synced, *type);
    TABLE_EACH(item, &kube_informer_store(catalog->sync_sets)->objects)
        needs_add_sync_set(arena, &synced, kube_object_hold(arena, item->value)->value);
    return synced;
}

static void rebuild_state(stored_policies *catalog, rego_arena *scratch)
{
    const shelf_entry *config = choose_config(catalog, scratch);
    policy_parts parts = {.config = config ? config->loaded : NULL,
                          .expand_workloads =
                              server_get_settings(catalog->replica->server)->expand_workloads};
    stored_state state = {.serial = catalog->state.serial + 1};
    TABLE_EACH(item, &catalog->templates.entries) {
        const shelf_entry *template = item->value;
        if (template->loaded)
            VECTOR_PUSH(scratch, &parts.templates, template->loaded);
        else
            state.broken_template_count += template->error != NULL;
        TABLE_EACH(constraint, &template->constraints.entries)
            if (((const shelf_entry *)constraint->value)->loaded)
                VECTOR_PUSH(scratch, &parts.constraints, ((const shelf_entry *)constraint->value)->loaded);
    }
    TABLE_EACH(item, &catalog->expansions.entries)
        if (((const shelf_entry *)item->value)->loaded)
            VECTOR_PUSH(scratch, &parts.expansions, ((const shelf_entry *)item->value)->loaded);

    rego_diagnostics diagnostics = {0};
    arena_reset(&catalog->state_arena);
    state.set = policy_set_hold(&catalog->state_arena, policy_set_new(&parts, &diagnostics));
    policy_set_release(state.set);
    state.synced = list_synced(catalog, parts.config, &catalog->state_arena);
    log_diagnostics("controller", &diagnostics);
    diagnostics_free(&diagnostics);
    catalog->state = state;
    catalog->outdated = false;
}

static bool has_moved(const kube_informer *informer, uint64_t *generation)
{
    uint64_t before = *generation;
    *generation = kube_informer_store(informer)->generation;
    return *generation != before;
}

bool stored_update(stored_policies *catalog, rego_arena *scratch)
{
    bool crds_changed = has_moved(catalog->crds, &catalog->crd_generation);
    catalog->changed = crds_changed;
    catalog->outdated |= has_moved(catalog->sync_sets, &catalog->sync_set_generation);
    update_shelf(catalog, &catalog->templates, NULL, scratch);
    update_shelf(catalog, &catalog->expansions, NULL, scratch);
    update_shelf(catalog, &catalog->configs, NULL, scratch);
    TABLE_EACH(item, &catalog->templates.entries)
        update_constraints(catalog, item->value, crds_changed, scratch);
    uint64_t done_count = catalog->loader->done_count;
    if (done_count != catalog->loadings_seen) {
        catalog->loadings_seen = done_count;
        finish_loadings(catalog, &catalog->templates, NULL, scratch);
        finish_loadings(catalog, &catalog->expansions, NULL, scratch);
        finish_loadings(catalog, &catalog->configs, NULL, scratch);
    }
    if (catalog->state.set ? !catalog->outdated : !has_read_everything(catalog))
        return catalog->changed;
    rebuild_state(catalog, scratch);
    return true;
}

const stored_state *stored_get_state(const stored_policies *catalog)
{
    return &catalog->state;
}

static bool is_in_force(const policy_set *set, const policy_expansion *expansion)
{
    VECTOR_EACH(each, &set->parts.expansions)
        if (*each == expansion)
            return true;
    return false;
}

static void describe_entry(const stored_policies *catalog, const policy_shelf *shelf,
                           const shelf_entry *entry, const shelf_entry *template, cluster_view *view)
{
    rego_arena *arena = &view->arena;
    const kube_resource *resource = &kube_informer_selection(shelf->informer)->resource;
    policy_record record = {
        .type = shelf->type,
        .object = kube_object_hold(arena, entry->object),
        .path = kube_path(arena, resource, entry->object->namespace, entry->object->name),
        .loaded = policy_hold(arena, entry->loaded),
        .error = entry->error ? text_to_string(arena, text_of(entry->error)) : NULL,
        .idle_operations = template ? template->idle_operations : 0,
    };
    if (shelf->type == RESOURCE_TEMPLATE) {
        record.crd = kube_object_hold(arena, find_crd(catalog, entry, arena));
        record.crd_served =
            entry->constraints.informer && kube_informer_store(entry->constraints.informer)->synced;
    } else if (shelf->type == RESOURCE_EXPANSION && !record.error &&
               !is_in_force(catalog->state.set, entry->loaded)) {
        record.loaded = NULL;
        record.error = "template forms expansion cycle";
    } else if (shelf->type == RESOURCE_CONFIG) {
        record.lapse.cause = replica_why_config_is_void(catalog->replica, arena, entry->object->namespace,
                                                        view->has_own_config);
        record.lapse.kind = record.lapse.cause ? LAPSE_VOID : LAPSE_NONE;
    }
    if (!entry->is_behind)
        VECTOR_PUSH(arena, &view->records, record);
    TABLE_EACH(item, &entry->constraints.entries)
        describe_entry(catalog, &entry->constraints, item->value, entry, view);
}

void stored_describe(const stored_policies *catalog, cluster_view *view)
{
    TABLE_EACH(item, &catalog->templates.entries)
        describe_entry(catalog, &catalog->templates, item->value, NULL, view);
    TABLE_EACH(item, &catalog->expansions.entries)
        describe_entry(catalog, &catalog->expansions, item->value, NULL, view);
    const shelf_entry *config = choose_config(catalog, &view->arena);
    view->has_own_config = config && text_is(config->object->namespace, catalog->replica->namespace);
    TABLE_EACH(item, &catalog->configs.entries)
        describe_entry(catalog, &catalog->configs, item->value, NULL, view);
}

static rego_paths *paths_of(rego_arena *arena, const char *const *dotted_paths)
{
    rego_paths *paths = NULL;
    for (; *dotted_paths; dotted_paths++)
        paths = paths_add(arena, paths, *dotted_paths);
    return paths;
}

stored_policies *stored_new(const controller_replica *replica, kube_watcher *watcher,
                            discovery_worker *discovery, background_loader *loader)
{
    static const char *const policy_fields[] = {"apiVersion",
                                                "kind",
                                                "metadata.name",
                                                "metadata.namespace",
                                                "metadata.uid",
                                                "metadata.generation",
                                                "metadata.resourceVersion",
                                                "metadata.labels",
                                                "metadata.annotations",
                                                "metadata.deletionTimestamp",
                                                "spec",
                                                "status.byPod",
                                                "status.created",
                                                NULL};
    static const char *const crd_fields[] = {"metadata.generation", "metadata.ownerReferences",
                                             "metadata.deletionTimestamp", NULL};
    stored_policies *catalog = heap_allocate(1, sizeof *catalog);
    catalog->replica = replica;
    catalog->watcher = watcher;
    catalog->discovery = discovery;
    catalog->loader = loader;
    catalog->policy_paths = paths_of(&catalog->arena, policy_fields);
    open_shelf(catalog, &catalog->templates, RESOURCE_TEMPLATE, (kube_selection){.resource = templates});
    open_shelf(catalog, &catalog->expansions, RESOURCE_EXPANSION, (kube_selection){.resource = expansions});
    open_shelf(catalog, &catalog->configs, RESOURCE_CONFIG,
               (kube_selection){.resource = configs, .field_selector = "metadata.name=config"});

    kube_informer_options options = {
        .selection = {.resource = sync_sets, .keep = paths_add(&catalog->arena, NULL, "spec.gvks")}};
    catalog->sync_sets = kube_informer_start(watcher, &options);
    options = (kube_informer_options){
        .selection = {.resource = crd_definitions, .keep = paths_of(&catalog->arena, crd_fields)},
        .changed = notice_crd,
        .context = catalog};
    catalog->crds = kube_informer_start(watcher, &options);
    return catalog;
}

void stored_free(stored_policies *catalog)
{
    close_shelf(&catalog->templates);
    close_shelf(&catalog->expansions);
    close_shelf(&catalog->configs);
    kube_informer_stop(catalog->crds);
    kube_informer_stop(catalog->sync_sets);
    arena_free(&catalog->state_arena);
    arena_free(&catalog->arena);
    free(catalog);
}
