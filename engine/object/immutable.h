/* engine/object/immutable.h: the fields that an UPDATE may not change. Results borrow from the objects and
 * the arena. tests/cluster/test_mutation_updates.py holds the table against a real API server. */
#ifndef ENGINE_OBJECT_IMMUTABLE_H
#define ENGINE_OBJECT_IMMUTABLE_H
#include "engine/object/object.h"

/* Three versions of an object, or of one part of it. */
typedef struct {
    rego_value stored;
    rego_value requested;
    rego_value mutated;
} object_versions;

/* The mutated object, less the changes for which an API server would refuse the UPDATE. A change that only
 * puts back what is stored stays. `schema` is that of a custom kind, and may be undefined. */
rego_value immutable_undo(rego_arena *arena, object_versions update, rego_text sub_resource,
                          rego_value schema);

/* As paths_merge(), covering what immutable_undo() reads besides the fields that were changed. */
rego_paths *immutable_add_paths(rego_arena *arena, rego_paths *into);
#endif
