/* engine/author/scaffold.h: the files with which a new template starts. All that it gives is in the arena. */
#ifndef ENGINE_AUTHOR_SCAFFOLD_H
#define ENGINE_AUTHOR_SCAFFOLD_H
#include "rego/runtime.h"

typedef struct {
    const char *path;
    rego_text content;
} scaffold_file;

typedef VECTOR(scaffold_file) scaffold_files;

/* NULL, or why a template cannot have this kind. */
const char *scaffold_check_kind(rego_arena *arena, const char *kind);

/* The name that a template of this kind must have. */
const char *scaffold_name(rego_arena *arena, const char *kind);

/* A template, a constraint, two samples and a Suite that passes, for a kind that was checked. */
scaffold_files scaffold_make(rego_arena *arena, const char *kind, const char *folder);
#endif
