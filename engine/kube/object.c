#include "engine/kube/object.h"

#include "rego/runtime.h"

#include <stdlib.h>

kube_object *kube_object_new(rego_value object, rego_value kept)
{
    rego_text namespace = value_text_at(object, "metadata.namespace");
    rego_text name = value_text_at(object, "metadata.name");
    rego_text uid = value_text_at(object, "metadata.uid");
    rego_text version = value_text_at(object, "metadata.resourceVersion");
    packing_size size = {.bytes = namespace.length + name.length + uid.length + version.length};
    packing_measure(kept, &size);

    kube_object *packed = heap_allocate(1, sizeof *packed + size.arrays + size.bytes);
    packing_cursor cursor = packing_start(packed + 1, size);
    packed->namespace = packing_copy_text(namespace, &cursor);
    packed->name = packing_copy_text(name, &cursor);
    packed->uid = packing_copy_text(uid, &cursor);
    packed->resource_version = packing_copy_text(version, &cursor);
    packed->value = packing_copy(kept, &cursor);
    return packed;
}

kube_object *kube_object_retain(kube_object *object)
{
    if (object)
        count_retain(&object->references);
    return object;
}

void kube_object_release(kube_object *object)
{
    if (object && count_release(&object->references))
        free(object);
}

static void release_held(void *object)
{
    kube_object_release(object);
}

kube_object *kube_object_hold(rego_arena *arena, kube_object *object)
{
    void **slot = arena_defer(arena, release_held);
    *slot = kube_object_retain(object);
    return object;
}
