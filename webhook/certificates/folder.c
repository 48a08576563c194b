#include "webhook/certificates/folder.h"

#include "engine/files/files.h"
#include "webhook/telemetry/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Nothing here could tell an API server of a new authority, so it lasts long. */
enum { DAY = 86400, AUTHORITY_SECONDS = 3650 * DAY, LEAF_SECONDS = 365 * DAY, RENEWAL_SECONDS = 30 * DAY };
enum { KEY_MODE = 0600, CERTIFICATE_MODE = 0644, FOLDER_MODE = 0755 };

static pair_paths paths_of(rego_arena *arena, const char *folder, const char *stem)
{
    return (pair_paths){arena_format(arena, "%s/%s.crt", folder, stem),
                        arena_format(arena, "%s/%s.key", folder, stem)};
}

certificate_folder certificate_folder_paths(rego_arena *arena, folder_settings settings)
{
    const char *folder = settings.path;
    const char *clients = settings.client_authority_name;
    certificate_folder paths = {.settings = settings,
                                .leaf = paths_of(arena, folder, "tls"),
                                .authority = paths_of(arena, folder, "ca")};
    if (*clients)
        paths.client_authorities = *clients == '/' ? clients : arena_format(arena, "%s/%s", folder, clients);
    return paths;
}

static bool may_exist(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || errno != ENOENT;
}

bool pair_exists(pair_paths paths)
{
    return may_exist(paths.certificate) || may_exist(paths.key);
}

bool pair_load(rego_arena *arena, pair_paths paths, certificate_pair *pair, rego_diagnostics *diagnostics)
{
    return files_load(arena, paths.certificate, &pair->certificate, diagnostics) &&
           files_load(arena, paths.key, &pair->key, diagnostics);
}

static bool report_errno(const char *path, rego_diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = path},
                    "cannot write: %s (choose another folder with --cert-dir)", strerror(errno));
    return false;
}

static bool make_folder(rego_arena *arena, const char *folder, rego_diagnostics *diagnostics)
{
    char *path = arena_format(arena, "%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, FOLDER_MODE) != 0 && errno != EEXIST)
            return report_errno(path, diagnostics);
        *slash = '/';
    }
    return true;
}

/* Writes a file beside `path` that only we can read until it has its mode. Returns its name, or NULL. */
static const char *write_draft(rego_arena *arena, const char *path, rego_text content, mode_t mode)
{
    char *draft = arena_format(arena, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return NULL;
    errno = ENOSPC; /* What a short write means. */
    bool written = write(file, content.bytes, content.length) == (ssize_t)content.length &&
                   fchmod(file, mode) == 0 && fsync(file) == 0;
    if (close(file) == 0 && written)
        return draft;
    (void)unlink(draft);
    return NULL;
}

/* Both files are complete before either takes its place. */
static bool store_pair(rego_arena *arena, pair_paths paths, certificate_pair pair,
                       rego_diagnostics *diagnostics)
{
    const char *key = write_draft(arena, paths.key, pair.key, KEY_MODE);
    const char *certificate =
        key ? write_draft(arena, paths.certificate, pair.certificate, CERTIFICATE_MODE) : NULL;
    if (certificate && rename(key, paths.key) == 0 && rename(certificate, paths.certificate) == 0) {
        log_message(LOG_LEVEL_INFO, "certificate", "made %s", paths.certificate);
        return true;
    }
    report_errno(paths.certificate, diagnostics);
    if (key)
        (void)unlink(key);
    if (certificate)
        (void)unlink(certificate);
    return false;
}

static cli_strings leaf_names(rego_arena *arena, const folder_settings *settings)
{
    cli_strings names = {0};
    VECTOR_PUSH(arena, &names, "localhost");
    VECTOR_PUSH(arena, &names, "127.0.0.1");
    VECTOR_PUSH(arena, &names, "::1");
    const char *host = settings->host;
    bool is_known = !host[strspn(host, "0.:")]; /* "Every address" names nothing. */
    VECTOR_EACH(name, &names)
        is_known |= strcmp(*name, host) == 0;
    if (!is_known)
        VECTOR_PUSH(arena, &names, host);
    VECTOR_EACH(name, &settings->names)
        VECTOR_PUSH(arena, &names, *name);
    return names;
}

static bool needs_renewal(certificate_pair leaf, certificate_pair authority, const cli_strings *names)
{
    VECTOR_EACH(name, names)
        if (!certificate_has_name(leaf.certificate, *name))
            return true;
    certificate_validity own;
    certificate_validity limit;
    return certificate_read_validity(leaf.certificate, &own) &&
           certificate_read_validity(authority.certificate, &limit) &&
           own.not_after - time(NULL) < RENEWAL_SECONDS && own.not_after < limit.not_after;
}

/* Ours is a whole pair, signed by an authority that was made here and whose key is still here. */
static bool is_ours_and_due(rego_arena *arena, const certificate_folder *folder, const cli_strings *names)
{
    rego_diagnostics ignored = {0};
    certificate_pair leaf;
    certificate_pair authority;
    bool due = pair_load(arena, folder->leaf, &leaf, &ignored) &&
               pair_load(arena, folder->authority, &authority, &ignored) &&
               certificate_is_ours(leaf.certificate) && certificate_matches_key(leaf) &&
               certificate_is_signed_by(leaf.certificate, authority.certificate) &&
               (needs_renewal(leaf, authority, names) ||
                (folder->needs_client_use && !certificate_suits_clients(leaf.certificate)));
    diagnostics_free(&ignored);
    return due;
}

static bool provide_authority(rego_arena *arena, pair_paths paths, certificate_pair *authority,
                              rego_diagnostics *diagnostics)
{
    if (pair_exists(paths))
        return pair_load(arena, paths, authority, diagnostics);
    return certificate_make_authority(arena, certificate_valid_for(AUTHORITY_SECONDS), authority,
                                      diagnostics) &&
           store_pair(arena, paths, *authority, diagnostics);
}

bool certificate_folder_provide(const certificate_folder *folder, rego_diagnostics *diagnostics)
{
    rego_arena arena = {0};
    cli_strings names = leaf_names(&arena, &folder->settings);
    bool done = true;
    if (!pair_exists(folder->leaf) || is_ours_and_due(&arena, folder, &names)) {
        certificate_pair authority;
        certificate_pair leaf;
        done = make_folder(&arena, folder->settings.path, diagnostics) &&
               provide_authority(&arena, folder->authority, &authority, diagnostics) &&
               certificate_make_leaf(&arena, authority, names.items, names.count,
                                     certificate_valid_for(LEAF_SECONDS), &leaf, diagnostics) &&
               store_pair(&arena, folder->leaf, leaf, diagnostics);
    }
    arena_free(&arena);
    return done;
}
