#include "engine/object/owner.h"

static rego_value find_controller(rego_value references)
{
    for (size_t i = 0; i < value_count(references); i++)
        if (value_is_true(value_field(value_item_at(references, i), "controller")))
            return value_item_at(references, i);
    return value_get(references, value_integer(0));
}

object_owner owner_of(rego_value object)
{
    rego_value metadata = value_field(object, "metadata");
    rego_value reference = find_controller(value_field(metadata, "ownerReferences"));
    object_owner owner = {value_text(value_field(reference, "kind")),
                          value_text(value_field(reference, "name"))};
    if (!owner.kind.length || !owner.name.length)
        return (object_owner){0};
    rego_text hash = value_text(value_field(value_field(metadata, "labels"), "pod-template-hash"));
    if (!text_is(owner.kind, "ReplicaSet") || !hash.length || owner.name.length < hash.length + 2)
        return owner;
    size_t dash = owner.name.length - hash.length - 1;
    if (owner.name.bytes[dash] == '-' && text_ends_with(owner.name, hash))
        return (object_owner){TEXT("Deployment"), text_slice(owner.name, 0, dash)};
    return owner;
}

rego_paths *owner_paths(rego_arena *arena, rego_paths *into)
{
    static const char *const read[] = {"metadata.ownerReferences.*.kind", "metadata.ownerReferences.*.name",
                                       "metadata.ownerReferences.*.controller",
                                       "metadata.labels.pod-template-hash"};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        into = paths_add(arena, into, read[i]);
    return into;
}
