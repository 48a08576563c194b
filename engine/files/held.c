#include "engine/files/held.h"

typedef struct held_file {
    rego_text path;
    rego_text bytes;
    struct held_file *hidden; /* The one that had this path before. */
} held_file;

static rego_table held_files;

static void drop(void *resource)
{
    const held_file *file = resource;
    table_remove(&held_files, file->path);
    if (file->hidden)
        *table_slot(&held_files, file->path) = file->hidden;
    if (!held_files.count)
        table_free(&held_files);
}

void held_file_add(rego_arena *arena, const char *path, rego_text bytes)
{
    held_file *file = ARENA_NEW(arena, held_file);
    *file = (held_file){text_copy(arena, text_of(path)), bytes, table_get(&held_files, text_of(path))};
    void **cleanup = arena_defer(arena, drop);
    *cleanup = *table_slot(&held_files, file->path) = file;
}

const rego_text *held_file_find(const char *path)
{
    const held_file *file = held_files.count ? table_get(&held_files, text_of(path)) : NULL;
    return file ? &file->bytes : NULL;
}
