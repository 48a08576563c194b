#include "engine/policy/watch.h"

#include "engine/policy/files.h"

#include <sys/stat.h>

static void describe_file(rego_buffer *out, const char *path)
{
    struct stat status;
    buffer_append(out, (rego_text){path, strlen(path) + 1});
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const int64_t facts[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                             status.st_mtim.tv_sec,  status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec};
    buffer_append(out, (rego_text){(const char *)facts, sizeof facts});
}

static uint64_t fingerprint(const file_watch *watch)
{
    rego_arena arena = {0};
    rego_diagnostics problems = {0};
    rego_buffer description = {.arena = &arena};
    for (size_t i = 0; i < watch->path_count; i++) {
        path_vector files = {0};
        bool found =
            files_find(&arena, watch->paths[i], (files_search){.any_named_file = true}, &files, &problems);
        buffer_append_byte(&description, found ? '+' : '-');
        VECTOR_EACH(file, &files)
            describe_file(&description, *file);
    }
    uint64_t hash = text_hash(buffer_text(&description));
    diagnostics_free(&problems); /* Reading the files reports the same. */
    arena_free(&arena);
    return hash;
}

bool watch_changed_meanwhile(file_watch *watch)
{
    uint64_t before = watch->last_seen;
    watch->last_seen = fingerprint(watch);
    return watch->last_seen != before;
}

bool watch_has_settled_change(file_watch *watch)
{
    return !watch_changed_meanwhile(watch) && watch->last_seen != watch->last_read;
}

void watch_begin_reading(file_watch *watch)
{
    watch->last_seen = fingerprint(watch);
}

bool watch_end_reading(file_watch *watch)
{
    if (watch_changed_meanwhile(watch))
        return false;
    watch->last_read = watch->last_seen;
    return true;
}
