/* engine/object/as_sent_private.h: the defaults that depend on other fields, and what creating an object
 * sets.
 *
 * They are applied to the object as written, and the table of server_fields.h then completes the result. */
#ifndef ENGINE_OBJECT_AS_SENT_PRIVATE_H
#define ENGINE_OBJECT_AS_SENT_PRIVATE_H
#include "engine/object/as_sent.h"

typedef rego_value object_edit(rego_arena *arena, rego_value object);

/* Edits the object at the dotted path, or each object in the list there, if there is one. */
rego_value edit_at(rego_arena *arena, rego_value object, const char *path, object_edit *edit);

/* Adds an item to the list at the path, which may be absent. */
rego_value with_appended(rego_arena *arena, rego_value object, const char *path, rego_value item);

static inline bool is_unset(rego_value object, const char *path)
{
    return value_at(object, path).kind <= VALUE_NULL;
}

static inline bool is_empty(rego_value object, const char *path)
{
    return object_field_is_empty(value_at(object, path));
}

/* Sets a field that is absent or null. */
static inline rego_value with_default(rego_arena *arena, rego_value object, const char *path,
                                      rego_value value)
{
    return is_unset(object, path) ? object_with(arena, object, path, value) : object;
}

/* Sets a field that is also just empty. */
static inline rego_value unless_given(rego_arena *arena, rego_value object, const char *path,
                                      rego_value value)
{
    return is_empty(object, path) ? object_with(arena, object, path, value) : object;
}

/* pod_defaults.c. A Pod gets more than the spec in a workload's template does. */
rego_value complete_pod_spec(rego_arena *arena, rego_value spec);
rego_value complete_pod(rego_arena *arena, rego_value pod);
rego_value create_pod(rego_arena *arena, rego_value pod);
#endif
