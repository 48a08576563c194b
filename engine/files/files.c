/* Finding files, and reading one whole. */
#include "engine/files/files.h"

#include "engine/files/content.h"
#include "engine/files/held.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mounted ConfigMap keeps its files in a folder named "..TIMESTAMP". This links to the current one, and
 * each file's own name links through it. */
#define MOUNT_LINK "..data"

typedef struct {
    rego_arena *arena;
    files_search search;
    path_vector *found;
    rego_diagnostics *diagnostics;
    rego_table seen; /* By device and inode. */
} finder;

static const char *const manifest_extensions[] = {".yaml", ".yml", ".json", NULL};

static bool has_extension(const char *const *extensions, const char *path)
{
    size_t length = strlen(path);
    for (const char *const *extension = extensions; *extension; extension++)
        if (length >= strlen(*extension) && strcasecmp(path + length - strlen(*extension), *extension) == 0)
            return true;
    return false;
}

bool files_has_manifest_extension(const char *path)
{
    return has_extension(manifest_extensions, path);
}

/* ".yaml, .yml or .json" */
static const char *list_extensions(const finder *state)
{
    rego_buffer list = {.arena = state->arena};
    for (const char *const *extension = state->search.extensions; *extension; extension++)
        buffer_format(&list, "%s%s", !list.length ? "" : extension[1] ? ", " : " or ", *extension);
    return buffer_string(&list);
}

static void report(finder *state, rego_severity severity, const char *path, const char *what,
                   const char *detail)
{
    diagnostics_add(state->diagnostics, severity, NULL, (rego_location){.file = path}, "%s%s", what, detail);
}

static bool is_new(finder *state, const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    void **slot = table_slot(&state->seen, (rego_text){(const char *)identity, sizeof identity});
    bool fresh = !*slot;
    *slot = state;
    return fresh;
}

static bool is_passed_over(const finder *state, const char *path, const char *name, bool is_folder)
{
    return state->search.passes_over && strcmp(name, MOUNT_LINK) != 0 &&
           state->search.passes_over(state->search.context, path, name, is_folder);
}

static void search_folder(finder *state, const char *folder);

static void search_entry(finder *state, const char *folder, const char *name)
{
    const char *slash = text_ends_with(text_of(folder), TEXT("/")) ? "" : "/";
    const char *path = strcmp(folder, ".") == 0 && strcmp(name, "-") != 0
                           ? text_to_string(state->arena, text_of(name))
                           : arena_format(state->arena, "%s%s%s", folder, slash, name);
    bool wanted = has_extension(state->search.extensions, name);
    struct stat status;
    if (stat(path, &status) != 0) {
        /* A broken link of any name may have led to a folder; anything else may be one. */
        bool broken_link = errno == ENOENT || errno == ELOOP;
        report(state, wanted || !broken_link ? SEVERITY_ERROR : SEVERITY_WARNING, path,
               "cannot read it: ", strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        if (!state->search.shallow && !is_passed_over(state, path, name, true) && is_new(state, &status))
            search_folder(state, path);
    } else if (wanted && !S_ISREG(status.st_mode)) {
        report(state, SEVERITY_ERROR, path, "cannot read it: ", "it is not a regular file");
    } else if (wanted && !is_passed_over(state, path, name, false) && is_new(state, &status)) {
        VECTOR_PUSH(state->arena, state->found, path);
    }
}

static int compare_entries(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

typedef struct {
    struct dirent **entries;
    int count;
} folder_listing;

static void free_listing(void *resource)
{
    const folder_listing *listing = resource;
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free((void *)listing->entries);
}

/* fts_open() would do the recursion, but it does not say why a link cannot be followed. */
static void search_folder(finder *state, const char *folder)
{
    if (state->search.folders)
        VECTOR_PUSH(state->arena, state->search.folders, folder);
    SCRATCH_ARENA(scratch);
    folder_listing *listing = ARENA_NEW(scratch, folder_listing);
    *arena_defer(scratch, free_listing) = listing;
    listing->count = scandir(folder, &listing->entries, NULL, compare_entries);
    if (listing->count < 0)
        report(state, SEVERITY_ERROR, folder, "cannot list it: ", strerror(errno));
    bool is_mount = false;
    for (int i = 0; i < listing->count; i++)
        is_mount = is_mount || strcmp(listing->entries[i]->d_name, MOUNT_LINK) == 0;
    for (int i = 0; i < listing->count; i++) {
        const char *name = listing->entries[i]->d_name;
        if (strcmp(name, ".") != 0 && (is_mount ? strncmp(name, "..", 2) : strcmp(name, "..")) != 0)
            search_entry(state, folder, name);
    }
    if (is_mount)
        search_entry(state, folder, MOUNT_LINK);
}

static void search_path(finder *state, const char *path)
{
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && !held_file_find(path) && stat(path, &status) != 0) {
        report(state, SEVERITY_ERROR, path, "cannot read it: ", strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        size_t count_before = state->found->count;
        size_t diagnostics_before = state->diagnostics->list.count;
        (void)is_new(state, &status);
        search_folder(state, path);
        if (state->found->count == count_before && state->diagnostics->list.count == diagnostics_before)
            report(state, SEVERITY_WARNING, path, "this folder has no file that ends in ",
                   list_extensions(state));
    } else if (!S_ISREG(status.st_mode) || state->search.any_named_file ||
               has_extension(state->search.extensions, path) ||
               text_starts_with(text_of(path), TEXT("/dev/"))) {
        VECTOR_PUSH(state->arena, state->found, text_to_string(state->arena, text_of(path)));
    } else {
        report(state, SEVERITY_ERROR, path, "not read: a file's name must end in ", list_extensions(state));
    }
}

bool files_include(const path_vector *files, const char *path)
{
    VECTOR_EACH(file, files)
        if (path && !strcmp(*file, path))
            return true;
    return false;
}

bool files_find(rego_arena *arena, const char *path, files_search search, path_vector *found,
                rego_diagnostics *diagnostics)
{
    if (!search.extensions)
        search.extensions = manifest_extensions;
    size_t errors_before = diagnostics->error_count;
    SCRATCH_ARENA(scratch);
    finder state = {arena, search, found, diagnostics, .seen.arena = scratch};
    search_path(&state, path);
    return diagnostics->error_count == errors_before;
}

bool files_stdin_is_piped(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

bool files_load(rego_arena *arena, const char *path, rego_text *bytes, rego_diagnostics *diagnostics)
{
    file_content content;
    bool opened = content_open(path, false, &content, diagnostics);
    *bytes = text_copy(arena, content.bytes);
    bool whole = opened && content_is_intact(path, &content, diagnostics);
    content_close(&content);
    return whole;
}

bool files_read_documents(const char *path, const document_reader *reader)
{
    file_content content;
    if (!content_open(path, true, &content, reader->diagnostics))
        return false;
    bool sound = documents_read(content_name(path), content.bytes, reader);
    sound = content_is_intact(path, &content, reader->diagnostics) && sound;
    content_close(&content);
    return sound;
}

static void close_stream(void *stream)
{
    object_stream_close(stream);
}

bool files_read_objects(const char *const *paths, size_t count, const document_reader *reader)
{
    size_t errors_before = reader->diagnostics->error_count;
    path_vector files = {0};
    bool found = true;
    for (size_t i = 0; i < count; i++)
        found = files_find(reader->arena, paths[i], (files_search){0}, &files, reader->diagnostics) && found;
    SCRATCH_ARENA(scratch);
    void **slot = arena_defer(scratch, close_stream);
    object_stream *stream = *slot = object_stream_open(files.items, files.count);
    while (object_stream_next(stream, reader, NULL))
        continue;
    return found && reader->diagnostics->error_count == errors_before;
}
