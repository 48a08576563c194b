/* rego/formats/yaml_scalar.h: what YAML's scalars mean to kubectl, for the loader and the writer. */
#ifndef REGO_FORMATS_YAML_SCALAR_H
#define REGO_FORMATS_YAML_SCALAR_H
#include "rego/value/value.h"

typedef struct {
    rego_value value; /* Undefined for a float, until it is known whether it is a key. */
    double real;
} yaml_scalar;

/* An unquoted scalar with no tag. A string borrows `text`. */
yaml_scalar yaml_resolve(rego_arena *arena, rego_text text);

/* A scalar under a tag such as "tag:yaml.org,2002:int". False if it cannot be of that type. */
bool yaml_resolve_tagged(rego_arena *arena, rego_text text, const char *tag, yaml_scalar *scalar);

/* Undefined for an infinity or a NaN, which JSON cannot hold. */
rego_value yaml_scalar_value(rego_arena *arena, yaml_scalar scalar);

/* The string that it becomes as a key; undefined for null. */
rego_value yaml_scalar_key(rego_arena *arena, yaml_scalar scalar);

/* Whether some YAML reader would take the unquoted text for anything but a string. */
bool yaml_is_ambiguous(rego_arena *arena, rego_text text);
#endif
