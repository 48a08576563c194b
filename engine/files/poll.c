#include "engine/files/poll.h"

#include <sys/stat.h>

/* Polling rests for this many times as long as it looks. */
enum { REST_PER_LOOK = 50 };

/* A file system that is mounted over the files gives no notice. */
static const int64_t unprompted_look_ns = 60 * INT64_C(1000000000);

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

static uint64_t look(file_poll *watch)
{
    int64_t start_ns = budget_now();
    watch->notices = watch->notices ? watch->notices : notices_new();
    (void)notices_take(watch->notices);
    arena_reset(&watch->arena);
    rego_arena scratch = {0};
    rego_diagnostics problems = {0};
    rego_buffer description = {.arena = &scratch};
    noticed_paths found = {0};
    for (size_t i = 0; i < watch->path_count; i++) {
        VECTOR_PUSH(&watch->arena, &found.named, watch->paths[i]);
        files_search search = {.any_named_file = true, .folders = &found.folders};
        bool is_whole = files_find(&watch->arena, watch->paths[i], search, &found.files, &problems);
        buffer_append_byte(&description, is_whole ? '+' : '-');
    }
    notice_cover cover = notices_cover(watch->notices, &found);
    VECTOR_EACH(file, &found.files)
        describe_file(&description, *file);
    uint64_t hash = text_hash(buffer_text(&description));
    diagnostics_free(&problems); /* Reading the files reports the same. */
    arena_free(&scratch);

    watch->files = found.files;
    int64_t now_ns = budget_now();
    int64_t rest_ns = (now_ns - start_ns) * REST_PER_LOOK;
    if (cover == COVER_AS_BEFORE && rest_ns < unprompted_look_ns)
        rest_ns = unprompted_look_ns;
    watch->next_look_ns = cover == COVER_GROWN ? 0 : now_ns + rest_ns;
    return hash;
}

void poll_listen(file_poll *watch)
{
    if (watch->notices && notices_take(watch->notices))
        watch->next_look_ns = 0;
}

bool poll_changed_meanwhile(file_poll *watch)
{
    uint64_t before = watch->last_seen;
    watch->last_seen = look(watch);
    if (watch->last_seen != before)
        watch->next_look_ns = 0;
    return watch->last_seen != before;
}

bool poll_has_settled_change(file_poll *watch)
{
    poll_listen(watch);
    if (budget_now() >= watch->next_look_ns && poll_changed_meanwhile(watch))
        return false;
    return watch->last_seen != watch->last_read;
}

const char *poll_find_written(file_poll *watch)
{
    for (size_t i = 0; i < watch->files.count; i++) {
        size_t index = (watch->last_written + i) % watch->files.count;
        if (notices_is_being_written(watch->notices, watch->files.items[index])) {
            watch->last_written = index;
            return watch->files.items[index];
        }
    }
    return NULL;
}

void poll_begin_reading(file_poll *watch)
{
    (void)poll_changed_meanwhile(watch);
}

bool poll_end_reading(file_poll *watch)
{
    if (poll_changed_meanwhile(watch))
        return false;
    watch->last_read = watch->last_seen;
    return true;
}

void poll_free(file_poll *watch)
{
    notices_free(watch->notices);
    arena_free(&watch->arena);
}
