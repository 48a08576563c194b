/* engine/object/known_fields.h: which fields are always there, and which take only certain values.
 * There is no state to share. */
#ifndef ENGINE_OBJECT_KNOWN_FIELDS_H
#define ENGINE_OBJECT_KNOWN_FIELDS_H
#include "engine/object/known_kinds.h"

/* Whether every valid value of the shape has the field: it is required, or its schema has a default. The
 * defaults of built-in kinds are in server_fields.h. */
bool shape_requires(value_shape holder, rego_text name);

/* Adds the values that the field, or each of its items, may have in a built-in type. False if any may do. */
bool known_field_values(rego_arena *arena, value_shape holder, rego_text name, value_vector *values);
#endif
