#include "engine/policy/resource.h"

#include "engine/policy/fields.h"
#include "engine/policy/set.h"
#include "rego/library/url.h"
#include "rego/value/sharing.h"

#include <stdlib.h>

#define LOAD_MEMORY_LIMIT ((size_t)1 << 30)

rego_text resource_key(rego_arena *arena, const resource_kind *kind, rego_value object)
{
    rego_text name = kind->key ? kind->key(object) : object_metadata(object, "name");
    rego_text home = kind->is_namespaced ? object_metadata(object, "namespace") : TEXT("");
    return home.length ? text_of(arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(home), TEXT_ARGUMENTS(name)))
                       : name;
}

/* What RFC 3986 allows, so that a link needs no escaping in a message or a header. */
#define URL_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~:/?#[]@!$&'()*+,;=%"
enum { LONGEST_HELP = 512 };

static void read_help(policy_loader *loader)
{
    const policy_field *metadata = field_member(loader, loader->root, "metadata");
    const policy_field *field =
        field_member(loader, field_member(loader, metadata, "annotations"), HELP_ANNOTATION);
    if (!value_is_defined(field->value))
        return;
    rego_text text = value_text(field->value);
    url_parts url;
    if ((text_starts_with(text, TEXT("https://")) || text_starts_with(text, TEXT("http://"))) &&
        text.length <= LONGEST_HELP && text_span(text, 0, URL_BYTES) == text.length &&
        !url_parse(&loader->scratch, text, &url) && url.hostname.length && !url.raw_user.length)
        loader->resource->help = text;
    else
        field_error(
            loader, field,
            "must be an http or https URL of at most %d bytes, percent-encoded and with no user in it, "
            "not %s",
            LONGEST_HELP, loader_show(loader, field->value));
}

/* Whatever the dialect, its rules are in the resource's arena, and are not yet shared. */
static void give_help(policy_loader *loader)
{
    policy_resource *resource = loader->resource;
    if (resource->broken)
        read_help(loader);
    else
        loader_check_for_flaws(loader, read_help);
    if (!resource->help.length && resource->parent)
        resource->help = resource->parent->help;
    policy_parts parts = {0};
    if (resource->help.length && resource->kind->contribute)
        resource->kind->contribute(resource, &loader->scratch, &parts);
    VECTOR_EACH(rule, &parts.rules)
        ((policy_rule *)*rule)->help = resource->help;
}

typedef struct {
    const load_order *order;
    policy_loader loader;
} load_job;

static void run_load(void *context)
{
    load_job *job = context;
    const load_order *order = job->order;
    policy_loader *loader = &job->loader;
    policy_resource *resource = loader->resource = heap_allocate(1, order->kind->size);
    rego_arena *arena = loader->arena = &resource->arena;
    resource->kind = order->kind;
    resource->compile = order->compile;
    resource->parent = policy_hold(arena, order->parent);
    resource->object = resource->written = value_copy_sharing(arena, order->document.value);
    resource->kind_name = text_to_string(arena, object_type(resource->object).kind);
    resource->name = text_to_string(arena, object_metadata(resource->object, "name"));
    resource->key = resource_key(&resource->arena, order->kind, resource->object);
    resource->location.line = order->document.line;
    if (order->document.file)
        resource->location.file = text_to_string(arena, text_of(order->document.file));
    if (order->broken)
        resource->broken = text_to_string(arena, text_of(order->broken));
    policy_field *root = ARENA_NEW(&loader->scratch, policy_field);
    *root = (policy_field){.value = resource->object, .node = order->document.node};
    loader->root = root;
    order->kind->read(loader);
    if (order->kind->gives_verdicts)
        give_help(loader);
    field_refuse_duplicate_keys(loader, root);
}

const policy_resource *resource_load(const load_order *order, rego_diagnostics *diagnostics)
{
    assert(order->kind->read && (!order->broken || order->kind->has_stand_in));
    assert(!order->parent || order->parent->kind == order->kind->parent);
    load_job job = {order,
                    {.is_outline = order->is_outline || order->broken,
                     .is_stored = order->is_stored,
                     .diagnostics = diagnostics,
                     .muted = order->broken != NULL}};
    job.loader.patterns.arena = &job.loader.scratch;
    size_t errors_before = order->broken ? 0 : diagnostics->error_count;
    budget_status status = budget_run((budget_limits){.memory_bytes = LOAD_MEMORY_LIMIT}, run_load, &job);
    arena_free(&job.loader.scratch);
    pulse_beat();
    if (status == BUDGET_OK && (order->broken || diagnostics->error_count == errors_before))
        return job.loader.resource;
    policy_release(job.loader.resource);
    if (order->broken)
        budget_fail(status);
    if (status != BUDGET_OK)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, document_location(&order->document),
                        "cannot load \"%.*s\": %s",
                        TEXT_ARGUMENTS(object_metadata(order->document.value, "name")),
                        budget_describe(status));
    return NULL;
}

rego_text resource_description(const policy_resource *resource)
{
    rego_text own = value_text_at(resource->object, "metadata.annotations.description");
    return own.length || !resource->parent ? own : resource_description(resource->parent);
}

void policy_retain(const void *resource)
{
    if (resource)
        count_retain(&((const policy_resource *)resource)->references);
}

void policy_release(const void *resource)
{
    policy_resource *owned = (policy_resource *)resource;
    if (!owned || !count_release(&owned->references))
        return;
    arena_free(&owned->arena);
    free(owned);
}

static void release_resource(void *resource)
{
    policy_release(resource);
}

void **policy_slot(rego_arena *arena)
{
    return arena_defer(arena, release_resource);
}

const void *policy_hold(rego_arena *arena, const void *resource)
{
    *policy_slot(arena) = (void *)resource;
    policy_retain(resource);
    return resource;
}
