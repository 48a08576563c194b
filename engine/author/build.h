/* engine/author/build.h: templates whose Rego is kept in .rego files. All that it gives is in the arena, and
 * it writes nothing. */
#ifndef ENGINE_AUTHOR_BUILD_H
#define ENGINE_AUTHOR_BUILD_H
#include "engine/files/files.h"
#include "engine/object/object.h"
#include "rego/rego.h"

/* A module that defines `violation`, and the libs that it needs. */
typedef struct {
    const ast_module *module;
    VECTOR(const ast_module *) libraries;
    const char *template_path;
} policy_source;

typedef VECTOR(policy_source) policy_sources;

/* build_sources.c. With an `output` folder, which may be NULL, templates lie as far below it as their sources
 * do below the paths. */
policy_sources build_find_sources(rego_arena *arena, const char *const *paths, size_t count,
                                  const char *output, rego_diagnostics *diagnostics);

/* build_template.c. What the template's file should hold. Empty if it holds that already, and after an
 * error. */
rego_text build_template_file(rego_arena *arena, const policy_source *source, rego_diagnostics *diagnostics);
#endif
