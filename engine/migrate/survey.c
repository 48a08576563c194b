/* Reading a cluster: its policies, and the Deployments of the engine that it runs. */
#include "engine/audit/targets.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/migrate/migrate_private.h"
#include "engine/object/image.h"

const kube_resource survey_config_maps = {"", "v1", "configmaps", "ConfigMap", .namespaced = true};
static const kube_resource deployments = {"apps", "v1", "deployments", "Deployment", .namespaced = true};

bool survey_visit(migration *move, kube_selection selection, object_visitor *visit, void *context)
{
    SCRATCH_ARENA(page);
    kube_list list = {.client = move->options->client, .selection = selection};
    for (rego_value items; kube_list_next(&list, page, &items); arena_reset(page))
        for (size_t i = 0; i < items.length; i++)
            visit(move, items.items[i], context);
    bool is_whole = !list.error;
    if (!is_whole)
        migration_add_gap(move, target_resource_name(move->arena, &selection.resource),
                          "cannot be listed: %s", list.error);
    kube_list_free(&list);
    return is_whole;
}

static void keep_object(migration *move, rego_value object, void *objects)
{
    VECTOR_PUSH(move->arena, (value_vector *)objects, value_copy(move->arena, object));
}

bool survey_list(migration *move, kube_selection selection, value_vector *objects)
{
    return survey_visit(move, selection, keep_object, objects);
}

rego_value survey_get(migration *move, const kube_resource *resource, rego_text namespace_name,
                      rego_text name)
{
    rego_arena *arena = move->arena;
    kube_response response =
        kube_get(move->options->client, arena, kube_path(arena, resource, namespace_name, name));
    if (response.error && response.status != KUBE_NOT_FOUND)
        migration_add_gap(
            move, arena_format(arena, "%s/%.*s", target_resource_name(arena, resource), TEXT_ARGUMENTS(name)),
            "cannot be read: %s", response.error);
    return response.error ? value_undefined() : response.body;
}

const char *survey_title(rego_arena *arena, rego_value object)
{
    rego_text home = object_metadata(object, "namespace");
    return arena_format(arena, "%.*s/%.*s%s%.*s", TEXT_ARGUMENTS(object_type(object).kind),
                        TEXT_ARGUMENTS(home), home.length ? "/" : "",
                        TEXT_ARGUMENTS(object_metadata(object, "name")));
}

/* Policies. */

static const resource_kind *find_row(rego_text group, rego_text kind)
{
    for (const resource_kind *const *row = resource_kinds; *row; row++)
        if (text_is(group, (*row)->group) && (!(*row)->name || text_is(kind, (*row)->name)))
            return *row;
    return NULL;
}

const resource_kind *survey_kind(rego_value object)
{
    return find_row(object_type(object).group, object_type(object).kind);
}

/* Gatekeeper's policies count in a move from Kyverno, since Portcullis loads them unasked. */
static bool is_wanted(const migration *move, rego_text group)
{
    return move->options->engine != FORMER_GATEKEEPER || !text_ends_with(group, TEXT(KYVERNO_GROUP));
}

static bool holds_policies(const kube_resource *resource)
{
    rego_text group = text_of(resource->group);
    const resource_kind *kind = find_row(group, text_of(resource->kind));
    if (!resource->preferred || !(resource->verbs & KUBE_CAN_LIST))
        return false;
    if (!kind)
        return group_is_gatekeepers(group) || text_is(group, KYVERNO_CEL_GROUP);
    return kind->standing != STANDING_PASSIVE || !strcmp(resource->kind, "Connection");
}

static void keep_policy(migration *move, rego_value object, void *context)
{
    (void)context;
    object = value_copy(move->arena, object);
    VECTOR_PUSH(move->arena, &move->stored, {.value = object, .file = survey_title(move->arena, object)});
}

bool survey_policies(migration *move)
{
    kube_client *client = move->options->client;
    move->discovery = kube_discover(client, move->arena);
    if (move->discovery.error) {
        migration_add_gap(move, kube_client_server(client), "%s", move->discovery.error);
        return false;
    }
    VECTOR_EACH(gap, &move->discovery.gaps)
        if (kinds_are_loaded_from(text_of(gap->group), true) && is_wanted(move, text_of(gap->group)))
            VECTOR_PUSH(move->arena, &move->report.gaps, target_discovery_gap(move->arena, gap));
    VECTOR_EACH(resource, &move->discovery.resources)
        if (holds_policies(resource) && is_wanted(move, text_of(resource->group)))
            (void)survey_visit(move, (kube_selection){.resource = *resource}, keep_policy, NULL);
    return true;
}

/* Deployments. A release may rename them, and a mirror their images, so several signs are tried. */

static bool has_label(rego_value deployment, const char *key)
{
    return value_is_defined(value_field(value_at(deployment, "metadata.labels"), key)) ||
           value_is_defined(value_field(value_at(deployment, "spec.template.metadata.labels"), key));
}

static bool has_word_with(rego_value container, const char *part)
{
    for (const char *const *field = WORDS("command", "args"); *field; field++) {
        rego_value words = value_field(container, *field);
        for (size_t i = 0; i < value_count(words); i++)
            if (text_contains(value_text(value_item_at(words, i)), part))
                return true;
    }
    return false;
}

static bool sets_variable(rego_value container, const char *name)
{
    rego_value variables = value_field(container, "env");
    for (size_t i = 0; i < value_count(variables); i++)
        if (value_is_text(value_field(value_item_at(variables, i), "name"), name))
            return true;
    return false;
}

static former_engine engine_of(rego_value deployment, rego_value container, size_t container_count)
{
    if (sets_variable(container, "KYVERNO_NAMESPACE"))
        return FORMER_KYVERNO;
    rego_text image = image_split(value_text_at(container, "image")).path;
    int signs = (has_label(deployment, "gatekeeper.sh/system") && container_count == 1) +
                text_ends_with(image, TEXT("gatekeeper")) +
                (has_word_with(container, "/manager") || has_word_with(container, "-operation") ||
                 value_is_text(value_field(container, "name"), "manager")) +
                has_label(deployment, "gatekeeper.sh/operation");
    return signs >= 2 ? FORMER_GATEKEEPER : FORMER_ANY;
}

static void note_mounts(migration *move, rego_value deployment)
{
    rego_arena *arena = move->arena;
    rego_value volumes = value_at(deployment, "spec.template.spec.volumes");
    for (size_t i = 0; i < value_count(volumes); i++) {
        rego_text secret = value_text_at(value_item_at(volumes, i), "secret.secretName");
        if (secret.length)
            VECTOR_PUSH(arena, &move->mounts,
                        {survey_title(arena, deployment),
                         text_copy(arena, object_metadata(deployment, "namespace")),
                         text_copy(arena, secret)});
    }
}

static void consider_deployment(migration *move, rego_value deployment, void *context)
{
    (void)context;
    rego_value containers = value_at(deployment, "spec.template.spec.containers");
    for (size_t i = 0; i < value_count(containers); i++) {
        former_engine engine = engine_of(deployment, value_item_at(containers, i), value_count(containers));
        if (!engine || (move->options->engine && move->options->engine != engine))
            continue;
        rego_value kept = value_copy(move->arena, deployment);
        VECTOR_PUSH(move->arena, &move->processes,
                    {engine, survey_title(move->arena, kept), kept,
                     .container = value_item_at(value_at(kept, "spec.template.spec.containers"), i)});
        return;
    }
    note_mounts(move, deployment);
}

static const char *find_ambiguity(const migration *move)
{
    const former_process *first = move->processes.items;
    VECTOR_EACH(other, &move->processes) {
        const char *option = other->engine != first->engine ? "--from"
                             : !text_equal(object_metadata(other->deployment, "namespace"),
                                           object_metadata(first->deployment, "namespace"))
                                 ? "--namespace"
                                 : NULL;
        if (option)
            return arena_format(move->arena, "there are two, in %s and %s: choose one with %s", first->title,
                                other->title, option);
    }
    return NULL;
}

bool survey_processes(migration *move)
{
    const migration_options *options = move->options;
    rego_paths *keep = NULL;
    for (const char *const *path = WORDS("metadata.labels", "spec.replicas", "spec.template"); *path; path++)
        keep = paths_add(move->arena, keep, *path);
    if (!survey_visit(move, (kube_selection){deployments, options->home, .keep = keep}, consider_deployment,
                      NULL))
        return false;
    const char *problem =
        move->processes.count
            ? find_ambiguity(move)
            : arena_format(move->arena, "no Deployment in %s runs %s",
                           options->home ? options->home : kube_client_server(options->client),
                           options->engine ? former_engine_name(options->engine) : "Gatekeeper or Kyverno");
    if (problem) {
        migration_add_gap(move, "the engine to move from", "%s", problem);
        return false;
    }
    move->report.engine = move->processes.items[0].engine;
    move->report.home =
        text_to_string(move->arena, object_metadata(move->processes.items[0].deployment, "namespace"));
    return true;
}

const former_process *survey_process_for(const migration *move, unsigned duties)
{
    VECTOR_EACH(process, &move->processes)
        if (process->duties & duties)
            return process;
    return NULL;
}
