#include "engine/cli/provider_options.h"

#include "engine/console/terminal.h"
#include "engine/files/files.h"
#include "engine/providers/providers.h"

static answer_source open_client(rego_arena *arena, const provider_settings *settings,
                                 rego_diagnostics *diagnostics)
{
    provider_client *client = provider_client_new(arena, (provider_client_options){0});
    rego_text certificate, key;
    if (settings->key_file && files_load(arena, settings->certificate_file, &certificate, diagnostics) &&
        files_load(arena, settings->key_file, &key, diagnostics))
        provider_client_set_identity(client, certificate, key);
    return remembered_answers(arena, provider_client_source(client));
}

bool providers_open(rego_arena *arena, const provider_settings *settings, answer_source *source)
{
    if (!settings->certificate_file != !settings->key_file || (settings->key_file && !settings->calls)) {
        terminal_error(
            "--provider-client-cert and --provider-client-key go together, and with --call-providers");
        return false;
    }
    rego_diagnostics diagnostics = {0};
    recorded_answers *recorded = recorded_answers_new(
        arena, settings->calls ? open_client(arena, settings, &diagnostics) : (answer_source){0},
        "there is no answer: give one with --provider-answers, or use --call-providers");
    bool has_all = true;
    VECTOR_EACH(path, &settings->answer_files)
        has_all &= recorded_answers_read(recorded, *path, &diagnostics);
    *source = recorded_answers_source(recorded);
    return terminal_report(&diagnostics) && has_all;
}
