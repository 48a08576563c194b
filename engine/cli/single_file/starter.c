/* Replaces engine/cli/starter.c: the policies are read from memory, and unpacked only to show a folder. */
#include "engine/cli/starter.h"

#include "engine/cli/single_file/embedded.h"
#include "engine/files/held.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void hold_folder(rego_arena *arena, rego_text folder, path_vector *found)
{
    for (size_t i = 0; i < embedded_shared.count; i++) {
        const embedded_file *file = &embedded_shared.files[i];
        if (!text_starts_with(text_of(file->path), folder) || !files_has_manifest_extension(file->path))
            continue;
        const char *path = arena_format(arena, "<starter>/%s", file->path);
        held_file_add(arena, path, (rego_text){file->bytes, file->length});
        VECTOR_PUSH(arena, found, path);
    }
}

bool starter_find(rego_arena *arena, path_vector *found, rego_diagnostics *diagnostics)
{
    (void)diagnostics;
    hold_folder(arena, TEXT("templates/"), found);
    hold_folder(arena, TEXT("constraints/starter/"), found);
    return true;
}

/* By way of another name, so that a run beside this one never reads half a file. */
static bool unpack(rego_arena *arena, const embedded_file *file, const char *folder)
{
    const char *path = arena_format(arena, "%s/%s", folder, file->path);
    if (access(path, F_OK) == 0)
        return true;
    const char *partial = arena_format(arena, "%s.%d", path, getpid());
    if (!terminal_make_folders_above(arena, path) ||
        !terminal_save(partial, (rego_text){file->bytes, file->length}))
        return false;
    if (rename(partial, path) == 0)
        return true;
    terminal_error("cannot write %s: %s", path, strerror(errno));
    return false;
}

const char *starter_folder(rego_arena *arena)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (!cache || *cache != '/')
        cache = home && *home == '/' ? arena_format(arena, "%s/.cache", home) : NULL;
    if (!cache) {
        terminal_error("there is nowhere to unpack the starter policies: set HOME or XDG_CACHE_HOME");
        return NULL;
    }
    const char *folder = arena_format(arena, "%s/portcullis/starter-%.12s", cache, embedded_shared.digest);
    for (size_t i = 0; i < embedded_shared.count; i++)
        if (!unpack(arena, &embedded_shared.files[i], folder))
            return NULL;
    return folder;
}
