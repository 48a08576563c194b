#include "engine/audit/kyverno_use.h"

#include "engine/kube/list.h"
#include "engine/object/object.h"

void kyverno_use_take(kyverno_use *use, rego_arena *arena, rego_value registration)
{
    rego_value annotations = value_at(registration, "metadata.annotations");
    if (!value_is_text(value_field(annotations, KYVERNO_ANNOTATION), "true"))
        return;
    use->is_enabled = true;
    rego_text home = value_text(value_field(annotations, EXCEPTION_NAMESPACE_ANNOTATION));
    if (home.length && !use->exception_namespace)
        use->exception_namespace = text_to_string(arena, home);
}

const char *kyverno_use_find(kyverno_use *use, rego_arena *arena, kube_client *client)
{
    kube_list list = {
        .client = client,
        .selection = {kube_registrations, .keep = paths_add(arena, NULL, "metadata.annotations")}};
    for (rego_value items; kube_list_next(&list, arena, &items);)
        for (size_t i = 0; i < items.length; i++)
            kyverno_use_take(use, arena, items.items[i]);
    const char *error = list.error ? text_to_string(arena, text_of(list.error)) : NULL;
    kube_list_free(&list);
    return error;
}

bool kyverno_use_has_exception(const kyverno_use *use, rego_value exception)
{
    const char *home = use->exception_namespace;
    return home && (!strcmp(home, "*") || text_is(object_metadata(exception, "namespace"), home));
}
