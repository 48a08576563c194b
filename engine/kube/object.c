#include "engine/kube/object.h"

#include "rego/runtime.h"

#include <stdatomic.h>
#include <stdlib.h>

kube_object *kube_object_new(rego_value object, rego_value kept)
{
    rego_text namespace = kube_text(object, "metadata.namespace");
    rego_text name = kube_text(object, "metadata.name");
    rego_text uid = kube_text(object, "metadata.uid");
    rego_text version = kube_text(object, "metadata.resourceVersion");
    packing_size size = {.bytes = namespace.length + name.length + uid.length + version.length};
    packing_measure(kept, &size);

    kube_object *packed = heap_allocate(1, sizeof *packed + size.arrays + size.bytes);
    packing_cursor cursor = packing_start(packed + 1, size);
    packed->namespace = packing_copy_text(namespace, &cursor);
    packed->name = packing_copy_text(name, &cursor);
    packed->uid = packing_copy_text(uid, &cursor);
    packed->resource_version = packing_copy_text(version, &cursor);
    packed->value = packing_copy(kept, &cursor);
    atomic_init(&packed->holders, 1);
    return packed;
}

kube_object *kube_object_retain(kube_object *object)
{
    if (object)
        atomic_fetch_add(&object->holders, 1);
    return object;
}

void kube_object_release(kube_object *object)
{
    if (object && atomic_fetch_sub(&object->holders, 1) == 1)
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

rego_value kube_field(rego_value object, const char *dotted_path)
{
    while (*dotted_path) {
        if (object.kind != VALUE_OBJECT)
            return value_undefined();
        rego_text name = {dotted_path, strcspn(dotted_path, ".")};
        object = value_get(object, value_string(name));
        dotted_path += name.length + (dotted_path[name.length] == '.');
    }
    return object;
}
