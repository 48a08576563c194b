/* rego/value/paths.h: which parts of a document can matter, as a tree.
 *
 * The compiler works one out for `input` and `data`. Whatever a tree leaves out can be dropped from
 * the document without changing any result, so decoders skip it and inventories do not keep it. */
#ifndef REGO_VALUE_PATHS_H
#define REGO_VALUE_PATHS_H
#include "rego/value/value.h"

typedef struct rego_paths rego_paths;

typedef struct {
    rego_text name;
    rego_paths *paths;
} paths_field;

/* A node keeps its value's kind, and a scalar whole. Of an object it keeps the named `fields`; with
 * `each` it keeps every member or item. A field already includes all that `each` asks for. An array
 * without `each` is kept empty. A NULL tree keeps nothing at all. */
struct rego_paths {
    bool whole; /* Everything below here matters. `fields` and `each` still say what is named. */
    VECTOR(paths_field) fields;
    rego_paths *each;
};

/* The tree that keeps all of a document. */
extern const rego_paths paths_everything;

/* What is named of the member `name`, leaving aside whether it is kept whole: NULL for nothing. */
static inline const rego_paths *paths_named(const rego_paths *paths, rego_text name)
{
    if (!paths)
        return NULL;
    VECTOR_EACH(field, &paths->fields)
        if (text_equal(field->name, name))
            return field->paths;
    return paths->each;
}

/* What to keep of the member `name`: NULL for nothing. */
static inline const rego_paths *paths_member(const rego_paths *paths, rego_text name)
{
    return paths && paths->whole ? paths : paths_named(paths, name);
}

/* What to keep of each item of an array. */
static inline const rego_paths *paths_item(const rego_paths *paths)
{
    return !paths || paths->whole ? paths : paths->each;
}

/* Returns `into`, or a new tree if that is NULL, grown in `arena` to cover `from` (which may be NULL).
 * A merge that would be huge keeps some parts whole instead. */
rego_paths *paths_merge(rego_arena *arena, rego_paths *into, const rego_paths *from);

/* As paths_merge(), covering all that is under a dotted path such as "metadata.labels"; "*" is `each`. */
rego_paths *paths_add(rego_arena *arena, rego_paths *into, const char *dotted_path);

/* A copy in `arena` of the parts of `value` that the tree keeps; undefined if the tree is NULL. */
rego_value paths_project(rego_arena *arena, const rego_paths *paths, rego_value value);
#endif
