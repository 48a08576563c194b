#include "engine/kube/resource.h"

#include <curl/curl.h>
#include <limits.h>

const kube_resource kube_definitions = {.group = "apiextensions.k8s.io",
                                        .version = "v1",
                                        .name = "customresourcedefinitions",
                                        .kind = "CustomResourceDefinition"};
const kube_resource kube_mutating_registrations = {.group = "admissionregistration.k8s.io",
                                                   .version = "v1",
                                                   .name = "mutatingwebhookconfigurations",
                                                   .kind = "MutatingWebhookConfiguration"};
const kube_resource kube_namespaces = {
    .group = "", .version = "v1", .name = "namespaces", .kind = "Namespace"};
const kube_resource kube_registrations = {.group = "admissionregistration.k8s.io",
                                          .version = "v1",
                                          .name = "validatingwebhookconfigurations",
                                          .kind = "ValidatingWebhookConfiguration"};

static const char *copy_string(rego_arena *arena, const char *string)
{
    return string ? text_to_string(arena, text_of(string)) : NULL;
}

kube_resource kube_resource_copy(rego_arena *arena, const kube_resource *resource)
{
    kube_resource copy = *resource;
    copy.group = copy_string(arena, resource->group);
    copy.version = copy_string(arena, resource->version);
    copy.name = copy_string(arena, resource->name);
    copy.kind = copy_string(arena, resource->kind);
    return copy;
}

const char *kube_api_version(rego_arena *arena, const kube_resource *resource)
{
    return arena_format(arena, "%s%s%s", resource->group, *resource->group ? "/" : "", resource->version);
}

rego_text kube_group_of(rego_text api_version)
{
    size_t slash = text_find(api_version, TEXT("/"), 0);
    return slash == TEXT_NOT_FOUND ? TEXT("") : text_slice(api_version, 0, slash);
}

rego_text kube_version_of(rego_text api_version)
{
    size_t slash = text_find(api_version, TEXT("/"), 0);
    return slash == TEXT_NOT_FOUND ? api_version : text_slice(api_version, slash + 1, api_version.length);
}

/* `text` is not empty, which libcurl would take for a string. */
static void append_escaped(rego_buffer *out, rego_text text)
{
    (void)buffer_reserve(out, 3 * text.length);
    char *escaped = text.length <= INT_MAX ? curl_easy_escape(NULL, text.bytes, (int)text.length) : NULL;
    if (!escaped)
        budget_fail(BUDGET_MEMORY);
    buffer_append_string(out, escaped);
    curl_free(escaped);
}

static void append_segment(rego_buffer *out, rego_text segment)
{
    if (!segment.length)
        return;
    buffer_append_byte(out, '/');
    append_escaped(out, segment);
}

char *kube_path(rego_arena *arena, const kube_resource *resource, rego_text namespace, rego_text name)
{
    rego_buffer path = {.arena = arena};
    buffer_append_string(&path, *resource->group ? "/apis" : "/api");
    append_segment(&path, text_of(resource->group));
    append_segment(&path, text_of(resource->version));
    if (namespace.length)
        buffer_append_string(&path, "/namespaces");
    append_segment(&path, namespace);
    append_segment(&path, text_of(resource->name));
    append_segment(&path, name);
    return buffer_string(&path);
}

const char *kube_query(rego_arena *arena, const char *path, const char *name, rego_text value)
{
    if (!value.length)
        return path;
    rego_buffer out = {.arena = arena};
    buffer_format(&out, "%s%c%s=", path, strchr(path, '?') ? '&' : '?', name);
    append_escaped(&out, value);
    return buffer_string(&out);
}
