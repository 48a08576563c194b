/* engine/dialects/kyverno/api_path_private.h: what a GET of an API server names, and its answer from files.
 * All of it borrows from the text, the inventory and the arena. */
#ifndef ENGINE_DIALECTS_KYVERNO_API_PATH_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_API_PATH_PRIVATE_H
#include "engine/object/known_kinds.h"

/* A part that the path lacks is empty. One such as /version has none. */
typedef struct {
    rego_text api_version;
    rego_text namespace_name;
    rego_text plural;
    rego_text name;
    rego_text subresource;
    rego_text label_selector; /* Both with their escapes undone. */
    rego_text field_selector;
} api_path;

/* Returns NULL, or why the path is not one that only reads objects. */
MUST_USE const char *api_path_parse(rego_arena *arena, rego_text text, api_path *path);

/* The built-in kind that it names, or NULL. */
const known_kind *api_path_kind(const kind_vector *kinds, const api_path *path);

/* What an API server would answer that had just the objects of data.inventory. Returns NULL, or why that
 * cannot be told. An object that is not there gives an undefined answer. */
MUST_USE const char *api_path_answer(rego_arena *arena, const kind_vector *kinds, const api_path *path,
                                     rego_value inventory, rego_value *answer);
#endif
