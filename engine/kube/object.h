/* engine/kube/object.h: a stored object, packed into one block. It is immutable and counted, so threads
 * share it, and it lasts until its last holder releases it. */
#ifndef ENGINE_KUBE_OBJECT_H
#define ENGINE_KUBE_OBJECT_H
#include "rego/runtime.h"

typedef struct {
    rego_text namespace; /* Empty at cluster scope. */
    rego_text name;
    rego_text uid;
    rego_text resource_version;
    rego_value value;
    reference_count references;
} kube_object;

/* The texts come from `object`; the value is a copy of `kept`. The caller holds the result. */
kube_object *kube_object_new(rego_value object, rego_value kept);
kube_object *kube_object_retain(kube_object *object); /* Accepts NULL. */
void kube_object_release(kube_object *object);        /* Accepts NULL. */

/* Holds the object until that part of `arena` ends. Accepts NULL. */
kube_object *kube_object_hold(rego_arena *arena, kube_object *object);
#endif
