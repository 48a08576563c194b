#include "webhook/controller/policies/kyverno_crds.h"

#include "engine/object/object.h"
#include "rego/library/ascii.h"
#include "webhook/telemetry/log.h"

/* Files of webhook/deploy, each followed by a NUL. One holds a CRD, or a List of them. */
static const unsigned char files[] = {
#include "kyverno_crds.inc"
};

static void create(kube_client *client, rego_arena *arena, const kube_discovery *discovery, rego_value crd,
                   kube_response *failure)
{
    if (kube_find_kind(discovery, value_text_at(crd, "spec.group"), TEXT(""),
                       value_text_at(crd, "spec.names.kind")))
        return;
    kube_request request = {.method = "POST",
                            .path = kube_path(arena, &kube_definitions, TEXT(""), TEXT("")),
                            .body = json_encode(arena, crd),
                            .patience_ms = -1};
    kube_response response = kube_call(client, arena, &request);
    if (!response.error)
        log_message(LOG_LEVEL_INFO, "controller", "created the CRD %.*s",
                    TEXT_ARGUMENTS(object_metadata(crd, "name")));
    else if (response.status != KUBE_CONFLICT)
        *failure = response;
}

kube_response kyverno_crds_create(kube_client *client, rego_arena *arena, const kube_discovery *discovery)
{
    kube_response failure = {0};
    for (rego_text rest = {(const char *)files, sizeof files}; rest.length;) {
        rego_value document;
        const char *message;
        if (!yaml_decode(arena, ascii_cut(&rest, '\0'), &document, &message))
            return (kube_response){.status = KUBE_INVALID, .error = message};
        rego_value items = value_field(document, "items");
        if (!value_is_defined(items))
            create(client, arena, discovery, document, &failure);
        for (size_t i = 0; i < value_count(items); i++)
            create(client, arena, discovery, value_item_at(items, i), &failure);
    }
    return failure;
}
