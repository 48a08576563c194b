#include "webhook/controller/policies/stored.h"

#include "engine/dialects/vap/vap.h"
#include "webhook/controller/policies/crd.h"
#include "webhook/server/policy_counts.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

/* The policies of one resource. */
typedef struct {
    const resource_kind *kind;
    catalog_entry *parent;
    kube_informer *informer; /* NULL while there is no such resource. */
    uint64_t generation;     /* Of the informer's store, when `policies` last agreed with it. */
    rego_table policies;     /* Of stored_policy, by the informer's keys. */
} policy_shelf;

typedef struct {
    catalog_entry *entry; /* Its context points back here. */
    kube_object *object;
    kube_object *document; /* The object, less what has no bearing on how it loads. */
    policy_loading *loading;
    policy_shelf constraints; /* Of a template, as is the next. */
    unsigned idle_operations;
    char *defect; /* Of the version that is in force. */
} stored_policy;

struct stored_policies {
    const controller_replica *replica;
    kube_watcher *watcher;
    discovery_worker *discovery;
    background_loader *loader;
    uint64_t loadings_seen; /* Of the loader's `done_count`. */
    rego_arena arena;
    rego_paths *policy_paths, *native_paths, *kyverno_paths;

    policy_catalog *catalog;
    VECTOR(policy_shelf) shelves; /* One for each kind that has a resource of its own. */
    policy_shelf *templates, *configs, *vaps, *bindings;
    kube_informer *crds;
    uint64_t crd_generation;
    bool awaits_discovery; /* It says in which versions Kyverno's kinds are served. */

    bool changed;
    bool outdated; /* The state no longer agrees with the catalog. */
    stored_state state;
    rego_arena state_arena;
};

/* Loading. */

static void log_policy(log_level level, const char *message, const stored_policy *policy)
{
    log_line line = log_begin(level, "controller", text_of(message));
    log_text(&line, "kind", value_text_at(policy->object->value, "kind"));
    log_text(&line, "name", policy->object->name);
    if (policy->entry->kind->is_namespaced)
        log_text(&line, "namespace", policy->object->namespace);
    if (policy->entry->error)
        log_string(&line, "error", policy->entry->error);
    log_end(&line);
}

static void drop_loading(stored_policy *policy)
{
    loading_drop(policy->loading);
    policy->loading = NULL;
}

static void finish_loading(stored_policies *stored, stored_policy *policy)
{
    const policy_loading *loading = policy->loading;
    catalog_entry *entry = policy->entry;
    if (!loading || !loading->is_done || entry->is_due)
        return;
    policy_counts_note_load(server_get_metrics(stored->replica->server), entry->kind, loading->loaded != NULL,
                            loading->duration_ns);
    if (loading->loaded) {
        policy->idle_operations = loading->idle_operations;
        free(policy->defect);
        policy->defect = loading->defect ? heap_string(loading->defect) : NULL;
    }
    if (loading->defect)
        log_policy(LOG_LEVEL_ERROR, loading->defect, policy);
    policy_retain(loading->loaded);
    catalog_settle(stored->catalog, entry, loading->loaded, &loading->diagnostics);
    stored->outdated = true;

    VECTOR_EACH(diagnostic, &loading->diagnostics.list)
        if (diagnostic->severity == SEVERITY_WARNING)
            log_policy(LOG_LEVEL_WARNING, diagnostic->message, policy);
    if (loading->loaded)
        log_policy(LOG_LEVEL_INFO, "policy loaded", policy);
    else if (entry->loaded && !entry->loaded->broken)
        log_policy(LOG_LEVEL_ERROR, "policy does not load; its last good version stays in force", policy);
    else
        log_policy(LOG_LEVEL_ERROR, "policy does not load", policy);
    drop_loading(policy);
}

static void finish_loadings(stored_policies *stored, const entry_list *entries)
{
    const catalog_entry *entry;
    TAILQ_FOREACH(entry, entries, among_siblings) {
        finish_loading(stored, entry->context);
        finish_loadings(stored, &entry->children);
    }
}

static void load_due(stored_policies *stored)
{
    for (catalog_entry *entry; (entry = catalog_next_due(stored->catalog));) {
        stored_policy *policy = entry->context;
        drop_loading(policy);
        policy->loading =
            loading_start(stored->loader, catalog_job_for(stored->catalog, entry), policy->document);
        if (!policy->loading->is_done)
            log_policy(LOG_LEVEL_WARNING, "policy is slow to load; going on with the others meanwhile",
                       policy);
        finish_loading(stored, policy);
    }
}

/* Shelves. */

static policy_shelf open_shelf(const stored_policies *stored, const resource_kind *kind,
                               catalog_entry *parent, const char *plural)
{
    kube_informer_options options = {
        .selection = {.resource = {.group = kind->group,
                                   .version = kind->watched_version,
                                   .name = plural,
                                   .kind = kind->name},
                      .field_selector = kind == &config_kind ? "metadata.name=config" : NULL,
                      .keep = kind->is_native ? stored->native_paths : stored->policy_paths},
        .relists = parent != NULL};
    return (policy_shelf){kind, parent, .informer = kube_informer_start(stored->watcher, &options)};
}

static void close_shelf(stored_policies *stored, policy_shelf *shelf);

static void free_policy(stored_policies *stored, stored_policy *policy)
{
    close_shelf(stored, &policy->constraints);
    for (const catalog_entry *binding; (binding = TAILQ_FIRST(&policy->entry->children));)
        free_policy(stored, table_remove(&stored->bindings->policies,
                                         ((const stored_policy *)binding->context)->object->name));
    catalog_remove(stored->catalog, policy->entry);
    drop_loading(policy);
    kube_object_release(policy->object);
    kube_object_release(policy->document);
    free(policy->defect);
    free(policy);
    stored->outdated = true;
}

static void close_shelf(stored_policies *stored, policy_shelf *shelf)
{
    TABLE_EACH(item, &shelf->policies)
        free_policy(stored, item->value);
    table_free(&shelf->policies);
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
    return value_text_at(object->value, "metadata.deletionTimestamp").length > 0;
}

static catalog_entry *parent_of(const stored_policies *stored, const policy_shelf *shelf,
                                const kube_object *object)
{
    if (shelf != stored->bindings)
        return shelf->parent;
    const stored_policy *policy = table_get(&stored->vaps->policies, shelf->kind->parent_key(object->value));
    return policy ? policy->entry : NULL;
}

/* What the API server enforces is only for the audit. */
static bool is_to_be_loaded(const stored_policies *stored, const policy_shelf *shelf,
                            const kube_object *object)
{
    if (!shelf->kind->is_native)
        return !is_leaving(object);
    return settings_has_duty(stored->replica->settings, DUTY_AUDIT) && !vap_is_internal(object->value) &&
           (shelf != stored->bindings || parent_of(stored, shelf, object));
}

static void drop_departed(stored_policies *stored, policy_shelf *shelf, rego_arena *scratch)
{
    text_vector departed = {0};
    TABLE_EACH(item, &shelf->policies) {
        const stored_policy *policy = item->value;
        const kube_object *object = table_get(&kube_informer_store(shelf->informer)->objects, item->key);
        if (!object || !is_to_be_loaded(stored, shelf, object) ||
            !text_equal(object->uid, policy->object->uid) ||
            parent_of(stored, shelf, object) != policy->entry->parent)
            VECTOR_PUSH(scratch, &departed, text_copy(scratch, item->key));
    }
    VECTOR_EACH(key, &departed) {
        stored_policy *policy = table_remove(&shelf->policies, *key);
        log_policy(LOG_LEVEL_INFO, "policy removed", policy);
        free_policy(stored, policy);
    }
}

static void take_version(stored_policies *stored, stored_policy *policy, kube_object *object,
                         rego_arena *scratch)
{
    rego_value metadata = value_with(scratch, value_field(object->value, "metadata"),
                                     VALUE_TEXT("resourceVersion"), value_undefined());
    rego_value value = value_with(scratch, object->value, VALUE_TEXT("metadata"), metadata);
    value = value_with(scratch, value, VALUE_TEXT("status"), value_undefined());
    kube_object *document = kube_object_new(value, value);
    if (catalog_put(stored->catalog, policy->entry, (rego_document){.value = document->value}))
        drop_loading(policy);
    kube_object_release(policy->document);
    kube_object_release(policy->object);
    policy->document = document;
    policy->object = kube_object_retain(object);
}

static void update_shelf(stored_policies *stored, policy_shelf *shelf, rego_arena *scratch)
{
    const kube_store *store = kube_informer_store(shelf->informer);
    if (store->generation == shelf->generation)
        return;
    shelf->generation = store->generation;
    stored->changed = true;
    if (shelf == stored->vaps)
        stored->bindings->generation = 0; /* One may have been waiting for its policy. */
    drop_departed(stored, shelf, scratch);
    TABLE_EACH(item, &store->objects) {
        kube_object *object = item->value;
        stored_policy *policy = table_get(&shelf->policies, item->key);
        if ((policy && policy->object == object) || !is_to_be_loaded(stored, shelf, object))
            continue;
        if (!policy) {
            policy = *table_slot(&shelf->policies, item->key) = heap_allocate(1, sizeof *policy);
            policy->entry = catalog_add(stored->catalog, shelf->kind, parent_of(stored, shelf, object));
            policy->entry->context = policy;
        }
        take_version(stored, policy, object, scratch);
    }
}

/* Kinds whose CRDs may not be there yet. Kyverno's may also be anybody's, and of any age. */

static bool follows_its_crd(const resource_kind *kind)
{
    return kind->is_kyvernos || kind->is_exemption;
}

static rego_text crd_name_of(rego_arena *arena, const resource_kind *kind)
{
    return text_of(arena_format(arena, "%s.%s", kind->plural, kind->group));
}

static void update_exemption_shelf(stored_policies *stored, policy_shelf *shelf, rego_arena *scratch)
{
    if (!table_get(&kube_informer_store(stored->crds)->objects, crd_name_of(scratch, shelf->kind))) {
        close_shelf(stored, shelf);
        return;
    }
    if (!shelf->informer)
        *shelf = open_shelf(stored, shelf->kind, NULL, shelf->kind->plural);
    update_shelf(stored, shelf, scratch);
}

static bool is_served(const kube_discovery *discovery, const resource_kind *kind, const char *version)
{
    return kube_find_kind(discovery, text_of(kind->group), text_of(version), text_of(kind->name)) != NULL;
}

static const char *choose_version(const kube_discovery *discovery, const resource_kind *kind,
                                  const char *current)
{
    if (is_served(discovery, kind, current))
        return current;
    for (const char *const *version = kind->versions; *version; version++)
        if (is_served(discovery, kind, *version))
            return *version;
    return current;
}

/* A change of version keeps the policies in force until the new list is whole. */
static void update_kyverno_shelf(stored_policies *stored, policy_shelf *shelf, rego_arena *scratch)
{
    const resource_kind *kind = shelf->kind;
    const cluster_survey *survey = (const cluster_survey *)version_hold(scratch, &stored->discovery->latest);
    stored->awaits_discovery |= !survey;
    if (!survey || !table_get(&kube_informer_store(stored->crds)->objects, crd_name_of(scratch, kind))) {
        close_shelf(stored, shelf);
        return;
    }
    kube_informer *old = shelf->informer;
    const char *current = old ? kube_informer_selection(old)->resource.version : kind->watched_version;
    const char *version = choose_version(&survey->discovery, kind, current);
    if (!old || version != current) {
        const char *home = kind->gives_verdicts ? "*" : stored->replica->settings->exception_namespace;
        kube_informer_options options = {
            .selection = {.resource = {.group = kind->group, .version = version, .name = kind->plural},
                          .namespace = strcmp(home, "*") != 0 ? home : NULL,
                          .keep = stored->kyverno_paths},
            .relists = true};
        shelf->informer = kube_informer_start(stored->watcher, &options);
        shelf->generation = 0;
        kube_informer_stop(old);
    }
    if (kube_informer_store(shelf->informer)->synced)
        update_shelf(stored, shelf, scratch);
}

/* Templates and their CRDs. */

static kube_object *find_crd(const stored_policies *stored, const stored_policy *template, rego_arena *arena)
{
    return table_get(&kube_informer_store(stored->crds)->objects, crd_name(arena, template->object->name));
}

/* Whether a CRD exists is taken from the CRDs themselves, since a 404 can come from a server that lags. */
static void update_constraints(stored_policies *stored, stored_policy *template, bool crds_changed,
                               rego_arena *scratch)
{
    policy_shelf *shelf = &template->constraints;
    if ((crds_changed || !shelf->informer) && !find_crd(stored, template, scratch)) {
        close_shelf(stored, shelf);
        return;
    }
    if (!shelf->informer)
        *shelf = open_shelf(stored, &constraint_kind, template->entry,
                            text_to_string(scratch, template->object->name));
    update_shelf(stored, shelf, scratch);
}

static void notice_crd(void *context, const kube_change *change)
{
    stored_policies *stored = context;
    rego_text name = (change->after ? change->after : change->before)->name;
    rego_text suffix = TEXT("." CONSTRAINT_GROUP);
    if (!text_ends_with(name, suffix)) {
        discovery_worker_ask(stored->discovery);
        SCRATCH_ARENA(scratch);
        VECTOR_EACH(shelf, &stored->shelves)
            if (follows_its_crd(shelf->kind) && shelf->informer &&
                text_equal(name, crd_name_of(scratch, shelf->kind)))
                kube_informer_note_redefinition(shelf->informer);
        return;
    }
    /* It may just have been established. */
    const stored_policy *template =
        table_get(&stored->templates->policies, text_slice(name, 0, name.length - suffix.length));
    if (template && template->constraints.informer)
        kube_informer_note_redefinition(template->constraints.informer);
}

/* The state. */

/* A role that was written before these kinds were watched must not keep the constraints from being
 * enforced. */
static bool can_do_without(const policy_shelf *shelf)
{
    const kube_store *store = kube_informer_store(shelf->informer);
    return shelf->kind->is_native
               ? store->error != NULL
               : (shelf->kind->is_mutator || shelf->kind->is_exemption || shelf->kind == &provider_kind) &&
                     store->status == KUBE_FORBIDDEN;
}

static bool has_read_everything(const stored_policies *stored)
{
    TABLE_EACH(item, &stored->templates->policies)
        if (!is_settled(((const stored_policy *)item->value)->constraints.informer))
            return false;
    VECTOR_EACH(shelf, &stored->shelves)
        if (!is_settled(shelf->informer) && !can_do_without(shelf))
            return false;
    return !stored->awaits_discovery && !stored->catalog->behind_count &&
           kube_informer_store(stored->templates->informer)->synced &&
           kube_informer_store(stored->crds)->synced;
}

static const stored_policy *choose_config(const stored_policies *stored, rego_arena *scratch)
{
    const char *homes[] = {stored->replica->namespace, stored->replica->settings->gatekeeper_namespace};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        rego_text key = text_of(arena_format(scratch, "%s/config", homes[i]));
        const stored_policy *policy = table_get(&stored->configs->policies, key);
        if (policy)
            return policy;
    }
    return NULL;
}

static size_t count_broken(const policy_shelf *shelf, bool never_loaded)
{
    size_t count = 0;
    TABLE_EACH(item, &shelf->policies) {
        const catalog_entry *entry = ((const stored_policy *)item->value)->entry;
        count += entry->error && !(never_loaded && entry->loaded);
    }
    return count;
}

static void rebuild_state(stored_policies *stored, rego_arena *scratch)
{
    stored_state state = {.serial = stored->state.serial + 1,
                          .broken_native_count =
                              count_broken(stored->vaps, false) + count_broken(stored->bindings, false)};
    const stored_policy *config = choose_config(stored, scratch);
    TABLE_EACH(item, &stored->configs->policies)
        ((const stored_policy *)item->value)->entry->is_shadowed = item->value != config;
    VECTOR_EACH(shelf, &stored->shelves) {
        size_t count = count_broken(shelf, true);
        state.broken.templates += shelf->kind == &template_kind ? count : 0;
        state.broken.mutators += shelf->kind->is_mutator ? count : 0;
        state.broken.providers += shelf->kind == &provider_kind ? count : 0;
    }
    rego_diagnostics *diagnostics = diagnostics_new(scratch);
    arena_reset(&stored->state_arena);
    void **slot = policy_set_slot(&stored->state_arena);
    state.set = *slot = (void *)catalog_make_set(stored->catalog, diagnostics);
    state.synced = policy_set_synced(state.set, &stored->state_arena);
    log_diagnostics("controller", diagnostics);
    stored->state = state;
    stored->outdated = false;
}

bool stored_update(stored_policies *stored, rego_arena *scratch)
{
    bool crds_changed = stored->changed =
        kube_informer_store(stored->crds)->generation != stored->crd_generation;
    stored->crd_generation = kube_informer_store(stored->crds)->generation;
    stored->awaits_discovery = false;
    VECTOR_EACH(shelf, &stored->shelves)
        (shelf->kind->is_kyvernos    ? update_kyverno_shelf
         : shelf->kind->is_exemption ? update_exemption_shelf
                                     : update_shelf)(stored, shelf, scratch);
    TABLE_EACH(item, &stored->templates->policies)
        update_constraints(stored, item->value, crds_changed, scratch);
    uint64_t done_count = stored->loader->done_count;
    if (done_count != stored->loadings_seen) {
        stored->loadings_seen = done_count;
        finish_loadings(stored, &stored->catalog->roots);
    }
    load_due(stored);
    if (stored->state.set ? !stored->outdated : !has_read_everything(stored))
        return stored->changed;
    rebuild_state(stored, scratch);
    return true;
}

const stored_state *stored_get_state(const stored_policies *stored)
{
    return &stored->state;
}

/* Describing it. */

/* NULL if it is in force. */
static const char *why_left_out(const policy_set *set, const policy_resource *resource)
{
    VECTOR_EACH(each, &set->left_out)
        if (each->resource == resource)
            return each->cause;
    return NULL;
}

static policy_record record_of(const stored_policies *stored, const policy_shelf *shelf,
                               const stored_policy *policy, cluster_view *view)
{
    rego_arena *arena = &view->arena;
    const catalog_entry *entry = policy->entry;
    const kube_resource *resource = &kube_informer_selection(shelf->informer)->resource;
    policy_record record = {
        .kind = entry->kind,
        .object = kube_object_hold(arena, policy->object),
        .path = kube_path(arena, resource, policy->object->namespace, policy->object->name),
        .loaded = policy_hold(arena, entry->loaded),
        .error = entry->error ? text_to_string(arena, text_of(entry->error)) : NULL,
        .defect = policy->defect && !entry->error ? text_to_string(arena, text_of(policy->defect)) : NULL,
        .idle_operations =
            entry->parent ? ((const stored_policy *)entry->parent->context)->idle_operations : 0,
    };
    if (entry->kind == &template_kind) {
        record.crd = kube_object_hold(arena, find_crd(stored, policy, arena));
        record.crd_served =
            policy->constraints.informer && kube_informer_store(policy->constraints.informer)->synced;
    } else if (why_left_out(stored->state.set, entry->loaded)) {
        record.loaded = NULL;
        record.error = record.error ? record.error : why_left_out(stored->state.set, entry->loaded);
    } else if (entry->kind == &config_kind) {
        record.lapse.cause = replica_why_config_is_void(stored->replica, arena, policy->object->namespace,
                                                        view->has_own_config);
        record.lapse.kind = record.lapse.cause ? LAPSE_VOID : LAPSE_NONE;
    }
    return record;
}

static void describe_shelf(const stored_policies *stored, const policy_shelf *shelf, cluster_view *view)
{
    TABLE_EACH(item, &shelf->policies) {
        const stored_policy *policy = item->value;
        if ((shelf->kind->status_uid_field || shelf->kind->is_kyvernos) && !policy->entry->is_behind)
            VECTOR_PUSH(&view->arena, &view->records, record_of(stored, shelf, policy, view));
        describe_shelf(stored, &policy->constraints, view);
    }
}

static void describe_generated(const policy_shelf *shelf, rego_table *objects)
{
    TABLE_EACH(item, &kube_informer_store(shelf->informer)->objects)
        if (text_starts_with(item->key, TEXT(GENERATED_NAME_PREFIX)))
            *table_slot(objects, item->key) = kube_object_hold(objects->arena, item->value);
}

void stored_describe(const stored_policies *stored, cluster_view *view)
{
    const stored_policy *config = choose_config(stored, &view->arena);
    view->has_own_config = config && text_is(config->object->namespace, stored->replica->namespace);
    VECTOR_EACH(shelf, &stored->shelves)
        describe_shelf(stored, shelf, view);
    describe_generated(stored->vaps, &view->generated_policies);
    describe_generated(stored->bindings, &view->generated_bindings);
    view->is_whole = has_read_everything(stored);
}

/* Starting and stopping. */

static rego_paths *paths_of(rego_arena *arena, const char *const *dotted_paths)
{
    rego_paths *paths = NULL;
    for (; *dotted_paths; dotted_paths++)
        paths = paths_add(arena, paths, *dotted_paths);
    return paths;
}

static bool is_wanted(const controller_settings *settings, const resource_kind *kind)
{
    if (kind->is_kyvernos)
        return settings->runs_kyverno && (kind->gives_verdicts || settings->exception_namespace);
    return kind->plural && (!kind->is_mutator || settings_has_duty(settings, DUTY_MUTATORS));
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
                                             "metadata.creationTimestamp", "metadata.deletionTimestamp",
                                             NULL};
    stored_policies *stored = heap_allocate(1, sizeof *stored);
    stored->replica = replica;
    stored->watcher = watcher;
    stored->discovery = discovery;
    stored->loader = loader;
    stored->policy_paths = paths_of(&stored->arena, policy_fields);
    stored->native_paths = paths_merge(
        &stored->arena, paths_of(&stored->arena, WORDS("metadata.ownerReferences", "metadata.finalizers")),
        stored->policy_paths);
    stored->kyverno_paths = paths_merge(
        &stored->arena,
        paths_of(&stored->arena, WORDS("status.conditions", "status.rulecount", "status.conditionStatus")),
        stored->policy_paths);
    const server_settings *settings = server_get_settings(replica->server);
    catalog_options loading = {.compile = settings_compile_options(settings),
                               .expand_workloads = settings->expand_workloads,
                               .wants_stand_ins = true};
    stored->catalog = catalog_new(&stored->arena, loading);
    for (const resource_kind *const *kind = resource_kinds; *kind; kind++)
        if (is_wanted(replica->settings, *kind))
            VECTOR_PUSH(&stored->arena, &stored->shelves,
                        follows_its_crd(*kind) ? (policy_shelf){.kind = *kind}
                                               : open_shelf(stored, *kind, NULL, (*kind)->plural));
    VECTOR_EACH(shelf, &stored->shelves) {
        stored->templates = shelf->kind == &template_kind ? shelf : stored->templates;
        stored->configs = shelf->kind == &config_kind ? shelf : stored->configs;
        stored->vaps = shelf->kind == &vap_kind ? shelf : stored->vaps;
        stored->bindings = shelf->kind == &binding_kind ? shelf : stored->bindings;
    }
    kube_informer_options options = {
        .selection = {.resource = kube_definitions, .keep = paths_of(&stored->arena, crd_fields)},
        .changed = notice_crd,
        .context = stored};
    stored->crds = kube_informer_start(watcher, &options);
    return stored;
}

void stored_free(stored_policies *stored)
{
    VECTOR_EACH(shelf, &stored->shelves)
        close_shelf(stored, shelf);
    kube_informer_stop(stored->crds);
    arena_free(&stored->state_arena);
    arena_free(&stored->arena);
    free(stored);
}
