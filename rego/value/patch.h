/* rego/value/patch.h: JSON Patch (RFC 6902) and merge patches (RFC 7386). A result borrows from its operands
 * and the arena. */
#ifndef REGO_VALUE_PATCH_H
#define REGO_VALUE_PATCH_H
#include "rego/value/value.h"

typedef enum {
    PATCH_ADD,
    PATCH_REPLACE,
    PATCH_TEST,
    PATCH_MOVE,
    PATCH_COPY,
    PATCH_REMOVE,
    PATCH_UNKNOWN
} patch_operation;

/* In that order, ending in NULL. */
extern const char *const patch_operation_names[];

patch_operation patch_operation_named(rego_text name);

static inline bool patch_takes_source(patch_operation operation)
{
    return operation == PATCH_MOVE || operation == PATCH_COPY;
}

/* A JSON pointer such as "/a/0/b~1c", as an array of keys. As in OPA, the first slash may be left out. */
rego_value patch_read_pointer(rego_arena *arena, rego_text text);

typedef struct {
    patch_operation operation;
    rego_value path;     /* An array of keys. */
    rego_value value;    /* The path of the source, if the operation takes one. */
    rego_value replaced; /* Only from patch_between(): what was at the path, if anything. */
} patch_step;

/* Undefined if the step does not apply to the document. */
rego_value patch_apply(rego_arena *arena, rego_value document, patch_step step);

typedef VECTOR(patch_step) patch_steps;

/* The steps that turn `before` into `after`, and name nothing that stays the same. An array that loses items
 * has just those removed; any other keeps each item's index. */
patch_steps patch_between(rego_arena *arena, rego_value before, rego_value after);

/* A path as a JSON pointer. */
rego_text patch_write_pointer(rego_arena *arena, rego_value path);

/* The steps as the document that RFC 6902 describes. None of them takes a source. */
rego_value patch_document(rego_arena *arena, const patch_steps *steps);

rego_value patch_merge(rego_arena *arena, rego_value target, rego_value patch);
#endif
