/* engine/cli/provider_options.h: where a command gets the answers of Providers. */
#ifndef ENGINE_CLI_PROVIDER_OPTIONS_H
#define ENGINE_CLI_PROVIDER_OPTIONS_H
#include "engine/console/options.h"
#include "engine/inventory/questions.h"

typedef struct {
    cli_strings answer_files;
    bool calls;
    const char *certificate_file;
    const char *key_file;
} provider_settings;

/* Rows for the table of a command whose settings have a provider_settings named `providers`. */
/* clang-format off */
#define PROVIDER_OPTIONS(settings) \
    {"provider-answers", 0, OPTION_LIST(settings, providers.answer_files), .placeholder = "FILE", \
     .help = "What Providers would answer, for the policies that use external data."}, \
    {"call-providers", 0, OPTION_FLAG(settings, providers.calls), \
     .help = "Call the Providers themselves, for whatever no such file answers."}, \
    {"provider-client-cert", 0, OPTION_STRING(settings, providers.certificate_file), .placeholder = "FILE", \
     .help = "A certificate to offer them, in PEM."}, \
    {"provider-client-key", 0, OPTION_STRING(settings, providers.key_file), .placeholder = "FILE", \
     .help = "Its key."}
/* clang-format on */

/* A source that ends with the arena, and asks nothing twice. False, with a message on stderr, if there can be
 * none. */
MUST_USE bool providers_open(rego_arena *arena, const provider_settings *settings, answer_source *source);
#endif
