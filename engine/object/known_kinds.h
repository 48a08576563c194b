/* engine/object/known_kinds.h: Kubernetes' kinds, and the shapes of values. There is no state to share.
 *
 * `make kinds` writes the table, known_kinds.inc, which is searched as it stands. There a type is `string`,
 * `integer`, `number`, `boolean`, `scalar` (a string or a number), `any`, `[]TYPE`, `{}TYPE` (a map), or the
 * name of a record, whose row lists its fields as `name=TYPE`, each followed by a space. */
#ifndef ENGINE_OBJECT_KNOWN_KINDS_H
#define ENGINE_OBJECT_KNOWN_KINDS_H
#include "engine/object/object.h"

/* A type in the table's notation, or else an OpenAPI schema. Zeroed, it admits anything. */
typedef struct {
    rego_text type;
    rego_value schema;
} value_shape;

typedef VECTOR(value_shape) shape_vector;

#define SHAPE(notation) ((value_shape){.type = TEXT(notation)})

typedef enum { FORM_ANY, FORM_SCALAR, FORM_LIST, FORM_MAP, FORM_RECORD } shape_form;

shape_form shape_form_of(value_shape shape);

/* Of a scalar; VALUE_UNDEFINED if it may be of several kinds. */
value_kind shape_scalar_kind(value_shape shape);

/* Of a list's items or a map's values. For any other form it admits anything. */
value_shape shape_item(value_shape shape);

/* False if no value of this shape has the member. */
bool shape_member(value_shape shape, rego_text name, value_shape *member);

/* True for a record that keeps members which it does not declare. */
bool shape_is_open(value_shape shape);

typedef struct {
    rego_text name;
    value_shape shape;
} shape_field;

/* Gives the declared fields in turn, then false. `cursor` starts at 0. */
bool shape_next_field(value_shape shape, size_t *cursor, shape_field *field);

/* Unless it is there already. */
void shapes_add(rego_arena *arena, shape_vector *shapes, value_shape shape);

typedef enum {
    KIND_NAMESPACED = 1,
    KIND_CLUSTER = 2,
    KIND_SCALES = 4,  /* It has the `scale` subresource. */
    KIND_RETIRED = 8, /* No longer served. Its shape is its successor's, so its own fields are not certain. */
    KIND_CUSTOM = 16,
    KIND_OWNS_STATUS = 32, /* A custom kind has the `status` subresource, so a creation cannot set that. */
} kind_trait;

typedef struct {
    rego_text group;
    rego_text version;
    rego_text name;
    rego_text plural;
    value_shape shape;
    unsigned traits;
} known_kind;

typedef VECTOR(known_kind) kind_vector;

/* A row for each version of each built-in kind. */
kind_vector known_kinds_built_in(rego_arena *arena);

/* In that version, unless it is empty. NULL if there is none. */
const known_kind *known_kinds_find(const kind_vector *kinds, group_version_kind type);

/* Whether a CRD might well give the kind this plural. */
bool plural_may_be_of(rego_text plural, rego_text kind);

bool known_kinds_include_group(rego_text group); /* Of the built-in ones. */

/* A CustomResourceDefinition's openAPIV3Schema for that version, or undefined. */
rego_value definition_schema(rego_value definition, rego_text version);

/* Adds the rows of a CustomResourceDefinition, borrowing from it. Passes over any other object. */
void known_kinds_add_definition(rego_arena *arena, kind_vector *kinds, rego_value object);

/* The release of Kubernetes that the table describes, such as "1.34". */
const char *known_kinds_release(void);
#endif
