#include "engine/audit/overlay.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"

typedef struct {
    rego_arena *arena;
    const policy_base *base;
    rego_table stored;     /* The base's documents, by identity. */
    rego_text config_home; /* The namespace of a Config that was chosen. */
    rego_table kept_files; /* Of the documents that stay. */
} overlay;

/* NULL unless it is loaded. */
static const resource_kind *kind_of(const rego_document *document)
{
    const resource_kind *kind = kinds_find(document->value);
    return kind && kind->standing == STANDING_LOADED ? kind : NULL;
}

static rego_text identity_of(rego_arena *arena, const resource_kind *kind, rego_value object)
{
    bool has_home = kind->is_namespaced || kind == &config_kind;
    rego_text home = has_home ? object_metadata(object, "namespace") : TEXT("");
    return text_of(arena_format(arena, "%s %.*s %.*s/%.*s", kind->group,
                                TEXT_ARGUMENTS(object_type(object).kind), TEXT_ARGUMENTS(home),
                                TEXT_ARGUMENTS(object_metadata(object, "name"))));
}

static rego_value in_namespace(const overlay *state, rego_value object, rego_text name)
{
    return object_with(state->arena, object, "metadata.namespace", value_string(name));
}

/* Where `kubectl apply` would put it. A Config that names no namespace is taken to mean the one in force. */
static rego_value as_placed(const overlay *state, const resource_kind *kind, rego_value object)
{
    if (object_metadata(object, "namespace").length ||
        table_get(&state->stored, identity_of(state->arena, kind, object)))
        return object;
    if (kind == &config_kind)
        return state->config_home.length ? in_namespace(state, object, state->config_home) : object;
    rego_text given = state->base->namespace_name;
    return kind->is_namespaced ? in_namespace(state, object, given.length ? given : TEXT("default")) : object;
}

/* The loader would take a Config in an installation's own namespace for a stray. */
static rego_document as_loaded(const overlay *state, rego_document document)
{
    if (kind_of(&document) == &config_kind && !config_rank_namespace(state->config_home) &&
        text_equal(object_metadata(document.value, "namespace"), state->config_home))
        document.value = object_with(state->arena, document.value, "metadata.namespace", value_undefined());
    return document;
}

static void index_base(overlay *state)
{
    VECTOR_EACH(document, &state->base->documents) {
        const resource_kind *kind = kind_of(document);
        if (!kind)
            continue;
        *table_slot(&state->stored, identity_of(state->arena, kind, document->value)) = document;
        rego_text home = object_metadata(document->value, "namespace");
        if (kind == &config_kind && (state->base->config_is_chosen ||
                                     config_rank_namespace(home) > config_rank_namespace(state->config_home)))
            state->config_home = home;
    }
}

static document_vector merge(overlay *state, document_vector added)
{
    rego_arena *arena = state->arena;
    rego_table replaced = {.arena = arena};
    document_vector all = {0};
    VECTOR_EACH(document, &added) {
        rego_document placed = *document;
        const resource_kind *kind = kind_of(document);
        if (kind) {
            placed.value = as_placed(state, kind, placed.value);
            *table_slot(&replaced, identity_of(arena, kind, placed.value)) = state;
        }
        VECTOR_PUSH(arena, &all, as_loaded(state, placed));
    }
    VECTOR_EACH(document, &state->base->documents) {
        const resource_kind *kind = kind_of(document);
        if (!kind || table_get(&replaced, identity_of(arena, kind, document->value)))
            continue;
        *table_slot(&state->kept_files, text_of(document->file)) = state;
        VECTOR_PUSH(arena, &all, as_loaded(state, *document));
    }
    return all;
}

static bool is_about_base(const overlay *state, const rego_diagnostic *diagnostic)
{
    return diagnostic->location.file && table_get(&state->kept_files, text_of(diagnostic->location.file));
}

const policy_set *overlay_load(const policy_base *base, document_vector added,
                               const policy_load_options *options, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(arena);
    overlay state = {arena, base, {.arena = arena}, TEXT(""), {.arena = arena}};
    index_base(&state);
    document_vector all = merge(&state, added);
    policy_load_options loading = *options;
    loading.partial = true;
    rego_diagnostics *found = diagnostics_new(arena);
    const policy_set *set = policy_load(all.items, all.count, &loading, found);
    *policy_set_slot(arena) = (void *)set;
    VECTOR_EACH(each, &found->list)
        if (each->severity == SEVERITY_ERROR && !is_about_base(&state, each)) {
            /* Again, for the errors as any other load words them. */
            loading.partial = options->partial;
            loading.previous = set;
            return policy_load(all.items, all.count, &loading, diagnostics);
        }
    VECTOR_EACH(each, &found->list)
        if (each->severity == SEVERITY_ERROR || !is_about_base(&state, each))
            diagnostics_add(is_about_base(&state, each) ? base->errors : diagnostics, each->severity,
                            each->code, each->location, "%s", each->message);
    policy_set_retain(set);
    return set;
}
