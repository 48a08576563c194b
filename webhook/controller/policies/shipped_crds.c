#include "webhook/controller/policies/shipped_crds.h"

#include "engine/object/object.h"
#include "rego/library/ascii.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

/* Files of webhook/deploy, each followed by a NUL. One holds a CRD, or a List of them. */
static const unsigned char chart_files[] = {
#include "chart_crds.inc"
};
static const unsigned char kyverno_files[] = {
#include "kyverno_crds.inc"
};

/* What an upgrade would lose. */

static bool keeps_unknown_fields(rego_value schema)
{
    return value_is_true(value_field(schema, "x-kubernetes-preserve-unknown-fields"));
}

/* The path of a field that `stored` keeps and `ours` would prune, or NULL. */
static const char *find_pruned(rego_arena *arena, rego_value stored, rego_value ours, const char *path)
{
    if (keeps_unknown_fields(stored) && !keeps_unknown_fields(ours))
        return arena_format(arena, "%s.*", path);
    const char *pruned = NULL;
    rego_value fields = value_field(stored, "properties");
    for (size_t i = 0; !pruned && i < value_count(fields); i++) {
        rego_text name = value_text(value_key_at(fields, i));
        bool is_root = !*path;
        if (is_root && words_include(WORDS("apiVersion", "kind", "metadata"), name))
            continue;
        rego_value own = value_get(value_field(ours, "properties"), value_string(name));
        own = value_is_defined(own) ? own : value_field(ours, "additionalProperties");
        const char *inner = arena_format(arena, "%s.%.*s", path, TEXT_ARGUMENTS(name));
        if (value_is_defined(own))
            pruned = find_pruned(arena, value_item_at(fields, i), own, inner);
        else if (!keeps_unknown_fields(ours))
            pruned = inner;
    }
    for (const char *const *part = WORDS("items", "additionalProperties"); !pruned && *part; part++) {
        rego_value members = value_field(stored, *part), own = value_field(ours, *part);
        if (value_is_defined(members) && value_is_defined(own))
            pruned = find_pruned(arena, members, own, arena_format(arena, "%s.*", path));
        else if (value_is_defined(members) && !keeps_unknown_fields(ours))
            pruned = arena_format(arena, "%s.*", path);
    }
    return pruned;
}

static rego_value find_version(rego_value crd, rego_text name)
{
    rego_value versions = value_at(crd, "spec.versions");
    for (size_t i = 0; i < value_count(versions); i++)
        if (text_equal(value_text_at(value_item_at(versions, i), "name"), name))
            return value_item_at(versions, i);
    return value_undefined();
}

/* Names a version or a field that only `stored` has, or returns NULL. */
static const char *find_loss(rego_arena *arena, rego_value stored, rego_value ours)
{
    rego_value versions = value_at(stored, "spec.versions");
    for (size_t i = 0; i < value_count(versions); i++) {
        rego_text name = value_text_at(value_item_at(versions, i), "name");
        rego_value own = find_version(ours, name);
        if (!value_is_defined(own))
            return arena_format(arena, "the version %.*s", TEXT_ARGUMENTS(name));
        const char *pruned =
            find_pruned(arena, value_at(value_item_at(versions, i), "schema.openAPIV3Schema"),
                        value_at(own, "schema.openAPIV3Schema"), "");
        if (pruned)
            return arena_format(arena, "%s in %.*s", pruned, TEXT_ARGUMENTS(name));
    }
    return NULL;
}

/* Writing. */

typedef struct {
    kube_client *client;
    rego_arena *arena;
    const cluster_view *view;
    shipped_crds family;
    kube_response failure;
} crd_writer;

enum { NO_REVISION = -1 }; /* It is the first release's, or another program's. */

static long revision_of(rego_arena *arena, rego_value crd)
{
    rego_text revision =
        value_text(value_field(value_at(crd, "metadata.annotations"), "portcullis/revision"));
    return revision.length ? strtol(text_to_string(arena, revision), NULL, 10) : NO_REVISION;
}

static bool is_ours_to_change(const crd_writer *writer, rego_value stored)
{
    if (writer->family == SHIPPED_KYVERNO)
        return revision_of(writer->arena, stored) != NO_REVISION;
    if (value_is_defined(value_field(value_at(stored, "metadata.labels"), "gatekeeper.sh/system")))
        return !writer->view->gatekeeper_may_run;
    return !writer->view->gatekeeper_writes || !group_is_gatekeepers(value_text_at(stored, "spec.group"));
}

static void note(crd_writer *writer, rego_value crd, const char *deed, kube_response response)
{
    if (response.error)
        writer->failure = response;
    else
        log_message(LOG_LEVEL_INFO, "controller", "%s the CRD %.*s", deed,
                    TEXT_ARGUMENTS(object_metadata(crd, "name")));
}

static void create(crd_writer *writer, rego_value crd)
{
    kube_request request = {.method = "POST",
                            .path = kube_path(writer->arena, &kube_definitions, TEXT(""), TEXT("")),
                            .body = json_encode(writer->arena, crd),
                            .patience_ms = -1};
    note(writer, crd, "created", kube_call(writer->client, writer->arena, &request));
}

static void upgrade(crd_writer *writer, const char *path, rego_value stored, rego_value crd)
{
    rego_arena *arena = writer->arena;
    if (revision_of(arena, stored) >= revision_of(arena, crd) || !is_ours_to_change(writer, stored) ||
        value_text_at(stored, "metadata.deletionTimestamp").length)
        return;
    const char *loss = find_loss(arena, stored, crd);
    if (loss) {
        log_message(LOG_LEVEL_WARNING, "controller", "leaving the CRD %.*s as it is, since ours lacks %s",
                    TEXT_ARGUMENTS(object_metadata(crd, "name")), loss);
        return;
    }
    cJSON *metadata;
    cJSON *patch = compose_patch(arena, value_text_at(stored, "metadata.resourceVersion"), &metadata);
    compose_value(metadata, "annotations", value_at(crd, "metadata.annotations"));
    compose_value(patch, "spec", value_field(crd, "spec"));
    note(writer, crd, "upgraded", kube_patch(writer->client, arena, path, compose_to_text(arena, patch)));
}

static void write_one(crd_writer *writer, rego_value crd)
{
    const char *path = kube_path(writer->arena, &kube_definitions, TEXT(""), object_metadata(crd, "name"));
    kube_response stored = kube_get(writer->client, writer->arena, path);
    if (stored.status == KUBE_NOT_FOUND)
        create(writer, crd);
    else if (stored.error)
        writer->failure = stored;
    else
        upgrade(writer, path, stored.body, crd);
}

kube_response shipped_crds_write(kube_client *client, rego_arena *arena, const cluster_view *view,
                                 shipped_crds family)
{
    crd_writer writer = {client, arena, view, family, {0}};
    rego_text rest = family == SHIPPED_CHART ? (rego_text){(const char *)chart_files, sizeof chart_files}
                                             : (rego_text){(const char *)kyverno_files, sizeof kyverno_files};
    while (rest.length) {
        rego_value document;
        const char *message;
        if (!yaml_decode(arena, ascii_cut(&rest, '\0'), &document, &message))
            return (kube_response){.status = KUBE_INVALID, .error = message};
        rego_value items = value_field(document, "items");
        if (!value_is_defined(items))
            write_one(&writer, document);
        for (size_t i = 0; i < value_count(items); i++)
            write_one(&writer, value_item_at(items, i));
    }
    return writer.failure;
}

/* The chart's are not written again when they change: whoever deletes one, or applies an older release's,
 * means to. Kyverno's come back, since nothing else installs them. */
uint64_t shipped_crds_inputs(const cluster_view *view, shipped_crds family)
{
    if (family == SHIPPED_CHART)
        return 1U + view->gatekeeper_writes + 2U * view->gatekeeper_may_run;
    uint64_t served = 1;
    VECTOR_EACH(resource, &view->survey->discovery.resources) {
        rego_text group = text_of(resource->group);
        served += text_contains(group, "kyverno.io") || text_is(group, "wgpolicyk8s.io");
    }
    return served;
}
