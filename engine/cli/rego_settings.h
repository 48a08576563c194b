/* engine/cli/rego_settings.h: the options that `eval` and `unit` share. */
#ifndef ENGINE_CLI_REGO_SETTINGS_H
#define ENGINE_CLI_REGO_SETTINGS_H
#include "engine/author/workspace.h"
#include "engine/cli/command.h"
#include "engine/object/secret.h"

typedef struct {
    cli_strings ignored;
    bool v0_compatible;
    int64_t timeout;
    size_t memory;
    bool show_secrets;
} rego_settings;

/* Rows of a table of options, for settings that hold a rego_settings called `rego`. */
/* clang-format off */
#define REGO_OPTIONS(settings, default_timeout)                                                            \
    {"v0-compatible", 0, OPTION_FLAG(settings, rego.v0_compatible),                                        \
     .help = "Read Rego as v0, which is Gatekeeper's default. A template states its own version."},        \
    {"v1-compatible", 0, OPTION_IGNORED_FLAG, .hidden = true},                                             \
    {"ignore", 0, OPTION_LIST(settings, rego.ignored), .placeholder = "GLOB",                              \
     .help = "Inside folders, leave out the files and folders with such a name."},                         \
    {"timeout", 0, OPTION_DURATION(settings, rego.timeout), .preset = (default_timeout),                   \
     .help = "Stop an evaluation after this long; 0 for no limit."},                                       \
    {"memory", 0, OPTION_SIZE(settings, rego.memory), .preset = "512Mi",                                   \
     .help = "Stop an evaluation that needs more memory than this; 0 for no limit."},               \
    SHOW_SECRETS_OPTION(settings, rego.show_secrets)
/* clang-format on */

static inline workspace_options rego_settings_workspace(const rego_settings *settings, cli_strings paths)
{
    return (workspace_options){
        .paths = paths.items,
        .path_count = paths.count,
        .ignored = settings->ignored.items,
        .ignored_count = settings->ignored.count,
        .version = settings->v0_compatible ? REGO_V0 : REGO_V1,
    };
}

static inline budget_limits rego_settings_limits(const rego_settings *settings)
{
    return (budget_limits){.duration_ns = settings->timeout, .memory_bytes = settings->memory};
}

/* Marks the Secrets in the documents, in place. Returns a `watched` for rego_secrets; undefined if nothing is
 * to be hidden. */
static inline rego_value rego_settings_mark_secrets(const rego_settings *settings, rego_arena *arena,
                                                    rego_value *const *documents, size_t count)
{
    value_vector texts = {0};
    bool found = false;
    for (size_t i = 0; i < count && !settings->show_secrets; i++) {
        rego_value marked = secret_mark_within(arena, *documents[i], &texts);
        found |= !value_identical(marked, *documents[i]);
        *documents[i] = marked;
    }
    return found ? secrets_watch_list(arena, texts.items, texts.count) : value_undefined();
}
#endif
