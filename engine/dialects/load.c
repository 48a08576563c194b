#include "engine/dialects/load.h"

#include "engine/files/files.h"

/* A thread pays for its start with about this many loads. */
enum { LOADS_PER_THREAD = 4 };

typedef struct {
    const rego_document *document;
    resource_type type;
    bool replaced;
    const void *resource;
    rego_diagnostics diagnostics; /* Its own, so that their order does not depend on the threads. */
} load_item;

typedef struct {
    rego_arena arena;
    policy_load_options options;
    VECTOR(load_item) items;
    rego_table templates; /* Items, by the kind that they declare. */
    bool constraints_turn;
} load_state;

static rego_location place_of(const rego_document *document)
{
    return (rego_location){.file = document->file, .line = document->line};
}

/* Gatekeeper takes it for a template or a constraint whatever its version, and then refuses it. */
static bool is_meant_as_policy(group_version_kind type)
{
    return text_is(type.group, "constraints.gatekeeper.sh") ||
           (text_is(type.group, "templates.gatekeeper.sh") && text_is(type.kind, "ConstraintTemplate"));
}

static void report_no_effect(const rego_document *document, resource_type type, rego_diagnostics *diagnostics)
{
    rego_value object = document->value;
    rego_text kind = object_type(object).kind;
    rego_text name = object_metadata(object, "name");
    if (type == RESOURCE_NEAR_MISS)
        diagnostics_add(
            diagnostics, is_meant_as_policy(object_type(object)) ? SEVERITY_ERROR : SEVERITY_WARNING,
            POLICY_NEAR_MISS, place_of(document),
            "%.*s \"%.*s\" has no effect: Gatekeeper has no such kind in apiVersion \"%.*s\"; "
            "did you mean %s?",
            TEXT_ARGUMENTS(kind), TEXT_ARGUMENTS(name),
            TEXT_ARGUMENTS(value_text(value_field(object, "apiVersion"))), resource_intended_version(object));
    else
        diagnostics_add(diagnostics, SEVERITY_WARNING, POLICY_UNIMPLEMENTED, place_of(document),
                        "%.*s \"%.*s\" has no effect: Portcullis does not implement this resource of %.*s",
                        TEXT_ARGUMENTS(kind), TEXT_ARGUMENTS(name),
                        TEXT_ARGUMENTS(object_type(object).group));
}

/* Otherwise a tenant's Config, in a dump of the cluster, could hide the tenant's objects from an audit. */
static bool is_stray_config(const load_state *state, const rego_document *document,
                            rego_diagnostics *diagnostics)
{
    rego_text home = object_metadata(document->value, "namespace");
    if (state->options.config_is_chosen || !home.length || config_rank_namespace(home))
        return false;
    diagnostics_add(diagnostics, SEVERITY_WARNING, POLICY_NOT_ENFORCED, place_of(document),
                    "the Config in the namespace \"%.*s\" has no effect: one counts only in "
                    "portcullis-system, in gatekeeper-system or with no namespace",
                    TEXT_ARGUMENTS(home));
    return true;
}

static void gather(load_state *state, const rego_document *documents, size_t count,
                   rego_diagnostics *diagnostics)
{
    for (size_t i = 0; i < count; i++) {
        resource_type type = resource_classify(documents[i].value);
        if (type == RESOURCE_NEAR_MISS || type == RESOURCE_UNIMPLEMENTED)
            report_no_effect(&documents[i], type, diagnostics);
        else if (type == RESOURCE_TEMPLATE || type == RESOURCE_CONSTRAINT || type == RESOURCE_EXPANSION ||
                 (type == RESOURCE_CONFIG && !is_stray_config(state, &documents[i], diagnostics)))
            VECTOR_PUSH(&state->arena, &state->items, {.document = &documents[i], .type = type});
    }
}

static void settle_duplicates(load_state *state)
{
    rego_table seen = {.arena = &state->arena};
    VECTOR_EACH(item, &state->items) {
        rego_value object = item->document->value;
        const char *title =
            arena_format(&state->arena, "%.*s \"%.*s\"", TEXT_ARGUMENTS(object_type(object).kind),
                         TEXT_ARGUMENTS(object_metadata(object, "name")));
        void **slot = table_slot(&seen, text_of(title));
        load_item *earlier = *slot;
        *slot = item;
        if (item->type == RESOURCE_TEMPLATE)
            *table_slot(&state->templates, template_declared_kind(object)) = item;
        if (!earlier)
            continue;
        earlier->replaced = true;
        if (!value_equal(earlier->document->value, object))
            diagnostics_add(&item->diagnostics, SEVERITY_WARNING, POLICY_DUPLICATE, place_of(item->document),
                            "%s replaces a different one of that name, at %s:%u", title,
                            earlier->document->file ? earlier->document->file : "", earlier->document->line);
    }
}

/* Errors in its Rego name a file and line, so a resource that has moved is loaded again. */
static bool is_unchanged(const policy_resource *resource, const rego_document *document)
{
    const char *file = resource->location.file;
    return resource->location.line == document->line &&
           strcmp(file ? file : "", document->file ? document->file : "") == 0 &&
           value_equal(resource->written, document->value);
}

static const policy_template *load_template(const load_state *state, load_item *item)
{
    const policy_set *previous = state->options.previous;
    const policy_compile_options *options = &state->options.compile;
    const policy_template *old =
        previous ? policy_set_template(previous, template_declared_kind(item->document->value)) : NULL;
    if (!old || !is_unchanged(&old->resource, item->document) || old->options.trace != options->trace ||
        old->options.keep_print != options->keep_print || old->options.unoptimised != options->unoptimised)
        return template_load(item->document, options, &item->diagnostics);
    policy_retain(old);
    return old;
}

static void report_missing_template(const load_state *state, load_item *item)
{
    rego_value object = item->document->value;
    text_suggestion suggestion = {.wanted = object_type(object).kind};
    VECTOR_EACH(other, &state->items)
        if (other->type == RESOURCE_TEMPLATE && !other->replaced)
            text_suggest(&suggestion, template_declared_kind(other->document->value));
    bool has_hint = suggestion.best.length > 0;
    diagnostics_add(&item->diagnostics, SEVERITY_ERROR, NULL, place_of(item->document),
                    "%.*s \"%.*s\": missing ConstraintTemplate: none defines this kind%s%.*s%s",
                    TEXT_ARGUMENTS(suggestion.wanted), TEXT_ARGUMENTS(object_metadata(object, "name")),
                    has_hint ? "; did you mean \"" : "", TEXT_ARGUMENTS(suggestion.best),
                    has_hint ? "\"?" : "");
}

static const policy_constraint *load_constraint(const load_state *state, load_item *item)
{
    rego_value object = item->document->value;
    rego_text kind = object_type(object).kind;
    const load_item *template = table_get(&state->templates, kind);
    if (!template || template->replaced) {
        report_missing_template(state, item);
        return NULL;
    }
    if (!template->resource) /* The template's own errors say why. */
        return NULL;
    const policy_set *previous = state->options.previous;
    const policy_constraint *old =
        previous ? policy_set_constraint(previous, kind, object_metadata(object, "name")) : NULL;
    if (!old || old->broken || old->template != template->resource ||
        !is_unchanged(&old->resource, item->document))
        return constraint_load(item->document, template->resource, &item->diagnostics);
    policy_retain(old);
    return old;
}

static void load_one(void *context, size_t worker, size_t index)
{
    (void)worker;
    const load_state *state = context;
    load_item *item = &state->items.items[index];
    if (item->replaced || (item->type == RESOURCE_CONSTRAINT) != state->constraints_turn)
        return;
    if (item->type == RESOURCE_TEMPLATE)
        item->resource = load_template(state, item);
    else if (item->type == RESOURCE_CONSTRAINT)
        item->resource = load_constraint(state, item);
    else if (item->type == RESOURCE_EXPANSION)
        item->resource = expansion_load(item->document, &item->diagnostics);
    else
        item->resource = config_load(item->document, &item->diagnostics);
}

static void load_all(load_state *state, rego_diagnostics *diagnostics)
{
    size_t count = state->items.count;
    size_t workers =
        count < 2 * (size_t)LOADS_PER_THREAD ? 1 : size_min(thread_core_count(), count / LOADS_PER_THREAD);
    budget_status status = parallel_for(workers, count, load_one, state);
    state->constraints_turn = true;
    if (status == BUDGET_OK)
        status = parallel_for(workers, count, load_one, state);
    if (status != BUDGET_OK)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot load the policies: %s",
                        budget_describe(status));
}

static policy_parts collect_parts(load_state *state, rego_diagnostics *diagnostics)
{
    policy_parts parts = {.expand_workloads = state->options.expand_workloads};
    VECTOR_EACH(item, &state->items) {
        rego_value object = item->document->value;
        if (state->options.partial && !item->resource && !item->replaced)
            diagnostics_add(&item->diagnostics, SEVERITY_ERROR, NULL, place_of(item->document),
                            "%.*s \"%.*s\" cannot be loaded, so it is left out",
                            TEXT_ARGUMENTS(object_type(object).kind),
                            TEXT_ARGUMENTS(object_metadata(object, "name")));
        diagnostics_append(diagnostics, &item->diagnostics);
        diagnostics_free(&item->diagnostics);
        if (!item->resource)
            continue;
        if (item->type == RESOURCE_TEMPLATE)
            VECTOR_PUSH(&state->arena, &parts.templates, item->resource);
        else if (item->type == RESOURCE_CONSTRAINT)
            VECTOR_PUSH(&state->arena, &parts.constraints, item->resource);
        else if (item->type == RESOURCE_EXPANSION)
            VECTOR_PUSH(&state->arena, &parts.expansions, item->resource);
        else
            parts.config = item->resource; /* There is only one valid name. */
    }
    return parts;
}

const policy_set *policy_load(const rego_document *documents, size_t count,
                              const policy_load_options *options, rego_diagnostics *diagnostics)
{
    load_state state = {0};
    if (options)
        state.options = *options;
    state.templates.arena = &state.arena;
    size_t errors_before = diagnostics->error_count;
    gather(&state, documents, count, diagnostics);
    settle_duplicates(&state);
    load_all(&state, diagnostics);
    policy_parts parts = collect_parts(&state, diagnostics);
    const policy_set *set = policy_set_new(&parts, diagnostics);
    policy_parts_release(&parts);
    arena_free(&state.arena);
    if (state.options.partial || diagnostics->error_count == errors_before)
        return set;
    policy_set_release(set);
    return NULL;
}

const review_inventory *policy_load_inventory(const policy_set *set, const rego_document *documents,
                                              size_t count)
{
    inventory_store *store = inventory_store_new(set->inventory_paths);
    inventory_store_index(store, set);
    for (size_t i = 0; i < count; i++)
        inventory_put(store, documents[i].value);
    const review_inventory *inventory = inventory_snapshot(store);
    inventory_store_free(store);
    return inventory;
}

const policy_set *policy_load_files(const char *const *paths, size_t count,
                                    const policy_load_options *options, const review_inventory **inventory,
                                    rego_diagnostics *diagnostics)
{
    rego_arena arena = {0};
    document_list list = {.arena = &arena};
    document_reader reader = {.arena = &arena,
                              .positions = true,
                              .diagnostics = diagnostics,
                              .visit = document_list_add,
                              .context = &list};
    const policy_set *set = NULL;
    if (files_read_objects(paths, count, &reader))
        set = policy_load(list.documents.items, list.documents.count, options, diagnostics);
    if (inventory)
        *inventory = set ? policy_load_inventory(set, list.documents.items, list.documents.count) : NULL;
    arena_free(&arena);
    return set;
}
