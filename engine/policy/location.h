/* engine/policy/location.h: a mutator's path, such as `spec.containers[name: *].image`. A location lives in
 * its arena, and borrows nothing. */
#ifndef ENGINE_POLICY_LOCATION_H
#define ENGINE_POLICY_LOCATION_H
#include "rego/runtime.h"

/* Walking a location recurses once for each step. */
enum { LOCATION_STEP_LIMIT = 100 };

typedef enum {
    STEP_FIELD,      /* name */
    STEP_KEYED_ITEM, /* [name: key] */
    STEP_EVERY_ITEM, /* [name: *] */
} step_kind;

typedef struct {
    step_kind kind;
    rego_value name; /* A string: the field, or the field that tells a list's items apart. */
    rego_value key;  /* Of a keyed item: a string or an integer. */
} location_step;

/* The first step is a field, and so is each that follows an item. */
typedef VECTOR(location_step) object_location;

/* Returns NULL, or what is wrong and at which character. */
MUST_USE const char *location_parse(rego_arena *arena, rego_text text, object_location *location);

/* The first `count` steps, as text that parses to them again. */
void location_write(rego_buffer *out, const object_location *location, size_t count);

bool location_starts_with(const object_location *location, const object_location *prefix);

/* Whether the step selects this item of a list. A null item is absent. */
static inline bool step_selects(const location_step *step, rego_value item)
{
    return step->kind == STEP_EVERY_ITEM ? item.kind > VALUE_NULL
                                         : value_equal(value_get(item, step->name), step->key);
}

/* Appends what each way along the location leads to: undefined where something is absent. */
void location_read(rego_arena *arena, const object_location *location, rego_value object,
                   value_vector *found);

/* As paths_merge(), covering all that following the location reads. */
rego_paths *location_add_paths(rego_arena *arena, rego_paths *into, const object_location *location);
#endif
