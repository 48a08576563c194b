/* engine/object/owner.h: the workload that an object belongs to, from the object alone. */
#ifndef ENGINE_OBJECT_OWNER_H
#define ENGINE_OBJECT_OWNER_H
#include "engine/object/object.h"

/* Both are empty if it has none. They borrow from the object. */
typedef struct {
    rego_text kind;
    rego_text name;
} object_owner;

/* Its controller. A ReplicaSet that is named after its Pods' pod-template-hash stands for its Deployment. */
object_owner owner_of(rego_value object);

/* Adds what owner_of() reads, as paths_add() does. */
rego_paths *owner_paths(rego_arena *arena, rego_paths *into);
#endif
