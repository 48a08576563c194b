/* engine/review/winding.h: updates that do nothing but wind an object down. Private to engine/review. */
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
#endif
