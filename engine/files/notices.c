#include "engine/files/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    NAMING_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE,
    WRITING_EVENTS = IN_MODIFY | IN_CLOSE_WRITE,
    ALL_EVENTS = NAMING_EVENTS | WRITING_EVENTS | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF,
    MOST_LINKS = 40, /* As the kernel follows. */
    ZFS_MAGIC = 0x2FC12FC1,
};

/* One of inotify's watches. */
typedef struct {
    bool wants_all;   /* Otherwise it is a folder on the way to something, */
    rego_table names; /* and only these of its entries matter. */
} interest;

typedef struct {
    rego_arena arena;
    rego_table interests; /* By inotify's number. */
    rego_table followed;  /* The paths whose way has been covered. */
    notice_cover cover;
} coverage;

struct file_notices {
    int descriptor; /* Negative if there is no inotify. */
    coverage *current;
    rego_table unclosed; /* By inotify's number and the entry's name: one of the two below. */
    bool have_come;
};

static char created, written;

static rego_text number_key(const int *number)
{
    return (rego_text){(const char *)number, sizeof *number};
}

/* Others may be changed from another machine, and this kernel would not know. */
static bool is_local(const char *path)
{
    static const uint32_t local_types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                           F2FS_SUPER_MAGIC, ZFS_MAGIC,       TMPFS_MAGIC,
                                           RAMFS_MAGIC,      SQUASHFS_MAGIC,  OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    if (statfs(path, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if ((uint32_t)system.f_type == local_types[i])
            return true;
    return false;
}

/* Covering. */

static void note_cover(coverage *next, notice_cover cover)
{
    next->cover = cover > next->cover ? cover : next->cover;
}

/* NULL if the path cannot be watched. One that does not exist is covered by its folder. */
static interest *add_watch(const file_notices *notices, coverage *next, const char *path, uint32_t events)
{
    int number = inotify_add_watch(notices->descriptor, path, events | IN_MASK_ADD);
    if (number < 0) {
        note_cover(next, errno == ENOENT || errno == ENOTDIR ? COVER_AS_BEFORE : COVER_PARTIAL);
        return NULL;
    }
    void **slot = table_slot(&next->interests, number_key(&number));
    if (*slot)
        return *slot;
    interest *added = *slot = ARENA_NEW(&next->arena, interest);
    added->names.arena = &next->arena;
    if (!is_local(path))
        note_cover(next, COVER_PARTIAL);
    if (!notices->current || !table_get(&notices->current->interests, number_key(&number)))
        note_cover(next, COVER_GROWN);
    return added;
}

static const char *folder_of(rego_arena *arena, const char *path, const char **name)
{
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    return !slash          ? "."
           : slash == path ? "/"
                           : text_to_string(arena, (rego_text){path, (size_t)(slash - path)});
}

/* Watches each entry that the kernel reads to follow the path, since any may be swapped for another. */
static void cover_way(const file_notices *notices, coverage *next, const char *path, unsigned links)
{
    void **seen = table_slot(&next->followed, text_of(path));
    if (*seen || links > MOST_LINKS || strcmp(path, "/") == 0 || strcmp(path, ".") == 0)
        return;
    *seen = next;
    const char *name;
    const char *folder = folder_of(&next->arena, path, &name);
    cover_way(notices, next, folder, links);

    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    struct stat status;
    bool is_passage = length > 0 || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
    interest *parent = add_watch(notices, next, folder, is_passage ? NAMING_EVENTS : ALL_EVENTS);
    if (parent)
        *table_slot(&parent->names, text_of(name)) = next;
    if (length > 0)
        cover_way(notices, next,
                  arena_format(&next->arena, "%s%s%.*s", *target == '/' ? "" : folder,
                               *target == '/' ? "" : "/", (int)length, target),
                  links + 1);
}

static void cover_all(const file_notices *notices, coverage *next, const path_vector *paths)
{
    VECTOR_EACH(path, paths) {
        interest *added = add_watch(notices, next, *path, ALL_EVENTS);
        if (added)
            added->wants_all = true;
        struct stat status;
        if (lstat(*path, &status) == 0 && S_ISLNK(status.st_mode))
            cover_way(notices, next, *path, 0);
    }
}

static void free_coverage(coverage *old)
{
    if (old)
        arena_free(&old->arena);
    free(old);
}

notice_cover notices_cover(file_notices *notices, const noticed_paths *paths)
{
    if (notices->descriptor < 0)
        return COVER_PARTIAL;
    coverage *next = heap_allocate(1, sizeof *next);
    next->interests.arena = next->followed.arena = &next->arena;
    VECTOR_EACH(path, &paths->named)
        cover_way(notices, next, *path, 0);
    cover_all(notices, next, &paths->folders);
    cover_all(notices, next, &paths->files); /* A file may be written under another of its names. */
    if (notices->current)
        TABLE_EACH(old, &notices->current->interests)
            if (!table_get(&next->interests, old->key))
                (void)inotify_rm_watch(notices->descriptor, (int)bytes_load(old->key.bytes, sizeof(int)));
    free_coverage(notices->current);
    notices->current = next;
    return next->cover;
}

/* Listening. */

typedef struct {
    int number;
    char name[NAME_MAX];
} entry_key;

static rego_text key_of_entry(entry_key *key, int number, const char *name)
{
    size_t length = strnlen(name, sizeof key->name);
    key->number = number;
    memcpy(key->name, name, length);
    return (rego_text){(const char *)key, offsetof(entry_key, name) + length};
}

static void note_event(file_notices *notices, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW) {
        table_free(&notices->unclosed); /* Their closes may be among what was lost. */
        notices->have_come = true;
        return;
    }
    const char *name = event->len ? event->name : "";
    const interest *about =
        notices->current ? table_get(&notices->current->interests, number_key(&event->wd)) : NULL;
    bool is_named = about && (!*name || table_get(&about->names, text_of(name)));
    bool is_wanted = is_named || (about && about->wants_all);

    entry_key storage;
    rego_text key = key_of_entry(&storage, event->wd, name);
    if (event->mask & (IN_CLOSE_WRITE | IN_DELETE | IN_MOVE | IN_IGNORED))
        (void)table_remove(&notices->unclosed, key);
    else if (is_wanted && (event->mask & (IN_CREATE | IN_MODIFY)))
        *table_slot(&notices->unclosed, key) = event->mask & IN_CREATE ? &created : &written;

    /* Each file that matters has a watch of its own, so a write to a log beside them is no news. */
    notices->have_come |= is_named || (is_wanted && !(event->mask & WRITING_EVENTS));
}

static void read_events(file_notices *notices)
{
    _Alignas(struct inotify_event) char bytes[16 << 10];
    for (ssize_t length;
         notices->descriptor >= 0 && (length = read(notices->descriptor, bytes, sizeof bytes)) > 0;) {
        for (size_t at = 0; at < (size_t)length;) {
            const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
            note_event(notices, event);
            at += sizeof *event + event->len;
        }
    }
}

bool notices_take(file_notices *notices)
{
    read_events(notices);
    bool have_come = notices->have_come;
    notices->have_come = false;
    return have_come;
}

/* Writers. */

static const char *unclosed_entry(const file_notices *notices, const char *watched, const char *name)
{
    entry_key storage;
    /* Asking for a watch again gives its number. */
    int number = inotify_add_watch(notices->descriptor, watched, IN_CLOSE_WRITE | IN_MASK_ADD);
    return table_get(&notices->unclosed, key_of_entry(&storage, number, name));
}

static bool has_unclosed_write(file_notices *notices, const char *path, bool is_empty)
{
    read_events(notices);
    char real[PATH_MAX];
    if (!notices->unclosed.count || !realpath(path, real))
        return false;
    rego_arena arena = {0};
    const char *name;
    const char *folder = folder_of(&arena, real, &name);
    const char *state = unclosed_entry(notices, folder, name);
    arena_free(&arena);
    /* Making a hard link creates an entry too, and no close follows that. */
    return state == &written || (state == &created && is_empty) || unclosed_entry(notices, real, "");
}

bool notices_is_being_written(file_notices *notices, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    /* A lease for reading is refused while there is a writer. One who comes before the close below is
     * announced by a signal, so that is made one which is ignored. */
    int refusal = fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_RDLCK) == 0 ? 0 : errno;
    if (!refusal)
        (void)fcntl(file, F_SETLEASE, F_UNLCK); /* A child process may have the file open for a moment. */
    (void)close(file);
    if (!refusal)
        return false;
    return (refusal == EAGAIN && is_local(path)) || has_unclosed_write(notices, path, !status.st_size);
}

file_notices *notices_new(void)
{
    file_notices *notices = heap_allocate(1, sizeof *notices);
    notices->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return notices;
}

void notices_free(file_notices *notices)
{
    if (!notices)
        return;
    if (notices->descriptor >= 0)
        (void)close(notices->descriptor);
    free_coverage(notices->current);
    table_free(&notices->unclosed);
    free(notices);
}
