/* engine/author/workspace.h: the Rego and the data in some files and folders, as `eval` and `unit` see them.
 *
 * It loads what OPA would, and also the Rego inside ConstraintTemplates. All of it lives in one arena. */
#ifndef ENGINE_AUTHOR_WORKSPACE_H
#define ENGINE_AUTHOR_WORKSPACE_H
#include "engine/engine.h"
#include "rego/rego.h"

typedef struct {
    const char *const *paths; /* Each may start with "a.b:" to put its data under data.a.b. */
    size_t path_count;
    const char *const *ignored; /* Globs for the names of files and folders; commas separate several. */
    size_t ignored_count;
    rego_version version; /* Of .rego files. A template states its own. */
} workspace_options;

typedef VECTOR(const ast_module *) module_vector;

typedef struct {
    module_vector modules;
    rego_value data; /* An object. */
} rego_workspace;

/* Returns false if it recorded an error. It reads all that it can, so that one run reports everything. */
MUST_USE bool workspace_load(rego_arena *arena, const workspace_options *options, rego_workspace *workspace,
                             rego_diagnostics *diagnostics);

/* A source for Rego that a command line gave or named, whose errors know of --v0-compatible. */
const rego_source *workspace_source(rego_arena *arena, const char *file, rego_text text,
                                    rego_version version);

/* The one JSON or YAML document in a file, or in standard input for "-". */
MUST_USE bool workspace_read_input(rego_arena *arena, const char *path, rego_value *input,
                                   rego_diagnostics *diagnostics);
#endif
