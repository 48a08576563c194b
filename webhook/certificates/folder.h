/* webhook/certificates/folder.h: the files of --cert-dir. What a user put there is never overwritten. */
#ifndef WEBHOOK_CERTIFICATES_FOLDER_H
#define WEBHOOK_CERTIFICATES_FOLDER_H
#include "engine/console/options.h"
#include "webhook/certificates/certificate.h"

typedef struct {
    const char *certificate;
    const char *key;
} pair_paths;

/* --cert-dir, --client-ca-name, --host and --cert-name. */
typedef struct {
    const char *path;
    const char *client_authority_name;
    const char *host;
    cli_strings names;
} folder_settings;

typedef struct {
    folder_settings settings;
    pair_paths leaf;
    pair_paths authority;
    const char *client_authorities; /* NULL without --client-ca-name. */
    bool needs_client_use;          /* The leaf is offered to Providers. */
} certificate_folder;

/* Borrows from the settings. */
certificate_folder certificate_folder_paths(rego_arena *arena, folder_settings settings);

/* True if either file is there, or may be. */
bool pair_exists(pair_paths paths);
MUST_USE bool pair_load(rego_arena *arena, pair_paths paths, certificate_pair *pair,
                        rego_diagnostics *diagnostics);

/* Makes the leaf, and an authority for it, where there is none. Replaces a leaf that was made here when it
 * nears its end, or lacks a name or a use. Returns false if it recorded an error. */
MUST_USE bool certificate_folder_provide(const certificate_folder *folder, rego_diagnostics *diagnostics);
#endif
