/* engine/review/winding.h: updates that do nothing but wind an object down. */
#ifndef ENGINE_REVIEW_WINDING_H
#define ENGINE_REVIEW_WINDING_H
#include "engine/object/object.h"

/* Such as "metadata" and "finalizers". */
typedef struct {
    const char *section;
    const char *name;
} wound_field;

typedef VECTOR(wound_field) wound_fields;

/* The fields that an update winds down: finalizers or owners that go, fewer replicas, a suspension, a
 * Service's status that is cleared. None if it changes anything else. Both objects must be whole. */
wound_fields winding_find(rego_arena *arena, rego_value before, rego_value after);

rego_value winding_without(rego_arena *arena, rego_value object, wound_field field);

/* For one who cannot keep old objects whole: the paths of the fields that can be wound down, merged into
 * `into`; and the rest, which is equal in any two objects for which winding_find() finds some. */
rego_paths *winding_paths(rego_arena *arena, rego_paths *into, group_version_kind type);
rego_value winding_rest(rego_arena *arena, rego_value object);
#endif
