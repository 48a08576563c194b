#include "engine/cli/starter.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *starter_folder(rego_arena *arena)
{
    /* From PREFIX/bin, and from build and build/MODE in a checkout. */
    static const char *const places[] = {"../share/portcullis", "..", "../.."};
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        terminal_error("cannot find the starter policies without /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    int length = (int)(strrchr(program, '/') - program);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char folder[PATH_MAX];
        if (realpath(arena_format(arena, "%.*s/%s", length, program, places[i]), folder) &&
            access(arena_format(arena, "%s/templates", folder), F_OK) == 0 &&
            access(arena_format(arena, "%s/constraints/starter", folder), F_OK) == 0)
            return text_to_string(arena, text_of(folder));
    }
    terminal_error("the starter policies are not in %.*s/%s: install them with `make install` or the package",
                   length, program, places[0]);
    return NULL;
}

bool starter_find(rego_arena *arena, path_vector *found, rego_diagnostics *diagnostics)
{
    const char *folder = starter_folder(arena);
    return folder &&
           files_find(arena, arena_format(arena, "%s/templates", folder), (files_search){0}, found,
                      diagnostics) &&
           files_find(arena, arena_format(arena, "%s/constraints/starter", folder), (files_search){0}, found,
                      diagnostics);
}
