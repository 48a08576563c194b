#include "engine/kube/object.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A block is the object, then all its arrays, which keeps those aligned, then all its bytes. */
typedef struct {
    size_t arrays;
    size_t bytes;
} block_size;

typedef struct {
    rego_value *arrays;
    char *bytes;
} block_cursor;

_Static_assert(sizeof(rego_member) == 2 * sizeof(rego_value), "a member is packed as two values");

static bool has_bytes(rego_value value)
{
    return value.kind == VALUE_STRING || (value.kind == VALUE_NUMBER && value.is_literal);
}

static size_t slot_count(rego_value value)
{
    return value_count(value) * (value.kind == VALUE_OBJECT ? 2 : 1);
}

static void measure(rego_value value, block_size *size)
{
    size->bytes += has_bytes(value) ? value.length : 0;
    size->arrays += slot_count(value) * sizeof(rego_value);
    for (size_t i = 0; i < value_count(value); i++) {
        measure(value_key_at(value, i), size);
        if (value.kind != VALUE_SET)
            measure(value_item_at(value, i), size);
    }
}

static rego_text pack_text(rego_text text, block_cursor *cursor)
{
    rego_text packed = {cursor->bytes, text.length};
    if (text.length)
        memcpy(cursor->bytes, text.bytes, text.length);
    cursor->bytes += text.length;
    return packed;
}

static rego_value pack(rego_value value, block_cursor *cursor)
{
    rego_value *slots = cursor->arrays;
    cursor->arrays += slot_count(value);
    if (has_bytes(value)) {
        value.bytes = pack_text((rego_text){value.bytes, value.length}, cursor).bytes;
    } else if (value.kind == VALUE_OBJECT) {
        rego_member *members = (rego_member *)slots;
        for (size_t i = 0; i < value.length; i++) {
            members[i].key = pack(value.members[i].key, cursor);
            members[i].value = pack(value.members[i].value, cursor);
        }
        value.members = members;
    } else if (value_is_collection(value)) {
        for (size_t i = 0; i < value.length; i++)
            slots[i] = pack(value.items[i], cursor);
        value.items = slots;
    }
    return value;
}

kube_object *kube_object_new(rego_value object, rego_value kept)
{
    rego_text namespace = kube_text(object, "metadata.namespace");
    rego_text name = kube_text(object, "metadata.name");
    rego_text uid = kube_text(object, "metadata.uid");
    rego_text version = kube_text(object, "metadata.resourceVersion");
    block_size size = {.bytes = namespace.length + name.length + uid.length + version.length};
    measure(kept, &size);

    kube_object *packed = heap_allocate(1, sizeof *packed + size.arrays + size.bytes);
    block_cursor cursor = {(rego_value *)(packed + 1), (char *)(packed + 1) + size.arrays};
    packed->namespace = pack_text(namespace, &cursor);
    packed->name = pack_text(name, &cursor);
    packed->uid = pack_text(uid, &cursor);
    packed->resource_version = pack_text(version, &cursor);
    packed->value = pack(kept, &cursor);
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
